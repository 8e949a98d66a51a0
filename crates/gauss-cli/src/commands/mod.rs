//! One module per command. Each reads its files, makes one library call, and reports.

mod completions;
mod hmm;
mod infer;
mod inspect;
mod learn;
mod predict;

use clap::Subcommand;

use crate::report::Report;

#[derive(Subcommand)]
pub(crate) enum Command {
    Learn(Box<learn::Learn>),
    Infer(infer::Infer),
    Inspect(inspect::Inspect),
    Predict(predict::Predict),
    Score(predict::Score),
    #[command(subcommand)]
    Hmm(Box<hmm::Hmm>),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, report: &mut Report) -> anyhow::Result<()> {
        match self {
            Self::Learn(command) => command.run(report),
            Self::Predict(command) => command.run(report),
            Self::Score(command) => command.run(report),
            Self::Hmm(command) => command.run(report),
            Self::Infer(command) => command.run(report),
            Self::Inspect(command) => command.run(report),
            Self::Completions(command) => command.run(report),
        }
    }
}
