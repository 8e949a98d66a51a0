#![doc = include_str!("../README.md")]

mod blocks;
mod builder;
mod certificate;
mod computation_tree;
mod constraints;
mod density;
mod draws;
mod echelon;
mod equation;
mod evidence;
mod exact;
mod gathering;
mod graph;
mod iterative;
mod marginals;
mod measurements;
mod memory;
mod model;
mod offsets;
mod placement;
mod posterior;
mod priors;
mod reduction;
mod refinement;
mod solver;
mod sparse;
mod splitting;
#[cfg(feature = "serde")]
mod stored;
mod structure;
mod subspace;
mod symmetry;
mod unit_diagonal;

// The crates whose types appear here, so that this one is enough to depend on.
pub use gauss_core;

pub use blocks::Blocks;
pub use builder::ModelBuilder;
pub use certificate::Certificate;
pub use computation_tree::ComputationTree;
pub use constraints::Constraints;
pub use density::SparseGaussian;
pub use draws::Draws;
pub use evidence::Evidence;
pub use exact::{EdgeCovariances, Factor, Pattern};
pub use graph::Graph;
pub use iterative::Stopping;
pub use marginals::{Marginals, NodeMoments};
pub use measurements::Measurements;
pub use memory::ensure_memory;
pub use model::Model;
pub use offsets::Offsets;
pub use posterior::Posterior;
pub use solver::Solver;
pub use sprs;
#[cfg(feature = "serde")]
pub use stored::StoredModel;
pub use structure::SpanningForest;
pub use unit_diagonal::UnitDiagonal;
