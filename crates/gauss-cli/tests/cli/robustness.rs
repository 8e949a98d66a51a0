//! Untidy and damaged files, and writing that is cut short.

use std::process::{Command, Stdio};

use gauss_core::random;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::Desk;

const LEVEL: &str = r#"{"transition": [[1]], "observation": 1, "process_noise": [2], "observation_noise": 1, "initial_covariance": "diffuse"}"#;

#[test]
fn one_triangle_of_a_covariance_is_enough() {
    let desk = Desk::with(&[("full.csv", "a,b,c\n1,.5,.2\n.5,1,.3\n.2,.3,1\n")]);
    let precision = |file| {
        desk.json(&format!("learn {file} --from-covariance --penalty 0.1"))["precision"].clone()
    };
    for text in [
        "a,b,c\n1,,\n.5,1,\n.2,.3,1\n",
        ",a,b,c\nc,,,1\na,1,.5,.2\nb,NA,1,.3\n",
        "1\n.5 1\n.2 .3 1\n",
        "a b c\na 1\nb .5 1\nc .2 .3 1\n",
        "a;1\nb;0,5;1\nc;0,2;0,3;1\n",
    ] {
        std::fs::write(desk.path("half.csv"), text).unwrap();
        assert_eq!(precision("half.csv"), precision("full.csv"), "{text}");
    }
    std::fs::write(desk.path("gap.csv"), "a,b,c\n1,,.2\n.5,1,.3\n.2,.3,1\n").unwrap();
    desk.fails("learn gap.csv --from-covariance --penalty 0.1", 1, "row a and column b is missing");
}

#[test]
fn years_label_a_series_and_go_on_into_its_forecast() {
    let desk = Desk::with(&[("m.json", LEVEL), ("y.csv", "Year;y\n1990;1,5\n1995;\n2000;2\n")]);
    desk.json("hmm forecast y.csv --model m.json --steps 2 -o next.csv");
    assert!(desk.read("next.csv").lines().map(|line| &line[..4]).eq(["time", "2005", "2010"]));
}

#[test]
fn damaged_model_files_are_read_or_refused() {
    let graph = r#"{"format": "gauss-graph", "version": 1, "model": {"names": ["a", "b"], "node_sizes": [1, 1], "mean": [0, 1], "precision": [[0, 0, 2], [1, 0, -1], [1, 1, 2]]}}"#;
    let desk = Desk::with(&[("y.csv", "y\n4\n9\n5\n")]);
    let values = [
        "0",
        "-1",
        "3",
        "1e308",
        "1e-320",
        "18446744073709551615",
        "[]",
        "[[]]",
        "[1, 2]",
        "null",
        "\"a\"",
        "[",
    ];
    let (digit, mut rng) = (regex::Regex::new(r"\d+").unwrap(), random::seeded(1));
    for _ in 0..std::env::var("MUTATIONS").map_or(60, |count| count.parse().unwrap()) {
        for (text, line) in
            [(graph, "infer m.json"), (LEVEL, "hmm smooth y.csv --model m.json -o s.svg")]
        {
            let mutated =
                digit.replace_all(text, |found: &regex::Captures| match rng.random_ratio(1, 7) {
                    true => values.choose(&mut rng).unwrap().to_string(),
                    false => found[0].to_owned(),
                });
            std::fs::write(desk.path("m.json"), &*mutated).unwrap();
            assert!(matches!(desk.run(line).status.code(), Some(0 | 1)), "{mutated}");
        }
    }
    let nested = "[".repeat(100_000) + &"]".repeat(100_000);
    std::fs::write(desk.path("m.json"), LEVEL.replace("[[1]]", &nested)).unwrap();
    desk.fails("hmm smooth y.csv --model m.json", 1, "recursion limit");
}

/// Runs a shell line in which `gauss` is the program under test.
#[cfg(unix)]
fn shell(desk: &Desk, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &line.replace("gauss", "\"$0\""), env!("CARGO_BIN_EXE_gauss")]);
    command.current_dir(desk.path("")).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_folder_as_it_was() {
    let desk = Desk::with(&[("m.json", LEVEL), ("out.csv", "old")]);
    let line =
        "ulimit -f 200; exec gauss hmm simulate --model m.json --steps 10000 -o a.npy -o out.csv";
    let output = shell(&desk, line).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_eq!(desk.read("out.csv"), "old");
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_while_writing_leaves_the_folder_as_it_was() {
    use std::os::unix::process::ExitStatusExt;

    let desk = Desk::with(&[("m.json", LEVEL), ("out.csv", "old")]);
    let line = "exec gauss hmm simulate --model m.json --steps 300000".to_owned()
        + &" -o out.csv".repeat(50);
    let mut child = shell(&desk, &line).spawn().unwrap();
    let open_files = format!("/proc/{}/fd", child.id());
    let is_writing = || {
        let mut files = std::fs::read_dir(&open_files).unwrap().flatten();
        files.any(|file| {
            file.path().read_link().is_ok_and(|to| {
                to.parent() == Some(&desk.path("").canonicalize().unwrap())
                    && !to.ends_with("m.json")
            })
        })
    };
    while !is_writing() {
        assert!(child.try_wait().unwrap().is_none());
    }
    shell(&desk, &format!("kill -TERM {}", child.id())).status().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(desk.read("out.csv"), "old");
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 2);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::with(&[("m.json", LEVEL)]);
    for line in ["completions bash", "hmm simulate --model m.json --steps 99999 --json", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_gauss"));
        let output = command
            .args(line.split(' '))
            .current_dir(desk.path(""))
            .stdout(writer)
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}
