#![doc = include_str!("../README.md")]

mod chain;
mod draws;
mod engine;
mod estimates;
mod fit;
mod inference;
mod model;
mod online;
mod parameters;
mod semidefinite;
mod series;
mod stationary;
#[cfg(feature = "serde")]
mod stored;

// The crates whose types appear here, so that this one is enough to depend on.
pub use gauss_core;
pub use gauss_graph;

pub use draws::Simulation;
pub use estimates::Estimates;
pub use fit::{Fit, Fitting, Free, Structure};
pub use model::Model;
pub use online::OnlineFilter;
pub use parameters::{Key, Parameters, Start, StateStart, Varying};
pub use series::Series;
#[cfg(feature = "serde")]
pub use stored::StoredModel;

/// Why there is no fit. If the search did not converge, this carries its last parameters.
pub type Failure = gauss_core::Failure<Parameters>;
