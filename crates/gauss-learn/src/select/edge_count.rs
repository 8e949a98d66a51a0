//! The penalty that gives a wanted number of edges.

use super::{PathPoint, Selection};
use crate::lasso::{Rule, Solution, Solver};
use crate::{Failure, GraphFit, GraphicalLasso, Moments};

/// The penalty falls by this factor until there are enough edges. Short steps keep it from landing
/// on a far denser graph, which would be slow.
const DESCENT: f64 = 0.85;
const MAX_STEPS: usize = 200;

/// Descends to a bracket, bisects it, and returns the closest fit found.
pub(crate) fn by_edge_count(
    options: &GraphicalLasso,
    moments: &Moments,
    wanted: usize,
) -> Result<GraphFit, Failure> {
    let p = moments.dimension();
    let wanted = wanted.min(p * (p - 1) / 2);
    let (mut solver, mut last, mut closest) =
        (Solver::new(options, moments)?, Solution::default(), Selection::new());
    let (mut penalty, mut too_high, mut too_low) =
        (crate::screen::largest_entry(options.raw_scale, moments), f64::INFINITY, None);
    // Below the tolerance, a penalty on the smallest scale no longer decides anything.
    let smallest =
        moments.deviation().iter().fold(f64::INFINITY, |least, &deviation| least.min(deviation));
    let least =
        100.0 * options.tolerance * if options.raw_scale { smallest * smallest } else { 1.0 };
    let mut descent = DESCENT;
    for step in 0..MAX_STEPS {
        options.progress.report("penalties", step, MAX_STEPS);
        match solver.solve(&Rule::Uniform(penalty), &last) {
            Ok(solution) => last = solution,
            Err(failure) => {
                closest.end_at(failure)?;
                break;
            }
        }
        let edge_count = last.edges().count();
        // Where units differ widely, nothing may happen for orders of magnitude.
        descent = if closest.path.last().is_some_and(|last| last.edge_count == edge_count) {
            (descent * DESCENT).max(0.3)
        } else {
            DESCENT
        };
        closest.consider(PathPoint {
            penalty,
            edge_count,
            score: edge_count.abs_diff(wanted) as f64,
            is_bound: false,
        });
        if edge_count < wanted {
            too_high = penalty;
        } else {
            too_low = Some(penalty);
        }
        if edge_count.abs_diff(wanted) <= wanted / 500
            || (edge_count < wanted && penalty <= least)
            || too_low.is_some_and(|low| too_high < low * (1.0 + 1e-5))
        {
            break;
        }
        penalty = too_low.map_or(descent * penalty, |low| low.midpoint(too_high));
    }
    solver.finish(&Rule::Uniform(closest.best().penalty), &last, options.refit)
}
