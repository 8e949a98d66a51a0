//! `gauss predict` and `gauss score`, which both hold new rows against a model.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use gauss_core::Variable;
use gauss_core::faer::Mat;
use gauss_graph::SparseGaussian;
use gauss_io::{Cell, TableReader};

use crate::output::{self, Form};
use crate::report::{self, Report};
use crate::table_input::{self, TableInput};
use crate::{display, model_input};

/// The cells and columns that a table lacks, given the rest of their row
#[derive(Args)]
#[command(after_help = "Example:\n  gauss predict model.json new-students.csv -o filled.csv")]
pub(crate) struct Predict {
    #[command(flatten)]
    input: NewRows,
}

/// The log-likelihood of a table's rows under a model
#[derive(Args)]
#[command(after_help = "Example:\n  gauss score model.json marks.csv")]
pub(crate) struct Score {
    #[command(flatten)]
    input: NewRows,
}

#[derive(Args)]
struct NewRows {
    /// A model file
    model: PathBuf,
    /// A table whose columns are matched to the model's variables by name
    data: PathBuf,
    #[command(flatten)]
    table: TableInput,
}

/// The rows in the model's variables, with NaN for what the table lacks.
struct Aligned {
    gaussian: SparseGaussian,
    cells: Mat<f64>,
    labels: Vec<String>,
    absent: Vec<Variable>,
}

impl NewRows {
    fn read(&self, report: &mut Report) -> Result<Aligned> {
        report.expect_outputs(&[Form::Csv, Form::Npy], [self.model.as_path(), &self.data])?;
        let gaussian = model_input::read_stored(&self.model)?
            .to_gaussian()
            .with_context(|| self.model.display().to_string())?;
        let (names, file) = (gaussian.model().names(), self.data.display());
        let mut reader = TableReader::open(&self.data, &self.table.options())?;

        if let Some(name) = reader.index_name().filter(|name| names.find(name).is_ok()) {
            bail!(
                "{file}: the column {name} is a variable of the model, but holds text or was \
                 made the index"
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
        let (mut column_of, mut kept, mut ignored) =
            (vec![None; names.len()], Vec::new(), Vec::new());
        for (column, variable) in variables.into_iter().enumerate() {
            let name = reader.names()[column].clone();
            match variable {
                Some(variable) if column_of[variable].replace(kept.len()).is_some() => {
                    bail!("{file}: two columns match the variable {name}")
                }
                Some(_) => kept.push(column),
                None => ignored.push(Variable { index: column, name }),
            }
        }
        let absent: Vec<_> = (0..names.len())
            .filter(|&variable| column_of[variable].is_none())
            .map(|variable| names.variable(variable))
            .collect();
        ensure!(
            !kept.is_empty(),
            "{file}: no column has the name of any of the model's {}",
            Variable::list(&absent)
        );
        if !ignored.is_empty() {
            report.warn(format!(
                "the model does not have the {} of {file}",
                Variable::list(&ignored)
            ));
        }
        reader.keep(&kept);
        let table = reader.read_all()?;
        ensure!(
            table.has_header || absent.is_empty(),
            "{file} has no header, so it must have all {} of the model's columns",
            names.len()
        );
        report.say(format!(
            "Read {file}: {}, with {} of the model's {}.",
            display::count(table.rows(), "row"),
            kept.len(),
            display::count(names.len(), "variable")
        ));
        report.note(&self.data, &table.notes);

        let given = table_input::cells(&table);
        let cells = Mat::from_fn(table.rows(), names.len(), |row, variable| {
            column_of[variable].map_or(f64::NAN, |column| given[(row, column)])
        });
        let labels = table
            .labels
            .unwrap_or_else(|| (1..=cells.nrows()).map(|row| row.to_string()).collect());
        report.finish_reading();
        Ok(Aligned { gaussian, cells, labels, absent })
    }
}

impl Predict {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        let Aligned { gaussian, cells, labels, .. } = self.input.read(report)?;
        let prediction = gaussian.predict(cells.as_ref())?;
        report.finish_computing();

        let (names, p) = (gaussian.model().names(), cells.ncols());
        report.set_names(names);
        report.set_large("mean", || report::matrix(prediction.mean.as_ref()));
        report.set_large("variance", || report::matrix(prediction.variance.as_ref()));
        let filled: Vec<_> = (0..cells.nrows())
            .flat_map(|row| (0..p).map(move |j| (row, j)))
            .filter(|&cell| cells[cell].is_nan())
            .collect();
        report.say(format!(
            "Predicted {}, each from the rest of its row.",
            display::count(filled.len(), "cell")
        ));
        let row = |&cell: &(usize, usize)| {
            vec![
                labels[cell.0].clone(),
                names.get(cell.1).into(),
                display::number(prediction.mean[cell]),
                display::number(prediction.variance[cell]),
            ]
        };
        report.say(display::table(&["row", "name", "mean", "variance"], 2, filled.iter().map(row)));

        let variances = names.iter().map(|name| format!("{name}_variance"));
        let header: Vec<String> = std::iter::once(String::new())
            .chain(names.iter().map(Into::into))
            .chain(variances)
            .collect();
        let value = |row: usize, column: usize| {
            if column < p {
                prediction.mean[(row, column)]
            } else {
                prediction.variance[(row, column - p)]
            }
        };
        report.write(|form, out| {
            output::table(
                form,
                out,
                &header,
                labels.len(),
                |row| Cell::Text(labels[row].as_str().into()),
                value,
            )
        })
    }
}

impl Score {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        let Aligned { gaussian, cells, labels, absent } = self.input.read(report)?;
        if !absent.is_empty() {
            report.warn(format!(
                "the table lacks the model's {}, so only the others are scored",
                Variable::list(&absent)
            ));
        }
        let densities = gaussian.log_densities(cells.as_ref())?;
        let total: f64 = densities.iter().sum();
        report.finish_computing();

        report.set("log_likelihood", total);
        report.set_large("row_log_likelihood", || densities.as_slice());
        report.say(format!(
            "The log-likelihood of the observed cells is {}, or {} per row.",
            display::number(total),
            display::number(total / labels.len() as f64)
        ));
        let row = |row: usize| vec![labels[row].clone(), display::number(densities[row])];
        report.say(display::table(&["row", "log_likelihood"], 1, (0..labels.len()).map(row)));
        report.write(|form, out| {
            output::table(
                form,
                out,
                &["", "log_likelihood"],
                labels.len(),
                |row| Cell::Text(labels[row].as_str().into()),
                |row, _| densities[row],
            )
        })
    }
}
