//! Exact inference, as belief propagation on a junction tree.
//!
//! `ordering` and `elimination` choose an order for the nodes, and `supernodes` groups them into
//! the cliques of a tree, which `analysis` completes. Every numeric pass then sends one message
//! along each edge of that tree, through `traversal`: `factor` sends Schur complements up,
//! `inverse` sends covariances down, and `solve` sends vectors both ways. `front` holds the dense
//! algebra of one clique.
//!
//! Under constraints J may be singular. `constrained` then factors it with a few `pins` added to
//! its diagonal, and `correction` imposes the constraints and takes the pins out again, exactly.

mod analysis;
mod buffers;
mod constrained;
mod correction;
mod covariance;
mod elimination;
mod factor;
mod front;
mod grouping;
mod inverse;
mod level_sets;
mod ordering;
mod pattern;
mod pins;
mod solve;
mod substitution;
mod supernodes;
mod traversal;

pub(crate) use constrained::Constrained;
pub use factor::Factor;
pub use inverse::EdgeCovariances;
pub use pattern::Pattern;

/// The parent of a root.
const NONE: u32 = u32::MAX;
