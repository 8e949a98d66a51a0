//! The solver.
//!
//! The screen splits the variables into independent components, and each becomes a `problem` with a
//! unit diagonal. For each, `component` takes what closed form `peeling` finds, and runs the `ascent`
//! on the rest: one `sweep` after another, a `column` at a time, at the `pace` that the last ones
//! suggest. Only `certificate` decides that it is solved. `solution` joins the parts.

mod ascent;
mod certificate;
mod column;
mod component;
mod pace;
mod peeling;
mod problem;
mod rule;
mod solution;
mod sweep;
mod symmetric;

use std::ops::Range;

use gauss_core::{Error, Progress, parallel};
use gauss_graph::{SparseGaussian, ensure_memory};

use crate::screen::{self, Screen};
use crate::{Deviance, Failure, GraphFit, GraphicalLasso, Moments};
use component::Task;
use problem::Problem;
pub(crate) use rule::Rule;
use solution::Part;
pub(crate) use solution::Solution;

/// Solves one set of moments under any number of penalties.
pub(crate) struct Solver<'a> {
    options: &'a GraphicalLasso,
    pub(crate) moments: &'a Moments,
    screen: Screen,
    /// The loss on the scale that is solved, less that on the correlation scale.
    loss_of_units: f64,
}

#[derive(Clone, Copy)]
enum Purpose {
    /// The result: it needs its gap, and its sweeps are shown as progress.
    Answer,
    /// One of many, which is of no use with a loss above this, on the correlation scale.
    Candidate(f64),
}

impl<'a> Solver<'a> {
    pub(crate) fn new(options: &'a GraphicalLasso, moments: &'a Moments) -> Result<Self, Error> {
        Error::check_positive("the tolerance", options.tolerance)?;
        let loss_of_units =
            screen::units(options.raw_scale, moments).iter().map(|unit| 2.0 * unit.ln()).sum();
        Ok(Self { options, moments, screen: Screen::default(), loss_of_units })
    }

    /// The most variables that the graph at `penalty` joins.
    pub(crate) fn largest_component(&mut self, penalty: f64) -> usize {
        let rule = Rule::Uniform(penalty);
        let components = self.screen.components(self.options.raw_scale, self.moments, &rule, true);
        components.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// A certified solution, started from `warm` where that covers the variables.
    pub(crate) fn solve(&mut self, rule: &Rule, warm: &Solution) -> Result<Solution, Failure> {
        self.solve_for(Purpose::Candidate(f64::INFINITY), rule, warm)
    }

    /// As [`Solver::solve`] on a graph, but a slow fit is abandoned once its loss is sure to be
    /// above `limit`.
    pub(crate) fn solve_unless_above(
        &mut self,
        limit: f64,
        graph: &Rule,
        warm: &Solution,
    ) -> Result<Solution, Failure> {
        self.solve_for(Purpose::Candidate(limit - self.loss_of_units), graph, warm)
    }

    /// The fit that the user gets, with its duality gap.
    pub(crate) fn finish(
        &mut self,
        rule: &Rule,
        warm: &Solution,
        refit: bool,
    ) -> Result<GraphFit, Failure> {
        let (moments, p) = (self.moments, self.moments.dimension());
        let mut solution = self.solve_for(Purpose::Answer, rule, warm)?;
        let mut free_edges = rule.free_edges(p);
        if refit && free_edges.is_none() {
            let graph = solution.graph(p);
            free_edges = graph.free_edges(p);
            solution = self.solve_for(Purpose::Answer, &graph, &solution)?;
        }
        let precision = solution.precision(moments.deviation());
        let gaussian = SparseGaussian::new(
            moments.mean().to_vec(),
            precision.view(),
            moments.names().clone(),
        )?;
        Ok(GraphFit {
            gaussian,
            penalty: if let &Rule::Uniform(penalty) = rule { Some(penalty) } else { None },
            is_unpenalized: free_edges.is_some(),
            objective: self.loss(&solution) + solution.sum(|certificate| certificate.penalty),
            kkt: solution.kkt(),
            duality_gap: solution.sum(|certificate| certificate.gap),
            deviance: free_edges.and_then(|edges| {
                Deviance::new(moments, solution.sum(|certificate| certificate.loss), edges)
            }),
            selection: None,
        })
    }

    /// tr SΘ − log det Θ, on the scale that is solved.
    pub(crate) fn loss(&self, solution: &Solution) -> f64 {
        solution.sum(|certificate| certificate.loss) + self.loss_of_units
    }

    fn solve_for(
        &mut self,
        purpose: Purpose,
        rule: &Rule,
        warm: &Solution,
    ) -> Result<Solution, Failure> {
        let Self { options, moments, .. } = *self;
        let (is_answer, limit) = match purpose {
            Purpose::Answer => (true, f64::INFINITY),
            Purpose::Candidate(limit) => (false, limit),
        };
        let mut components = self.screen.components(options.raw_scale, moments, rule, !is_answer);
        components.sort_by_key(Vec::len);
        let largest = components.last().map_or(0, Vec::len);
        ensure_memory(
            "the largest connected part of the graph at this penalty",
            48.0 * (largest as f64).powi(2),
        )?;

        let (quiet, places) = (Progress::default(), warm.places(moments.dimension()));
        let solve = |variables: &Vec<usize>, useless_above: f64| {
            let problem = Problem::new(options, moments, rule, variables);
            let progress =
                if is_answer && variables.len() == largest { &options.progress } else { &quiet };
            let task =
                Task { problem: &problem, options, progress, needs_gap: is_answer, useless_above };
            let solved = task.solve(|| warm.start(&places, variables));
            let solved = solved.map_err(|error| {
                error.renamed(|local| moments.names().variable(variables[local]))
            })?;
            Ok(Part { variables: variables.clone(), roots: problem.roots, solved })
        };
        // The largest component goes last, when it is known how much loss the others leave it.
        let last = components.pop();
        let pieces = parallel::balanced(components.len(), |index| {
            16 + components[index].len().saturating_pow(3)
        });
        let solve_all = |piece: Range<usize>| {
            Vec::from_iter(
                components[piece].iter().map(|variables| solve(variables, f64::INFINITY)),
            )
        };
        let mut parts = parallel::map(pieces, solve_all)
            .into_iter()
            .flatten()
            .collect::<Result<Vec<Part>, Error>>()?;
        let spent: f64 = parts.iter().map(|part| part.solved.certificate.loss).sum();
        parts.extend(last.map(|variables| solve(&variables, limit - spent)).transpose()?);
        Solution::converged(parts, moments)
    }
}

/// The deviation of a variable on the scale that is solved.
fn unit(options: &GraphicalLasso, moments: &Moments, variable: usize) -> f64 {
    if options.raw_scale { moments.deviation()[variable] } else { 1.0 }
}
