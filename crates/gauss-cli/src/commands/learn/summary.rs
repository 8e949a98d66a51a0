//! What `gauss learn` reports.

use anyhow::{Context, Result};
use gauss_core::faer::Mat;
use gauss_core::symmetric;
use gauss_io::Network;
use gauss_learn::{GraphFit, PathEnd, Selection, Stability};
use serde_json::{Map, Value, json};

use super::{Learn, Select};
use crate::report::{self, Report};
use crate::{data_input, display};

impl Learn {
    pub(super) fn describe(
        &self,
        report: &mut Report,
        fit: &GraphFit,
        stability: Option<&Stability>,
        network: &Network,
    ) -> Result<()> {
        let edges = display::count(fit.edge_count(), "edge");
        let at_penalty = fit
            .penalty
            .map(|penalty| format!(" at the penalty {}", display::number(penalty)))
            .unwrap_or_default();
        let how = match self.selection() {
            Some(Select::Cv) => "Cross-validation chose",
            Some(_) => "EBIC chose",
            None if self.graph.is_some() => "The graph has",
            None => "The graphical lasso gives",
        };
        let shrinkage =
            if fit.is_unpenalized { "fitted by maximum likelihood" } else { "shrunk toward zero" };
        report.say(format!("{how} {edges}{at_penalty}, {shrinkage}."));
        report.say(format!(
            "The fit is certified: KKT residual {:.1e}, duality gap {:.1e}.",
            fit.kkt, fit.duality_gap
        ));
        if fit.duality_gap > 0.01 {
            report.warn(
                "the duality gap is large, so the penalty is too small for this tolerance; \
                 lower --tolerance",
            );
        }
        if let Some(wanted) =
            self.edges.filter(|&wanted| fit.edge_count().abs_diff(wanted) > 1 + wanted / 10)
        {
            report.warn(format!(
                "no penalty gives about {wanted} edges; the nearest count is {}",
                fit.edge_count()
            ));
        }
        report.set("penalty", fit.penalty);
        report.set("edge_count", fit.edge_count());
        report.set("objective", fit.objective);
        report.set("kkt", fit.kkt);
        report.set("duality_gap", fit.duality_gap);
        if let Some(test) = fit.deviance {
            data_input::describe_test(report, "deviance", "Its deviance is", test);
        }
        let p = fit.model().variable_count();
        let is_complete = 2 * fit.edge_count() == p * (p - 1);
        fit.selection
            .iter()
            .for_each(|selection| self.describe_selection(report, selection, is_complete));
        if let Some((stability, wanted)) = stability.zip(self.bootstrap) {
            report.set("resamples", stability.resamples);
            report.say(format!(
                "Stability is the share of {} with the edge, at this penalty.",
                display::count(stability.resamples, "resample")
            ));
            if stability.resamples < wanted.get() {
                report.warn(format!(
                    "{} resamples had a constant variable or no solution, and were left out",
                    wanted.get() - stability.resamples
                ));
            }
        }
        describe_edges(report, network);
        report.set_names(fit.model().names());
        if report.shows_large() {
            gauss_graph::ensure_memory(
                "the JSON with both matrices in full",
                160.0 * (p as f64).powi(2),
            )
            .context("write the result with -o")?;
            let mut precision = Mat::zeros(p, p);
            fit.model().to_sparse().iter().for_each(|(&value, at)| precision[at] = value);
            report.set("mean", fit.gaussian.mean());
            report.set("precision", report::matrix(precision.as_ref()));
            report.set(
                "partial_correlation",
                report::matrix(symmetric::partial_correlations(precision.as_ref()).as_ref()),
            );
        }
        Ok(())
    }

    fn describe_selection(&self, report: &mut Report, selection: &Selection, is_complete: bool) {
        let (key, factor) = if self.selection() == Some(Select::Cv) {
            ("held_out_log_likelihood", -0.5)
        } else {
            ("ebic", 1.0)
        };
        let points = selection.path.iter().map(|point| json!({"penalty": point.penalty, "edge_count": point.edge_count, (if point.is_bound { "ebic_at_least" } else { key }): factor * point.score}));
        report.set(key, factor * selection.best().score);
        report.set("path", points.collect::<Value>());
        if selection.best().edge_count == 0 {
            report.say("The data support no edge by this rule. --edges N shows the N strongest.");
        } else if selection.is_still_gaining() && !is_complete {
            let cause = match &selection.end {
                PathEnd::NoSolution(error) => format!("; at the next, {error}"),
                _ => ", so a denser graph might score better".into(),
            };
            report.warn(format!("the choice is at the path's last penalty{cause}"));
        }
        let next = match selection.end {
            PathEnd::NotConverged => "did not converge".into(),
            PathEnd::TooLarge(size) => {
                format!("would join {size} variables, which only --penalty attempts")
            }
            _ => return,
        };
        let count = display::count(selection.path.len(), "candidate");
        report.warn(format!("the path stopped after {count}, because the next {next}"));
    }
}

/// All edges for the JSON, and the strongest for the screen.
fn describe_edges(report: &mut Report, Network { nodes, edges, attributes }: &Network) {
    let ends = |edge: usize| [nodes[edges[edge].0].clone(), nodes[edges[edge].1].clone()];
    let header: Vec<&str> =
        ["from", "to"].into_iter().chain(attributes.iter().map(|(key, _)| *key)).collect();
    report.set_large("edges", || {
        let values = |edge| {
            ends(edge)
                .map(Value::from)
                .into_iter()
                .chain(attributes.iter().map(move |(_, values)| values[edge].into()))
        };
        (0..edges.len())
            .map(|edge| {
                header.iter().map(ToString::to_string).zip(values(edge)).collect::<Map<_, _>>()
            })
            .collect::<Value>()
    });
    if !edges.is_empty() {
        let (mut order, strengths) = (Vec::from_iter(0..edges.len()), &attributes[0].1);
        order.sort_by(|&a, &b| strengths[b].abs().total_cmp(&strengths[a].abs()));
        let row = |edge: usize| {
            ends(edge)
                .into_iter()
                .chain(attributes.iter().map(|(_, values)| format!("{:.3}", values[edge])))
                .collect()
        };
        report.say(display::table(&header, 2, order.into_iter().map(row)));
    }
}
