//! `gauss covariance`.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use gauss_core::{Names, symmetric};
use gauss_learn::{Covariance, CovarianceEstimator, Folds, Missing, Structure};

use super::grid;
use crate::data_input::{self, DataInput, Need};
use crate::output::Form;
use crate::report::{self, Report};
use crate::table_input::TableInput;
use crate::{display, failure, model_file, pictures, progress};

/// The most variables whose whole matrices are printed as JSON.
const MOST_PRINTED: usize = 4000;

/// Estimate the covariance matrix: plain, shrunk, sparse, or with given zeros
#[derive(Args)]
#[command(
    after_help = "Example:\n  gauss covariance marks.csv --method ledoit-wolf -o covariance.csv"
)]
pub(crate) struct Estimate {
    #[command(flatten)]
    input: DataInput,
    /// The estimator [default: sample, or sparse with --penalty]
    #[arg(long)]
    method: Option<Method>,
    /// Divide the sample covariance by N - 1, not N
    #[arg(long)]
    unbiased: bool,
    /// The penalty of the sparse estimate, on the correlation scale [default: cross-validated]
    #[arg(long, value_name = "X", value_parser = failure::not_negative, allow_negative_numbers = true)]
    penalty: Option<f64>,
    /// The folds of that cross-validation [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..), conflicts_with = "penalty")]
    folds: Option<u32>,
    /// Shuffle the rows before cutting them into folds
    #[arg(long, conflicts_with = "penalty")]
    shuffle: bool,
    /// Fit the maximum-likelihood covariance that is zero off the edges in a table with the columns from,to
    #[arg(long, value_name = "FILE", conflicts_with_all = ["method", "unbiased", "penalty"])]
    graph: Option<PathBuf>,
    /// Where the estimate iterates: the bound on its optimality residual [default: 1e-8]
    #[arg(long, value_name = "X", value_parser = failure::positive)]
    tolerance: Option<f64>,
    /// Where the estimate iterates: the most steps
    #[arg(long, value_name = "N", default_value_t = CovarianceEstimator::default().max_iterations)]
    max_iterations: usize,
    #[command(flatten)]
    table: TableInput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Method {
    /// The sample covariance
    Sample,
    /// Shrunk toward a multiple of the identity, by Ledoit and Wolf's rule
    LedoitWolf,
    /// Shrunk likewise, by the oracle-approximating rule
    Oas,
    /// Positive definite, with small correlations set to zero
    Sparse,
}

impl Estimate {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        let mut structure = self.structure(report.seed())?;
        let files = [self.input.path()].into_iter().chain(self.graph.as_deref());
        report.expect_outputs(&[Form::Csv, Form::Npy, Form::Model, Form::Svg], files)?;
        let need = match structure {
            Structure::LedoitWolf | Structure::SparseByCrossValidation(_) => Need::Rows,
            _ => Need::Moments,
        };
        let mut input = self.input.read(&self.table, need, report)?;
        if let Some(path) = &self.graph {
            structure = Structure::Graph(data_input::read_graph(path, &input.names, &self.table)?);
        }
        report.finish_reading();

        let defaults = CovarianceEstimator::new(structure.clone());
        let tolerance = self.tolerance.unwrap_or(defaults.tolerance);
        let estimator = CovarianceEstimator {
            tolerance,
            max_iterations: self.max_iterations,
            progress: progress::bar(),
            ..defaults
        };
        let estimate = self.input.learn(&mut input, report, |source| {
            estimator.fit(source).map_err(|failure| {
                failure::of_iteration(failure, "raise --tolerance or --max-iterations")
            })
        })?;
        drop((estimator, input));
        self.input.describe_missing(estimate.missing, estimate.samples, report);
        let is_plain = matches!(structure, Structure::Sample | Structure::Unbiased);
        if is_plain && estimate.missing == Some(Missing::Pairwise) && estimate.is_indefinite()? {
            report.warn("the pairwise covariance is indefinite, so no data could have it");
        }
        describe(&estimate, &structure, report);
        set_matrices(&estimate, report)?;
        let table = (report.wants(Form::Csv) || report.wants(Form::Npy))
            .then(|| estimate.matrix())
            .transpose()?;
        let names = estimate.names().clone();
        let mut picture = Vec::new();
        if report.wants(Form::Svg) {
            draw(&mut picture, &estimate)?;
        }
        let density = report.wants(Form::Model).then(|| estimate.into_density()).transpose();
        let density = density.context(
            "a model file needs a positive definite covariance, as from --method ledoit-wolf or sparse",
        )?;
        report.finish_computing();

        report.write(|form, out| match (form, &density, &table) {
            (Form::Model, Some(density), _) => model_file::write_covariance(out, density),
            (Form::Svg, ..) => out.write_all(&picture),
            (_, _, Some(table)) => {
                grid::write(form, out, &names, &strings(&names), |i, j| table[(j, i)])
            }
            _ => Err(io::ErrorKind::Unsupported.into()),
        })
    }

