//! Giving a posterior's mean the digits that its potential vector has lost.
//!
//! Precise measurements, or a prior mean far from zero, make h large, and its rounding then moves
//! the mean along the vague directions by many standard deviations. The slope of the log-density has
//! no such rounding if it is taken from the residuals z − Hx and μ − x, so Newton steps on it mend that.

use gauss_core::{Error, vector};

use crate::Posterior;

/// The error, in standard deviations, that is not worth a step.
const NEGLIGIBLE: f64 = 1e-10;
/// Each step must at least halve the error, so this is enough for every digit.
const MOST_STEPS: usize = 53;

impl Posterior<'_> {
    /// Corrects a `mean` of [`Posterior::model`] for the rounding of h, where that may matter, given
    /// a way to find Σb and the figure of [`crate::Marginals::rounding_error`].
    ///
    /// [`Posterior::marginals`] and [`crate::Solver`] do this themselves.
    pub fn refine<E: From<Error>>(
        &self,
        mean: &mut [f64],
        rounding_error: impl FnOnce() -> f64,
        mut solve: impl FnMut(Vec<f64>) -> Result<Vec<f64>, E>,
    ) -> Result<(), E> {
        if self.lost_deviations(mean, rounding_error) <= NEGLIGIBLE {
            return Ok(());
        }
        let mut last_length = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            let slope = self.slope(mean)?;
            let step = solve(slope.clone())?;
            let length = vector::dot(&slope, &step).abs().sqrt();
            vector::add_scaled(mean, 1.0, &step);
            if length <= NEGLIGIBLE || length > 0.5 * last_length {
                break;
            }
            last_length = length;
        }
        Ok(self.model.check_vector("the mean", mean)?)
    }

    /// About how many standard deviations the rounding of h can move a mean. It is zero where h
    /// is all that was given.
    pub(crate) fn lost_deviations(
        &self,
        mean: &[f64],
        rounding_error: impl FnOnce() -> f64,
    ) -> f64 {
        if self.measurements.is_none() && self.prior.mean.is_none() {
            return 0.0;
        }
        let diagonal = self.model.diagonal();
        let distances = diagonal.iter().zip(mean).map(|(entry, x)| entry.abs().sqrt() * x.abs());
        distances.fold(0.0, f64::max) * (f64::EPSILON * rounding_error()).sqrt()
    }

    /// The gradient of the log-density, in the free variables.
    fn slope(&self, mean: &[f64]) -> Result<Vec<f64>, Error> {
        let (prior, x) = (self.prior, self.with_observed(mean.to_vec()));
        let mut slope = match &prior.mean {
            Some(centre) => prior.row_sums(|_, j, value| value * (centre[j] - x[j])),
            None => {
                Vec::from_iter(prior.potential.iter().zip(prior.multiply(&x)?).map(|(h, y)| h - y))
            }
        };
        for row in self.measurements.iter().flat_map(|rows| rows.iter()) {
            let residual = row.residual(&x);
            row.terms.iter().for_each(|&(j, a)| slope[j] += a * residual);
        }
        let free = slope.into_iter().enumerate().filter(|&(j, _)| self.known(j).is_none());
        Ok(free.map(|(_, entry)| entry).collect())
    }
}
