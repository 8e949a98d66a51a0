//! Models of a regression's residuals.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Error, Failure, LowRankGaussian, Names, Progress};

use crate::covariance::shrinkage;
use crate::{Density, FactorAnalysis, Form, GraphicalLasso, Moments, Rotation};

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

impl Noise {
    /// `variance` holds the mean square of each column. It also returns any outputs at the floor.
    pub(super) fn fit(
        self,
        residuals: MatRef<f64>,
        groups: &[&[usize]],
        variance: &[f64],
        names: &Names,
        progress: &Progress,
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
        let progress = progress.clone();
        let mut at_floor = Vec::new();
        let density = match self {
            Self::Isotropic => {
                independent(vec![variance.iter().sum::<f64>() / count as f64; count])?
            }
            Self::Diagonal => independent(variance.to_vec())?,
            Self::Full => {
                shrinkage::scaled_sample(&moments()?, 1.0).into_density().map_err(|error| {
                    Error::Invalid(format!(
                        "{error}; an output repeats others, or the residuals have fewer degrees of \
                         freedom than there are outputs: use shrunk or factor noise"
                    ))
                })?
            }
            Self::Shrunk => {
                shrinkage::ledoit_wolf_by_groups(&moments()?, residuals, groups).into_density()?
            }
            Self::Graph => {
                let lasso = GraphicalLasso { progress, ..GraphicalLasso::default() };
                lasso.fit(&moments()?).map_err(|failure| failure.map(drop))?.gaussian.into()
            }
            Self::Factors(factors) => {
                let analysis = FactorAnalysis {
                    factors,
                    rotation: Rotation::None,
                    progress,
                    ..FactorAnalysis::default()
                };
                let fit = analysis.fit(&moments()?).map_err(|failure| failure.map(drop))?;
                at_floor = fit.at_floor;
                fit.model.into_density()?
            }
        };
        Ok((density, at_floor))
    }
}
