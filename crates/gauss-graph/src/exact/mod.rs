//! Exact inference, as belief propagation on a junction tree.
//!
//! `ordering` and `elimination` choose an order for the nodes, and `supernodes` groups them into
//! the cliques of a tree, which `analysis` completes. Every numeric pass then sends one message
//! along each edge of that tree, through `traversal`: `factor` sends Schur complements up,
//! `inverse` sends covariances down, and `solve` sends vectors both ways. `front` holds the dense
//! algebra of one clique.

mod analysis;
mod buffers;
mod covariance;
mod elimination;
mod factor;
mod front;
mod inverse;
mod level_sets;
mod ordering;
mod solve;
mod supernodes;
mod traversal;

pub use factor::Factor;
pub use inverse::EdgeCovariances;

/// The parent of a root.
const NONE: u32 = u32::MAX;
