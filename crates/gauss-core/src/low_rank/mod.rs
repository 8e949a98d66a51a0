//! The Gaussian whose covariance is diagonal plus low rank.

mod explanation;

use faer::{Mat, MatRef, RowRef};

use crate::gaussian::{around, white_noise};
use crate::random::Rng;
use crate::rows::{self, Prediction};
use crate::{Error, Variable, dense, schur};
pub use explanation::{Explanation, MissingPattern};

/// The density N(μ, ΛΛᵀ + Ψ) of x = μ + Λη + ε, with k factors η ~ N(0, I) and d independent
/// noises ε ~ N(0, Ψ). No method forms a d × d matrix.
///
/// ```
/// use gauss_core::{LowRankGaussian, faer::mat};
///
/// let twins = LowRankGaussian::new(vec![0.0; 2], vec![1.0; 2], mat![[1.0], [1.0]])?;
/// let second = twins.condition(&[(0, 4.0)])?;
/// assert!((second.mean()[0] - 2.0).abs() < 1e-15 && (second.variance()[0] - 1.5).abs() < 1e-15);
/// # Ok::<(), gauss_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct LowRankGaussian {
    mean: Vec<f64>,
    noise: Vec<f64>,
    loadings: Mat<f64>,
}

impl LowRankGaussian {
    /// From μ, the positive diagonal of Ψ, and the d × k matrix Λ. There may be no factors.
    pub fn new(mean: Vec<f64>, noise: Vec<f64>, loadings: Mat<f64>) -> Result<Self, Error> {
        Error::check_size("the number of noise variances", mean.len(), noise.len())?;
        Error::check_size("the number of rows of loadings", mean.len(), loadings.nrows())?;
        Error::check_finite("the mean", &mean)?;
        Error::check_finite("the noise variance", &noise)?;
        (0..loadings.ncols())
            .try_for_each(|j| Error::check_finite("a loading", loadings.col_as_slice(j)))?;
        match noise.iter().position(|&variance| variance <= 0.0) {
            Some(i) => {
                Err(Error::NoVariance { variable: Variable::numbered(i), variance: noise[i] })
            }
            None => Ok(Self { mean, noise, loadings }),
        }
    }

    /// The number of variables, d.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// The mean μ.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The diagonal of Ψ.
    pub fn noise(&self) -> &[f64] {
        &self.noise
    }

    /// The loadings Λ.
    pub fn loadings(&self) -> MatRef<'_, f64> {
        self.loadings.as_ref()
    }

    /// The variance of each variable, in O(dk).
    pub fn variance(&self) -> Vec<f64> {
        let mut variance = dense::squared_row_norms(self.loadings());
        crate::vector::add_scaled(&mut variance, 1.0, &self.noise);
        variance
    }

    /// ΛᵀΨ⁻¹Λ, the precision that a complete row adds to the factors, in O(dk²).
    pub fn factor_information(&self) -> Mat<f64> {
        dense::scaled_gram(self.loadings(), &self.whitening())
    }

    /// Ψ^-½.
    fn whitening(&self) -> Vec<f64> {
        self.noise.iter().map(|variance| variance.sqrt().recip()).collect()
    }

    /// The marginal of the variables `keep`, in that order, in O(dk).
    pub fn marginal(&self, keep: &[usize]) -> Result<Self, Error> {
        schur::complement(self.dimension(), keep)?;
        let loadings = dense::pick_rows(self.loadings(), keep);
        Self::new(schur::pick(&self.mean, keep), schur::pick(&self.noise, keep), loadings)
    }

    /// The other variables, in order, given the `observed` ones, in O(dk²). With the factors at
    /// N(m, LLᵀ) given those, it is N(μ₁ + Λ₁m, Λ₁LLᵀΛ₁ᵀ + Ψ₁).
    pub fn condition(&self, observed: &[(usize, f64)]) -> Result<Self, Error> {
        let mut rest = self.marginal(&schur::unobserved(self.dimension(), observed)?)?;
        let mut row = vec![f64::NAN; self.dimension()];
        observed.iter().for_each(|&(i, value)| row[i] = value);
        for found in self.explain(RowRef::from_slice(&row).as_mat(), |found| found)? {
            let shift = dense::apply(rest.loadings(), found.factors.col_as_slice(0));
            crate::vector::add_scaled(&mut rest.mean, 1.0, &shift);
            found.patterns[0].precision.solve_lower(rest.loadings.as_mut().transpose_mut());
        }
        Ok(rest)
    }

    /// log p(x), with every constant, in O(dk²).
    pub fn log_density(&self, x: &[f64]) -> Result<f64, Error> {
        Error::check_finite("the point", x)?;
        Ok(self.log_densities(RowRef::from_slice(x).as_mat())?[0])
    }

    /// The log-density of each row's observed cells. NaN is a missing cell. The cost is that of
    /// [`LowRankGaussian::explain`].
    pub fn log_densities(&self, rows: MatRef<f64>) -> Result<Vec<f64>, Error> {
        rows::checked_log_densities(self.explain(rows, |found| found.log_densities)?.concat())
    }

    /// The mean of the factors given each row's observed cells, one row of k for each.
    pub fn factor_means(&self, rows: MatRef<f64>) -> Result<Mat<f64>, Error> {
        let mut means = Mat::zeros(rows.nrows(), self.loadings.ncols());
        for (first, factors) in self.explain(rows, |found| (found.first_row, found.factors))? {
            means.subrows_mut(first, factors.ncols()).copy_from(factors.transpose());
        }
        Ok(means)
    }

    /// The distribution of each NaN cell given the rest of its row.
    pub fn predict(&self, rows: MatRef<f64>) -> Result<Prediction, Error> {
        let fill = |found: &Explanation, pattern: &MissingPattern| {
            let mut loadings = dense::pick_rows(self.loadings(), &pattern.missing);
            let factors = dense::pick_rows(found.factors.transpose(), &pattern.rows);
            let shifts = dense::product(loadings.as_ref(), factors.transpose());
            pattern.precision.solve_lower(loadings.as_mut().transpose_mut());
            (shifts, dense::squared_row_norms(loadings.as_ref()))
        };
        let blocks = self.explain(rows, |found| {
            let filled = Vec::from_iter(found.patterns.iter().map(|pattern| fill(&found, pattern)));
            let places = found.patterns.into_iter().map(|pattern| (pattern.missing, pattern.rows));
            (found.first_row, Vec::from_iter(places.zip(filled)))
        })?;
        let (mut mean, mut variance) = (rows.to_owned(), Mat::zeros(rows.nrows(), rows.ncols()));
        for (first, patterns) in blocks {
            for ((missing, members), (shifts, spreads)) in patterns {
                for (a, j) in missing.into_iter().enumerate() {
                    for (b, row) in members.iter().enumerate() {
                        mean[(first + row, j)] = self.mean[j] + shifts[(a, b)];
                        variance[(first + row, j)] = self.noise[j] + spreads[a];
                    }
                }
            }
        }
        Ok(Prediction { mean, variance })
    }

    /// `count` independent draws, one per row, in O(dk) each.
    pub fn sample(&self, rng: &mut impl Rng, count: usize) -> Mat<f64> {
        let factors = white_noise(rng, self.loadings.ncols(), count);
        let mut draws = white_noise(rng, self.dimension(), count);
        dense::scale_rows(draws.as_mut(), &Vec::from_iter(self.noise.iter().map(|v| v.sqrt())));
        dense::multiply(draws.as_mut(), faer::Accum::Add, 1.0, self.loadings(), factors.as_ref());
        around(&self.mean, draws.as_ref())
    }
}
