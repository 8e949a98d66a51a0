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

/// One of many independent generators for `seed`, so that pieces of work can draw in any order.
pub fn stream(seed: u64, index: u64) -> impl Rng + Send {
    // Seeding mixes well but steps by a constant, so both numbers are mixed before they meet.
    let mixed = |number| Xoshiro256PlusPlus::seed_from_u64(number).next_u64();
    seeded(mixed(mixed(seed) ^ index))
}

/// Overwrites `target` with independent standard normal numbers.
pub fn fill_standard_normal(rng: &mut impl Rng, target: &mut [f64]) {
    target.iter_mut().for_each(|entry| *entry = StandardNormal.sample(rng));
}
