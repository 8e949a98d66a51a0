//! Matching a table's columns to a model's variables.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Names, Variable};
use gauss_io::{Cell, Table, TableReader};

use crate::display;
use crate::model_file::{self, Loaded};
use crate::output::{self, Form};
use crate::report::Report;
use crate::table_input::{self, TableInput};

#[derive(Args)]
pub(super) struct NewRows {
    /// A model file
    pub(super) model: PathBuf,
    /// A table whose columns are matched to the model's variables by name
    pub(super) data: PathBuf,
    #[command(flatten)]
    pub(super) table: TableInput,
}

impl NewRows {
    pub(super) fn read_model(&self, other: Option<&Path>, report: &Report) -> Result<Loaded> {
        let inputs = [self.model.as_path(), &self.data].into_iter().chain(other);
        report.expect_outputs(&[Form::Csv, Form::Npy], inputs)?;
        model_file::read(&self.model)
    }

    pub(super) fn read(&self, names: &Names, noun: &str, report: &mut Report) -> Result<Aligned> {
        Aligned::read(
            TableReader::open(&self.data, &self.table.options())?,
            &self.data,
            names,
            noun,
            report,
        )
    }
}

/// Rows in the order of some names, with NaN for the columns that the table lacks.
pub(super) struct Aligned {
    path: PathBuf,
    /// The heading of the row labels.
    index_name: String,
    pub(super) table: Table,
    /// The cells, if there are more columns than the table has.
    widened: Option<Mat<f64>>,
    pub(super) absent: Vec<Variable>,
}

impl Aligned {
    /// `noun` says what the names are to the model.
    pub(super) fn read(
        mut reader: TableReader,
        path: &Path,
        names: &Names,
        noun: &str,
        report: &mut Report,
    ) -> Result<Self> {
        let file = path.display();
        if let Some(name) = reader.index_name().filter(|name| names.find(name).is_ok()) {
            bail!(
                "{file}: the column {name} is a variable of the model, but holds text or was made the index"
            );
        }
        let mut variables = names.matches(reader.names());
        if !reader.has_header()
            && variables.iter().all(Option::is_none)
            && variables.len() == names.len()
        {
            report.say(format!(
                "{file} has no header, so its columns are taken in the model's order."
            ));
            variables = (0..names.len()).map(Some).collect();
        }
        ensure!(
            reader.has_header()
                || variables.len() == names.len()
                || variables.iter().flatten().count() == names.len(),
            "{file} has no header, so it must have all {} of the model's {noun}s, not {}",
            names.len(),
            variables.len()
        );
        let (mut column_of, mut ignored) = (vec![None; names.len()], Vec::new());
        for (column, (variable, name)) in variables.into_iter().zip(reader.names()).enumerate() {
            match variable {
                Some(variable) => ensure!(
                    column_of[variable].replace(column).is_none(),
                    "{file}: two columns match the variable {name}"
                ),
                None => ignored.push(Variable { index: column, name: name.clone() }),
            }
        }
        let (present, absent): (Vec<_>, Vec<_>) =
            (0..names.len()).partition(|&variable| column_of[variable].is_some());
        let absent = Vec::from_iter(absent.into_iter().map(|variable| names.variable(variable)));
        ensure!(
            !present.is_empty(),
            "{file}: no column has the name of any of the model's {}",
            Variable::list(&absent)
        );
        if !ignored.is_empty() {
            report.warn(format!(
                "the model's {noun}s do not include the {} of {file}",
                Variable::list(&ignored)
            ));
        }
        reader.keep(&Vec::from_iter(column_of.into_iter().flatten()));
        let index_name = reader.index_name().unwrap_or_default().to_owned();
        let table = reader.read_all()?;
        report.say(format!(
            "Read {file}: {}, with {} of the model's {}.",
            display::count(table.rows(), "row"),
            present.len(),
            display::count(names.len(), noun)
        ));
        report.note(path, &table.notes);

        let widened = (!absent.is_empty()).then(|| {
            let mut cells = Mat::full(table.rows(), names.len(), f64::NAN);
            for (&variable, column) in present.iter().zip(table_input::cells(&table).col_iter()) {
                cells.col_mut(variable).copy_from(column);
            }
            cells
        });
        Ok(Self { path: path.to_owned(), index_name, table, widened, absent })
    }

    pub(super) fn cells(&self) -> MatRef<'_, f64> {
        self.widened.as_ref().map_or_else(|| table_input::cells(&self.table), Mat::as_ref)
    }

    /// Fails if the table lacks any of the first `count` names, which are a regression's inputs.
    pub(super) fn require_inputs(&self, count: usize) -> Result<()> {
        let lacking =
            &self.absent[..self.absent.partition_point(|variable| variable.index < count)];
        ensure!(
            lacking.is_empty(),
            "{} lacks the input {}",
            self.path.display(),
            Variable::list(lacking)
        );
        Ok(())
    }

    /// Warns of the columns that the table lacks.
    pub(super) fn warn_of_absent(&self, consequence: &str, report: &mut Report) {
        if !self.absent.is_empty() {
            report.warn(format!(
                "the table lacks the model's {}, so {consequence}",
                Variable::list(&self.absent)
            ));
        }
    }

    pub(super) fn label(&self, row: usize) -> String {
        self.table
            .labels
            .as_ref()
            .map_or_else(|| (row + 1).to_string(), |labels| labels[row].clone())
    }

    /// Writes a result that has one row for each of these.
    pub(super) fn write(
        &self,
        form: Form,
        out: &mut dyn Write,
        columns: &[String],
        value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> io::Result<()> {
        let header = Vec::from_iter([&self.index_name].into_iter().chain(columns));
        output::table(
            form,
            out,
            &header,
            self.table.rows(),
            |row| Cell::Text(self.label(row).into()),
            value,
        )
    }
}
