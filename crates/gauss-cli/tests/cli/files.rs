//! What `infer` and `inspect` read and write, and their exit statuses.

use serde_json::json;

use crate::Desk;

const BANNER: &str = "%%MatrixMarket matrix coordinate real symmetric";

fn desk() -> Desk {
    let triangle = |coupling: f64| {
        format!(
            "{BANNER}\n3 3 6\n1 1 4\n2 2 4\n3 3 4\n2 1 {coupling}\n3 1 {coupling}\n3 2 {coupling}\n"
        )
    };
    Desk::with(&[
        ("J.mtx", &triangle(-1.0)),
        ("singular.mtx", &triangle(-2.0)),
        ("h.csv", "h\n2\n2\n2\n"),
        ("short.csv", "1\n2\n"),
    ])
}

#[test]
fn an_approximation_never_takes_the_exact_name() {
    let desk = desk();
    for (options, header) in [
        ("", "mean,variance"),
        ("--method bp", "mean,bp_variance"),
        ("--sweeps 2", "bp_mean,bp_variance"),
        ("--means-only", "mean"),
    ] {
        let report = desk.json(&format!("infer J.mtx {options} -o out.csv"));
        assert_eq!(desk.read("out.csv").lines().next().unwrap(), format!("name,{header}"));
        assert!(report.get("mean").is_none() && report.get("names").is_none());
    }
    let on_a_forest = desk.json("infer J.mtx --method bp --observe 3=0");
    assert!((on_a_forest["variance"][0].as_f64().unwrap() - 4.0 / 15.0).abs() < 1e-15);
}

#[test]
fn written_models_and_tables_read_back() {
    let desk = desk();
    let direct = desk.json("infer J.mtx --potential h.csv --observe 2=0.1");
    desk.json("inspect J.mtx --potential h.csv -o model.json -o copy.mtx");
    assert_eq!(desk.json("infer model.json --observe 2=0.1")["mean"], direct["mean"]);
    assert_eq!(desk.json("infer copy.mtx --observe 2=0.1")["variance"], direct["variance"]);
    desk.json("infer J.mtx --potential h.csv --means-only -o mean.npy");
    assert!(
        (desk.json("infer J.mtx --potential mean.npy")["mean"][0].as_f64().unwrap() - 0.5).abs()
            < 1e-15
    );
    desk.json("inspect J.mtx --tree 1 --depth 2 -o tree.json -o tree.dot");
    assert_eq!(desk.json("infer tree.json")["names"], json!(["1#1", "2#2", "3#3", "3#4", "2#5"]));
    assert_eq!(desk.read("tree.dot").matches(" -- ").count(), 4);
}

#[test]
fn a_newer_model_file_is_refused_by_name() {
    let desk = Desk::with(&[(
        "new.json",
        r#"{"format": "gauss-graph", "version": 2, "model": "anything"}"#,
    )]);
    desk.fails("infer new.json", 1, "gauss-graph version 2");
}

#[test]
fn a_failed_run_leaves_older_files_alone() {
    let desk = desk();
    std::fs::write(desk.path("out.csv"), "old").unwrap();
    std::fs::create_dir(desk.path("folder.npy")).unwrap();
    for method in ["auto", "exact", "bp", "bp --sweeps 1", "auto --means-only"] {
        desk.fails(
            &format!("infer singular.mtx --method {method} -o out.csv"),
            1,
            "variables 1, 2, 3",
        );
    }
    desk.fails(
        "infer J.mtx --potential h.csv --method bp --max-iterations 2 -o out.csv",
        3,
        "too slow",
    );
    desk.fails("infer J.mtx -o out.csv -o folder.npy", 1, "folder.npy");
    assert_eq!(desk.read("out.csv"), "old");
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 6);
}

#[test]
fn mistakes_have_their_statuses() {
    let desk = desk();
    desk.fails("infer J.mtx --potential short.csv", 1, "short.csv");
    desk.fails("infer J.mtx --block 2", 1, "does not divide");
    desk.fails("infer J.mtx --observe 1=nan", 1, "variable 1");
    desk.fails("infer J.mtx --schedule tree", 1, "loops");
    desk.fails("infer J.mtx -o out.txt", 2, ".csv");
    desk.fails("infer J.mtx -o ./J.mtx", 2, "overwritten");
    desk.fails("infer J.mtx --method exact --damping 0.5", 2, "--method bp");
    desk.fails("infer J.mtx --damping 1", 2, "below 1");
}

#[test]
fn hard_models_get_the_right_verdict() {
    let ring = |first: &str| {
        format!("{BANNER}\n3 3 6\n1 1 {first}\n2 2 2\n3 3 2\n2 1 -1\n3 1 -1\n3 2 -1\n")
    };
    let beside_a_free_pair =
        ring("2.000000000001").replace("3 3 6", "5 5 9") + "4 4 1\n5 5 1\n5 4 -1\n";
    let desk = Desk::with(&[
        ("weak.mtx", &ring("2.0000000000002")),
        ("slow.mtx", &ring("2.00000001")),
        ("stiff.mtx", &ring("1e30")),
        ("both.mtx", &beside_a_free_pair),
        ("h.csv", "3.7e30\n1\n2\n"),
        ("plain.csv", "0,1,2\n5,6,7\n"),
        ("sorted.csv", ",h\n3,30\n1,10\n2,20\n"),
    ]);
    assert!(
        desk.json("infer weak.mtx --means-only")["warnings"][0]
            .as_str()
            .unwrap()
            .contains("nearly singular")
    );
    desk.fails("infer both.mtx", 1, "in variables 4, 5\n");
    desk.fails("infer slow.mtx --potential plain.csv --no-acceleration", 3, "too slow");
    desk.fails("infer slow.mtx --potential sorted.csv", 1, "out of order");
    let mean =
        desk.json("infer stiff.mtx --potential h.csv --method bp")["mean"][1].as_f64().unwrap();
    assert!((mean - (3.7 + 4.0 / 3.0)).abs() < 1e-3);
}
