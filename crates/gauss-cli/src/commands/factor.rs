//! `gauss factor`.

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gauss_core::{Error, Failure, Names, Variable};
use gauss_learn::{FactorAnalysis, FactorFit, Rotation};
use serde_json::{Value, json};

use super::grid;
use crate::data_input::{self, DataInput, Need};
use crate::output::Form;
use crate::report::{self, Report};
use crate::table_input::TableInput;
use crate::{display, failure, model_file, pictures, progress};

/// A uniqueness this small suggests too many factors, or too few rows.
const SUSPICIOUS: f64 = 0.005;

/// Explain the correlations by a few hidden factors, by maximum likelihood
#[derive(Args)]
#[command(
    after_help = "Example:\n  gauss factor marks.csv --factors 2 -o factors.json -o loadings.csv"
)]
pub(crate) struct Factor {
    #[command(flatten)]
    input: DataInput,
    /// The number of factors [default: the one with the least BIC]
    #[arg(long, value_name = "K")]
    factors: Option<usize>,
    /// How to turn the factors
    #[arg(long, default_value = "varimax")]
    rotation: RotationName,
    /// The least uniqueness; R uses 0.005 [default: 1e-4]
    #[arg(long, value_name = "X", value_parser = floor, conflicts_with = "isotropic")]
    floor: Option<f64>,
    /// Probabilistic PCA: one noise variance, and loadings, in the data's units
    #[arg(long)]
    isotropic: bool,
    /// The number of starts [default: up to 101, where that is useful and cheap]
    #[arg(long, value_name = "N", conflicts_with = "isotropic", value_parser = failure::count::<NonZeroUsize>)]
    starts: Option<NonZeroUsize>,
    /// The bound on the scaled projected gradient [default: 1e-6]
    #[arg(long, value_name = "X", value_parser = failure::positive)]
    tolerance: Option<f64>,
    /// The most steps from each start
    #[arg(long, value_name = "N", default_value_t = FactorAnalysis::default().max_iterations)]
    max_iterations: usize,
    #[command(flatten)]
    table: TableInput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum RotationName {
    /// Uncorrelated factors, with Kaiser's normalisation
    Varimax,
    /// Correlated factors, from the varimax loadings
    Promax,
    /// Correlated factors, by direct quartimin
    Oblimin,
    /// Leave them as fitted
    None,
}

fn floor(text: &str) -> Result<f64, String> {
    let least = FactorAnalysis::LEAST_FLOOR;
    text.parse()
        .ok()
        .filter(|floor| (least..1.0).contains(floor))
        .ok_or(format!("it must be at least {least:e} and below 1"))
}

pub(super) fn factor_names(count: usize) -> Vec<String> {
    (1..=count).map(|j| format!("factor_{j}")).collect()
}

impl Factor {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        if self.factors.is_none() && self.input.from_covariance && self.input.samples.is_none() {
            return Err(failure::usage(
                "choosing the number of factors needs --samples N; or give --factors",
            ));
        }
        report
            .expect_outputs(&[Form::Csv, Form::Npy, Form::Model, Form::Svg], [self.input.path()])?;
        let mut input = self.input.read(&self.table, Need::Moments, report)?;
        report.finish_reading();

        let analysis = self.analysis(report.seed());
        let fit = self.input.learn(&mut input, report, |source| {
            analysis.fit(source).map_err(|failure| match failure {
                Failure::Invalid(error @ Error::NotPositiveDefinite { .. }) => {
                    anyhow::anyhow!(
                        "{error}; no data have such correlations, so they have no likelihood"
                    )
                }
                failure => failure::of_iteration(
                    failure,
                    "try fewer factors, or raise --floor, --tolerance or --max-iterations",
                ),
            })
        })?;
        drop(analysis);
        self.input.describe_missing(fit.missing, fit.samples, report);
        report.finish_computing();

        self.describe_fit(&fit, report);
        let (model, uniquenesses) = (&fit.model, fit.uniquenesses());
        let loadings =
            if self.isotropic { model.loadings().to_owned() } else { fit.standardized_loadings() };
        report.set_names(model.names());
        report.set_large("uniquenesses", || uniquenesses.as_slice());
        report.set_large("loadings", || report::matrix(loadings.as_ref()));
        report.set("factor_correlation", report::matrix(model.factor_correlation()));

