//! The `gauss` binary, run as a user runs it.

mod cases;
mod conditioning;
mod files;
mod latent;
mod learning;
mod manual;
mod pictures;
mod robustness;
mod series;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn gauss(folder: &Path, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_gauss")).args(arguments).current_dir(folder).output().unwrap()
}

/// A scratch folder in which to run command lines.
struct Desk(TempDir);

impl Desk {
    fn with(files: &[(&str, &str)]) -> Self {
        let desk = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| std::fs::write(desk.path(name), text).unwrap());
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, line: &str) -> Output {
        gauss(self.0.path(), &shlex::split(line).unwrap())
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        let output = self.run(&format!("{line} --json"));
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    fn fails(&self, line: &str, status: i32, message: &str) {
        let output = self.run(line);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && error.contains(message),
            "{line}: {}, {error}",
            output.status
        );
    }
}
