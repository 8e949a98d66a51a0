//! What `-o FILE.svg` draws.

use crate::{Desk, repository};

fn desk() -> Desk {
    let example = |name| std::fs::read_to_string(repository().join("examples").join(name)).unwrap();
    Desk::with(&[("marks.csv", &example("marks.csv")), ("nile.csv", &example("nile.csv"))])
}

/// The commands in docs/pictures.md write these files anew.
#[test]
fn the_pictures_in_the_docs_are_what_the_commands_write() {
    let desk = desk();
    desk.json("learn marks.csv -o network.svg");
    desk.json("hmm fit nile.csv --trend level -o level.json");
    desk.json("hmm smooth nile.csv --model level.json -o smoothed.svg");
    for name in ["network.svg", "smoothed.svg"] {
        let kept = std::fs::read_to_string(repository().join("docs/pictures").join(name)).unwrap();
        assert!(kept.lines().eq(desk.read(name).lines()), "docs/pictures/{name} is out of date");
    }
}

#[test]
fn names_stay_text_in_every_form() {
    let desk = desk();
    let table = desk.read("marks.csv").replace("algebra", "=1+1").replace("vectors", "<b>&");
    std::fs::write(desk.path("odd.csv"), table).unwrap();
    let learned = desk.json("learn odd.csv -o m.json -o edges.csv -o g.svg -o g.dot -o g.graphml");
    desk.json("inspect m.json --tree '<b>&' --depth 2 -o tree.svg");
    for name in ["g.svg", "g.dot", "g.graphml", "tree.svg"] {
        let text = desk.read(name);
        assert!(text.contains("&#60;b&#62;&#38;") && !text.contains("<b>"), "{name}");
    }
    assert!(desk.read("edges.csv").contains("\n'=1+1,"));
    assert_eq!(desk.json("learn odd.csv --graph edges.csv")["edge_count"], learned["edge_count"]);
    assert_eq!(desk.read("tree.svg").matches(">=1+1<").count(), 2);
}

/// Without noise the signal is the data, whatever the loading, the intercept and the inputs.
#[test]
fn the_signal_is_drawn_in_the_units_of_the_data() {
    let model = r#"{"transition": 1, "observation": 3, "process_noise": 1, "observation_noise": 0,
        "observation_intercept": 50, "observation_input": -7}"#;
    let desk = Desk::with(&[("m.json", model), ("y.csv", "y\n4\n9\n5\n"), ("u.csv", "0\n2\n1\n")]);
    desk.json("hmm smooth y.csv --model m.json --inputs u.csv -o s.svg");
    let picture = desk.read("s.svg");
    let dots = regex::Regex::new(r#"cx="(.*?)" cy="(.*?)""#).unwrap();
    let dots = Vec::from_iter(
        dots.captures_iter(&picture).take(3).map(|dot| format!("{},{}", &dot[1], &dot[2])),
    );
    assert!(picture.contains(&format!(r##"M{}" fill="none" stroke="#1b63a8""##, dots.join(" "))));
}

#[test]
fn a_long_series_makes_a_small_picture() {
    let model =
        r#"{"transition": 1, "observation": 1, "process_noise": 1, "observation_noise": 9}"#;
    let desk = Desk::with(&[("m.json", model)]);
    desk.json("hmm simulate --model m.json --steps 200000 -o y.npy");
    for question in ["filter", "forecast --steps 1", "forecast --steps 5000"] {
        desk.json(&format!("hmm {question} y.npy --model m.json -o s.svg"));
        assert!(desk.read("s.svg").len() < 200_000 && !desk.read("s.svg").contains("NaN"));
    }
}
