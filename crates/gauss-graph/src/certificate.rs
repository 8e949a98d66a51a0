//! Showing that J is positive definite without factoring it.

use gauss_core::{ConjugateGradient, Error, definiteness, random, vector};

use crate::subspace::Subspace;
use crate::{Factor, Model, UnitDiagonal};

/// Evidence that a model is positive definite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    /// A lower bound on, or close estimate of, the least eigenvalue of J with a unit diagonal.
    pub least_eigenvalue: f64,
}

impl Certificate {
    /// The certificate behind a [`definiteness::rounding_error`] below 1.
    pub(crate) fn from_rounding_error(rounding_error: f64) -> Self {
        Self { least_eigenvalue: (definiteness::slack(1.0, 1) / rounding_error).min(1.0) }
    }

    /// The reverse of [`Certificate::from_rounding_error`].
    pub(crate) fn rounding_error(&self) -> f64 {
        definiteness::slack(1.0, 1) / self.least_eigenvalue
    }

    /// A bound on the error of every mean, in standard deviations, given ‖D^-½(h − Jμ)‖.
    pub(crate) fn error_of_means(&self, residual_norm: f64) -> f64 {
        residual_norm / self.least_eigenvalue.sqrt()
    }
}

impl Model {
    /// Shows that J is positive definite, or says where it is indefinite or singular.
    ///
    /// It tries diagonal dominance, then conjugate gradients on a random vector, which miss a bad
    /// direction about once in a million. Only if both are undecided does it factor J.
    pub fn certify(&self) -> Result<Certificate, Error> {
        let by_factor =
            || Factor::new(self)?.rounding_error().map(Certificate::from_rounding_error);
        let Ok(unit) = UnitDiagonal::new(self) else { return by_factor() };
        if let Some(certificate) = unit.certify(&Subspace::default(), |steps| steps < 1000)? {
            return Ok(certificate);
        }
        match by_factor() {
            Err(error @ Error::OutOfMemory { .. }) => unit
                .certify(&Subspace::default(), |steps| steps < 50_000)?
                .ok_or_else(|| undecided(&error)),
            verdict => verdict,
        }
    }
}

/// The error where the factor is too large to say what an iteration could not.
fn undecided(too_large: &Error) -> Error {
    Error::Invalid(format!(
        "the matrix is singular, or too close to it for an iteration to tell, and {too_large}"
    ))
}

impl UnitDiagonal<'_> {
    /// Decides on a `subspace` without a factor, if it can while `may_step` allows another product.
    ///
    /// While all curvatures are positive, the residual cannot shrink along an eigenvector whose
    /// eigenvalue is not. So a tiny residual rules those out, unless the start lacked them.
    pub(crate) fn certify(
        &self,
        subspace: &Subspace,
        mut may_step: impl FnMut(usize) -> bool,
    ) -> Result<Option<Certificate>, Error> {
        let (bounds, n) = (self.row_bounds(), self.scale.len());
        let (floor, margin) = (definiteness::SHIFT * bounds.slack, 1.0 - bounds.radius);
        // A thin margin would hold, but make every bound on an error far too wide.
        if margin > floor.sqrt() {
            return Ok(Some(Certificate { least_eigenvalue: margin }));
        }
        let mut start = random::standard_normal(&mut random::seeded(0), n);
        subspace.project(&mut start, 0.0);
        let mut solver = ConjugateGradient::new(start);
        let apply = |x: &[f64], y: &mut [f64]| {
            self.apply(x, y);
            subspace.project(y, 0.0);
        };
        for step in (1..=100 + 4 * n).take_while(|&step| may_step(step - 1)) {
            if !solver.step(apply) {
                let (direction, mut image) = (solver.direction(), vec![0.0; n]);
                self.apply(direction, &mut image);
                if vector::dot(direction, &image) < -floor * vector::dot(direction, direction) {
                    let largest =
                        (0..n).max_by(|&i, &j| direction[i].abs().total_cmp(&direction[j].abs()));
                    let variable = self.model.names.variable(largest.unwrap_or(0));
                    return Err(Error::NotPositiveDefinite { variable });
                }
                break;
            }
            let converged = solver.residual_norm() < 1e-6;
            if converged || step % 64 == 0 {
                let least_eigenvalue = solver.least_eigenvalue();
                if least_eigenvalue <= floor {
                    break;
                } else if converged {
                    return Ok(Some(Certificate { least_eigenvalue }));
                }
            }
        }
        Ok(None)
    }
}
