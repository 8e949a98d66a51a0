//! The claims that the crates depend on each other as the architecture says.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::Claim;

pub(super) fn claims() -> Vec<Claim> {
    vec![
        Claim::at_most(
            0.0,
            "the crates' dependencies point the right way (count of wrong ones)",
            wrong_dependencies,
        ),
        Claim::at_most(
            0.0,
            "a library's examples need no other crate (count of paths into one)",
            foreign_paths,
        ),
    ]
}

fn may_depend(user: &str, used: &str) -> bool {
    match user {
        "gauss-graph" => used == "gauss-core",
        "gauss-bp" | "gauss-learn" | "gauss-hmm" => ["gauss-core", "gauss-graph"].contains(&used),
        "gauss-cli" => !["gauss-tests", "gauss-benches"].contains(&used),
        _ => false,
    }
}

fn wrong_dependencies() -> f64 {
    let mut command = Command::new(env!("CARGO"));
    command
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    let metadata: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let published = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|package| package["publish"].is_null());
    let links: Vec<_> = published
        .flat_map(|user| {
            user["dependencies"]
                .as_array()
                .unwrap()
                .iter()
                .map(move |used| (name(user), name(used)))
        })
        .filter(|(_, used)| used.starts_with("gauss-"))
        .collect();
    assert!(!links.is_empty(), "cargo listed no dependencies between the crates");
    links.iter().filter(|(user, used)| !may_depend(user, used)).count() as f64
}

/// Cargo lends an example its crate's dependencies, which a user's copy of it would not have.
fn foreign_paths() -> f64 {
    let in_library = |name: &str| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../crates/gauss-{name}"));
        let examples = folder.join("examples").read_dir().unwrap().map(|file| file.unwrap().path());
        let texts = examples.chain([folder.join("README.md")]).map(std::fs::read_to_string);
        let text: String = texts.map(Result::unwrap).collect();
        let paths = text.split(|c: char| !(c.is_alphanumeric() || "_:".contains(c)));
        let roots = paths.filter_map(|path| path.split_once("::")).map(|(root, _)| root);
        roots.filter_map(|root| root.strip_prefix("gauss_")).filter(|&other| other != name).count()
    };
    ["core", "graph", "bp", "learn", "hmm", "io"].map(in_library).iter().sum::<usize>() as f64
}
