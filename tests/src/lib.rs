//! What the tests and benchmarks share.
//!
//! [`oracle`], [`generate`] and [`state_space`] use no gauss code, so they cannot share its mistakes. [`bridge`]
//! converts their values, and [`claims`] states what must hold across the crates.

pub mod bridge;
pub mod claims;
pub mod generate;
pub mod latent;
pub mod oracle;
pub mod state_space;
