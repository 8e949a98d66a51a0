//! `gauss learn`: its options, and the call that they make.

mod summary;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::{ArgGroup, Args, ValueEnum};
use gauss_core::{Error, Names, dense};
use gauss_io::TableOptions;
use gauss_learn::{Failure, Folds, GraphicalLasso, Penalty};

use crate::data_input::{self, DataInput, Need};
use crate::output::{self, Form};
use crate::pictures::{self, SelectionPath};
use crate::report::Report;
use crate::table_input::{self, TableInput};
use crate::{failure, progress};

/// Learn which variables depend directly on which, by the graphical lasso
#[derive(Args)]
#[command(
    after_help = "Example:\n  gauss learn marks.csv -o model.json -o edges.csv -o network.svg"
)]
#[command(group(ArgGroup::new("choice").args(["penalty", "select", "edges", "graph"])))]
pub(crate) struct Learn {
    #[command(flatten)]
    input: DataInput,
    /// The penalty, or a file with a matrix of them in which inf forces a zero
    #[arg(long, value_name = "X|FILE", allow_negative_numbers = true)]
    penalty: Option<String>,
    /// How to choose the penalty [default: ebic]
    #[arg(long)]
    select: Option<Select>,
    /// Choose the penalty that gives about N edges
    #[arg(long, value_name = "N")]
    edges: Option<usize>,
    /// Fit the maximum-likelihood model on the edges in a table with the columns from,to
    #[arg(long, value_name = "FILE", conflicts_with_all = ["bootstrap", "penalize_diagonal"])]
    graph: Option<PathBuf>,
    /// How much EBIC favours sparse graphs [default: 0.5]
    #[arg(long, value_name = "X", value_parser = failure::not_negative)]
    gamma: Option<f64>,
    /// The folds of --select cv [default: 5]
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// Shuffle the rows before cutting them into folds
    #[arg(long)]
    shuffle: bool,
    /// Work on the covariance, not the correlations
    #[arg(long)]
    raw_scale: bool,
    /// Penalise the diagonal too
    #[arg(long)]
    penalize_diagonal: bool,
    /// Keep the graph, then drop the penalty
    #[arg(long)]
    refit: bool,
    /// Report the share of N resamples of the rows in which each edge appears
    #[arg(long, value_name = "N", conflicts_with = "from_covariance", value_parser = failure::count::<NonZeroUsize>)]
    bootstrap: Option<NonZeroUsize>,
    /// The bound on the scaled KKT residual of the result [default: 1e-7]
    #[arg(long, value_name = "X", value_parser = failure::positive)]
    tolerance: Option<f64>,
    /// The most sweeps over the variables
    #[arg(long, value_name = "N", default_value_t = GraphicalLasso::default().max_iterations)]
    max_iterations: usize,
    #[command(flatten)]
    table: TableInput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Select {
    /// Refit each graph on the path, and keep the refit with the best EBIC
    Ebic,
    /// Keep the penalised fit with the best EBIC, as qgraph's EBICglasso does
    EbicPenalized,
    /// Keep the penalty with the best held-out likelihood
    Cv,
}

impl Learn {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        self.check_usage()?;
        let files =
            [Some(self.input.path()), self.graph.as_deref(), self.penalty.as_ref().map(Path::new)];
        report.expect_outputs(&Form::ALL, files.into_iter().flatten())?;
        let resamples = self.bootstrap.is_some() || self.selection() == Some(Select::Cv);
        let need = if resamples { Need::Rows } else { Need::Moments };
        let mut input = self.input.read(&self.table, need, report)?;
        let graph = self
            .graph
            .as_deref()
            .map(|path| data_input::read_graph(path, &input.names, &self.table));
        let (graph, lasso) = (graph.transpose()?, self.lasso(&input.names, report)?);
        report.finish_reading();

        let moments = self.input.moments(&mut input, report)?;
        let (data, seed) = (input.data(), report.seed());
        let explain = |failure| match failure {
            Failure::Invalid(error @ Error::Singular { .. }) => {
                anyhow!(
                    "{error}; without a penalty no model exists, so --exclude a redundant \
                     column, or use --penalty or --select ebic-penalized"
                )
            }
            failure => failure::of_iteration(
                failure,
                "the problem may be too close to having no solution: try a larger penalty or \
                 fewer edges, or raise --tolerance or --max-iterations",
            ),
        };
        let fit = match (&graph, data.as_ref().filter(|_| self.selection() == Some(Select::Cv))) {
            (Some(edges), _) => lasso.fit_graph(&moments, edges),
            (None, Some(data)) => lasso.cross_validate(
                data,
                Folds {
                    count: self.folds.unwrap_or(Folds::default().count),
                    shuffle: self.shuffle.then_some(seed),
                },
            ),
            (None, None) => lasso.fit(&moments),
        }
        .map_err(explain)?;
        let resample = self
            .bootstrap
            .zip(data)
            .map(|(count, data)| lasso.bootstrap(&data, &fit, count.get(), seed));
        let stability = resample.transpose().map_err(explain)?;
        drop(lasso);
        report.finish_computing();

