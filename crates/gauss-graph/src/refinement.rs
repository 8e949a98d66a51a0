//! Giving a posterior's mean the digits that its potential vector has lost.
//!
//! Precise measurements, or a prior mean far from zero, make h large, and its rounding then moves
//! the mean along the vague directions by many standard deviations. The slope of the log-density has
//! no such rounding if it is taken from the residuals z − Hx and μ − x, so Newton steps on it mend that.

use std::borrow::Cow;

use gauss_core::{Error, vector};

use crate::{Model, Posterior};

/// Each step must at least halve the error, so this is enough for every digit.
const MOST_STEPS: usize = 53;

impl Posterior<'_> {
    /// The error of a mean, in standard deviations, past which an exact method refines it.
    pub const EXACT: f64 = 1e-10;

    /// Corrects a `mean` of [`Posterior::model`] where the rounding of h may have moved it by more
    /// than `tolerance` standard deviations. It needs a way to find Σb, and the figure of
    /// [`crate::Marginals::rounding_error`].
    ///
    /// [`Posterior::marginals`] and [`crate::Solver`] do this themselves.
    pub fn refine<E: From<Error>>(
        &self,
        mean: &mut [f64],
        tolerance: f64,
        rounding_error: impl FnOnce() -> f64,
        mut solve: impl FnMut(Vec<f64>) -> Result<Vec<f64>, E>,
    ) -> Result<(), E> {
        if self.lost_deviations(mean, rounding_error) <= tolerance {
            return Ok(());
        }
        let mut last_length = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            let slope = self.slope(mean)?;
            let step = solve(slope.clone())?;
            let length = vector::dot(&slope, &step).abs().sqrt();
            vector::add_scaled(mean, 1.0, &step);
            if length <= tolerance || length > 0.5 * last_length {
                break;
            }
            last_length = length;
        }
        Ok(self.model.check_vector("the mean", mean)?)
    }

    /// As [`Posterior::to_model`], for a model without hidden variables. It also keeps the `mean`
    /// that inference found, where that has digits that h lacks.
    pub fn to_model_with(&self, mean: &[f64]) -> Result<Cow<'_, Model>, Error> {
        let model = self.to_model()?;
        if !self.knows_more_than_potential() {
            return Ok(model);
        }
        model.into_owned().with_mean(self.without_observed(mean)).map(Cow::Owned)
    }

    fn knows_more_than_potential(&self) -> bool {
        self.measurements.is_some() || self.prior.mean.is_some()
    }

    fn without_observed(&self, vector: &[f64]) -> Vec<f64> {
        (0..vector.len()).filter(|&j| self.known(j).is_none()).map(|j| vector[j]).collect()
    }

    /// About how many standard deviations the rounding of h can move a mean. It is zero where h
    /// is all that was given.
    pub(crate) fn lost_deviations(
        &self,
        mean: &[f64],
        rounding_error: impl FnOnce() -> f64,
    ) -> f64 {
        if !self.knows_more_than_potential() {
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
        Ok(self.without_observed(&slope))
    }
}
