//! `gauss factor`, `covariance`, `regress` and `embed`, and the other commands on their models.

use serde_json::Value;

use crate::{Desk, repository};

fn desk(files: &[(&str, &str)]) -> Desk {
    let desk = Desk::with(files);
    for name in ["marks.csv", "exercises.csv", "body.csv"] {
        std::fs::copy(repository().join("examples").join(name), desk.path(name)).unwrap();
    }
    desk
}

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(
        || vec![value.as_f64().unwrap()],
        |items| items.iter().flat_map(numbers).collect(),
    )
}

#[track_caller]
fn assert_close(found: &Value, expected: &Value) {
    let (a, b) = (numbers(found), numbers(expected));
    let is_close = a.len() == b.len()
        && a.iter().zip(&b).all(|(a, b)| (a - b).abs() <= 1e-8 * (1.0 + b.abs()));
    assert!(is_close, "{found} is not {expected}");
}

#[test]
fn infer_agrees_with_predict_and_score_on_every_kind_of_model() {
    let wide = "mechanics,vectors,algebra,analysis,statistics\n77,82,67,67,81\n63,78,80,70,81\n30,44,35,61,20\n";
    let desk = desk(&[
        ("seen.csv", "algebra\n70\n"),
        ("wide.csv", wide),
        ("edges.csv", "from,to\nalgebra,analysis\n"),
    ]);
    for fit in [
        "factor marks.csv --factors 2 --rotation oblimin",
        "factor marks.csv --factors 0",
        "covariance marks.csv",
        "covariance wide.csv --method oas",
        "covariance marks.csv --graph edges.csv",
    ] {
        desk.json(&format!("{fit} -o model.json"));
        let (inferred, predicted) = (
            desk.json("infer model.json --observe algebra=70"),
            desk.json("predict model.json seen.csv"),
        );
        for key in ["mean", "variance"] {
            assert_close(&inferred[key], &predicted[key]);
        }
        assert_eq!(inferred["names"], predicted["names"]);

        // The density at the mean gives log det J.
        let prior = desk.json("infer model.json");
        let mean = Vec::from_iter(numbers(&prior["mean"]).iter().map(f64::to_string)).join(",");
        std::fs::write(
            desk.path("mean.csv"),
            format!("{}\n{mean}\n", wide.lines().next().unwrap()),
        )
        .unwrap();
        let peak = desk.json("score model.json mean.csv")["log_likelihood"].as_f64().unwrap();
        assert_close(&prior["log_det"], &(2.0 * peak + 5.0 * std::f64::consts::TAU.ln()).into());
        assert_eq!(desk.json("inspect model.json")["positive_definite"], true);
        assert_eq!(numbers(&desk.json("sample model.json --count 3")["draws"]).len(), 15);
    }
}

#[test]
fn a_written_covariance_reads_back() {
    let desk = desk(&[]);
    desk.json("covariance marks.csv -o s.csv");
    let (from_rows, from_matrix) =
        (desk.json("factor marks.csv"), desk.json("factor s.csv --from-covariance --samples 88"));
    assert_close(&from_matrix["log_likelihood"], &from_rows["log_likelihood"]);
}

#[test]
fn one_table_can_hold_the_inputs_and_the_outputs() {
    let desk = desk(&[]);
    let apart = desk.json("regress marks.csv marks.csv --exclude vectors --outputs vectors");
    assert_close(
        &desk.json("regress marks.csv --outputs Vectors")["coefficients"],
        &apart["coefficients"],
    );
    desk.json("regress marks.csv --outputs vectors -o model.json");
    let scores = ["marks.csv", "marks.csv marks.csv"]
        .map(|tables| desk.json(&format!("score model.json {tables}")));
    assert_close(&scores[0]["log_likelihood"], &scores[1]["log_likelihood"]);
}

#[test]
fn groups_may_be_words_or_numbers() {
    let labels =
        |label: fn(usize) -> String| Vec::from_iter((0..20).map(|i| label(i % 4))).join("\n");
    let (words, digits) =
        (labels(|group| format!("run {group}")), labels(|group| group.to_string()));
    let desk = desk(&[
        ("words.csv", &format!("run\n{words}\n")),
        ("bare.csv", &words),
        ("digits.csv", &digits),
        ("short.csv", "run\na\nb\n"),
    ]);
    let errors = |file: &str| {
        desk.json(&format!("regress exercises.csv body.csv --groups {file}"))["cv_error"].clone()
    };
    assert_close(&errors("words.csv"), &errors("digits.csv"));
    assert_close(&errors("bare.csv"), &errors("digits.csv"));
    desk.fails("regress exercises.csv body.csv --groups short.csv", 1, "short.csv");
}

#[test]
fn mistakes_are_named() {
    let desk = desk(&[
        ("new.csv", "Chins,Jumps\n5,60\n"),
        ("x.csv", "id,x\na,1\nb,2\nc,4\nd,3\n"),
        ("y.csv", "id,y\na,1\nc,2\nb,5\nd,3\n"),
        ("wide.csv", "a,b,c\n1,2,4\n2,1,7\n"),
    ]);
    desk.json("regress exercises.csv body.csv -o model.json");
    desk.fails("predict model.json new.csv", 1, "lacks the input variable Situps");
    desk.fails("infer model.json", 1, "gauss predict");
    desk.fails("embed model.json exercises.csv", 1, "no factors");
    desk.fails("regress exercises.csv marks.csv", 1, "has 20 rows but marks.csv has 88");
    desk.fails("regress x.csv y.csv", 1, "row 2 is b in x.csv but c in y.csv");
    desk.fails("covariance wide.csv -o singular.json", 1, "2 rows for 3 variables");
    desk.fails("covariance marks.csv --method oas --unbiased", 2, "--unbiased");
    desk.fails("factor marks.csv --factors 2 --max-iterations 1", 3, "too slow");
}

#[test]
fn empty_rows_never_shift_one_table_against_the_other() {
    let desk = desk(&[
        ("x.csv", "x\n1\n\n3\n4\n5\n7\n"),
        ("y.csv", "y\n2\n4\n6\n8\n\n14\n"),
        ("same.csv", "y\n2\n\n6\n8\n11\n14\n"),
        ("clean.csv", "y\n2\n6\n8\n11\n14\n"),
    ]);
    desk.fails("regress x.csv y.csv --missing drop", 1, "x.csv, line 3: the row is empty here");
    desk.fails("regress body.csv --outputs Waist,waist", 2, "names waist twice");
    let slope = |y: &str| desk.json(&format!("regress x.csv {y}"))["coefficients"].clone();
    assert_close(&slope("same.csv"), &slope("clean.csv"));
}

#[test]
fn a_long_table_gives_the_same_answer_streamed_or_whole() {
    let row = |i: usize| format!("{},{}\n", i * 7 % 13, i * 5 % 11 + i * 7 % 13);
    let text = format!("a,b\n{}", (0..50_000).map(row).collect::<String>());
    let desk = desk(&[("long.csv", &text), ("gap.csv", &format!("{text}900,NA\n"))]);
    let streamed = desk.json("covariance long.csv");
    let whole = desk.json("covariance gap.csv --missing drop");
    assert_eq!((&streamed["samples"], &whole["samples"]), (&50_000.into(), &50_000.into()));
    assert_close(&streamed["covariance"], &whole["covariance"]);
}
