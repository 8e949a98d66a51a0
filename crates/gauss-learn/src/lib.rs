#![doc = include_str!("../README.md")]

mod covariance;
mod density;
mod deviance;
mod factor;
mod fit;
mod lasso;
mod moments;
mod options;
mod regression;
mod screen;
mod select;
mod square;
#[cfg(feature = "serde")]
mod stored;

// The crates whose types appear here, so that this one is enough to depend on.
pub use gauss_core;
pub use gauss_graph;

pub use covariance::{Covariance, CovarianceEstimator, Structure};
pub use density::{Density, Form};
pub use deviance::Deviance;
pub use factor::{FactorAnalysis, FactorFit, FactorModel, Rotation};
pub use fit::GraphFit;
pub use moments::{Accumulator, Data, Missing, Moments, Source, normal_scores};
pub use options::{GraphicalLasso, Penalty};
pub use regression::{Noise, Regression, RegressionFit, Ridge};
pub use select::{Folds, PathEnd, PathPoint, Selection, Stability};
#[cfg(feature = "serde")]
pub use stored::{StoredDensity, StoredFactorModel, StoredRegression};

/// Why there is no fit. If the solver did not converge, this carries its last precision matrix.
pub type Failure = gauss_core::Failure<gauss_graph::sprs::CsMat<f64>>;
