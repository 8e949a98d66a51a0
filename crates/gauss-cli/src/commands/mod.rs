//! One module per command. Each reads its files, makes one library call, and reports.

mod completions;
mod covariance;
mod factor;
mod grid;
mod hmm;
mod infer;
mod inspect;
mod learn;
mod paired;
mod regress;
mod rows;
mod sample;

use clap::Subcommand;

use crate::report::Report;

#[derive(Subcommand)]
pub(crate) enum Command {
    Learn(Box<learn::Learn>),
    Factor(Box<factor::Factor>),
    Covariance(Box<covariance::Estimate>),
    Regress(Box<regress::Regress>),
    Infer(infer::Infer),
    Sample(sample::Sample),
    Inspect(inspect::Inspect),
    Predict(rows::Predict),
    Score(rows::Score),
    Embed(rows::Embed),
    #[command(subcommand)]
    Hmm(Box<hmm::Hmm>),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, report: &mut Report) -> anyhow::Result<()> {
        match self {
            Self::Learn(command) => command.run(report),
            Self::Factor(command) => command.run(report),
            Self::Covariance(command) => command.run(report),
            Self::Regress(command) => command.run(report),
            Self::Embed(command) => command.run(report),
            Self::Predict(command) => command.run(report),
            Self::Score(command) => command.run(report),
            Self::Hmm(command) => command.run(report),
            Self::Infer(command) => command.run(report),
            Self::Sample(command) => command.run(report),
            Self::Inspect(command) => command.run(report),
            Self::Completions(command) => command.run(report),
        }
    }
}
