#![doc = include_str!("../README.md")]

mod anderson;
mod beliefs;
mod cells;
mod inbox;
mod infer;
mod iteration;
mod network;
mod options;
mod outbox;
mod propagation;
mod stage;
mod tree;

// The crates whose types appear here, so that this one is enough to depend on.
pub use gauss_core;
pub use gauss_graph;

pub use beliefs::Beliefs;
pub use infer::{Answer, Inference, Method, Request, Route, infer};
pub use options::{Options, Schedule, Version};
pub use propagation::BeliefPropagation;

/// Why there is no answer. If an iteration did not converge, this carries its last means.
pub type Failure = gauss_core::Failure<Vec<f64>>;
