//! The likelihood of complete data as a function of Ψ alone.
//!
//! With correlations R = ZᵀZ, let (θ, V) be the leading eigenpairs of ZΨ⁻¹Zᵀ. The best loadings for
//! that Ψ are Λ = ZᵀV √(1 − 1/θ), for each θ above 1.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{LN_TWO_PI, Point, dense};

use super::climb::{Objective, largest};
use super::subspace::{Leading, Subspace};

pub(super) struct Profile<'a> {
    pub(super) subspace: Subspace<'a>,
}

/// The best model for one Ψ.
pub(super) struct Best {
    pub(super) loadings: Mat<f64>,
    /// The diagonal of Σ⁻¹, whose square is about the curvature in Ψ, both near the floor and far.
    pub(super) precision: Vec<f64>,
    /// The eigenvalues θ of the factors, and of a few more.
    pub(super) values: Vec<f64>,
}

impl<'a> Profile<'a> {
    pub(super) fn new(root: MatRef<'a, f64>, factors: usize) -> Self {
        Self { subspace: Subspace::new(root, factors) }
    }
}

/// Twice the log-likelihood per row that a factor with this eigenvalue adds.
pub(super) fn gain(value: f64) -> f64 {
    if value > 1.0 { value - 1.0 - value.ln() } else { 0.0 }
}

impl Objective for Profile<'_> {
    type Extra = Best;

    /// The value is the log-likelihood per row.
    fn evaluate(&mut self, noise: Vec<f64>, residual: f64) -> Option<Point<Best>> {
        let scale = Vec::from_iter(noise.iter().map(|noise| noise.sqrt().recip()));
        let least = noise.iter().copied().fold(1.0, f64::min);
        let allowed = |value: f64| 0.03 * residual * (least * value).max(1.0);
        let Leading { values, image: mut loadings } =
            self.subspace.leading(&scale, allowed).ok()?;
        let own = Vec::from_iter(values[..loadings.ncols()].iter().map(|value| value.max(1.0)));
        dense::scale_columns(
            loadings.as_mut(),
            &Vec::from_iter(own.iter().map(|value| (1.0 - 1.0 / value).sqrt())),
        );

        let (mut common, mut explained) = (vec![0.0; noise.len()], vec![0.0; noise.len()]);
        for (j, value) in own.iter().enumerate() {
            for ((common, explained), loading) in
                common.iter_mut().zip(&mut explained).zip(loadings.col_as_slice(j))
            {
                *common += loading * loading;
                *explained += loading * loading / value;
            }
        }
        let derivatives = |i: usize| {
            // A misfit of the diagonal at rounding level, over a tiny Ψ², would pass for a gradient.
            let misfit = 1.0 - common[i] - noise[i];
            let misfit = misfit - misfit.clamp(-16.0 * f64::EPSILON, 16.0 * f64::EPSILON);
            let precision = (1.0 - explained[i] / noise[i]) / noise[i];
            (0.5 * misfit / noise[i].powi(2), precision.max(1.0 / (common[i] + noise[i])))
        };
        let (gradient, precision) = (0..noise.len()).map(derivatives).unzip();
        let without_factors: f64 =
            noise.iter().map(|noise| LN_TWO_PI + noise.ln() + 1.0 / noise).sum();
        let value = 0.5 * (own.into_iter().map(gain).sum::<f64>() - without_factors);
        Some(Point {
            position: noise,
            value,
            gradient,
            extra: Best { loadings, precision, values },
        })
    }

    fn precondition(point: &Point<Best>, vector: &mut [f64]) {
        vector
            .iter_mut()
            .zip(&point.extra.precision)
            .for_each(|(entry, precision)| *entry *= 2.0 / precision.powi(2));
    }

    /// The step in Ψ that the gradient calls for, relative to each variance given the other variables.
    fn residual(point: &Point<Best>, gradient: Vec<f64>) -> f64 {
        largest(
            gradient
                .iter()
                .zip(&point.extra.precision)
                .map(|(slope, precision)| 2.0 * slope / precision),
        )
    }

    fn rounding(point: &Point<Best>) -> f64 {
        let terms = point.position.len() as f64;
        (32.0 + terms.sqrt())
            * f64::EPSILON
            * point.position.iter().map(|noise| 4.0 + 1.0 / noise).sum::<f64>()
    }
}
