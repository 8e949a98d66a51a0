//! `gauss embed`.

use anyhow::{Result, bail};
use clap::Args;

use super::table::NewRows;
use crate::commands::factor::factor_names;
use crate::display;
use crate::model_file::Loaded;
use crate::report::{self, Report};

/// Factor scores: the mean of a factor model's factors, given each row
#[derive(Args)]
#[command(after_help = "Example:\n  gauss embed factors.json marks.csv -o scores.csv")]
pub(crate) struct Embed {
    #[command(flatten)]
    input: NewRows,
}

impl Embed {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        let Loaded::Factors(model) = self.input.read_model(None, report)? else {
            bail!(
                "{} has no factors: gauss factor writes a model that has",
                self.input.model.display()
            );
        };
        let rows = self.input.read(model.names(), "variable", report)?;
        rows.warn_of_absent("the scores rest on the others", report);
        report.finish_reading();
        let scores = model.embed(rows.cells())?;
        report.finish_computing();

        let columns = factor_names(model.factors());
        report.set("factors", model.factors());
        report.set_large("scores", || report::matrix(scores.as_ref()));
        report.say("Each score is a factor's mean, given the observed cells of its row.");
        report.say(crate::commands::grid::show(
            "row",
            &columns,
            scores.nrows(),
            |row| rows.label(row),
            |row, j| display::number(scores[(row, j)]),
        ));
        report.write(|form, out| rows.write(form, out, &columns, |row, j| scores[(row, j)]))
    }
}
