//! What `gauss infer` says of its route and its answer.

use gauss_bp::{Answer, Inference, Route, Schedule};
use gauss_graph::NodeMoments;
use serde_json::Value;

use super::Infer;
use crate::display;
use crate::report::{self, Report};

impl Infer {
    /// Says how far to trust the answer, and returns the columns of its table under honest names.
    pub(super) fn describe_answer(
        &self,
        report: &mut Report,
        answer: &Answer,
    ) -> Vec<(&'static str, Vec<f64>)> {
        let mut moments = |nodes: &NodeMoments, [mean, variance, blocks]: [&'static str; 3]| {
            let mut columns = vec![(mean, nodes.mean().to_vec())];
            if !self.means_only {
                columns.push((variance, nodes.variance()));
                if self.input.has_blocks() || nodes.nodes().longest() > 1 {
                    let each = (0..nodes.nodes().count())
                        .map(|node| report::matrix(nodes.covariance(node)));
                    report.set_large(blocks, || each.collect::<Value>());
                }
            }
            columns
        };
        let (columns, direct, trust) = match answer {
            Answer::Exact(exact) => (
                moments(&exact.nodes, ["mean", "variance", "covariance_blocks"]),
                Some((exact.log_det, exact.rounding_error)),
                "The means and variances are exact.",
            ),
            Answer::Means { mean, log_det, rounding_error } => {
                (vec![("mean", mean.clone())], log_det.zip(*rounding_error), "The means are exact.")
            }
            Answer::Loopy(nodes) => (
                moments(nodes, ["mean", "bp_variance", "bp_covariance_blocks"]),
                None,
                "The means are exact. The graph has loops, so bp_variance is not the true \
                 variance and\ncan be far too small; the default method gives the true one.",
            ),
            Answer::Unfinished(nodes) => (
                moments(nodes, ["bp_mean", "bp_variance", "bp_covariance_blocks"]),
                None,
                "These are the beliefs as they stand, not the true means and variances.",
            ),
        };
        match direct {
            Some((log_det, rounding_error)) => {
                warn_of_rounding(report, rounding_error);
                report.set("log_det", log_det);
                report.say(format!("{trust} log det J = {}.", display::number(log_det)));
            }
            None => report.say(trust),
        }
        columns
    }
}

pub(crate) fn warn_of_rounding(report: &mut Report, rounding_error: f64) {
    if rounding_error > 1e-2 {
        let percent = 100.0 * rounding_error;
        report.warn(format!(
            "the matrix is nearly singular: rounding alone could change the results by up to {percent:.0}%"
        ));
    }
}

pub(super) fn describe_route(report: &mut Report, inference: &Inference) {
    let (method, schedule, words, step) = match inference.route {
        Route::Cholesky => ("exact", None, "sparse Cholesky factorisation", ""),
        Route::ConjugateGradients => ("cg", None, "conjugate gradients", "iteration"),
        Route::BeliefPropagation(Schedule::Tree) => {
            ("bp", Some("tree"), "belief propagation on a forest", "sweep")
        }
        Route::BeliefPropagation(Schedule::InPlace) => {
            ("bp", Some("in-place"), "belief propagation in place", "sweep")
        }
        Route::BeliefPropagation(Schedule::Parallel) => {
            ("bp", Some("parallel"), "synchronous belief propagation", "sweep")
        }
    };
    report.set("method", method);
    schedule.into_iter().for_each(|schedule| report.set("schedule", schedule));
    let effort = inference.iterations.map(|(count, residual)| {
        report.set(&format!("{step}s"), count);
        report.set("residual", residual);
        format!(", {}, residual {residual:.1e}", display::count(count, step))
    });
    report.say(format!("Method: {words}{}.", effort.unwrap_or_default()));
}
