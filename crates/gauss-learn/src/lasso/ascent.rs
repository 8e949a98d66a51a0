//! Block coordinate ascent on log det W.
//!
//! No feasible start is needed. While a column cannot meet its bounds and leave W safely positive
//! definite, its diagonal entry is allowed above 1, which in the primal bounds Θⱼⱼ. That bound is
//! loosened until it no longer binds, or until Θ proves that there is no solution.

use gauss_core::{Cholesky, Error, Outcome, Variable};

use super::Rule;
use super::certificate::linear_terms;
use super::column::Regression;
use super::pace::Pace;
use super::problem::Problem;
use super::sweep::{Iterate, Settings, Sweeper};
use super::symmetric::Symmetric;
use crate::square::Square;

/// Columns are solved to this share of the last sweep's change.
const ACCURACY: f64 = 0.04;
/// The first and last floors on the residual variances.
const FIRST_FLOOR: f64 = 0.02;
const LAST_FLOOR: f64 = 1e-13;
/// The most sweeps at one floor.
const SWEEPS_PER_FLOOR: usize = 25;
/// If every feasible W has an eigenvalue below this, double precision cannot certify a solution.
const SINGULAR: f64 = 1e-10;
/// The smallest change that is not rounding.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// Why no further sweep can help.
pub(super) enum Stop {
    /// Nothing but rounding changes any more.
    Exhausted,
    Failed(Outcome),
}

pub(super) struct Ascent<'a> {
    pub(super) problem: &'a Problem,
    pub(super) iterate: Iterate,
    sweeper: Sweeper,
    settings: Settings,
    pace: Pace,
    sweeps_at_floor: usize,
}

impl<'a> Ascent<'a> {
    /// Only a bold ascent over-relaxes.
    pub(super) fn new(problem: &'a Problem, start: Option<Iterate>, is_bold: bool) -> Self {
        let warm = start.iter().flat_map(|start| &start.regressions);
        let floor =
            warm.map(|regression| 0.25 * regression.residual_variance).fold(FIRST_FLOOR, f64::min);
        let settings = Settings {
            accuracy: if start.is_some() { 1e-4 } else { 0.01 },
            relaxation: 1.0,
            floor,
        };
        let iterate = start.unwrap_or_else(|| cold_start(problem));
        Self {
            problem,
            iterate,
            sweeper: Sweeper::new(problem.size()),
            settings,
            pace: Pace::new(is_bold),
            sweeps_at_floor: 0,
        }
    }

    pub(super) fn precision(&self) -> Symmetric {
        Symmetric::from_regressions(self.problem, &self.iterate.regressions)
    }

    /// Returns an estimate of the error that is left in W, which is infinite while the floor binds.
    pub(super) fn sweep(&mut self) -> Result<Result<f64, Stop>, Error> {
        let Self { problem, iterate, sweeper, settings, pace, .. } = self;
        let change = sweeper.sweep(problem, iterate, *settings).max(settings.accuracy);
        if !change.is_finite() {
            return Ok(Err(Stop::Failed(Outcome::NotPositiveDefinite)));
        }
        // An error in a column moves its residual variance, so small variances need more accuracy.
        let least_variance =
            iterate.regressions.iter().map(|r| r.residual_variance).fold(1.0, f64::min);
        settings.accuracy =
            (ACCURACY * change.min(10.0 * least_variance)).max(ROUNDING).min(settings.accuracy);
        if least_variance > settings.floor {
            let rate = pace.rate();
            pace.record(change);
            settings.relaxation = pace.relaxation;
            let rate = pace.rate().or(rate).unwrap_or(0.5).clamp(0.3, 0.9);
            // Inverting Θ spreads each column's error over its neighbours.
            let degree = iterate.regressions.iter().map(|r| r.terms.len()).sum::<usize>() as f64
                / problem.size() as f64;
            let error = change * rate / (1.0 - rate) * (0.8 + (degree / 27.0).powi(2));
            return Ok(if change <= 2.0 * ROUNDING { Err(Stop::Exhausted) } else { Ok(error) });
        }
        settings.relaxation = 1.0;
        self.sweeps_at_floor += 1;
        if change <= 0.01 * settings.floor || self.sweeps_at_floor == SWEEPS_PER_FLOOR {
            (settings.floor, self.sweeps_at_floor) = (0.25 * settings.floor, 0);
            self.refute()?;
        }
        Ok(if self.settings.floor < LAST_FLOOR {
            Err(Stop::Failed(Outcome::Diverged))
        } else {
            Ok(f64::INFINITY)
        })
    }

