//! Errors that say where in which file.

use std::fmt;
use std::path::{Path, PathBuf};

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    /// The file, unless the input came from memory.
    pub path: Option<PathBuf>,
    /// The line, counted from 1, where one is to blame.
    pub line: Option<u64>,
    /// The cause, and the remedy where there is one.
    pub message: String,
}

impl Error {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self { path: None, line: None, message: message.to_string() }
    }

    pub(crate) fn at(line: u64, message: impl ToString) -> Self {
        Self { line: Some(line), ..Self::new(message) }
    }

    pub(crate) fn out_of_memory() -> Self {
        Self::new("its numbers do not fit in memory")
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self { path: Some(path.to_owned()), ..self }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{}, line {line}: ", path.display())?,
            (Some(path), None) => write!(f, "{}: ", path.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}
