//! The Gaussian in information form.

use faer::{Mat, MatRef};

use crate::gaussian::{self, Gaussian};
use crate::random::Rng;
use crate::{Cholesky, Error, LN_TWO_PI, Potential, dense, schur, symmetric, vector};

/// The density N⁻¹(h, J), with J = Σ⁻¹ positive definite and h = Jμ.
#[derive(Clone, Debug)]
pub struct InformationGaussian {
    potential: Potential,
    factor: Cholesky,
    mean: Vec<f64>,
}

impl InformationGaussian {
    /// The density with the potential vector h and the precision J, checked in O(n³).
    pub fn new(vector: Vec<f64>, precision: Mat<f64>) -> Result<Self, Error> {
        Self::from_potential(Potential::new(vector, precision)?)
    }

    /// The density with the mean μ and the precision J.
    pub fn from_mean(mean: Vec<f64>, precision: Mat<f64>) -> Result<Self, Error> {
        Error::check_size("the length of the mean", precision.ncols(), mean.len())?;
        let precision = symmetric::checked(precision)?;
        let potential = Potential::new(dense::apply(precision.as_ref(), &mean), precision)?;
        Ok(Self { factor: Cholesky::new(potential.precision())?, potential, mean })
    }

    pub(crate) fn from_potential(potential: Potential) -> Result<Self, Error> {
        let factor = Cholesky::new(potential.precision())?;
        let mut mean = potential.vector().to_vec();
        factor.solve_vector(&mut mean);
        Error::check_finite("the mean", &mean)?;
        Ok(Self { potential, factor, mean })
    }

    /// The number of variables.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// The pair (h, J).
    pub fn potential(&self) -> &Potential {
        &self.potential
    }

    /// The mean μ = J⁻¹h.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The same density as N(J⁻¹h, J⁻¹), in O(n³).
    pub fn to_covariance(&self) -> Result<Gaussian, Error> {
        Gaussian::new(self.mean.clone(), self.factor.inverse())
    }

    /// The marginal of the variables `keep`, in that order, as [`Potential::marginal`] forms it.
    pub fn marginal(&self, keep: &[usize]) -> Result<Self, Error> {
        let precision = schur::schur_complement(self.potential.precision(), keep)?;
        Self::from_mean(schur::pick(&self.mean, keep), precision)
    }

    /// The other variables, in order, given the `observed` ones, as by [`Potential::condition`].
    pub fn condition(&self, observed: &[(usize, f64)]) -> Result<Self, Error> {
        self.potential.condition(observed)?.normalize()
    }

    /// The density of Ax + b, by way of [`Gaussian::affine`].
    pub fn affine(&self, matrix: MatRef<f64>, offset: &[f64]) -> Result<Self, Error> {
        self.to_covariance()?.affine(matrix, offset)?.to_information()
    }

    /// log p(x), with every constant, in O(n²).
    pub fn log_density(&self, x: &[f64]) -> Result<f64, Error> {
        let constant = self.dimension() as f64 * LN_TWO_PI - self.factor.log_det();
        Ok(-0.5 * (constant + self.squared_distance(x)?))
    }

    fn squared_distance(&self, x: &[f64]) -> Result<f64, Error> {
        let deviation = gaussian::deviation(x, &self.mean)?;
        let whitened = dense::apply(self.factor.lower().transpose(), &deviation);
        Ok(vector::dot(&whitened, &whitened))
    }

    /// The differential entropy −½ log det(J / 2πe), in nats.
    pub fn entropy(&self) -> f64 {
        gaussian::entropy(self.dimension(), -self.factor.log_det())
    }

    /// KL(self ‖ other) in nats, in O(n³).
    pub fn kl_divergence(&self, other: &Self) -> Result<f64, Error> {
        let distance = other.squared_distance(&self.mean)?;
        Ok(0.5 * (distance + gaussian::covariance_divergence(&other.factor, &self.factor)))
    }

    /// `count` independent draws, one per row, in O(n²) each.
    pub fn sample(&self, rng: &mut impl Rng, count: usize) -> Mat<f64> {
        let mut noise = gaussian::white_noise(rng, self.dimension(), count);
        self.factor.solve_upper(noise.as_mut());
        gaussian::around(&self.mean, noise.as_ref())
    }

    /// The correlation of each pair given all other variables, in O(n²).
    pub fn partial_correlations(&self) -> Mat<f64> {
        symmetric::partial_correlations(self.potential.precision())
    }

    /// Whether the sets `a` and `b` are independent: no correlation exceeds `tolerance`. It costs
    /// O(n³).
    pub fn independent(&self, a: &[usize], b: &[usize], tolerance: f64) -> Result<bool, Error> {
        symmetric::uncoupled(self.factor.inverse().as_ref(), a, b, tolerance)
    }

    /// Whether the sets `a` and `b` are independent given all other variables: no partial
    /// correlation exceeds `tolerance`.
    pub fn independent_given_rest(
        &self,
        a: &[usize],
        b: &[usize],
        tolerance: f64,
    ) -> Result<bool, Error> {
        symmetric::uncoupled(self.potential.precision(), a, b, tolerance)
    }
}
