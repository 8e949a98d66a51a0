//! `gauss sample`.

use std::num::NonZeroU32;

use anyhow::Result;
use clap::Args;
use gauss_io::Cell;

use crate::display;
use crate::model_input::PosteriorInput;
use crate::output::Form;
use crate::report::{self, Report};

/// The variables that fit across a screen.
const SCREEN_COLUMNS: usize = 8;

/// Exact draws from a model, one per row
#[derive(Args)]
#[command(
    after_help = "Example:\n  gauss sample J.mtx --sum-to-zero --count 1000 --seed 1 -o draws.csv"
)]
pub(crate) struct Sample {
    #[command(flatten)]
    input: PosteriorInput,
    /// How many rows to draw
    #[arg(long, value_name = "N", value_parser = crate::failure::count::<NonZeroU32>)]
    count: NonZeroU32,
}

impl Sample {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        report.expect_outputs(&[Form::Csv, Form::Npy], self.input.paths())?;
        let (model, evidence) = self.input.read(report)?;
        report.finish_reading();

        let posterior = model.condition(&evidence)?;
        let solver = posterior.solver()?;
        let draws = solver.sample(self.count.get() as usize, report.seed())?;
        super::infer::warn_of_rounding(report, solver.rounding_error());
        drop(solver);
        report.finish_computing();

        let (draws, names) = (draws.matrix(), model.visible_names());
        report.say(self.input.describe(&model, &evidence));
        report.say(format!(
            "{} with seed {}.",
            display::count(draws.nrows(), "exact draw"),
            report.seed()
        ));
        report.set_names(&names);
        report.set_large("draws", || report::matrix(draws));
        let shown = Vec::from_iter(names.iter().take(SCREEN_COLUMNS));
        let row =
            |draw: usize| (0..shown.len()).map(|j| display::number(draws[(draw, j)])).collect();
        let header = Vec::from_iter(shown.iter().map(AsRef::as_ref));
        report.say(display::table(&header, 0, (0..draws.nrows()).map(row)));
        if names.len() > shown.len() {
            let more = display::count(names.len() - shown.len(), "more variable");
            report.say(format!("... and {more}; -o FILE.csv or --json gives them all"));
        }
        report.write(|form, out| match form {
            Form::Csv => {
                let header = Vec::from_iter(names.iter());
                gauss_io::write_csv(out, &header, draws.nrows(), |i, j| Cell::Number(draws[(i, j)]))
            }
            _ => {
                // Eight rows at a time use every entry of each cache line.
                let strips = gauss_core::parallel::ranges(0..draws.nrows(), 8).flat_map(|rows| {
                    let mut strip = vec![0.0; rows.len() * draws.ncols()];
                    for (j, column) in draws.subrows(rows.start, rows.len()).col_iter().enumerate()
                    {
                        column
                            .iter()
                            .enumerate()
                            .for_each(|(i, &x)| strip[i * draws.ncols() + j] = x);
                    }
                    strip
                });
                gauss_io::write_npy(out, &[draws.nrows(), draws.ncols()], strips)
            }
        })
    }
}
