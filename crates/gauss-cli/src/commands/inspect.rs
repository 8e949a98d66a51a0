//! `gauss inspect`.

use anyhow::{Context, Result, ensure};
use clap::Args;
use gauss_core::Error;
use gauss_graph::{ComputationTree, Model};

use crate::model_input::ModelInput;
use crate::output::{self, Form};
use crate::report::Report;
use crate::{display, pictures};

/// What kind of model this is, and which method suits it
#[derive(Args)]
#[command(after_help = "Example:\n  gauss inspect J.mtx --independent 1,2 --of 5,6 --given 4")]
pub(crate) struct Inspect {
    #[command(flatten)]
    input: ModelInput,
    /// Ask whether the graph separates these variables from those of --of
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "of")]
    independent: Vec<String>,
    /// The other side of --independent
    #[arg(long, value_name = "C,D", value_delimiter = ',', requires = "independent")]
    of: Vec<String>,
    /// The variables that --independent takes as known
    #[arg(long, value_name = "E,F", value_delimiter = ',', requires = "independent")]
    given: Vec<String>,
    /// Build the computation tree at this variable's node; -o then writes the tree
    #[arg(long, value_name = "NAME", requires = "depth")]
    tree: Option<String>,
    /// The depth of that tree
    #[arg(long, value_name = "L", requires = "tree")]
    depth: Option<usize>,
}

impl Inspect {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        report.expect_outputs(&Form::ALL, self.input.paths())?;
        let prior = self.input.read(report)?;
        let observations = self.input.observations(&prior)?;
        report.finish_reading();

        // The questions that can be refused come before the slow checks.
        let asked = self.independent.iter().chain(&self.of).chain(&self.given).chain(&self.tree);
        for (name, index) in asked.clone().zip(prior.names().find_all(&Vec::from_iter(asked))?) {
            ensure!(
                observations.iter().all(|seen| seen.0 != index),
                "variable {name} is observed, so it is no longer in the graph"
            );
        }
        let posterior = prior.observe(observations)?;
        let model = posterior.model();
        let separation = self.separation(model)?;
        let tree = self.tree.as_deref().zip(self.depth).map(|(name, depth)| {
            model.computation_tree(model.nodes().item_at(model.names().find(name)?), depth)
        });
        let tree = tree.transpose().context("--tree")?;

        report.say(self.input.describe(&prior, prior.variable_count() - model.variable_count()));
        describe(report, model);
        if let Some(independent) = separation {
            let given = if self.given.is_empty() {
                String::new()
            } else {
                format!(" given {}", self.given.join(", "))
            };
            let verdict = if independent { "separates" } else { "does not separate" };
            report.set("independent", independent);
            report.say(format!(
                "The graph {verdict} {} from {}{given}.",
                self.independent.join(", "),
                self.of.join(", ")
            ));
        }
        tree.iter().for_each(|tree| describe_tree(report, tree));
        report.finish_computing();
        report.write(|form, out| match (&tree, form) {
            (Some(tree), Form::Svg) => pictures::computation_tree(out, tree, model),
            _ => {
                output::plain_model(form, out, tree.as_ref().map_or(model, ComputationTree::model))
            }
        })
    }

    fn separation(&self, model: &Model) -> Result<Option<bool>, Error> {
        if self.independent.is_empty() {
            return Ok(None);
        }
        let find = |names| model.names().find_all(names);
        let (a, b, given) = (find(&self.independent)?, find(&self.of)?, find(&self.given)?);
        model.to_scalar()?.graph().separates(&a, &b, &given).map(Some)
    }
}

fn describe(report: &mut Report, model: &Model) {
    let graph = model.graph();
    let (components, is_forest) = (graph.spanning_forest().component_count(), graph.is_forest());
    report.set("variables", model.visible_count());
    report.set("hidden_variables", model.variable_count() - model.visible_count());
    report.set("nodes", graph.node_count());
    report.set("edge_count", graph.edge_count());
    report.set("components", components);
    report.set("is_forest", is_forest);
    let loops = if is_forest { "no loops" } else { "loops" };
    report.say(format!("The graph has {} and {loops}.", display::count(components, "component")));

    let positive_definite = match model.certify() {
        Ok(_) => {
            report.say("The matrix is positive definite.");
            Some(true)
        }
        Err(error @ (Error::NotPositiveDefinite { .. } | Error::Singular { .. })) => {
            report.say(format!("No marginals exist, because {error}."));
            Some(false)
        }
        Err(error) => {
            report.warn(error.to_string());
            None
        }
    };
    report.set("positive_definite", positive_definite);

    let radius = model.walk_radius().ok();
    report.set("walk_radius", radius);
    report.say(match radius {
        Some(radius) => format!("The walk radius is {radius:.3}."),
        None => "There is no walk radius, since the diagonal is not positive.".into(),
    });
    if positive_definite == Some(true) {
        report.say(match radius {
            _ if is_forest => "Belief propagation is exact here in one pass each way.",
            Some(..0.999) => "Use the default method for exact variances. Belief propagation converges to the exact means.",
            _ => "Use the default method. Belief propagation may be slow here, or diverge.",
        });
    }
}

fn describe_tree(report: &mut Report, tree: &ComputationTree) {
    let nodes = tree.model().graph().node_count();
    report.set("tree_nodes", nodes);
    report.say(format!("The computation tree has {}.", display::count(nodes, "node")));
    let root = tree
        .root_marginal()
        .inspect_err(|error| report.warn(format!("the tree's root has no marginal: {error}")))
        .ok();
    let mean = root.as_ref().map(|root| root.mean().to_vec());
    let variance = root.map(|root| {
        root.covariance().diagonal().column_vector().iter().copied().collect::<Vec<_>>()
    });
    if let (Some(mean), Some(variance)) = (&mean, &variance) {
        let row = |i: usize| {
            vec![
                tree.model().names().get(i).into_owned(),
                display::number(mean[i]),
                display::number(variance[i]),
            ]
        };
        report.say(display::table(
            &["root", "tree_mean", "tree_variance"],
            1,
            (0..mean.len()).map(row),
        ));
    }
    report.set("tree_mean", mean);
    report.set("tree_variance", variance);
}
