//! Measurements, constraints and `gauss sample`.

use serde_json::json;

use crate::Desk;

/// Two neighbours and a lone variable, under a smoothness prior.
fn desk() -> Desk {
    Desk::with(&[
        ("J.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 1\n2 1 -1\n2 2 1\n"),
        ("H.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 2\n1 1 1\n2 3 1\n"),
        (
            "A.mtx",
            "%%MatrixMarket matrix coordinate real general\n2 3 4\n1 1 1\n1 2 1\n2 1 2\n2 2 2\n",
        ),
        ("two.csv", "z\n1\n2\n"),
        ("odd.csv", "z\n1\n-2\n"),
        ("three.csv", "z\n1\n2\n3\n"),
    ])
}

#[test]
fn draws_obey_the_evidence_and_the_seed() {
    let desk = desk();
    let line = "sample J.mtx --sum-to-zero --count 5";
    let output = desk.json(line);
    assert!(output["warnings"][0].as_str().unwrap().contains("lone variable 3"));
    let draws: Vec<[f64; 3]> = serde_json::from_value(output["draws"].clone()).unwrap();
    assert!(
        draws.len() == 5
            && draws.iter().all(|x| x[0] != 0.0 && (x[0] + x[1]).abs() < 1e-14 && x[2] == 0.0)
    );
    assert_eq!(desk.json(&format!("{line} --threads 1"))["draws"], output["draws"]);
    assert_ne!(desk.json(&format!("{line} --seed 1"))["draws"], output["draws"]);

    desk.json(&format!("{line} -o draws.csv -o draws.npy"));
    for name in ["draws.csv", "draws.npy"] {
        let header = name.ends_with("csv").then_some(true);
        let options = gauss_io::TableOptions { header, ..Default::default() };
        let table =
            gauss_io::TableReader::open(&desk.path(name), &options).unwrap().read_all().unwrap();
        assert!(table.values.ends_with(draws.as_flattened()), "{name}");
    }
}

#[test]
fn the_likelihood_is_that_of_the_measurements() {
    // Under the sums, x₁ has the variance 1/4 and x₃ is 0.
    let line = "infer J.mtx --design H.mtx --measured two.csv --noise 0.75 --likelihood";
    let found = desk().json(&format!("{line} --sum-to-zero"))["log_likelihood"].as_f64().unwrap();
    let expected = -std::f64::consts::TAU.ln() - 0.5 * (1.0 + 0.75_f64.ln() + 4.0 / 0.75);
    assert!((found - expected).abs() < 1e-12);
    desk().fails(line, 1, "needs a prior that is a density");
}

#[test]
fn a_written_model_holds_the_measurements_and_never_drops_a_constraint() {
    let desk = desk();
    desk.json("infer J.mtx --design H.mtx --measured two.csv --noise 1 -o posterior.json");
    assert_eq!(desk.json("infer posterior.json")["variance"], json!([1.0, 2.0, 1.0]));
    desk.fails("infer J.mtx --sum-to-zero -o lost.json", 1, "under constraints");
    assert!(!desk.path("lost.json").exists());
}

#[test]
fn bad_evidence_is_named() {
    let desk = desk();
    for (options, status, message) in [
        ("J.mtx --constraint A.mtx --equals odd.csv", 1, "rows 1, 2 of the constraint matrix"),
        ("J.mtx --constraint A.mtx --equals two.csv", 1, "free direction in variable 3"),
        ("J.mtx --constraint A.mtx --equals three.csv", 1, "the 2 rows of --constraint"),
        ("J.mtx --sum-to-zero --observe 3=1", 1, "the observed variable 3"),
        ("J.mtx --design H.mtx --measured two.csv --noise odd.csv", 1, "variance of row 2"),
        ("J.mtx --design H.mtx --measured two.csv --noise -1", 1, "must be a positive number"),
        ("J.mtx --design H.mtx --measured three.csv --noise 1", 1, "the 2 rows of --design"),
        ("--design H.mtx --measured two.csv --noise 1", 1, "free direction in variable 2"),
        ("J.mtx --design H.mtx --measured two.csv", 2, "--noise"),
        ("", 2, "MODEL"),
    ] {
        desk.fails(&format!("infer {options}"), status, message);
        desk.fails(&format!("sample --count 1 {options}"), status, message);
    }
    desk.fails("infer J.mtx --sum-to-zero --method bp", 1, "belief propagation cannot");
}

#[test]
fn a_written_posterior_keeps_the_digits_of_its_mean() {
    let design = "%%MatrixMarket matrix array real general\n2 2\n1\n-1\n0\n1\n";
    let desk =
        Desk::with(&[("H.mtx", design), ("z.csv", "5000538.1\n11.5\n"), ("v.csv", "100\n1e-8\n")]);
    desk.json("infer --design H.mtx --measured z.csv --noise v.csv -o survey.json");
    let level = desk.json("infer survey.json")["mean"][0].as_f64().unwrap();
    assert!((level - 5_000_538.1).abs() < 1e-6, "{level}");
}