    /// For a positive semidefinite Θ and any feasible W, tr WΘ ≤ tr SΘ + Σ Λ|Θ|. So if that sum is not
    /// positive, no feasible W is positive definite.
    fn refute(&self) -> Result<(), Error> {
        let (precision, p) = (self.precision(), self.problem.size());
        let (trace, penalty) = linear_terms(self.problem, &precision);
        // Any positive definite Θ will do, so half of what is to spare goes to making it one.
        let spare =
            SINGULAR - (trace + penalty) / (0..p).map(|j| precision.diagonal(j)).sum::<f64>();
        let raised = precision
            .lower()
            .map(|(i, j, value)| (i, j, if i == j { value * (1.0 + 0.5 * spare) } else { value }));
        let is_refuted = (spare > 0.0
            && Symmetric::from_entries(p, raised).map_inverse(|_, _| ()).is_some())
            || (0..p).any(|j| self.iterate.covariance[(j, j)] > 1.0 && self.residual_refutes(j));
        if is_refuted {
            let bound = (0..p).filter(|&j| self.iterate.covariance[(j, j)] > 1.0);
            return Err(Error::NoSolution { variables: bound.map(Variable::numbered).collect() });
        }
        Ok(())
    }

    /// Tries Θ = vvᵀ, where v gives the residual of one regression. It is semidefinite however far
    /// the ascent is from converging.
    fn residual_refutes(&self, j: usize) -> bool {
        let terms = self.iterate.regressions[j]
            .terms
            .iter()
            .map(|&(i, coefficient)| (i as usize, -coefficient));
        let v: Vec<(usize, f64)> = terms.chain([(j, 1.0)]).collect();
        let term = |(i, a): (usize, f64), (k, b): (usize, f64)| match i == k {
            true => a * b * (1.0 - SINGULAR),
            false => {
                a * b * self.problem.target[(i, k)] + (a * b).abs() * self.problem.penalty(i, k)
            }
        };
        v.iter().map(|&row| v.iter().map(|&column| term(row, column)).sum::<f64>()).sum::<f64>()
            < 0.0
    }
}

/// S shrunk toward the identity as far as the boxes allow, with a larger diagonal if that does not
/// make it safely definite.
fn cold_start(problem: &Problem) -> Iterate {
    let (Problem { target, penalty, is_semidefinite, .. }, p) = (problem, problem.size());
    let allowed = |i: usize, j: usize| problem.penalty(i, j) / target[(i, j)].abs();
    let shrinkage = match penalty {
        Rule::Graph(_) => 0.0,
        &Rule::Uniform(penalty) if *is_semidefinite => penalty.min(1.0),
        _ => (0..p).flat_map(|j| (j + 1..p).map(move |i| allowed(i, j))).fold(1.0, f64::min),
    };
    let mut covariance = Square::from_fn(p, |i, j| (1.0 - shrinkage) * target[(i, j)]);
    let mut excess = (FIRST_FLOOR - shrinkage).max(0.0);
    loop {
        covariance.view_mut().diagonal_mut().fill(1.0 + excess);
        if *is_semidefinite
            || excess.is_infinite()
            || Cholesky::from_lower(covariance.view().to_owned()).is_ok()
        {
            return Iterate { covariance, regressions: vec![Regression::default(); p] };
        }
        excess = (4.0 * excess).max(FIRST_FLOOR);
    }
}
