//! `gauss hmm fit`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args, ValueEnum};
use gauss_hmm::{Failure, Fitting, Free, Key, StoredModel, Structure};

use super::input::{self, SeriesInput};
use super::report_likelihood;
use crate::output::Form;
use crate::report::Report;
use crate::{display, failure, progress};

/// Fit a model by maximum likelihood
#[derive(Args)]
#[command(
    after_help = "Example:\n  gauss hmm fit sales.csv --trend slope --seasonal 12 -o fitted.json"
)]
#[command(group(ArgGroup::new("start").required(true).multiple(true).args(["model", "trend", "seasonal", "states"])))]
pub(crate) struct FitModel {
    /// The model to start from
    #[arg(long, value_name = "FILE", conflicts_with_all = ["trend", "seasonal", "states"])]
    model: Option<PathBuf>,
    /// A ready-made model of one column
    #[arg(long)]
    trend: Option<Trend>,
    /// Add a season of this period, to a level unless --trend says otherwise
    #[arg(long, value_name = "PERIOD")]
    seasonal: Option<usize>,
    /// A general model with K states, started from the data
    #[arg(long, value_name = "K", conflicts_with_all = ["trend", "seasonal"])]
    states: Option<usize>,
    /// What may change, as KEY or `KEY[i,j]` counting from 1; may be repeated [default: the two noises]
    #[arg(long, value_name = "KEY", value_parser = free)]
    free: Vec<Free>,
    /// The gain in log-likelihood that counts as none [default: 1e-7]
    #[arg(long, value_name = "X", value_parser = failure::positive)]
    tolerance: Option<f64>,
    /// The most steps
    #[arg(long, value_name = "N", default_value_t = Fitting::default().max_iterations)]
    max_iterations: usize,
    #[command(flatten)]
    input: SeriesInput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Trend {
    /// A wandering level
    Level,
    /// A wandering level with a wandering slope
    Slope,
}

fn free(text: &str) -> Result<Free, String> {
    let (name, entry) =
        text.split_once('[').map_or((text, None), |(name, entry)| (name, Some(entry)));
    let key = Key::ALL.into_iter().find(|(_, known)| *known == name.trim());
    let (key, _) =
        key.ok_or_else(|| format!("the keys are {}", Key::ALL.map(|(_, name)| name).join(", ")))?;
    let Some(entry) = entry else { return Ok(Free::All(key)) };
    let index = |text: &str| text.trim().parse::<usize>().ok()?.checked_sub(1);
    match entry
        .trim()
        .strip_suffix(']')
        .and_then(|inside| inside.split(',').map(index).collect::<Option<Vec<_>>>())
        .as_deref()
    {
        Some(&[i]) => Ok(Free::Entry(key, i, if key.is_covariance() { i } else { 0 })),
        Some(&[i, j]) => Ok(Free::Entry(key, i, j)),
        _ => Err("write an entry as KEY[i,j], counting from 1".into()),
    }
}

impl FitModel {
    pub(super) fn run(self, report: &mut Report) -> Result<()> {
        report.expect_outputs(&[Form::Model], self.input.paths().chain(self.model.as_deref()))?;
        let given = self.model.as_deref().map(input::read_model).transpose()?;
        let data = self.input.read(given.as_ref(), 0, report)?;
        report.finish_reading();

        let (series, defaults) = (data.series()?, Fitting::default());
        let trend =
            Structure::Trend { slope: self.trend == Some(Trend::Slope), seasonal: self.seasonal };
        let (start, usual) = match given {
            Some(model) => (model.parameters().clone(), defaults.free),
            None => self
                .states
                .map_or(trend, Structure::General)
                .start(&series)
                .map_err(|error| data.explain(error))?,
        };
        let (free, tolerance) = (
            if self.free.is_empty() { usual } else { self.free },
            self.tolerance.unwrap_or(defaults.tolerance),
        );
        let fit = Fitting {
            free,
            tolerance,
            max_iterations: self.max_iterations,
            progress: progress::bar(),
        }
        .fit(start, &series);
        let fit = fit.map_err(|failure| match failure {
            Failure::Invalid(error) => data.explain(error),
            unconverged => failure::of_iteration(
                unconverged,
                "raise --max-iterations or --tolerance, or free fewer entries",
            ),
        })?;
        report.finish_computing();

        let stored = StoredModel::from(fit.model.parameters());
        report.set("model", serde_json::to_value(&stored)?);
        report.say(format!(
            "The fit reached a local maximum in {}.",
            display::count(fit.history.len() - 1, "step")
        ));
        report_likelihood(report, fit.log_likelihood);
        if fit.is_marginal {
            report.warn(
                "a free entry touches a diffuse state, so the marginal likelihood was \
                 maximised, and history holds that",
            );
            report.set("marginal_log_likelihood", fit.history.last().copied());
        }
        report.set("history", fit.history);
        let entries = Vec::from_iter(fit.free.iter().map(|&(key, i, j)| {
            vec![
                format!("{key}[{},{}]", i + 1, j + 1),
                display::number(fit.model.parameters().get(key)[0][(i, j)]),
            ]
        }));
        report.say(
            display::table(&["entry", "value"], 1, entries.into_iter())
                .replace("-o FILE.csv", "-o FILE.json"),
        );
        report.write(|_, out| {
            gauss_io::write_typed_model(out, StoredModel::FORMAT, StoredModel::VERSION, &stored)
        })
    }
}
