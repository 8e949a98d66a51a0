//! Development tasks.
#![expect(clippy::print_stdout)]

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Print each cross-crate claim with its measured error, and fail if one is off
    Verify,
    /// Run the criterion benchmarks, on one thread and on all
    Bench {
        /// Only benchmarks whose names match this pattern
        filter: Option<String>,
    },
    /// Install the peers under target/, race them, and print the table of docs/performance.md
    Peers {
        /// A folder of cases with the real data that cannot ship
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,
        /// Race target/release/gauss as it is, without building it first
        #[arg(long)]
        prebuilt: bool,
        /// Only the races whose names contain one of these
        filters: Vec<String>,
    },
    /// Run every check that a change must pass
    Ci,
}

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."));
    let run = |program: &str, arguments: &[&str]| {
        ensure!(
            Command::new(program).args(arguments).current_dir(root).status()?.success(),
            "{program} failed"
        );
        Ok(())
    };
    match Task::parse() {
        Task::Verify => verify(),
        Task::Bench { filter } => {
            run(env!("CARGO"), &["bench", "--bench", "gauss", "--", &filter.unwrap_or_default()])
        }
        Task::Peers { data, prebuilt, filters } => {
            if !prebuilt {
                run(env!("CARGO"), &["build", "--release", "--bin", "gauss"])?;
            }
            gauss_benches::race(root, data, &filters, |line| println!("{line}"))
        }
        Task::Ci => run("bash", &[".ci/run"]),
    }
}

fn verify() -> Result<()> {
    let mut failures = 0;
    for claim in gauss_tests::claims::all() {
        let verdict = claim.check();
        failures += usize::from(verdict.is_err());
        let (mark, measured) =
            verdict.map_or_else(|measured| ("FAIL", measured), |measured| ("ok", measured));
        println!("{mark:4}  {measured:26}  {}", claim.statement);
    }
    ensure!(failures == 0, "{failures} claims do not hold");
    Ok(())
}
