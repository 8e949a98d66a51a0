//! `gauss predict`.

use anyhow::{Context, Result};
use clap::Args;
use gauss_core::Names;
use gauss_core::rows::Prediction;

use super::table::{Aligned, NewRows};
use crate::display;
use crate::model_file::Loaded;
use crate::report::{self, Report};

/// The cells and columns that a table lacks, given the rest of their row; or a regression's outputs
#[derive(Args)]
#[command(after_help = "Example:\n  gauss predict model.json new-students.csv -o filled.csv")]
pub(crate) struct Predict {
    #[command(flatten)]
    input: NewRows,
}

impl Predict {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        let in_file = || self.input.data.display().to_string();
        match self.input.read_model(None, report)? {
            Loaded::Regression(model) => {
                let rows = self.input.read(model.inputs(), "input", report)?;
                rows.require_inputs(model.inputs().len())?;
                report.finish_reading();
                let prediction = model.predict(rows.cells()).with_context(in_file)?;
                finish(report, &rows, model.outputs(), &prediction, |_| true, "the inputs")
            }
            other => {
                let density = other.into_density()?;
                let rows = self.input.read(density.names(), "variable", report)?;
                report.finish_reading();
                let prediction = density.predict(rows.cells()).with_context(in_file)?;
                let cells = rows.cells();
                finish(
                    report,
                    &rows,
                    density.names(),
                    &prediction,
                    |cell| cells[cell].is_nan(),
                    "the rest",
                )
            }
        }
    }
}

fn finish(
    report: &mut Report,
    rows: &Aligned,
    names: &Names,
    Prediction { mean, variance }: &Prediction,
    is_predicted: impl Fn((usize, usize)) -> bool + Copy,
    evidence: &str,
) -> Result<()> {
    report.finish_computing();
    report.set_names(names);
    report.set_large("mean", || report::matrix(mean.as_ref()));
    report.set_large("variance", || report::matrix(variance.as_ref()));

    let (n, p) = mean.shape();
    let mut cells = (0..n)
        .flat_map(|row| (0..p).map(move |j| (row, j)))
        .filter(move |&cell| is_predicted(cell));
    let count = cells.clone().count();
    report.say(format!(
        "Predicted {}, each from {evidence} of its row.",
        display::count(count, "cell")
    ));
    let line = |_| {
        let cell = cells.next().unwrap_or_default();
        vec![
            rows.label(cell.0),
            names.get(cell.1).into(),
            display::number(mean[cell]),
            display::number(variance[cell]),
        ]
    };
    report.say(display::table(&["row", "name", "mean", "variance"], 2, (0..count).map(line)));

    let variances = names.iter().map(|name| format!("{name}_variance"));
    let columns = Vec::from_iter(names.iter().map(Into::into).chain(variances));
    let value = |row: usize, j: usize| if j < p { mean[(row, j)] } else { variance[(row, j - p)] };
    report.write(|form, out| rows.write(form, out, &columns, value))
}
