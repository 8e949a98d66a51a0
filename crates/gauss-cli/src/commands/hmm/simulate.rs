//! `gauss hmm simulate`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gauss_core::faer::MatRef;
use gauss_core::random;
use gauss_io::{Cell, TableOptions};

use super::input;
use crate::display;
use crate::output::Form;
use crate::report::{self, Report};

/// Draw a series from a model
#[derive(Args)]
#[command(
    after_help = "Example:\n  gauss hmm simulate --model level.json --steps 100 --seed 1 -o series.csv"
)]
pub(crate) struct Simulate {
    /// The model, as JSON
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// How many rows to draw
    #[arg(long, value_name = "N", value_parser = crate::failure::count::<NonZeroU32>)]
    steps: NonZeroU32,
    /// A table of known inputs, with one row per time step
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,
}

impl Simulate {
    pub(super) fn run(self, report: &mut Report) -> Result<()> {
        report.expect_outputs(
            &[Form::Csv, Form::Npy],
            self.inputs.as_deref().into_iter().chain([self.model.as_path()]),
        )?;
        let model = input::read_model(&self.model)?;
        let (steps, m) = (self.steps.get() as usize, model.channels());
        let options = TableOptions { expected_rows: Some(steps), ..TableOptions::default() };
        let inputs = input::read_inputs(self.inputs.as_deref(), model.inputs(), options, report)?;
        report.finish_reading();
        let run = model.simulate(&mut random::seeded(report.seed()), steps, &inputs.values)?;
        report.finish_computing();

        if !model.diffuse_states().is_empty() {
            report.say("A diffuse state cannot be drawn, so it starts at its initial_mean.");
        }
        report.set_large("observations", || {
            report::matrix(MatRef::from_row_major_slice(&run.observations, steps, m))
        });
        report.set_large("states", || {
            report::matrix(MatRef::from_row_major_slice(&run.states, steps, model.states()))
        });
        let header = Vec::from_iter((1..=m).map(|channel| format!("y{channel}")));
        let rows = run
            .observations
            .chunks_exact(m)
            .map(|row| row.iter().copied().map(display::number).collect());
        report.say(display::table(&Vec::from_iter(header.iter().map(String::as_str)), 0, rows));
        report.write(|form, out| match form {
            Form::Csv => gauss_io::write_csv(out, &header, steps, |t, j| {
                Cell::Number(run.observations[t * m + j])
            }),
            _ => gauss_io::write_npy(out, &[steps, m], run.observations.iter().copied()),
        })
    }
}
