//! `gauss infer`: its options, and the call that they make.

mod summary;

use std::borrow::Cow;
use std::io;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use gauss_bp::{Answer, Failure, Method, Options, Request, Schedule};
use gauss_core::Error;
use gauss_graph::{Model, Posterior, Stopping};
use gauss_io::Cell;

pub(super) use summary::warn_of_rounding;

use crate::model_input::PosteriorInput;
use crate::output::{self, Form};
use crate::report::Report;
use crate::{display, failure, pictures, progress};

/// The mean and marginal variance of every variable
#[derive(Args)]
#[command(
    after_help = "Example:\n  gauss infer J.mtx --potential h.mtx --observe 3=1.5 -o marginals.csv"
)]
pub(crate) struct Infer {
    #[command(flatten)]
    input: PosteriorInput,
    /// Also give the log marginal likelihood of the measurements
    #[arg(long, requires = "design")]
    likelihood: bool,
    /// How to compute [default: auto, or bp if one of its options is given]
    #[arg(long)]
    method: Option<MethodName>,
    /// Skip the variances
    #[arg(long)]
    means_only: bool,
    /// Where a method iterates: the bound on its scaled relative residual [default: 1e-10]
    #[arg(long, value_name = "X", value_parser = failure::positive)]
    tolerance: Option<f64>,
    /// Where a method iterates: the most sweeps or iterations
    #[arg(long, value_name = "N", default_value_t = Stopping::default().max_iterations)]
    max_iterations: usize,
    #[command(flatten)]
    propagation: Propagation,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Belief propagation")]
struct Propagation {
    /// The order of the messages [default: tree on a forest, otherwise in-place]
    #[arg(long)]
    schedule: Option<ScheduleName>,
    /// The weight of the old message, from 0 up to 1 [default: 0]
    #[arg(long, value_name = "X", value_parser = damping)]
    damping: Option<f64>,
    /// Do not extrapolate the means
    #[arg(long)]
    no_acceleration: bool,
    /// Run exactly N plain sweeps, and report the beliefs as they stand
    #[arg(long, value_name = "N")]
    sweeps: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum MethodName {
    /// Exact answers by the fastest route
    Auto,
    /// Sparse Cholesky factorisation and selected inversion
    Exact,
    /// Belief propagation; on a graph with loops its variances are approximate
    Bp,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ScheduleName {
    /// One pass each way over a forest
    Tree,
    /// Always use the newest messages
    InPlace,
    /// Use only the messages of the sweep before
    Parallel,
}

fn damping(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..1.0).contains(value))
        .ok_or("it must be at least 0 and below 1")
}

impl Infer {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        let request = self.request()?;
        report.expect_outputs(&Form::ALL, self.input.paths())?;
        let (model, evidence) = self.input.read(report)?;
        report.finish_reading();

        let posterior = model.condition(&evidence)?;
        let inference = gauss_bp::infer(&posterior, &request)
            .map_err(|failure| explain(failure, &request, &posterior))?;
        let tolerance = request.sweeps.is_none().then_some(request.propagation.stopping.tolerance);
        let is_propagation = request.method == Method::BeliefPropagation;
        drop(request);
        let likelihood = self.likelihood.then(|| model.log_marginal_likelihood(&evidence));
        let likelihood = likelihood.transpose().context("--likelihood")?;
        report.finish_computing();

        let names = model.visible_names();
        report.say(self.input.describe(&model, &evidence));
        report.set_names(&names);
        summary::describe_route(report, &inference);
        let columns = self.describe_answer(report, &inference.answer);
        if let Some(likelihood) = likelihood {
            report.set("log_likelihood", likelihood);
            report.say(format!(
                "The measurements have the log marginal likelihood {}.",
                display::number(likelihood)
            ));
        }
        columns.iter().for_each(|(key, values)| report.set_large(key, || values.as_slice()));

        let header: Vec<&str> =
            std::iter::once("name").chain(columns.iter().map(|(key, _)| *key)).collect();
        let row = |i: usize| {
            let numbers = columns.iter().map(move |(_, values)| display::number(values[i]));
            std::iter::once(names.get(i).into_owned()).chain(numbers).collect()
        };
        report.say(display::table(&header, 1, (0..names.len()).map(row)));
        report.write(|form, out| match form {
            Form::Csv | Form::Npy => output::table(
                form,
                out,
                &header,
                names.len(),
                |i| Cell::Text(names.get(i)),
                |i, column| columns[column].1[i],
            ),
            Form::Svg if is_propagation => {
                pictures::residuals(out, "Belief propagation", &inference.residuals, tolerance)
            }
            _ => {
                let model = writable(&posterior, &inference.answer).map_err(io::Error::other)?;
                output::plain_model(form, out, &model)
            }
        })
    }

    fn request(&self) -> Result<Request> {
        let Propagation { schedule, damping, no_acceleration, sweeps } = self.propagation;
        let method = match (self.method, self.propagation != Propagation::default()) {
            (Some(MethodName::Bp), _) | (None, true) => Method::BeliefPropagation,
            (Some(MethodName::Exact), false) => Method::Exact,
            (_, false) => Method::Auto,
            (Some(_), true) => {
                return Err(failure::usage(
                    "--schedule, --damping, --no-acceleration and --sweeps are for --method bp",
                ));
            }
        };
        let schedule = schedule.map(|name| match name {
            ScheduleName::Tree => Schedule::Tree,
            ScheduleName::InPlace => Schedule::InPlace,
            ScheduleName::Parallel => Schedule::Parallel,
        });
        let tolerance = self.tolerance.unwrap_or(Stopping::default().tolerance);
        let stopping =
            Stopping { tolerance, max_iterations: self.max_iterations, progress: progress::bar() };
        let propagation = Options {
            schedule,
            damping: damping.unwrap_or(0.0),
            accelerate: !no_acceleration,
            stopping,
            ..Options::default()
        };
        Ok(Request { method, means_only: self.means_only, sweeps, propagation })
    }
}

/// The model that `-o` writes, which must not lose any of the evidence.
fn writable<'a>(posterior: &'a Posterior, answer: &Answer) -> Result<Cow<'a, Model>> {
    ensure!(
        posterior.model().visible_count() == posterior.model().variable_count(),
        "this model has no sparse precision matrix; write .csv or .npy"
    );
    let model = match answer {
        Answer::Exact(marginals) => posterior.to_model_with(marginals.nodes.mean()),
        Answer::Means { mean, .. } => posterior.to_model_with(mean),
        Answer::Loopy(nodes) => posterior.to_model_with(nodes.mean()),
        Answer::Unfinished(_) => posterior.to_model(),
    };
    model.map_err(|error| anyhow!("{error}; write .csv or .npy"))
}

fn explain(failure: Failure, request: &Request, posterior: &Posterior) -> anyhow::Error {
    match (failure, request.method) {
        (Failure::Invalid(error @ Error::OutOfMemory { .. }), Method::Auto | Method::Exact)
            if posterior.is_sparse() && !(request.means_only && request.method == Method::Auto) =>
        {
            anyhow!(
                "{error}; --means-only with the default method needs no factor, and --method \
                 bp adds approximate variances"
            )
        }
        (failure, Method::BeliefPropagation) => {
            failure::of_iteration(failure, "the model is valid, so try the default method")
        }
        (failure, _) => failure::of_iteration(failure, "raise --max-iterations or --tolerance"),
    }
}
