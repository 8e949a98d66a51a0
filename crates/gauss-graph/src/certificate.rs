//! Showing that J is positive definite without factoring it.

use gauss_core::{ConjugateGradient, Error, definiteness, random, vector};

use crate::{Factor, Model, UnitDiagonal};

/// Evidence that a model is positive definite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    /// A lower bound on, or close estimate of, the least eigenvalue of J with a unit diagonal.
    pub least_eigenvalue: f64,
}

impl Certificate {
    /// The certificate behind a [`definiteness::rounding_error`] below 1.
    pub fn from_rounding_error(rounding_error: f64) -> Self {
        Self { least_eigenvalue: (definiteness::slack(1.0, 1) / rounding_error).min(1.0) }
    }

    /// A bound on the error of every mean, in standard deviations, given ‖D^-½(h − Jμ)‖.
    pub fn error_of_means(&self, residual_norm: f64) -> f64 {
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
        let floor = definiteness::SHIFT * unit.slack();
        // A thin margin would hold, but make every bound on an error far too wide.
        let margin = 1.0 - unit.radius_bound();
        if margin > floor.sqrt() {
            return Ok(Certificate { least_eigenvalue: margin });
        }
        if let Some(certificate) = self.certify_by_iteration(&unit, floor, 1000)? {
            return Ok(certificate);
        }
        match by_factor() {
            Err(error @ Error::OutOfMemory { .. }) => {
                self.certify_by_iteration(&unit, floor, 50_000)?.ok_or_else(|| {
                    Error::Invalid(format!(
                        "the matrix is singular, or too close to it for an iteration to tell, and \
                     {error}"
                    ))
                })
            }
            verdict => verdict,
        }
    }

    /// While all curvatures are positive, the residual cannot shrink along an eigenvector whose
    /// eigenvalue is not. So a tiny residual rules those out, unless the start lacked them.
    fn certify_by_iteration(
        &self,
        unit: &UnitDiagonal,
        floor: f64,
        max_steps: usize,
    ) -> Result<Option<Certificate>, Error> {
        let n = self.variable_count();
        let mut solver = ConjugateGradient::new(random::standard_normal(&mut random::seeded(0), n));
        for step in 1..=max_steps.min(100 + 4 * n) {
            if !solver.step(|x, y| unit.apply(x, y)) {
                let (direction, mut image) = (solver.direction(), vec![0.0; n]);
                unit.apply(direction, &mut image);
                if vector::dot(direction, &image) < -floor * vector::dot(direction, direction) {
                    let largest =
                        (0..n).max_by(|&i, &j| direction[i].abs().total_cmp(&direction[j].abs()));
                    let variable = self.names.variable(largest.unwrap_or(0));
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
