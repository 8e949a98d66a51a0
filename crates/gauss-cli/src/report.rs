//! What a run tells the user: a summary or one JSON object, warnings, and files.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use gauss_core::Names;
use gauss_core::faer::MatRef;
use gauss_io::PendingFile;
use serde_json::{Map, Value, json};

use crate::interrupt::{self, Interruptible};
use crate::output::Form;
use crate::{Common, failure};

pub(crate) struct Report {
    common: Common,
    summary: Vec<String>,
    fields: Map<String, Value>,
    warnings: Vec<String>,
    clock: Instant,
    /// The computing that was done between the blocks of a file.
    computed_early: Duration,
    seconds: Map<String, Value>,
}

impl Report {
    pub(crate) fn new(common: Common) -> Self {
        let (summary, fields, warnings, computed_early, seconds) = Default::default();
        Self { common, summary, fields, warnings, clock: Instant::now(), computed_early, seconds }
    }

    /// Checks before any work that each `-o` has one of these forms, and a place to go that is not
    /// one of the `inputs`.
    pub(crate) fn expect_outputs<'a>(
        &self,
        forms: &[Form],
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<()> {
        let inputs = Vec::from_iter(inputs);
        self.common
            .output
            .iter()
            .try_for_each(|path| Self::check_output(path, forms, inputs.iter().copied()))
    }

    pub(crate) fn check_output<'a>(
        path: &Path,
        forms: &[Form],
        inputs: impl Iterator<Item = &'a Path>,
    ) -> Result<()> {
        let (name, mut inputs) =
            (path.display(), inputs.filter_map(|input| input.canonicalize().ok()));
        if !Form::of(path).is_some_and(|form| forms.contains(&form)) {
            let known: Vec<_> = forms.iter().map(|form| format!(".{}", form.extension())).collect();
            let known = if known.is_empty() { "no file".into() } else { known.join(", ") };
            return Err(failure::usage(format!("cannot write {name}: this writes {known}")));
        } else if path.canonicalize().is_ok_and(|path| inputs.any(|input| input == path)) {
            return Err(failure::usage(format!("{name} is an input, and would be overwritten")));
        } else if path
            .parent()
            .is_some_and(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
        {
            anyhow::bail!("cannot write {name}: its folder does not exist");
        }
        Ok(())
    }

    pub(crate) fn writes(&self, path: &Path) -> bool {
        self.common
            .output
            .iter()
            .any(|output| std::path::absolute(output).ok() == std::path::absolute(path).ok())
    }

    /// Whether some `-o` has this form.
    pub(crate) fn wants(&self, form: Form) -> bool {
        self.common.output.iter().any(|path| Form::of(path) == Some(form))
    }

    /// Does work in the course of reading, which counts as computing.
    pub(crate) fn computing<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.computed_early += start.elapsed();
        result
    }

    pub(crate) fn finish_reading(&mut self) {
        self.lap("read", Instant::now() - self.computed_early);
    }

    pub(crate) fn finish_computing(&mut self) {
        self.lap("compute", Instant::now());
    }

    fn lap(&mut self, phase: &str, end: Instant) {
        let elapsed = end - std::mem::replace(&mut self.clock, end);
        self.seconds.insert(phase.into(), elapsed.as_secs_f64().into());
    }

    /// Adds a line to the summary.
    pub(crate) fn say(&mut self, line: impl Into<String>) {
        self.summary.push(line.into());
    }

    /// Warns at once, so that the warning is seen even if the run then fails.
    pub(crate) fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        let _ = writeln!(io::stderr(), "warning: {warning}");
        self.warnings.push(warning);
    }

    /// Passes on what a reader skipped or took as labels.
    pub(crate) fn note(&mut self, path: &Path, notes: &[String]) {
        for note in notes {
            self.say(format!("In {}, {note}.", path.display()));
            if self.common.json {
                self.warnings.push(format!("in {}, {note}", path.display()));
            }
        }
    }

    pub(crate) fn seed(&self) -> u64 {
        self.common.seed
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.fields.insert(key.into(), value.into());
    }

    /// Sets a key that grows with the input, unless the result goes to a file.
    pub(crate) fn set_large<V: Into<Value>>(&mut self, key: &str, value: impl FnOnce() -> V) {
        if self.shows_large() {
            self.set(key, value());
        }
    }

    /// Whether keys that grow with the input are printed.
    pub(crate) fn shows_large(&self) -> bool {
        self.common.json && self.common.output.is_empty()
    }

    pub(crate) fn set_names(&mut self, names: &Names) {
        self.set_large("names", || names.iter().collect::<Value>());
    }

    /// Writes every `-o`. None is put in place until all are written.
    pub(crate) fn write(
        &mut self,
        write: impl Fn(Form, &mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.write_with(write, None, |_| Ok(()))
    }

    /// As [`Report::write`], with one more file that an option of the command names.
    pub(crate) fn write_with(
        &mut self,
        write: impl Fn(Form, &mut dyn Write) -> io::Result<()>,
        other: Option<&Path>,
        write_other: impl Fn(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let outputs = self.common.output.iter().map(|path| (path.as_path(), Form::of(path)));
        let outputs = Vec::from_iter(outputs.chain(other.map(|path| (path, None))));
        let prepare = |&(path, form): &(&Path, Option<Form>)| {
            PendingFile::write(path, |out| match form {
                Some(form) => write(form, &mut Interruptible(out)),
                None => write_other(&mut Interruptible(out)),
            })
        };
        if !outputs.is_empty() {
            interrupt::deferred(|| {
                let files = outputs.iter().map(prepare).collect::<Result<Vec<_>, _>>()?;
                files.into_iter().try_for_each(PendingFile::commit)
            })?;
        }
        self.summary.extend(outputs.iter().map(|(path, _)| format!("Wrote {}.", path.display())));
        Ok(())
    }

    pub(crate) fn print(mut self) -> Result<()> {
        self.lap("write", Instant::now());
        let mut out = BufWriter::new(io::stdout().lock());
        let printed = if self.common.json {
            self.fields.extend([
                ("warnings".into(), json!(self.warnings)),
                ("seconds".into(), self.seconds.into()),
            ]);
            serde_json::to_writer(&mut out, &self.fields).map_err(io::Error::from)
        } else {
            out.write_all(self.summary.join("\n").as_bytes())
        };
        match printed.and_then(|()| writeln!(out)).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(anyhow::Error::from(error).context("standard output"))
            }
            _ => Ok(()),
        }
    }
}

/// A matrix as an array of rows.
pub(crate) fn matrix(matrix: MatRef<f64>) -> Value {
    matrix.row_iter().map(|row| row.iter().copied().collect::<Value>()).collect()
}
