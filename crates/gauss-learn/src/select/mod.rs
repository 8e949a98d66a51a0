//! Choosing the graph, and judging its edges.

mod bootstrap;
mod cross_validation;
mod ebic;
mod edge_count;
mod folds;

use gauss_core::Error;

pub use bootstrap::Stability;
pub(crate) use ebic::Ebic;
pub(crate) use edge_count::by_edge_count;
pub use folds::Folds;

use crate::lasso::Solver;
use crate::{Failure, GraphFit};

/// A path ends after this many candidates in a row bring no gain.
const PATIENCE: usize = 15;
/// See [`PathEnd::TooLarge`].
const LARGEST_COMPONENT: usize = 4096;

/// The candidates that were scored, and which one won.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// The candidates, by falling penalty.
    pub path: Vec<PathPoint>,
    /// The index of the winner in `path`.
    pub chosen: usize,
    /// Why the path went no further.
    pub end: PathEnd,
}

/// One candidate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PathPoint {
    /// λ.
    pub penalty: f64,
    /// The edges at that penalty; under cross-validation, their mean over the folds.
    pub edge_count: usize,
    /// The EBIC, or −2 times the held-out log-likelihood. Less is better.
    pub score: f64,
    /// Whether `score` is only a lower bound: a slow refit is given up once it is sure to lose.
    pub is_bound: bool,
}

/// Why a path ended.
#[derive(Clone, Debug, PartialEq)]
pub enum PathEnd {
    /// It reached its last penalty.
    Complete,
    /// The score had stopped improving.
    NoGain,
    /// The next candidate has no solution, for this reason.
    NoSolution(Error),
    /// The solver did not converge on the next candidate, by when the score had turned worse.
    NotConverged,
    /// The next candidate would join this many variables in one component. With more variables than
    /// rows, a path does not go past 4,096, where each candidate takes minutes and gigabytes.
    TooLarge(usize),
}

impl Selection {
    fn new() -> Self {
        Self { path: Vec::new(), chosen: 0, end: PathEnd::Complete }
    }

    /// The winner.
    pub fn best(&self) -> PathPoint {
        self.path[self.chosen]
    }

    /// The winner's fit, with the record of how it won.
    fn attach(self, fit: GraphFit) -> GraphFit {
        GraphFit { penalty: Some(self.best().penalty), selection: Some(self), ..fit }
    }

    /// Adds a candidate, and returns whether it is the best so far.
    fn consider(&mut self, point: PathPoint) -> bool {
        let is_best = self.path.is_empty() || (point.score < self.best().score && !point.is_bound);
        self.chosen = if is_best { self.path.len() } else { self.chosen };
        self.path.push(point);
        is_best
    }

    /// Whether the last candidate is the best so far.
    pub fn is_still_gaining(&self) -> bool {
        self.chosen + 1 >= self.path.len()
    }

    /// Whether the search may stop: many candidates have brought no gain, and the last is not
    /// better than the one before it by more than `margin`.
    fn has_stalled(&self, margin: f64) -> bool {
        self.path.len() > self.chosen + PATIENCE
            && matches!(self.path[..], [.., before, last] if last.score >= before.score - margin)
    }

    /// Ends the path if the graph at `penalty` is too large to try, and returns whether it did.
    fn ends_before(&mut self, solver: &mut Solver, penalty: f64) -> bool {
        let (p, n) = (solver.moments.dimension(), solver.moments.samples().unwrap_or(usize::MAX));
        if p <= LARGEST_COMPONENT || p < n || self.path.is_empty() {
            return false;
        }
        let size = solver.largest_component(penalty);
        if size > LARGEST_COMPONENT {
            self.end = PathEnd::TooLarge(size);
        }
        size > LARGEST_COMPONENT
    }

    /// Ends the path at a candidate that could not be fitted. That is an error where it would leave
    /// the choice to the accident: before any edge was tried, or for want of iterations.
    fn end_at(&mut self, failure: Failure) -> Result<(), Failure> {
        self.end = match failure {
            _ if self.path.iter().all(|point| point.edge_count == 0) => return Err(failure),
            Failure::Invalid(
                error @ (Error::NoSolution { .. }
                | Error::Singular { .. }
                | Error::NotPositiveDefinite { .. }),
            ) => PathEnd::NoSolution(error),
            // A closed form takes no steps, and misses its certificate only through rounding.
            Failure::NotConverged { convergence, .. } if convergence.iterations == 0 => {
                PathEnd::NoSolution(Error::Invalid("its covariance is singular to rounding".into()))
            }
            Failure::NotConverged { .. } if !self.is_still_gaining() => PathEnd::NotConverged,
            failure => return Err(failure),
        };
        Ok(())
    }
}
