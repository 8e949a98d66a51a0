//! Installing and running the other tools.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// An environment under `target/peers`.
#[derive(Clone, Copy)]
pub(crate) enum Peer {
    Python,
    /// CHOLMOD and algebraic multigrid, from Python.
    SparsePython,
    Tmb,
    GlassoFast,
    Qgraph,
    /// The Rust crates, which `peers/crates` builds into one program.
    Crates,
}

impl Peer {
    /// The interpreter, installed on first use.
    pub(crate) fn interpreter(self, root: &Path) -> Result<PathBuf> {
        let folder = root.join("target/peers");
        let (name, program, packages): (_, _, &[&str]) = match self {
            Self::Python => (
                "python",
                "bin/python",
                &["numpy", "scipy", "scikit-learn", "statsmodels", "dynamax", "pandas"],
            ),
            Self::Crates => {
                let mut cargo = Command::new(env!("CARGO"));
                cargo.args(["build", "--release", "--target-dir"]).arg(folder.join("crates"));
                // They have no run-time dispatch, so they are built for this processor.
                output(
                    cargo
                        .current_dir(root.join("benches/peers/crates"))
                        .env("RUSTFLAGS", "-C target-cpu=native"),
                )?;
                return Ok(folder.join("crates/release/peer-crates"));
            }
            Self::SparsePython => ("sparse", "bin/python", &["scikit-sparse", "pyamg"]),
            Self::Tmb => ("r", "bin/Rscript", &["r-tmb"]),
            Self::GlassoFast => ("r-4.2", "bin/Rscript", &["r-base=4.2", "r-glassofast"]),
            Self::Qgraph => ("r-qgraph", "bin/Rscript", &["r-qgraph"]),
        };
        let home = folder.join(name);
        let (interpreter, stamp) = (home.join(program), home.join("installed"));
        if std::fs::read_to_string(&stamp).is_ok_and(|installed| installed == packages.join(" ")) {
            return Ok(interpreter);
        }
        if let Self::Python = self {
            output(Command::new("python3").args(["-m", "venv"]).arg(&home))?;
            output(
                Command::new(&interpreter).args(["-m", "pip", "install", "--quiet"]).args(packages),
            )?;
        } else {
            output(
                Command::new("micromamba")
                    .args(["create", "-qy", "-c", "conda-forge", "-p"])
                    .arg(&home)
                    .args(packages),
            )?;
        }
        std::fs::write(stamp, packages.join(" "))?;
        Ok(interpreter)
    }
}

/// What a command prints, if it succeeds.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed with {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}
