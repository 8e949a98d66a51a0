//! The one rule that tells positive definite, singular and indefinite matrices apart.
//!
//! No threshold on pivots works, because rounding can leave a singular matrix a larger pivot than
//! a valid one has. Instead each variable has a *slack*: how far rounding may have moved its
//! diagonal entry. With S the diagonal matrix of slacks, a matrix J counts as positive definite
//! when J − S is, as indefinite when J + 16 S is not, and as singular in between. Slack is
//! relative, so the verdict does not depend on any variable's units.

use crate::{Error, Variable, parallel, random, vector};

/// The multiple of the slack within which a negative eigenvalue is taken for a rounded zero.
pub const SHIFT: f64 = 16.0;

/// The slack of a variable, from its diagonal entry and the number of entries in its row.
#[inline]
pub fn slack(diagonal: f64, row_length: usize) -> f64 {
    // A zero diagonal has no scale. Any slack then shows whether its row is all zero.
    let scale = if diagonal == 0.0 { f64::MIN_POSITIVE.sqrt() } else { diagonal.abs() };
    scale * f64::EPSILON * (8 + row_length) as f64
}

/// Estimates the largest eigenvalue of S^½ J⁻¹ S^½, given a way to overwrite b with J⁻¹b.
///
/// That is the relative error that rounding can cause in J⁻¹, so J is singular where it
/// reaches 1. It costs at most three solves.
pub fn rounding_error(slack: &[f64], solve: impl Fn(&mut [f64])) -> f64 {
    let mut iteration = InverseIteration::new(slack, solve);
    // A Gaussian start has a component below this, along a given direction, once in a million.
    const UNLUCKY: f64 = 1e-6;
    let first = iteration.step();
    if first < UNLUCKY {
        return first;
    }
    iteration.step();
    let growth = iteration.step();
    if growth.is_nan() { f64::INFINITY } else { growth }
}

/// The error for a singular J, given a way to overwrite b with (J + [`SHIFT`] S)⁻¹b.
pub fn singular(slack: &[f64], solve_shifted: impl Fn(&mut [f64])) -> Error {
    let mut iteration = InverseIteration::new(slack, solve_shifted);
    (0..8).for_each(|_| _ = iteration.step());
    let earlier = iteration.vector.clone();
    (0..5).for_each(|_| _ = iteration.step());
    let direction = iteration.vector;
    let largest = direction.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
    // A weak but valid direction may still be large here, but it is dying away.
    let is_free = |&i: &usize| direction[i].abs() > (1e-10 * largest).max(0.3 * earlier[i].abs());
    let free = (0..direction.len()).filter(is_free);
    Error::Singular { variables: free.map(Variable::numbered).collect() }
}

struct InverseIteration<Solve> {
    root_slack: Vec<f64>,
    vector: Vec<f64>,
    solve: Solve,
}

impl<Solve: Fn(&mut [f64])> InverseIteration<Solve> {
    fn new(slack: &[f64], solve: Solve) -> Self {
        let vector = random::standard_normal(&mut random::seeded(0), slack.len());
        Self { root_slack: slack.iter().map(|s| s.sqrt()).collect(), vector, solve }
    }

    /// Applies S^½ J⁻¹ S^½, normalises, and returns the norm that it removed.
    fn step(&mut self) -> f64 {
        let Self { root_slack, vector, solve } = self;
        parallel::update(vector, |i, x| *x *= root_slack[i]);
        solve(vector);
        parallel::update(vector, |i, x| *x *= root_slack[i]);
        let norm = vector::norm(vector);
        parallel::update(vector, |_, x| *x /= norm);
        norm
    }
}
