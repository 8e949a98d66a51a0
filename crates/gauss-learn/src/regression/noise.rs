//! Models of a regression's residuals.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Error, Failure, LowRankGaussian, Names};

use crate::covariance::shrinkage;
use crate::{Density, FactorAnalysis, Form, GraphicalLasso, Moments, Ridge, Rotation};

/// The form of the residuals' covariance Σ. Their mean is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Noise {
    /// One variance for all outputs.
    Isotropic,
    /// A variance for each output.
    #[default]
    Diagonal,
    /// Any covariance. The residuals need as many degrees of freedom as there are outputs.
    Full,
    /// Each output's own variance, with the correlations shrunk toward zero by Ledoit and Wolf's rule.
    /// It counts each group of rows as one sample.
    Shrunk,
    /// A sparse graph, chosen as by the default [`GraphicalLasso`].
    Graph,
    /// A factor model with this many factors, or with the number that BIC chooses.
    Factors(Option<usize>),
}

impl Ridge {
    /// `variance` holds the mean square of each column. It also returns any outputs at the floor.
    pub(super) fn fit_noise(
        &self,
        residuals: MatRef<f64>,
        groups: &[&[usize]],
        variance: &[f64],
        names: &Names,
    ) -> Result<(Density, Vec<usize>), Failure<()>> {
        let count = variance.len();
        let moments = || {
            Moments::about_zero(residuals)
                .map_err(|error| names.label(error))?
                .with_names(names.clone())
        };
        let independent = |variance: Vec<f64>| {
            let gaussian = LowRankGaussian::new(vec![0.0; count], variance, Mat::zeros(count, 0));
            Density::new(
                names.clone(),
                Form::LowRank(gaussian.map_err(|error| names.label(error))?),
            )
        };
        let progress = self.progress.clone();
        let mut at_floor = Vec::new();
        let density = match self.noise {
            Noise::Isotropic => {
                independent(vec![variance.iter().sum::<f64>() / count as f64; count])?
            }
            Noise::Diagonal => independent(variance.to_vec())?,
            Noise::Full => {
                shrinkage::scaled_sample(&moments()?, 1.0).into_density().map_err(|error| {
                    Error::Invalid(format!(
                        "{error}; an output repeats others, or the residuals have fewer degrees of \
                         freedom than there are outputs: use shrunk or factor noise"
                    ))
                })?
            }
            Noise::Shrunk => {
                shrinkage::ledoit_wolf_by_groups(&moments()?, residuals, groups).into_density()?
            }
            Noise::Graph => {
                let defaults = GraphicalLasso::default();
                let lasso = GraphicalLasso {
                    tolerance: self.tolerance.unwrap_or(defaults.tolerance),
                    max_iterations: self.max_iterations.unwrap_or(defaults.max_iterations),
                    progress,
                    ..defaults
                };
                lasso.fit(&moments()?).map_err(|failure| failure.map(drop))?.gaussian.into()
            }
            Noise::Factors(factors) => {
                let defaults = FactorAnalysis::default();
                let analysis = FactorAnalysis {
                    factors,
                    rotation: Rotation::None,
                    tolerance: self.tolerance.unwrap_or(defaults.tolerance),
                    max_iterations: self.max_iterations.unwrap_or(defaults.max_iterations),
                    progress,
                    ..defaults
                };
                let fit = analysis.fit(&moments()?).map_err(|failure| failure.map(drop))?;
                at_floor = fit.at_floor;
                fit.model.into_density()?
            }
        };
        Ok((density, at_floor))
    }
}
