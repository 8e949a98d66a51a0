//! Fitting factors to a correlation matrix.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::spectral::Eigen;
use gauss_core::{Cholesky, Convergence, Error, LN_TWO_PI, Outcome, dense, symmetric};

use super::climb::{Goal, climb};
use super::profile::{Profile, gain};
use super::starts::{Effort, Starts};
use super::subspace::{Leading, Subspace};
use super::{FactorAnalysis, Solution};
use crate::Moments;

/// The least share of the total variance that isotropic noise can have and keep five digits.
pub(super) const LEAST_ISOTROPIC_NOISE: f64 = 1e-11;

/// Correlations as R = ZᵀZ.
pub(super) struct Complete<'a> {
    root: Root<'a>,
    /// Each variance given all other variables, which its uniqueness cannot exceed; else 1.
    ceiling: Vec<f64>,
    /// log det R, if that is positive definite.
    pub(super) log_det: Option<f64>,
}

enum Root<'a> {
    Rows(MatRef<'a, f64>),
    Owned(Mat<f64>),
}

impl<'a> Complete<'a> {
    pub(super) fn new(moments: &'a Moments) -> Result<Self, Error> {
        let singular = |root| Self { root, ceiling: vec![1.0; moments.dimension()], log_det: None };
        if let Some(rows) = moments.kept_rows() {
            return Ok(singular(Root::Rows(rows)));
        }
        let correlation = moments.correlation();
        let factor = match Cholesky::new(correlation.as_ref()) {
            Ok(factor) => factor,
            Err(error) => {
                return Ok(singular(Root::Owned(
                    semidefinite_root(correlation.as_ref()).ok_or(error)?,
                )));
            }
        };
        let ceiling = factor.inverse_diagonal().into_iter().map(f64::recip).collect();
        let root = Root::Owned(factor.lower().transpose().to_owned());
        Ok(Self { root, ceiling, log_det: Some(factor.log_det()) })
    }

    pub(super) fn root(&self) -> MatRef<'_, f64> {
        match &self.root {
            Root::Rows(rows) => *rows,
            Root::Owned(root) => root.as_ref(),
        }
    }

    /// The maximum of the likelihood, from as many starts as `effort` allows.
    pub(super) fn fit(
        &self,
        options: &FactorAnalysis,
        factors: usize,
        goal: Goal,
        effort: Effort,
    ) -> Result<Solution, Error> {
        let starts = self.starts(options, factors);
        starts.search(effort, |start| self.climb_from(start, options.floor, factors, goal))
    }

    pub(super) fn starts<'b>(&self, options: &'b FactorAnalysis, factors: usize) -> Starts<'b> {
        Starts::new(options, &self.ceiling, factors)
    }

    /// The nearest maximum. With no iterations, it is the best model that has this `noise`.
    pub(super) fn climb_from(
        &self,
        noise: Vec<f64>,
        floor: f64,
        factors: usize,
        goal: Goal,
    ) -> Option<Solution> {
        let (d, mut profile) = (noise.len(), Profile::new(self.root(), factors));
        let (point, convergence) = climb(&mut profile, noise, vec![floor; d], goal)?;
        let (noise, best) = (point.position, point.extra);
        // Rival maxima arise where the last factor is barely stronger than the next, or rests on
        // one variable.
        let stands_out = |last: usize| {
            best.values
                .get(last + 1)
                .is_some_and(|next| best.values[last] - 1.0 > 8.0 * (next - 1.0).abs())
        };
        let is_shared =
            noise.iter().zip(&best.precision).all(|(noise, precision)| noise * precision > 0.2);
        Some(Solution {
            mean: vec![0.0; d],
            is_clear: is_shared && factors.checked_sub(1).is_none_or(stands_out),
            noise,
            loadings: best.loadings,
            log_likelihood: point.value,
            convergence,
            work: profile.subspace.work,
        })
    }

    /// Probabilistic PCA of variables whose deviations are `weights`, with a mean square of 1
    /// (Tipping and Bishop 1999).
    pub(super) fn fit_isotropic(&self, weights: &[f64], factors: usize) -> Result<Solution, Error> {
        let (d, mut subspace) = (weights.len() as f64, Subspace::new(self.root(), factors));
        let Leading { mut values, image: mut loadings } =
            subspace.leading(weights, |value| 1e-10 * value)?;
        values.truncate(factors);
        let left = d - values.iter().sum::<f64>();
        if left <= LEAST_ISOTROPIC_NOISE * d {
            return Err(no_isotropic_noise(factors));
        }
        let variance = left / (d - factors as f64);
        let shares =
            Vec::from_iter(values.iter().map(|value| (1.0 - variance / value).max(0.0).sqrt()));
        dense::scale_columns(loadings.as_mut(), &shares);
        let noise = Vec::from_iter(weights.iter().map(|weight| variance / weight.powi(2)));
        let log_det = noise.iter().map(|noise| noise.ln()).sum::<f64>()
            + values.iter().map(|value| (value / variance).ln()).sum::<f64>();
        Ok(Solution {
            mean: vec![0.0; noise.len()],
            noise,
            loadings,
            log_likelihood: -0.5 * (d * (1.0 + LN_TWO_PI) + log_det),
            convergence: Convergence { outcome: Outcome::Converged, iterations: 0, residual: 0.0 },
            is_clear: true,
            work: subspace.work,
        })
    }

    /// How many factors, up to `most`, each gain more than `cost` when Ψ is held at the identity.
    pub(super) fn evident_factors(&self, most: usize, cost: f64) -> Result<usize, Error> {
        let (ones, mut tried) = (vec![1.0; self.root().ncols()], most.min(16));
        loop {
            let values =
                Subspace::new(self.root(), tried).leading(&ones, |value| 0.1 * value)?.values;
            let count = values[..tried].partition_point(|&value| gain(value) > cost);
            if count < tried || tried == most {
                return Ok(count);
            }
            tried = most.min(4 * tried);
        }
    }
}

pub(super) fn no_isotropic_noise(factors: usize) -> Error {
    Error::Invalid(format!(
        "with K = {factors}, the factors leave no noise beyond rounding: use fewer, or put the \
         variables in comparable units"
    ))
}

/// A root with columns of unit length, unless an eigenvalue is more negative than rounded entries explain.
fn semidefinite_root(correlation: MatRef<f64>) -> Option<Mat<f64>> {
    let Eigen { values, vectors } = Eigen::new(correlation).ok()?;
    let slack = 2.0 * symmetric::ROUNDING * (values.len() as f64).sqrt();
    let error = values.last().filter(|&&least| least >= -slack)?.abs();
    let rank = values.partition_point(|&value| value > 2.0 * error);
    let mut root = Mat::from_fn(rank, values.len(), |i, j| values[i].sqrt() * vectors[(j, i)]);
    let lengths = Vec::from_iter(root.col_iter().map(|column| column.norm_l2().recip()));
    dense::scale_columns(root.as_mut(), &lengths);
    Some(root)
}