        let (k, columns) = (model.factors(), factor_names(model.factors()));
        let shown = [&["uniqueness".into()], &columns[..]].concat();
        let cell = |i: usize, j: usize| match j {
            0 => format!("{:.4}", uniquenesses[i]),
            _ if self.isotropic => display::number(loadings[(i, j - 1)]),
            _ => format!("{:.3}", loadings[(i, j - 1)]),
        };
        report.say(grid::show(
            "name",
            &shown,
            uniquenesses.len(),
            |i| model.names().get(i).into(),
            cell,
        ));
        if k > 1 && matches!(self.rotation, RotationName::Promax | RotationName::Oblimin) {
            let cell = |i, j| format!("{:.3}", model.factor_correlation()[(i, j)]);
            report.say(grid::show("correlation", &columns, k, |i| columns[i].clone(), cell));
        }
        report.write(|form, out| match form {
            Form::Model => model_file::write_factors(out, model),
            Form::Svg => {
                let factors = Names::new(&columns).map_err(std::io::Error::other)?;
                pictures::heat_map(out, "Loadings", model.names(), &factors, |i, j| {
                    loadings[(i, j)]
                })
            }
            _ => grid::write(form, out, model.names(), &columns, |i, j| loadings[(i, j)]),
        })
    }

    fn analysis(&self, seed: u64) -> FactorAnalysis {
        let (Self { factors, isotropic, starts, max_iterations, .. }, defaults) =
            (self, FactorAnalysis::default());
        FactorAnalysis {
            factors: *factors,
            isotropic: *isotropic,
            rotation: match self.rotation {
                RotationName::Varimax => Rotation::Varimax,
                RotationName::Promax => Rotation::Promax,
                RotationName::Oblimin => Rotation::Oblimin,
                RotationName::None => Rotation::None,
            },
            floor: self.floor.unwrap_or(defaults.floor),
            starts: *starts,
            seed,
            tolerance: self.tolerance.unwrap_or(defaults.tolerance),
            max_iterations: *max_iterations,
            progress: progress::bar(),
        }
    }

    fn describe_fit(&self, fit: &FactorFit, report: &mut Report) {
        let (names, k) = (fit.model.names(), fit.model.factors());
        let rotation = self
            .rotation
            .to_possible_value()
            .filter(|_| k > 1 && self.rotation != RotationName::None);
        let rotation =
            rotation.map(|name| format!(", rotated by {}", name.get_name())).unwrap_or_default();
        report.set("samples", fit.samples);
        report.set("factors", k);
        report.set("iterations", fit.convergence.iterations);
        if let [(first, _), .., (last, _)] | [(first @ last, _)] = fit.selection[..] {
            let path =
                fit.selection.iter().map(|(factors, bic)| json!({"factors": factors, "bic": bic}));
            report.set("path", path.collect::<Value>());
            report.say(format!(
                "BIC chose {}, from {first} to {last}{rotation}.",
                display::count(k, "factor")
            ));
            if k == last {
                report.warn("BIC chose the most factors that these data can identify, so it cannot tell whether they are enough");
            }
        } else {
            report.say(format!("Fitted {}{rotation}.", display::count(k, "factor")));
        }
        if let Some(log_likelihood) = fit.log_likelihood {
            report.set("log_likelihood", log_likelihood);
            report.say(format!("The log-likelihood is {}.", display::number(log_likelihood)));
        }
        if let Some(test) = fit.test {
            data_input::describe_test(
                report,
                "chi_square",
                "The test that the factors are enough has chi-square",
                test,
            );
        }
        let small =
            fit.uniquenesses().into_iter().enumerate().filter(|&(_, share)| share <= SUSPICIOUS);
        let mut small = Vec::from_iter(small.map(|(i, _)| i).chain(fit.at_floor.iter().copied()));
        small.sort_unstable();
        small.dedup();
        report.set("at_floor", fit.at_floor.iter().map(|&i| names.get(i)).collect::<Value>());
        if self.isotropic {
            let variance = fit.model.gaussian().noise()[0];
            report.set("noise_variance", variance);
            report.say(format!("The noise variance is {}.", display::number(variance)));
        } else if !small.is_empty() {
            let list = |variables: &[usize]| {
                Variable::list(&Vec::from_iter(variables.iter().map(|&i| names.variable(i))))
            };
            let floored = match &fit.at_floor[..] {
                [] => String::new(),
                all if all == small => ", and stopped at the floor".into(),
                some => format!(", and stopped at the floor for {}", list(some)),
            };
            report.warn(format!(
                "the uniqueness of {} is near zero (a Heywood case){floored}: there may be too many \
                 factors, too few rows, or a repeated column",
                list(&small)
            ));
        }
    }
}
