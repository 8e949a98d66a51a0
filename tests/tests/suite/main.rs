//! The libraries against independent oracles.

mod conditioning;
mod covariances;
mod dense;
mod exact;
mod factors;
mod fitting;
mod lasso;
mod long_evidence;
mod moments;
mod propagation;
mod refinement;
mod regression;
mod smoothing;
mod stretches;
mod structure;

use proptest::test_runner::{Config, RngSeed};

/// Quick, and the same on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Runs `work` on a pool of its own.
fn on_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(work)
}

#[test]
fn every_claim_holds() {
    let claims = gauss_tests::claims::all().into_iter();
    let failures: Vec<_> =
        claims.filter_map(|claim| Some((claim.statement, claim.check().err()?))).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}
