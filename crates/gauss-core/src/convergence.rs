//! How an iteration ended.

use std::fmt;

use crate::Error;

/// Why an iteration stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It met its stopping test.
    Converged,
    /// It reached its limit on iterations first.
    TooSlow,
    /// It moved away from the answer.
    Diverged,
    /// One of its own matrices lost positive definiteness, although the problem is valid.
    NotPositiveDefinite,
}

/// The report of an iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convergence {
    /// Why it stopped.
    pub outcome: Outcome,
    /// The iterations that it ran.
    pub iterations: usize,
    /// The relative residual that it reached, as its stopping test defines it.
    pub residual: f64,
}

impl fmt::Display for Convergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = match self.outcome {
            Outcome::Converged => "converged",
            Outcome::TooSlow if self.iterations == 0 => "did not meet its tolerance",
            Outcome::TooSlow => "was too slow, and had not converged",
            Outcome::Diverged => "diverged",
            Outcome::NotPositiveDefinite => "met a pivot that is not positive definite",
        };
        let plural = if self.iterations == 1 { "" } else { "s" };
        write!(f, "{outcome} after {} iteration{plural}", self.iterations)?;
        if self.residual.is_finite() {
            write!(f, " (residual {:.1e})", self.residual)
        } else {
            Ok(())
        }
    }
}

/// The error of a method that iterates. A result that did not converge is never an `Ok`.
#[derive(thiserror::Error)]
pub enum Failure<State> {
    /// The input was refused, or has no answer.
    #[error(transparent)]
    Invalid(#[from] Error),
    /// The method did not reach the answer.
    #[error("{method} {convergence}")]
    NotConverged {
        /// The method, and where it stopped if that is known.
        method: String,
        /// Why and when it stopped.
        convergence: Convergence,
        /// Its last state, which is not the answer.
        last: Box<State>,
    },
}

impl<State> Failure<State> {
    /// Converts the last state.
    pub fn map<Other>(self, convert: impl FnOnce(State) -> Other) -> Failure<Other> {
        match self {
            Self::Invalid(error) => Failure::Invalid(error),
            Self::NotConverged { method, convergence, last } => {
                Failure::NotConverged { method, convergence, last: Box::new(convert(*last)) }
            }
        }
    }
}

// The state can hold millions of numbers, which `unwrap` should not print.
impl<State> fmt::Debug for Failure<State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(error) => f.debug_tuple("Invalid").field(error).finish(),
            Self::NotConverged { method, convergence, .. } => f
                .debug_struct("NotConverged")
                .field("method", method)
                .field("convergence", convergence)
                .finish_non_exhaustive(),
        }
    }
}
