#![doc = include_str!("../README.md")]

mod fit;
mod lasso;
mod moments;
mod options;
mod select;
mod square;

pub use fit::{Deviance, Fit};
pub use moments::{Accumulator, Data, Missing, Moments, normal_scores};
pub use options::{GraphicalLasso, Penalty};
pub use select::{Folds, PathEnd, PathPoint, Selection, Stability};

/// Why there is no fit. If the solver did not converge, this carries its last precision matrix.
pub type Failure = gauss_core::Failure<gauss_graph::sprs::CsMat<f64>>;
