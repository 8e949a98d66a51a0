//! The Gaussian in covariance form.

use faer::{Accum, ColMut, Mat, MatRef};

use crate::random::{self, Rng};
use crate::{
    Cholesky, Error, InformationGaussian, LN_TWO_PI, dense, parallel, schur, symmetric, vector,
};

/// The density N(μ, Σ), with Σ positive definite.
#[derive(Clone, Debug)]
pub struct Gaussian {
    mean: Vec<f64>,
    covariance: Mat<f64>,
    pub(crate) factor: Cholesky,
}

impl Gaussian {
    /// Checks and factors the covariance, in O(n³).
    pub fn new(mean: Vec<f64>, covariance: Mat<f64>) -> Result<Self, Error> {
        Error::check_size("the length of the mean", covariance.nrows(), mean.len())?;
        Error::check_finite("the mean", &mean)?;
        let covariance = symmetric::checked(covariance)?;
        Ok(Self { factor: Cholesky::new(covariance.as_ref())?, mean, covariance })
    }

    /// The number of variables.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// The mean μ.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The covariance Σ.
    pub fn covariance(&self) -> MatRef<'_, f64> {
        self.covariance.as_ref()
    }

    /// The same density as N⁻¹(Σ⁻¹μ, Σ⁻¹), in O(n³).
    pub fn to_information(&self) -> Result<InformationGaussian, Error> {
        InformationGaussian::from_mean(self.mean.clone(), self.factor.inverse())
    }

    /// The marginal N(μ₁, Σ₁₁) of the variables `keep`, in that order.
    pub fn marginal(&self, keep: &[usize]) -> Result<Self, Error> {
        schur::complement(self.dimension(), keep)?;
        Self::new(schur::pick(&self.mean, keep), dense::submatrix(self.covariance(), keep, keep))
    }

    /// The other variables, in order, given the `observed` ones:
    /// N(μ₁ + Σ₁₂Σ₂₂⁻¹(x₂ − μ₂), Σ₁₁ − Σ₁₂Σ₂₂⁻¹Σ₂₁), in O(n³).
    pub fn condition(&self, observed: &[(usize, f64)]) -> Result<Self, Error> {
        let rest = schur::unobserved(self.dimension(), observed)?;
        let mut shifted = self.mean.clone();
        observed.iter().for_each(|&(i, x)| shifted[i] -= x);
        let (mean, covariance) = schur::eliminate(self.covariance(), &shifted, &rest)?;
        Self::new(mean, covariance)
    }

    /// The density N(Aμ + b, AΣAᵀ) of Ax + b. It exists if the rows of A are independent.
    pub fn affine(&self, matrix: MatRef<f64>, offset: &[f64]) -> Result<Self, Error> {
        self.affine_plus(matrix, offset, Mat::zeros(offset.len(), offset.len()))
    }

    /// The density of Ax + w, where w is independent `noise`.
    pub fn affine_with_noise(&self, matrix: MatRef<f64>, noise: &Self) -> Result<Self, Error> {
        self.affine_plus(matrix, &noise.mean, noise.covariance.clone())
    }

    fn affine_plus(
        &self,
        a: MatRef<f64>,
        offset: &[f64],
        mut spread: Mat<f64>,
    ) -> Result<Self, Error> {
        Error::check_size("the map's number of columns", self.dimension(), a.ncols())?;
        Error::check_size("the map's number of rows", offset.len(), a.nrows())?;
        let root = dense::product(a, self.factor.lower());
        dense::multiply_lower(spread.as_mut(), Accum::Add, 1.0, root.as_ref(), root.transpose());
        dense::mirror_lower(spread.as_mut());
        let mut mean = dense::apply(a, &self.mean);
        vector::add_scaled(&mut mean, 1.0, offset);
        Self::new(mean, spread)
    }

    /// log p(x), with every constant, in O(n²).
    pub fn log_density(&self, x: &[f64]) -> Result<f64, Error> {
        let constant = self.dimension() as f64 * LN_TWO_PI + self.factor.log_det();
        Ok(-0.5 * (constant + self.squared_distance(x)?))
    }

    /// log p(x) for each row x, in parallel, in O(n²) each. NaN is a missing cell, which is left out
    /// at the cost of [`Gaussian::predict`].
    pub fn log_densities(&self, rows: MatRef<f64>) -> Result<Vec<f64>, Error> {
        let n = self.dimension();
        Error::check_size("the number of columns", n, rows.ncols())?;
        if !dense::is_finite(rows) {
            return self.log_densities_with_gaps(rows);
        }
        let constant = n as f64 * LN_TWO_PI + self.factor.log_det();
        let height = (parallel::GRAIN / n.max(1)).max(128);
        let blocks = parallel::map(parallel::ranges(0..rows.nrows(), height), |block| {
            let deviation = |i: usize, j: usize| rows[(block.start + i, j)] - self.mean[j];
            let mut whitened = Mat::from_fn(block.len(), n, deviation);
            self.factor.solve_lower(whitened.as_mut().transpose_mut());
            dense::squared_row_norms(whitened.as_ref())
        });
        let densities = blocks.into_iter().flatten().map(|distance| -0.5 * (constant + distance));
        crate::rows::checked_log_densities(densities.collect())
    }

    fn squared_distance(&self, x: &[f64]) -> Result<f64, Error> {
        let mut deviation = deviation(x, &self.mean)?;
        self.factor.solve_lower(ColMut::from_slice_mut(&mut deviation).as_mat_mut());
        Ok(vector::dot(&deviation, &deviation))
    }

    /// The differential entropy ½ log det(2πeΣ), in nats.
    pub fn entropy(&self) -> f64 {
        entropy(self.dimension(), self.factor.log_det())
    }

    /// KL(self ‖ other) in nats, in O(n³).
    pub fn kl_divergence(&self, other: &Self) -> Result<f64, Error> {
        let distance = other.squared_distance(&self.mean)?;
        Ok(0.5 * (distance + covariance_divergence(&self.factor, &other.factor)))
    }

    /// `count` independent draws, one per row, in O(n²) each.
    pub fn sample(&self, rng: &mut impl Rng, count: usize) -> Mat<f64> {
        let noise = white_noise(rng, self.dimension(), count);
        around(&self.mean, dense::product(self.factor.lower(), noise.as_ref()).as_ref())
    }

    /// The correlation of each pair given all other variables, in O(n³).
    pub fn partial_correlations(&self) -> Mat<f64> {
        symmetric::partial_correlations(self.factor.inverse().as_ref())
    }

    /// Whether the sets `a` and `b` are independent: no correlation exceeds `tolerance`.
    pub fn independent(&self, a: &[usize], b: &[usize], tolerance: f64) -> Result<bool, Error> {
        symmetric::uncoupled(self.covariance(), a, b, tolerance)
    }

    /// Whether the sets `a` and `b` are independent given all other variables: no partial
    /// correlation exceeds `tolerance`. It costs O(n³).
    pub fn independent_given_rest(
        &self,
        a: &[usize],
        b: &[usize],
        tolerance: f64,
    ) -> Result<bool, Error> {
        symmetric::uncoupled(self.factor.inverse().as_ref(), a, b, tolerance)
    }
}

