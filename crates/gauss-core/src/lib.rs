#![doc = include_str!("../README.md")]

mod buffer;
mod cholesky;
mod conjugate_gradient;
mod convergence;
pub mod definiteness;
pub mod dense;
mod disjoint_sets;
mod error;
mod gaps;
mod gaussian;
mod information;
pub mod kernel;
mod lanczos;
mod low_rank;
mod names;
pub mod parallel;
mod potential;
mod progress;
#[cfg(feature = "quasi-newton")]
mod quasi_newton;
pub mod random;
pub mod rows;
mod schur;
pub mod spectral;
pub mod symmetric;
pub mod vector;

pub use buffer::Buffer;
pub use cholesky::Cholesky;
pub use conjugate_gradient::ConjugateGradient;
pub use convergence::{Convergence, Failure, Outcome};
pub use disjoint_sets::DisjointSets;
pub use error::{Error, Variable};
pub use faer;
pub use gaussian::Gaussian;
pub use information::InformationGaussian;
pub use lanczos::Lanczos;
pub use low_rank::{Explanation, LowRankGaussian, MissingPattern};
pub use names::Names;
pub use potential::Potential;
pub use progress::{Progress, Step};
#[cfg(feature = "quasi-newton")]
pub use quasi_newton::{Point, QuasiNewton};
pub use schur::schur_complement;

/// log 2π, the constant of every Gaussian log-density.
pub const LN_TWO_PI: f64 = 1.837_877_066_409_345_6;
