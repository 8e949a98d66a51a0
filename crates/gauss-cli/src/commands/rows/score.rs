//! `gauss score`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use gauss_core::Names;
use gauss_learn::Regression;

use super::table::{Aligned, NewRows};
use crate::commands::paired;
use crate::model_file::Loaded;
use crate::report::Report;
use crate::{display, failure};

const ONLY_THE_OTHERS: &str = "only the others are scored";

/// The log-likelihood of a table's rows under a model
#[derive(Args)]
#[command(after_help = "Example:\n  gauss score model.json marks.csv")]
pub(crate) struct Score {
    #[command(flatten)]
    input: NewRows,
    /// For a regression, the table of outputs, unless DATA holds them too
    #[arg(help_heading = None)]
    outputs: Option<PathBuf>,
    #[command(flatten)]
    outputs_input: paired::OutputsInput,
}

impl Score {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        let (rows, densities) = match self.input.read_model(self.outputs.as_deref(), report)? {
            Loaded::Regression(model) => self.of_regression(&model, report)?,
            _ if self.outputs.is_some() => {
                return Err(failure::usage("a second table is for the outputs of a regression"));
            }
            other => {
                let density = other.into_density()?;
                let rows = self.input.read(density.names(), "variable", report)?;
                rows.warn_of_absent(ONLY_THE_OTHERS, report);
                report.finish_reading();
                let densities = density.log_densities(rows.cells())?;
                (rows, densities)
            }
        };
        let total: f64 = densities.iter().sum();
        report.finish_computing();

        report.set("log_likelihood", total);
        report.set_large("row_log_likelihood", || densities.as_slice());
        report.say(format!(
            "The log-likelihood of the observed cells is {}, or {} per row.",
            display::number(total),
            display::number(total / densities.len() as f64)
        ));
        let line = |row: usize| vec![rows.label(row), display::number(densities[row])];
        report.say(display::table(&["row", "log_likelihood"], 1, (0..densities.len()).map(line)));
        report.write(|form, out| {
            rows.write(form, out, &["log_likelihood".into()], |row, _| densities[row])
        })
    }

    fn of_regression(
        &self,
        model: &Regression,
        report: &mut Report,
    ) -> Result<(Aligned, Vec<f64>)> {
        let (p, q) = (model.inputs().len(), model.outputs().len());
        let Some(path) = &self.outputs else {
            let hint = "give the outputs as a second table: gauss score MODEL X Y";
            let names = Names::new(model.inputs().iter().chain(model.outputs().iter()))
                .ok()
                .context(hint)?;
            let rows = self.input.read(&names, "variable", report)?;
            rows.require_inputs(p)?;
            anyhow::ensure!(
                rows.absent.len() < q,
                "{} has none of the outputs; {hint}",
                self.input.data.display()
            );
            rows.warn_of_absent(ONLY_THE_OTHERS, report);
            report.finish_reading();
            let (inputs, outputs) = rows.cells().split_at_col(p);
            let densities = model.log_densities(inputs, outputs)?;
            return Ok((rows, densities));
        };
        let inputs = self.input.read(model.inputs(), "input", report)?;
        inputs.require_inputs(p)?;
        let reader = self.outputs_input.open(path, &self.input.table, &[])?;
        let outputs = Aligned::read(reader, path, model.outputs(), "output", report)?;
        outputs.warn_of_absent(ONLY_THE_OTHERS, report);
        paired::check_rows([(&self.input.data, &inputs.table), (path, &outputs.table)], report)?;
        report.finish_reading();
        let densities = model.log_densities(inputs.cells(), outputs.cells())?;
        Ok((inputs, densities))
    }
}
