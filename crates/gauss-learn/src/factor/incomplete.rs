//! Fitting factors to a table with missing cells, by the likelihood of the observed ones.
//!
//! The loadings have no closed form here, so the search is over Ψ, μ and Λ together, in that order.
//! The information of complete data preconditions it.

use gauss_core::faer::{Accum, ColRef, Mat, MatMut, MatRef};
use gauss_core::{Cholesky, Error, Explanation, LowRankGaussian, Point, dense, vector};

use super::Solution;
use super::climb::{Goal, Objective, climb, largest};
use super::overlap::Overlap;
use crate::moments::Standardized;

pub(super) struct Incomplete {
    /// Standardised, one column per row.
    samples: Mat<f64>,
    /// The number of values of each variable.
    counts: Vec<usize>,
    pub(super) overlap: Overlap,
}

/// How the noise variances follow from their parameters.
#[derive(Clone, Copy)]
pub(super) enum Noise<'a> {
    /// Each is its own.
    Free,
    /// One parameter multiplies all of these.
    Tied(&'a [f64]),
}

impl Incomplete {
    pub(super) fn new(table: &Standardized) -> Self {
        let count = |column: ColRef<f64>| column.iter().filter(|cell| !cell.is_nan()).count();
        let (counts, overlap) =
            (table.cells().col_iter().map(count).collect(), Overlap::new(table.cells()));
        Self { samples: table.cells().transpose().to_owned(), counts, overlap }
    }

    pub(super) fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// The table with zeros, the means, in its missing cells. It gives starts, and nothing else.
    pub(super) fn filled(&self) -> Mat<f64> {
        let cell = |i, j| Some(self.samples[(j, i)]).filter(|cell: &f64| !cell.is_nan());
        Mat::from_fn(self.samples.ncols(), self.samples.nrows(), |i, j| cell(i, j).unwrap_or(0.0))
    }

    /// The maximum that is nearest to `start`.
    pub(super) fn climb_from(
        &self,
        start: &Solution,
        noise: Noise,
        floor: f64,
        goal: Goal,
    ) -> Option<Solution> {
        let mut position = match noise {
            Noise::Free => start.noise.clone(),
            Noise::Tied(shape) => vec![start.noise[0] / shape[0]],
        };
        let lower_bounds = vec![floor; position.len()];
        position.extend(&start.mean);
        position.extend(start.loadings.col_iter().flat_map(|column| column.iter()));
        let mut likelihood =
            Likelihood { table: self, noise, factors: start.loadings.ncols(), work: start.work };
        let (Point { value, extra, .. }, convergence) =
            climb(&mut likelihood, position, lower_bounds, goal)?;
        Some(Solution {
            mean: extra.gaussian.mean().to_vec(),
            noise: extra.gaussian.noise().to_vec(),
            loadings: canonical(&extra.gaussian).ok()?,
            log_likelihood: value,
            convergence,
            is_clear: start.is_clear,
            work: likelihood.work,
        })
    }
}

/// The loadings turned so that ΛᵀΨ⁻¹Λ is diagonal.
fn canonical(gaussian: &LowRankGaussian) -> Result<Mat<f64>, Error> {
    let axes = gauss_core::spectral::Eigen::new(gaussian.factor_information().as_ref())?.vectors;
    Ok(dense::product(gaussian.loadings(), axes.as_ref()))
}

struct Likelihood<'a> {
    table: &'a Incomplete,
    noise: Noise<'a>,
    factors: usize,
    work: f64,
}

/// What preconditions the gradient at a point.
struct Metric {
    gaussian: LowRankGaussian,
    /// The information in each parameter of the noise.
    noise_information: Vec<f64>,
    /// One over the root of the share of rows in which each variable is observed.
    scarcity: Vec<f64>,
    /// (ΛᵀΣ⁻¹Λ)⁻¹, kept finite for a factor that vanishes.
    factor_scale: Mat<f64>,
}

/// Sums over rows, with r = Ψ^-½(x − μ − Λm) and the factors at N(m, C).
struct Sums {
    log_likelihood: f64,
    /// Columns of Σr, Σr², Σ rmᵀ, and Σ λᵀC over the rows that lack the variable.
    by_variable: Mat<f64>,
    /// ΣC.
    spread: Mat<f64>,
    patterns: usize,
}

impl Sums {
    fn new(found: Explanation, loadings_by_row: MatRef<f64>) -> Self {
        let (k, d) = loadings_by_row.shape();
        let (mut by_variable, mut spread) = (Mat::zeros(d, 2 + 2 * k), Mat::zeros(k, k));
        for row in 0..found.residuals.ncols() {
            let residuals = found.residuals.col_as_slice(row);
            vector::add_scaled(by_variable.col_as_slice_mut(0), 1.0, residuals);
            by_variable
                .col_as_slice_mut(1)
                .iter_mut()
                .zip(residuals)
                .for_each(|(sum, r)| *sum += r * r);
        }
        let (residuals, factors) = (found.residuals.as_ref(), found.factors.transpose());
        dense::multiply(by_variable.subcols_mut(2, k), Accum::Replace, 1.0, residuals, factors);
        for pattern in &found.patterns {
            let mut covariance = pattern.precision.inverse();
            covariance *= pattern.rows.len() as f64;
            for &i in &pattern.missing {
                for j in 0..k {
                    let terms =
                        covariance.col_as_slice(j).iter().zip(loadings_by_row.col(i).iter());
                    by_variable[(i, 2 + k + j)] +=
                        terms.map(|(c, loading)| c * loading).sum::<f64>();
                }
            }
            spread += covariance;
        }
        Self {
            log_likelihood: found.log_densities.iter().sum(),
            by_variable,
            spread,
            patterns: found.patterns.len(),
        }
    }

