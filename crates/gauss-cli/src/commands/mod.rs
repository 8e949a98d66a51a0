//! One module per command. Each reads its files, makes one library call, and reports.

mod infer;
mod inspect;

use clap::Subcommand;

use crate::report::Report;

#[derive(Subcommand)]
pub(crate) enum Command {
    Infer(infer::Infer),
    Inspect(inspect::Inspect),
}

impl Command {
    pub(crate) fn run(self, report: &mut Report) -> anyhow::Result<()> {
        match self {
            Self::Infer(command) => command.run(report),
            Self::Inspect(command) => command.run(report),
        }
    }
}
