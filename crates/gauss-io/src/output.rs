//! Files that appear whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::Error;

/// A file that is written in full but not yet in place. Dropping it leaves any older file as it was.
#[derive(Debug)]
#[must_use = "the file appears only on `commit`"]
pub struct PendingFile {
    file: AtomicWriteFile,
    path: PathBuf,
}

impl PendingFile {
    /// Runs `write` on a temporary file beside `path`.
    pub fn write(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, Error> {
        let prepare = || {
            if path.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let mut out = BufWriter::new(AtomicWriteFile::open(path)?);
            write(&mut out)?;
            out.into_inner().map_err(io::IntoInnerError::into_error)
        };
        let file = prepare().map_err(|error| Error::from(error).in_file(path))?;
        Ok(Self { file, path: path.to_owned() })
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<(), Error> {
        self.file.commit().map_err(|error| Error::from(error).in_file(&self.path))
    }
}

/// Whether `path` ends in a dot and `extension`, in any case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
