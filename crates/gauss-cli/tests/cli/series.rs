//! What `gauss hmm` reads and writes.

use serde_json::json;

use crate::Desk;

const LEVEL: &str =
    r#"{"transition": 1, "observation": 1, "process_noise": 0.5, "observation_noise": 1}"#;

#[test]
fn no_step_is_dropped_in_silence() {
    let desk = Desk::with(&[
        ("level.json", LEVEL),
        ("dated.csv", "day,y\nmon,4\ntue,\nwed,7\n"),
        ("quoted.csv", "y\n4\n\"\"\n7\n\n"),
        ("blank.csv", "y\n4\n\n7\n"),
        ("first.csv", "y\n\n4\n7\n"),
    ]);
    for file in ["dated.csv", "quoted.csv"] {
        assert!(
            (desk.json(&format!("hmm smooth {file} --model level.json"))["mean"][1][0]
                .as_f64()
                .unwrap()
                - 5.5)
                .abs()
                < 1e-12
        );
    }
    desk.fails("hmm smooth blank.csv --model level.json", 1, "line 3");
    desk.fails("hmm smooth first.csv --model level.json", 1, "line 2");
    desk.json("hmm smooth dated.csv --model level.json -o out.csv --covariances full.npy");
    assert!(desk.read("out.csv").starts_with("time,state1,state1_variance\nmon,"));
    assert!(
        String::from_utf8_lossy(&std::fs::read(desk.path("full.npy")).unwrap())
            .contains("(3, 1, 1")
    );
}

#[test]
fn series_are_told_apart_and_named_in_errors() {
    let desk = Desk::with(&[
        ("level.json", LEVEL),
        ("long.csv", "site,y\na,NA\nb,1\na,2\n"),
        ("empty.csv", "site,y\na,1\nb,NA\n"),
    ]);
    assert_eq!(
        desk.json("hmm filter long.csv --series site --model level.json")["mean"],
        json!([[[null], [2.0]], [[1.0]]])
    );
    desk.fails("hmm likelihood empty.csv --series site --model level.json", 1, "in series b");
}

#[test]
fn a_simulation_can_be_fitted_and_the_fit_read_back() {
    let desk = Desk::with(&[("level.json", LEVEL)]);
    desk.json("hmm simulate --model level.json --steps 2000 --seed 1 -o y.csv");
    let fit = desk.json("hmm fit y.csv --model level.json -o fit.json");
    assert!((fit["model"]["process_noise"][0][0].as_f64().unwrap() - 0.5).abs() < 0.1);
    assert_eq!(
        desk.json("hmm likelihood y.csv --model fit.json")["log_likelihood"],
        fit["log_likelihood"]
    );
    std::fs::write(
        desk.path("new.json"),
        desk.read("fit.json").replace("\"version\": 1", "\"version\": 2"),
    )
    .unwrap();
    desk.fails("hmm likelihood y.csv --model new.json", 1, "gauss-hmm version 2");
    desk.fails("hmm fit y.csv --model level.json --free transition[2,1]", 1, "no entry [2,1]");
}

#[test]
fn labels_that_run_backwards_or_skip_are_noticed() {
    let desk = Desk::with(&[
        (
            "model.json",
            r#"{"transition": 1, "observation": 1, "process_noise": 1, "observation_noise": 1}"#,
        ),
        ("dates.csv", "ticker,date,y\nA,2024-03-01,5\nA,2024-03-01,7\nA,2024-01-01,6\n"),
        ("years.csv", "year,y\n1873,5\n1872,7\n1871,6\n"),
        ("skips.csv", "year,y\n1871,5\n1872,7\n1880,6\n"),
    ]);
    for file in ["dates.csv", "years.csv"] {
        desk.fails(&format!("hmm smooth {file} --model model.json"), 1, "runs backwards");
    }
    let smoothed = desk.json("hmm smooth skips.csv --model model.json");
    assert!(smoothed["warnings"].to_string().contains("skips from 1872 to 1880"));
}

#[test]
fn an_empty_column_is_called_by_its_name() {
    let desk = Desk::with(&[("y.csv", "year,flow,rain\n1871,5,NA\n1872,7,NA\n1873,6,NA\n")]);
    desk.fails("hmm fit y.csv --states 1", 1, "variable rain has no values");
}