        let mut network = output::network(fit.model());
        if let Some(stability) = &stability {
            network.attributes.push((
                "stability",
                network.edges.iter().map(|&(i, j)| stability.of(i, j)).collect(),
            ));
        }
        report.set("samples", moments.samples());
        self.describe(report, &fit, stability.as_ref(), &network)?;
        let (score_name, factor, edges_name) = match self.selection() {
            Some(Select::Cv) => ("Held-out log-likelihood", -0.5, "Edges per fold"),
            _ => ("EBIC", 1.0, "Edges"),
        };
        let path = fit.selection.as_ref().map(|selection| SelectionPath {
            selection,
            score_name,
            factor,
            edges_name,
        });
        report.write(|form, out| match form {
            Form::Svg => pictures::network(out, &network, path.as_ref()),
            _ => {
                output::model(form, out, fit.model(), || (&fit.gaussian).into(), || network.clone())
            }
        })
    }

    /// The rule that chooses the penalty, unless the options fix it another way.
    fn selection(&self) -> Option<Select> {
        let is_fixed = self.penalty.is_some() || self.edges.is_some() || self.graph.is_some();
        (!is_fixed).then(|| self.select.unwrap_or(Select::Ebic))
    }

    fn check_usage(&self) -> Result<()> {
        let is_cv = self.selection() == Some(Select::Cv);
        let is_ebic = self.selection().is_some() && !is_cv;
        let has_matrix = self.penalty.as_ref().is_some_and(|text| text.parse::<f64>().is_err());
        let mistakes = [
            (
                has_matrix && self.penalize_diagonal,
                "a matrix of penalties is used as given, so put the diagonal's in it",
            ),
            (self.folds.is_some_and(|folds| folds < 2), "--folds must be at least 2"),
            (self.gamma.is_some() && !is_ebic, "--gamma is for selection by EBIC"),
            (
                (self.folds.is_some() || self.shuffle) && !is_cv,
                "--folds and --shuffle are for --select cv",
            ),
            (
                is_cv && self.input.from_covariance,
                "--select cv needs rows of data, not a covariance",
            ),
            (
                is_ebic && self.input.from_covariance && self.input.samples.is_none(),
                "EBIC needs --samples N; or give --penalty or --edges",
            ),
        ];
        mistakes
            .iter()
            .find(|mistake| mistake.0)
            .map_or(Ok(()), |mistake| Err(failure::usage(mistake.1)))
    }

    fn lasso(&self, names: &Names, report: &mut Report) -> Result<GraphicalLasso> {
        let (defaults, gamma) =
            (GraphicalLasso::default(), self.gamma.unwrap_or(Penalty::USUAL_GAMMA));
        let penalty = match (&self.penalty, self.edges) {
            (Some(text), _) if text.parse::<f64>().is_ok() => Penalty::Fixed(
                failure::not_negative(text)
                    .map_err(|why| failure::usage(format!("--penalty {text}: {why}")))?,
            ),
            (Some(file), _) => read_penalties(Path::new(file), names, &self.table, report)
                .context("--penalty takes a number or a file")?,
            (None, Some(count)) => Penalty::Edges(count),
            (None, None) if self.select == Some(Select::EbicPenalized) => {
                Penalty::PenalizedEbic { gamma }
            }
            (None, None) => Penalty::Ebic { gamma },
        };
        let Self { raw_scale, penalize_diagonal, refit, max_iterations, .. } = *self;
        let tolerance = self.tolerance.unwrap_or(defaults.tolerance);
        Ok(GraphicalLasso {
            penalty,
            raw_scale,
            penalize_diagonal,
            refit,
            tolerance,
            max_iterations,
            progress: progress::bar(),
        })
    }
}

fn read_penalties(
    path: &Path,
    names: &Names,
    table: &TableInput,
    report: &mut Report,
) -> Result<Penalty> {
    let (listed, matrix, notes) = table_input::read_square(
        path,
        &TableOptions { allow_infinite: true, ..table.side_options() },
    )?;
    report.note(path, &notes);
    let order = listed
        .find_all(&Vec::from_iter(names.iter()))
        .with_context(|| path.display().to_string())?;
    Ok(Penalty::Matrix(dense::submatrix(matrix.as_ref(), &order, &order)))
}
