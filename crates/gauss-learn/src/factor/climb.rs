//! The quasi-Newton loop that every part of a factor fit shares.

use gauss_core::{Convergence, Outcome, Point, QuasiNewton};

/// Steps whose curvature is remembered.
const MEMORY: usize = 12;
/// Above this residual the curvature changes too fast from step to step to be worth learning.
const FAR: f64 = 0.5;

/// A smooth function to maximise.
pub(super) trait Objective {
    /// What comes with each value.
    type Extra;

    /// The value and gradient, as accurate as a step from a point with this `residual` needs them.
    fn evaluate(&mut self, position: Vec<f64>, residual: f64) -> Option<Point<Self::Extra>>;

    /// Multiplies by a guess at minus the inverse Hessian.
    fn precondition(_point: &Point<Self::Extra>, _vector: &mut [f64]) {}

    /// The size of the projected gradient, without units.
    fn residual(point: &Point<Self::Extra>, gradient: Vec<f64>) -> f64;

    /// The error of the value.
    fn rounding(point: &Point<Self::Extra>) -> f64;
}

/// When to stop.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub(super) tolerance: f64,
    pub(super) max_iterations: usize,
}

/// Climbs from `start`, which must have a value, until the residual is within the tolerance.
pub(super) fn climb<O: Objective>(
    objective: &mut O,
    start: Vec<f64>,
    lower_bounds: Vec<f64>,
    goal: Goal,
) -> Option<(Point<O::Extra>, Convergence)> {
    let mut search = QuasiNewton::new(objective.evaluate(start, 1.0)?);
    (search.lower_bounds, search.memory) = (lower_bounds, Some(MEMORY));
    let (mut iterations, mut asked) = (0, 1.0);
    loop {
        let residual = O::residual(&search.point, search.projected_gradient());
        let is_done = residual <= goal.tolerance;
        let mut is_stuck = false;
        if !is_done && iterations < goal.max_iterations {
            search.rounding = O::rounding(&search.point);
            let accuracy = residual.min(1.0);
            is_stuck = !search.preconditioned_step(O::precondition, |position| {
                objective.evaluate(position, accuracy)
            });
            if residual > FAR && !is_stuck {
                search.forget();
            }
            iterations += 1;
            if !is_stuck {
                asked = accuracy;
                continue;
            }
        }
        // A point that was evaluated roughly can look better, or closer to the top, than it is.
        if (is_done || is_stuck) && asked > 30.0 * goal.tolerance {
            asked = goal.tolerance;
            search.point = objective.evaluate(search.point.position.clone(), asked)?;
        } else if !(is_stuck && search.forget()) {
            let outcome = if is_done { Outcome::Converged } else { Outcome::TooSlow };
            return Some((search.point, Convergence { outcome, iterations, residual }));
        }
    }
}

/// The largest absolute value, or NaN if there is one.
pub(super) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}
