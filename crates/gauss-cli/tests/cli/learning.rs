//! What `learn`, `predict` and `score` read and write.

use serde_json::json;

use crate::{Desk, repository};

fn desk() -> Desk {
    let marks = std::fs::read_to_string(repository().join("examples/marks.csv")).unwrap();
    Desk::with(&[
        ("marks.csv", &marks),
        ("S.csv", ",a,b,c\nc,0.2,0.5,1\na,1,0.4,0.2\nb,0.4,1,0.5\n"),
        ("penalty.csv", "C,B,A\n0,0,inf\n0,0,0\ninf,0,0\n"),
        ("new.csv", "id,note,Algebra\nx,fine,70\n"),
    ])
}

#[test]
fn a_model_file_holds_every_digit() {
    let desk = desk();
    let printed = desk.json("learn marks.csv --penalty 0.3");
    desk.json("learn marks.csv --penalty 0.3 -o model.json");
    let file: serde_json::Value = serde_json::from_str(&desk.read("model.json")).unwrap();
    assert_eq!(
        (&file["format"], &file["version"], &file["model"]["mean"]),
        (&json!("gauss-graph"), &json!(1), &printed["mean"])
    );
    for entry in file["model"]["precision"].as_array().unwrap() {
        assert_eq!(
            entry[2],
            printed["precision"][entry[0].as_u64().unwrap() as usize]
                [entry[1].as_u64().unwrap() as usize]
        );
    }
}

/// The file is kept as version 1 wrote it. Every later release must read it.
#[test]
fn version_one_of_the_model_file_opens() {
    let file = r#"{"format":"gauss-graph","version":1,"model":{"names":["a","b"],"mean":[10.0,20.0],"precision":[[0,0,2.0],[1,0,-1.0],[1,1,4.0]]}}"#;
    let report = Desk::with(&[("old.json", file)]).json("infer old.json --observe a=14");
    assert_eq!((&report["mean"], &report["variance"]), (&json!([14.0, 21.0]), &json!([0.0, 0.25])));
}

#[test]
fn the_edge_list_can_be_given_back_as_a_graph() {
    let desk = desk();
    let chosen =
        desk.json("learn marks.csv --bootstrap 20 -o edges.csv -o graph.graphml -o graph.dot");
    assert!(
        desk.read("edges.csv")
            .starts_with("from,to,partial_correlation,stability\nmechanics,vectors,0.33")
    );
    assert_eq!(
        (
            desk.read("graph.graphml").matches("<edge ").count(),
            desk.read("graph.dot").matches(" -- ").count()
        ),
        (6, 6)
    );
    assert_eq!(desk.json("learn marks.csv --graph edges.csv")["deviance"], chosen["deviance"]);
}

#[test]
fn matrices_and_new_rows_are_matched_by_name() {
    let desk = desk();
    let fit = desk.json("learn S.csv --from-covariance --penalty penalty.csv");
    assert_eq!((&fit["precision"][0][2], &fit["edge_count"]), (&json!(0.0), &json!(2)));
    assert!((fit["precision"][0][0].as_f64().unwrap() - 1.0 / 0.84).abs() < 1e-6);
    assert_eq!(
        desk.json("learn S.csv --from-covariance --exclude b --penalty 0")["names"],
        json!(["a", "c"])
    );

    desk.json("learn marks.csv -o model.json");
    let (predicted, inferred) = (
        desk.json("predict model.json new.csv"),
        desk.json("infer model.json --observe algebra=70"),
    );
    assert!(
        (predicted["mean"][0][4].as_f64().unwrap() - inferred["mean"][4].as_f64().unwrap()).abs()
            < 1e-10
    );
    assert!(predicted["warnings"].to_string().contains("note"));
    desk.fails("score model.json S.csv", 1, "no column has the name");
}

#[test]
fn mistakes_have_their_statuses() {
    let desk = desk();
    desk.fails("learn S.csv --from-covariance", 2, "--samples");
    desk.fails("learn marks.csv --penalty -1", 2, "from 0 up");
    desk.fails("learn marks.csv --penalty 0.1 --edges 3", 2, "cannot be used with");
    desk.fails("learn marks.csv --penalty penalty.csv", 1, "mechanics");
    desk.fails("learn marks.csv --penalty 0.1 --max-iterations 1", 3, "too slow");
}

#[test]
fn an_accident_is_not_reported_as_a_choice() {
    let desk = desk();
    let twice = |line: &str| {
        format!("{line},{}\n", line.split(',').next().unwrap().replace("mechanics", "copy"))
    };
    std::fs::write(
        desk.path("twice.csv"),
        desk.read("marks.csv").lines().map(twice).collect::<String>(),
    )
    .unwrap();
    desk.fails("learn twice.csv", 1, "copy");
    desk.fails("learn marks.csv --edges 6 --max-iterations 1", 3, "too slow");
    desk.fails("learn marks.csv --max-iterations 1", 3, "too slow");

    std::fs::write(desk.path("typo.csv"), desk.read("S.csv").replace("\nc,", "\nx,")).unwrap();
    desk.fails("learn typo.csv --from-covariance --penalty 0.1", 1, "called x");
    std::fs::write(desk.path("typo.csv"), "mechanics,algebra\n6O,60\n").unwrap();
    desk.json("learn marks.csv -o model.json");
    desk.fails("predict model.json typo.csv", 1, "mechanics");
}
