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
            // A link keeps pointing at the file, and a device or a pipe is never replaced.
            let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            if target.metadata().is_ok_and(|found| !found.is_file()) {
                return Err(io::Error::other("it exists, and is not an ordinary file"));
            }
            let mut out = BufWriter::with_capacity(1 << 16, AtomicWriteFile::open(target)?);
            write(&mut out)?;
            let file = out.into_inner().map_err(io::IntoInnerError::into_error)?;
            // A full disk may show only now, and must before any other file is put in place.
            file.sync_all().map(|()| file)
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
