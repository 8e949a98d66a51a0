//! The claim that the crates depend on each other as the architecture says.

use std::process::Command;

use serde_json::Value;

use super::Claim;

pub(super) fn claims() -> Vec<Claim> {
    vec![Claim::at_most(
        0.0,
        "the crates' dependencies point the right way (count of wrong ones)",
        wrong_dependencies,
    )]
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
