//! A factor model, and the fit that reports one.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Cholesky, Convergence, Error, LowRankGaussian, Names, dense};
use gauss_graph::Model;

use crate::{Density, Deviance, Form, Missing, density};

/// The model x = μ + Λη + ε in the data's units, with factors η ~ N(0, Φ) and independent noises
/// ε ~ N(0, Ψ). Its covariance is ΛΦΛᵀ + Ψ.
#[derive(Clone, Debug)]
pub struct FactorModel {
    names: Names,
    loadings: Mat<f64>,
    factor_correlation: Mat<f64>,
    /// Φ = LLᵀ, and the density with the loadings ΛL.
    root: Cholesky,
    gaussian: LowRankGaussian,
}

impl FactorModel {
    /// From μ, the diagonal of Ψ, the d × k loadings Λ, and the positive definite Φ.
    pub fn new(
        names: Names,
        mean: Vec<f64>,
        noise: Vec<f64>,
        loadings: Mat<f64>,
        factor_correlation: Mat<f64>,
    ) -> Result<Self, Error> {
        Error::check_size("the length of the mean", names.len(), mean.len())?;
        Error::check_size(
            "the number of factors' correlations",
            loadings.ncols(),
            factor_correlation.nrows(),
        )?;
        let root = Cholesky::new(factor_correlation.as_ref())
            .map_err(|error| Error::Invalid(format!("in the factors' correlations, {error}")))?;
        Error::check_size("the number of noise variances", names.len(), noise.len())?;
        Error::check_size("the number of rows of loadings", names.len(), loadings.nrows())?;
        let gaussian =
            LowRankGaussian::new(mean, noise, dense::product(loadings.as_ref(), root.lower()))
                .map_err(|error| names.label(error))?;
        Ok(Self { names, loadings, factor_correlation, root, gaussian })
    }

    /// The names of the variables.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The number of factors, k.
    pub fn factors(&self) -> usize {
        self.loadings.ncols()
    }

    /// Λ, with a row for each variable.
    pub fn loadings(&self) -> MatRef<'_, f64> {
        self.loadings.as_ref()
    }

    /// Φ, which is the identity unless the rotation was oblique.
    pub fn factor_correlation(&self) -> MatRef<'_, f64> {
        self.factor_correlation.as_ref()
    }

    /// The distribution of the variables, which holds μ and Ψ.
    pub fn gaussian(&self) -> &LowRankGaussian {
        &self.gaussian
    }

    /// That distribution with its names, for scoring and completing rows.
    pub fn into_density(self) -> Result<Density, Error> {
        Density::new(self.names, Form::LowRank(self.gaussian))
    }

    /// The embedding of each row: the mean of the factors given its observed cells, in O(dk) each.
    /// NaN is a missing cell.
    pub fn embed(&self, rows: MatRef<f64>) -> Result<Mat<f64>, Error> {
        let uncorrelated =
            self.gaussian.factor_means(rows).map_err(|error| self.names.label(error))?;
        let scores = dense::product(uncorrelated.as_ref(), self.root.lower().transpose());
        match (0..scores.nrows()).find(|&row| !scores.row(row).is_all_finite()) {
            Some(row) => {
                Err(Error::Invalid(format!("row {} is too far from the mean to embed", row + 1)))
            }
            None => Ok(scores),
        }
    }

    /// The joint model of the variables and then the factors, which are one hidden node joined to
    /// each variable. It is a tree with O(dk) entries. `with_hidden(0)` shows the factors too.
    pub fn to_graph(&self) -> Result<Model, Error> {
        density::star(&self.names, &self.gaussian, self.loadings(), self.root.inverse())
    }
}

/// A fitted factor model with its evidence.
#[derive(Clone, Debug)]
pub struct FactorFit {
    /// The model.
    pub model: FactorModel,
    /// The deviations that define the correlation scale: the data's, or with missing cells or
    /// isotropic noise, the model's.
    pub deviation: Vec<f64>,
    /// The number of rows that contributed, if it is known.
    pub samples: Option<usize>,
    /// How missing cells were treated, if there were any.
    pub missing: Option<Missing>,
    /// The total over the rows, if their number is known.
    pub log_likelihood: Option<f64>,
    /// The test that these factors are enough. It needs complete data with invertible
    /// correlations, separate noises, and at least one degree of freedom.
    pub test: Option<Deviance>,
    /// The variables whose uniqueness stopped at the floor.
    pub at_floor: Vec<usize>,
    /// If the number of factors was chosen, each number that was tried with its BIC, in order.
    pub selection: Vec<(usize, f64)>,
    /// How the best start ended.
    pub convergence: Convergence,
}

impl FactorFit {
    /// The diagonal of Ψ on the correlation scale.
    pub fn uniquenesses(&self) -> Vec<f64> {
        let noise = self.model.gaussian.noise().iter();
        noise.zip(&self.deviation).map(|(noise, deviation)| noise / deviation.powi(2)).collect()
    }

    /// Λ on the correlation scale.
    pub fn standardized_loadings(&self) -> Mat<f64> {
        let mut loadings = self.model.loadings.clone();
        dense::scale_rows(
            loadings.as_mut(),
            &Vec::from_iter(self.deviation.iter().map(|d| d.recip())),
        );
        loadings
    }
}