    fn add(self, other: Self) -> Self {
        Self {
            log_likelihood: self.log_likelihood + other.log_likelihood,
            by_variable: self.by_variable + other.by_variable,
            spread: self.spread + other.spread,
            patterns: self.patterns + other.patterns,
        }
    }
}

impl Likelihood<'_> {
    fn gaussian(&self, position: &[f64]) -> Option<LowRankGaussian> {
        let (d, k) = (self.table.counts.len(), self.factors);
        let (parameters, rest) = position.split_at(position.len() - d * (k + 1));
        let noise = match self.noise {
            Noise::Free => parameters.to_vec(),
            Noise::Tied(shape) => shape.iter().map(|shape| parameters[0] * shape).collect(),
        };
        let loadings = MatRef::from_column_major_slice(&rest[d..], d, k).to_owned();
        LowRankGaussian::new(rest[..d].to_vec(), noise, loadings).ok()
    }

    /// A derivative of the given order in the noise's parameters, from those in each variance.
    fn tie(&self, each: Vec<f64>, order: i32) -> Vec<f64> {
        match self.noise {
            Noise::Free => each,
            Noise::Tied(shape) => {
                vec![each.iter().zip(shape).map(|(each, shape)| each * shape.powi(order)).sum()]
            }
        }
    }
}

impl Objective for Likelihood<'_> {
    type Extra = Metric;

    /// The value is the log-likelihood per row.
    fn evaluate(&mut self, position: Vec<f64>, _: f64) -> Option<Point<Metric>> {
        let (gaussian, (d, n), k) =
            (self.gaussian(&position)?, self.table.samples.shape(), self.factors);
        let (loadings, noise, rows) = (gaussian.loadings(), gaussian.noise(), n as f64);
        let by_row = loadings.transpose().to_owned();
        let parts = gaussian
            .explain(self.table.samples.transpose(), |found| Sums::new(found, by_row.as_ref()));
        let Sums { log_likelihood, by_variable: sums, spread, patterns } =
            parts.ok()?.into_iter().reduce(Sums::add)?;
        self.work += (n * d * (3 * k + 60) + patterns * (20_000 + 2 * k.pow(3))) as f64;

        // Σ λᵀC over the rows that have the variable.
        let doubt = dense::product(loadings, spread.as_ref()) - sums.subcols(2 + k, k);
        let in_noise = |i: usize| {
            let count = self.table.counts[i] as f64;
            let unexplained =
                count - (0..k).map(|j| doubt[(i, j)] * loadings[(i, j)]).sum::<f64>() / noise[i];
            let precision = unexplained.max(1e-3 * count * noise[i].min(1.0)) / (count * noise[i]);
            (
                0.5 * (sums[(i, 1)] - unexplained) / (rows * noise[i]),
                0.5 * precision.powi(2) * count / rows,
            )
        };
        let (slopes, information) = (0..d).map(in_noise).unzip();
        let mut gradient = self.tie(slopes, 1);
        gradient.extend((0..d).map(|i| sums[(i, 0)] / (rows * noise[i].sqrt())));
        let in_loading = |i: usize, j: usize| {
            (sums[(i, 2 + j)] * noise[i].sqrt() - doubt[(i, j)]) / (rows * noise[i])
        };
        gradient.extend(
            (0..k).flat_map(|j| (0..d).map(move |i| (i, j))).map(|(i, j)| in_loading(i, j)),
        );

        let determined =
            Mat::from_fn(k, k, |i, j| 1.02 * f64::from(i == j) - spread[(i, j)] / rows);
        let metric = Metric {
            noise_information: self.tie(information, 2),
            scarcity: self.table.counts.iter().map(|&count| (rows / count as f64).sqrt()).collect(),
            factor_scale: Cholesky::from_lower(determined).ok()?.inverse(),
            gaussian,
        };
        Some(Point { position, value: log_likelihood / rows, gradient, extra: metric })
            .filter(|point| point.value.is_finite())
    }

    fn precondition(point: &Point<Metric>, vector: &mut [f64]) {
        let Metric { gaussian, noise_information, scarcity, factor_scale } = &point.extra;
        let (noise, rest) = vector.split_at_mut(noise_information.len());
        noise
            .iter_mut()
            .zip(noise_information)
            .for_each(|(entry, information)| *entry /= information);

        let (loadings, (d, k)) = (gaussian.loadings(), gaussian.loadings().shape());
        let mut rest = MatMut::from_column_major_slice_mut(rest, d, k + 1);
        let turned = dense::product(rest.as_ref().subcols(1, k), factor_scale.as_ref());
        rest.as_mut().subcols_mut(1, k).copy_from(turned);
        dense::scale_rows(rest.as_mut(), scarcity);
        let common = dense::product(loadings.transpose(), rest.as_ref());
        dense::scale_rows(rest.as_mut(), gaussian.noise());
        dense::multiply(rest.as_mut(), Accum::Add, 1.0, loadings, common.as_ref());
        dense::scale_rows(rest, scarcity);
    }

    /// The step that the gradient calls for: in standard errors of one row for Ψ, else in deviations.
    fn residual(point: &Point<Metric>, mut gradient: Vec<f64>) -> f64 {
        Self::precondition(point, &mut gradient);
        let information = &point.extra.noise_information;
        gradient
            .iter_mut()
            .zip(information)
            .for_each(|(step, information)| *step *= information.sqrt());
        largest(gradient)
    }

    fn rounding(point: &Point<Metric>) -> f64 {
        let noise = point.extra.gaussian.noise();
        256.0
            * f64::EPSILON
            * noise.iter().map(|noise| 4.0 + noise.ln().abs() + 0.1 / noise).sum::<f64>()
    }
}
