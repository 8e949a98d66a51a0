//! The versioned envelope of model files: one JSON object that starts with `format` and `version`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, text};

/// A model file whose envelope has been read.
#[derive(Clone, Debug)]
pub struct ModelFile {
    path: PathBuf,
    bytes: Vec<u8>,
    envelope: Envelope,
}

#[derive(Clone, Debug, Deserialize)]
struct Envelope {
    format: Option<String>,
    version: Option<Value>,
}

impl ModelFile {
    /// Reads the file and its envelope.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let read = || {
            let bytes = std::fs::read(path)?;
            let envelope = serde_json::from_str(&text::decode(&bytes))
                .map_err(|error| Error::new(format!("not a model file: {error}")))?;
            Ok(Self { path: path.to_owned(), bytes, envelope })
        };
        read().map_err(|error: Error| error.in_file(path))
    }

    /// The format that the file says it has.
    pub fn format(&self) -> Option<&str> {
        self.envelope.format.as_deref()
    }

    /// The model, if the file has this `format` and a version from 1 to `newest`.
    pub fn into_model<Model: DeserializeOwned>(
        self,
        format: &str,
        newest: u32,
    ) -> Result<Model, Error> {
        #[derive(Deserialize)]
        struct Contents<Model> {
            model: Model,
        }
        self.check(format, newest)?;
        self.parse::<Contents<Model>>().map(|contents| contents.model)
    }

    /// As [`ModelFile::into_model`], for a format that people type: the model's keys stand beside
    /// `format` and `version`, which may both be left out.
    pub fn into_typed_model<Model: DeserializeOwned>(
        mut self,
        format: &str,
        newest: u32,
    ) -> Result<Model, Error> {
        self.envelope.format.get_or_insert_with(|| format.to_owned());
        self.envelope.version.get_or_insert(1.into());
        self.check(format, newest).and_then(|()| self.parse())
    }

    fn check(&self, format: &str, newest: u32) -> Result<(), Error> {
        let message = match (
            self.envelope.format.as_deref(),
            self.envelope.version.as_ref().and_then(Value::as_u64),
        ) {
            (None, _) => "not a model file of this kind: it has no `format`".to_owned(),
            (Some(found), _) if found != format => {
                format!("its format is {found:?}, but {format:?} is needed")
            }
            (_, None | Some(0)) => "its `version` must be a whole number from 1".to_owned(),
            (_, Some(version)) if version > newest.into() => {
                format!(
                    "it is {format} version {version}, and this release reads up to version \
                     {newest}: upgrade gauss"
                )
            }
            _ => return Ok(()),
        };
        Err(Error::new(message).in_file(&self.path))
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(&text::decode(&self.bytes))
            .map_err(|error| Error::new(error).in_file(&self.path))
    }
}

/// Writes a model for [`ModelFile::into_typed_model`], one key to a line.
pub fn write_typed_model(
    out: &mut dyn Write,
    format: &str,
    version: u32,
    model: &impl Serialize,
) -> io::Result<()> {
    write!(out, "{{\n  \"format\": {},\n  \"version\": {version}", Value::from(format))?;
    for (key, value) in serde_json::to_value(model)?.as_object().into_iter().flatten() {
        write!(out, ",\n  {}: {value}", Value::from(key.as_str()))?;
    }
    out.write_all(b"\n}\n")
}

/// Writes a model in its envelope. Every number reads back exactly.
pub fn write_model(
    out: &mut dyn Write,
    format: &str,
    version: u32,
    model: &impl Serialize,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Contents<'a, Model> {
        format: &'a str,
        version: u32,
        model: &'a Model,
    }
    serde_json::to_writer(&mut *out, &Contents { format, version, model })?;
    out.write_all(b"\n")
}
