#![doc = include_str!("../README.md")]

mod blocks;
mod builder;
mod certificate;
mod computation_tree;
mod density;
mod exact;
mod graph;
mod iterative;
mod marginals;
mod memory;
mod model;
mod offsets;
mod posterior;
mod sparse;
#[cfg(feature = "serde")]
mod stored;
mod structure;
mod unit_diagonal;

pub use blocks::Blocks;
pub use builder::ModelBuilder;
pub use certificate::Certificate;
pub use computation_tree::ComputationTree;
pub use density::{Prediction, SparseGaussian, missing_patterns};
pub use exact::{EdgeCovariances, Factor};
pub use graph::Graph;
pub use iterative::Stopping;
pub use marginals::{Marginals, NodeMoments};
pub use memory::ensure_memory;
pub use model::Model;
pub use offsets::Offsets;
pub use posterior::Posterior;
pub use sprs;
#[cfg(feature = "serde")]
pub use stored::StoredModel;
pub use structure::SpanningForest;
pub use unit_diagonal::UnitDiagonal;