    fn structure(&self, seed: u64) -> Result<Structure> {
        let has_folds = self.folds.is_some() || self.shuffle;
        let method = self.method.unwrap_or(if self.penalty.is_some() {
            Method::Sparse
        } else {
            Method::Sample
        });
        let lacks_count = self.input.from_covariance && self.input.samples.is_none();
        let count = self.folds.map_or(Folds::default().count, |count| count as usize);
        Err(failure::usage(match (method, self.penalty) {
            (method, _) if self.unbiased && method != Method::Sample => {
                "--unbiased is for --method sample"
            }
            (method, penalty) if method != Method::Sparse && (penalty.is_some() || has_folds) => {
                "--penalty, --folds and --shuffle are for --method sparse"
            }
            (Method::Sample, _) if self.unbiased && self.input.from_covariance => {
                "a covariance is used as given, so --unbiased does not apply"
            }
            (Method::Oas, _) if lacks_count => "--method oas needs --samples N",
            (Method::LedoitWolf, _) if self.input.from_covariance => {
                "--method ledoit-wolf needs rows of data; --method oas does not"
            }
            (Method::Sparse, None) if self.input.from_covariance => {
                "cross-validation needs rows of data, so give --penalty"
            }
            (Method::Sample, _) => {
                return Ok(if self.unbiased { Structure::Unbiased } else { Structure::Sample });
            }
            (Method::LedoitWolf, _) => return Ok(Structure::LedoitWolf),
            (Method::Oas, _) => return Ok(Structure::Oas),
            (Method::Sparse, Some(penalty)) => return Ok(Structure::Sparse(penalty)),
            (Method::Sparse, None) => {
                return Ok(Structure::SparseByCrossValidation(Folds {
                    count,
                    shuffle: self.shuffle.then_some(seed),
                }));
            }
        }))
    }
}

/// A heat map of the covariances, or of the correlations where one scale cannot show those.
fn draw(out: &mut Vec<u8>, estimate: &Covariance) -> io::Result<()> {
    let names = estimate.names();
    let variances = Vec::from_iter((0..names.len()).map(|i| estimate.entry(i, i)));
    let largest = variances.iter().copied().fold(0.0, f64::max);
    if variances.iter().all(|&variance| 100.0 * variance >= largest) {
        return pictures::heat_map(out, "Covariance", names, names, |i, j| estimate.entry(i, j));
    }
    pictures::heat_map(out, "Correlation", names, names, |i, j| estimate.correlation(i, j))
}

fn strings(names: &Names) -> Vec<String> {
    names.iter().map(Into::into).collect()
}

fn describe(estimate: &Covariance, structure: &Structure, report: &mut Report) {
    let (shrinkage, penalty) =
        (estimate.shrinkage.unwrap_or(0.0), display::number(estimate.penalty.unwrap_or(0.0)));
    let shrunk = |rule: &str| {
        format!(
            "{rule} shrinks the sample covariance by {shrinkage:.4} toward a multiple of the identity."
        )
    };
    report.say(match structure {
        Structure::Sample => "This is the sample covariance, with the divisor N.".into(),
        Structure::Unbiased => "This is the sample covariance, with the divisor N - 1.".into(),
        Structure::LedoitWolf => shrunk("Ledoit and Wolf's rule"),
        Structure::Oas => shrunk("The OAS rule"),
        Structure::Sparse(_) => format!("This is the sparse estimate at the penalty {penalty}."),
        Structure::SparseByCrossValidation(folds) => {
            format!(
                "This is the sparse estimate at the penalty {penalty}, chosen over {} folds.",
                folds.count
            )
        }
        Structure::Graph(_) => {
            "This is the maximum-likelihood covariance with the given zeros.".into()
        }
    });
    report.set("samples", estimate.samples);
    for (key, value) in [("shrinkage", estimate.shrinkage), ("penalty", estimate.penalty)] {
        value.into_iter().for_each(|value| report.set(key, value));
    }
    if let Some(test) = estimate.deviance {
        data_input::describe_test(report, "deviance", "The deviance is", test);
    }
    let names = estimate.names();
    let cell = |i, j| display::number(estimate.entry(i, j));
    report.say(grid::show("", &strings(names), names.len(), |i| names.get(i).into(), cell));
}

fn set_matrices(estimate: &Covariance, report: &mut Report) -> Result<()> {
    report.set_names(estimate.names());
    if report.shows_large() && estimate.names().len() > MOST_PRINTED {
        report.warn(format!(
            "matrices of more than {MOST_PRINTED} variables are left out of the JSON; use -o"
        ));
    } else if report.shows_large() {
        report.set("mean", estimate.mean());
        report.set("covariance", report::matrix(estimate.matrix()?.as_ref()));
        match estimate.precision() {
            Ok(precision) => {
                report.set("precision", report::matrix(precision.as_ref()));
                report.set(
                    "partial_correlation",
                    report::matrix(symmetric::partial_correlations(precision.as_ref()).as_ref()),
                );
            }
            Err(error) => report.warn(format!("there is no precision matrix, because {error}")),
        }
    }
    Ok(())
}