pub(crate) fn deviation(x: &[f64], mean: &[f64]) -> Result<Vec<f64>, Error> {
    Error::check_size("the number of variables", mean.len(), x.len())?;
    Error::check_finite("the point", x)?;
    Ok(x.iter().zip(mean).map(|(x, mean)| x - mean).collect())
}

pub(crate) fn entropy(dimension: usize, log_det_covariance: f64) -> f64 {
    0.5 * (dimension as f64 * (1.0 + LN_TWO_PI) + log_det_covariance)
}

/// tr(B⁻¹A) − log det(B⁻¹A) − n, from the factors of A and B.
pub(crate) fn covariance_divergence(a: &Cholesky, b: &Cholesky) -> f64 {
    let mut ratio = a.lower().to_owned();
    b.solve_lower(ratio.as_mut());
    (ratio.squared_norm_l2() - ratio.nrows() as f64 - a.log_det() + b.log_det()).max(0.0)
}

/// Standard normal numbers, one column per draw.
pub(crate) fn white_noise(rng: &mut impl Rng, dimension: usize, count: usize) -> Mat<f64> {
    let noise = random::standard_normal(rng, dimension * count);
    MatRef::from_column_major_slice(&noise, dimension, count).to_owned()
}

/// One row per column of `deviations`, with the mean added.
pub(crate) fn around(mean: &[f64], deviations: MatRef<f64>) -> Mat<f64> {
    Mat::from_fn(deviations.ncols(), mean.len(), |draw, i| mean[i] + deviations[(i, draw)])
}
