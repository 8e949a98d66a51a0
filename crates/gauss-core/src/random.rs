//! Seeded random numbers that stay the same from one release to the next.

pub use rand::Rng;
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

/// The generator for `seed`.
pub fn seeded(seed: u64) -> impl Rng + Send {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// `count` independent standard normal numbers.
pub fn standard_normal(rng: &mut impl Rng, count: usize) -> Vec<f64> {
    StandardNormal.sample_iter(rng).take(count).collect()
}
