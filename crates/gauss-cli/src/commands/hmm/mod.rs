//! `gauss hmm`.

mod collection;
mod estimate;
mod fit;
mod input;
mod order;
mod picture;
mod simulate;

use anyhow::Result;
use clap::Subcommand;

use crate::report::Report;
use estimate::{Estimate, Question};

/// Gaussian hidden Markov models: hidden states, forecasts, and fitting
#[derive(Subcommand)]
#[command(
    after_help = "Example:\n  gauss hmm fit nile.csv --trend level -o level.json\n  gauss hmm smooth nile.csv --model level.json -o smoothed.svg"
)]
pub(crate) enum Hmm {
    /// The state at each row, given the rows up to it
    #[command(
        after_help = "Example:\n  gauss hmm filter nile.csv --model level.json -o states.csv"
    )]
    Filter(Estimate),
    /// The state at each row, given all rows
    #[command(
        after_help = "Example:\n  gauss hmm smooth nile.csv --model level.json -o states.csv"
    )]
    Smooth(Estimate),
    /// The log-likelihood of the data
    #[command(after_help = "Example:\n  gauss hmm likelihood nile.csv --model level.json")]
    Likelihood(estimate::Source),
    /// The next observations
    #[command(after_help = "Example:\n  gauss hmm forecast nile.csv --model level.json --steps 10")]
    Forecast {
        #[command(flatten)]
        estimate: Estimate,
        /// How many rows to forecast
        #[arg(long, value_name = "N", value_parser = crate::failure::count::<std::num::NonZeroU32>)]
        steps: std::num::NonZeroU32,
    },
    Fit(fit::FitModel),
    Simulate(simulate::Simulate),
}

impl Hmm {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        match self {
            Self::Filter(estimate) => estimate.run(Question::Filter, report),
            Self::Smooth(estimate) => estimate.run(Question::Smooth, report),
            Self::Forecast { estimate, steps } => {
                estimate.run(Question::Forecast(steps.get() as usize), report)
            }
            Self::Likelihood(source) => source.likelihood(report),
            Self::Fit(command) => command.run(report),
            Self::Simulate(command) => command.run(report),
        }
    }
}

fn report_likelihood(report: &mut Report, log_likelihood: f64) {
    report.set("log_likelihood", log_likelihood);
    report.say(format!("The log-likelihood is {log_likelihood:.4}."));
}
