//! What must hold across the crates. `cargo test` asserts each claim, and `cargo xtask verify`
//! prints it.

pub mod conditioning;
mod forms;
mod inference;
mod latent;
mod layering;
mod learning;
mod series;

use crate::generate::Random;
use crate::oracle;

/// A statement, and the measurement that supports it.
pub struct Claim {
    /// What is claimed.
    pub statement: &'static str,
    bound: Bound,
    measure: fn() -> f64,
}

enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

impl Claim {
    fn at_most(limit: f64, statement: &'static str, measure: fn() -> f64) -> Self {
        Self { statement, bound: Bound::AtMost(limit), measure }
    }

    fn at_least(limit: f64, statement: &'static str, measure: fn() -> f64) -> Self {
        Self { statement, bound: Bound::AtLeast(limit), measure }
    }

    /// Measures, and returns the figure beside its bound: as an error if it is off.
    pub fn check(&self) -> Result<String, String> {
        let value = (self.measure)();
        let (holds, text) = match self.bound {
            Bound::AtMost(limit) => (value <= limit, format!("{value:.1e} (at most {limit:.0e})")),
            Bound::AtLeast(limit) => {
                (value >= limit, format!("{value:.1e} (at least {limit:.0e})"))
            }
        };
        if holds { Ok(text) } else { Err(text) }
    }
}

/// Every claim.
pub fn all() -> Vec<Claim> {
    [
        forms::claims(),
        inference::claims(),
        conditioning::claims(),
        learning::claims(),
        latent::claims(),
        series::claims(),
        layering::claims(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The worst error over `count` seeds.
fn over_seeds(count: u64, error: impl Fn(&mut Random) -> f64) -> f64 {
    oracle::worst((0..count).map(|seed| error(&mut Random::new(seed))))
}
