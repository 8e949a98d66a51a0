//! gauss-bp.

use gauss_bp::{BeliefPropagation, Failure, Options, Schedule, Version};
use gauss_core::Outcome;
use gauss_graph::{Model, Stopping};
use gauss_tests::bridge::{self, dense, moments_error};
use gauss_tests::generate::{Random, grid_edges, laplacian};
use gauss_tests::oracle::{self, error};
use proptest::prelude::*;

use crate::on_threads;

const LOOPY: [Schedule; 2] = [Schedule::InPlace, Schedule::Parallel];

fn scheduled(schedule: Schedule) -> Options {
    Options { schedule: Some(schedule), ..Options::default() }
}

fn smooth_field(side: usize, shift: f64) -> Model {
    let n = side * side;
    Model::from_sparse(
        laplacian(n, &grid_edges(&[side, side]), shift).view(),
        Random::new(5).vector(n),
    )
    .unwrap()
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn every_schedule_is_exact_on_a_forest(seed: u64) {
        let problem = Random::new(seed).forest_problem();
        let model = bridge::model(&problem);
        for schedule in LOOPY {
            let beliefs = BeliefPropagation::new(&model, scheduled(schedule))?.run().unwrap();
            prop_assert!(
                moments_error(&beliefs.into_marginals().unwrap().nodes, &problem.normal()) < 1e-12
            );
        }
    }

    #[test]
    fn damping_mixes_in_the_old_message(seed: u64, about_sender: bool) {
        let model = bridge::model(&Random::new(seed).loopy_problem());
        let version = if about_sender { Version::AboutSender } else { Version::AboutReceiver };
        let message = |damping, sweeps| {
            let mut propagation =
                BeliefPropagation::new(&model, Options { damping, version, ..Options::textbook() })
                    .unwrap();
            (0..sweeps).for_each(|_| propagation.sweep().unwrap());
            let message = propagation.message(2, 0).unwrap();
            [message.vector().to_vec(), dense(message.precision()).concat()].concat()
        };
        let mixed: Vec<f64> = message(0.0, 0)
            .iter()
            .zip(message(0.0, 1))
            .map(|(old, new)| 0.3 * old + 0.7 * new)
            .collect();
        prop_assert!(error(&message(0.3, 1), &mixed) < 1e-13);
    }

    #[test]
    fn a_warm_restart_reaches_the_new_mean(seed: u64, about_sender: bool) {
        let mut random = Random::new(seed);
        let mut problem = random.loopy_problem();
        let model = bridge::model(&problem);
        let version = if about_sender { Version::AboutSender } else { Version::AboutReceiver };
        for schedule in LOOPY {
            let mut propagation =
                BeliefPropagation::new(&model, Options { version, ..scheduled(schedule) })?;
            propagation.run().unwrap();
            for scale in [1.0, 0.0, 1.0, 1e-30, 1e6] {
                problem.potential =
                    random.vector(problem.potential.len()).iter().map(|h| scale * h).collect();
                propagation.set_potential(problem.potential.clone())?;
                prop_assert!(
                    error(propagation.run().unwrap().mean(), &problem.normal().mean) < 1e-8
                );
            }
        }
    }
}

#[test]
fn acceleration_and_warm_starts_save_sweeps() {
    let model = smooth_field(30, 0.002);
    let plain = Options { accelerate: false, ..Options::default() };
    let slow = BeliefPropagation::new(&model, plain).unwrap().run().unwrap();
    let mut propagation = BeliefPropagation::new(&model, Options::default()).unwrap();
    let fast = propagation.run().unwrap();
    assert!(error(fast.mean(), slow.mean()) < 1e-7);
    assert!(5 * fast.sweeps < slow.sweeps, "{} against {}", fast.sweeps, slow.sweeps);
    propagation
        .set_potential(model.potential().iter().map(|h| h * (1.0 + 1e-7)).collect())
        .unwrap();
    assert!(2 * propagation.run().unwrap().sweeps < fast.sweeps);
}

#[test]
fn hubs_and_threads_change_nothing() {
    let mut edges = grid_edges(&[150, 150]);
    edges.extend((0..22_500).map(|node| (node, 22_500)));
    let model = bridge::model(&Random::new(4).problem(vec![2; 22_501], &edges));
    let exact = model.marginals().unwrap().nodes;
    for schedule in LOOPY {
        let run = || BeliefPropagation::new(&model, scheduled(schedule)).unwrap().run().unwrap();
        let [one, three] = [1, 3].map(|threads| on_threads(threads, run));
        assert!(one == three);
        assert!(error(one.mean(), exact.mean()) < 1e-8);
    }
}

#[test]
fn a_long_random_walk_needs_no_stack() {
    const LENGTH: usize = 500_000;
    let walk = Model::from_sparse(
        laplacian(LENGTH + 1, &grid_edges(&[LENGTH + 1]), 0.0).view(),
        vec![0.0; LENGTH + 1],
    )
    .unwrap();
    let posterior = walk.observe([(0, 1.0)]).unwrap();
    let beliefs =
        BeliefPropagation::new(posterior.model(), Options::default()).unwrap().run().unwrap();
    let expected: Vec<f64> = (1..=LENGTH).map(|step| step as f64).collect();
    assert!(error(&beliefs.bp_variance(), &expected) < 1e-6);
    assert!(error(&posterior.model().marginals().unwrap().nodes.variance(), &expected) < 1e-4);
}

#[test]
fn the_report_tells_the_failures_apart() {
    let outcome =
        |model: &Model, options| match BeliefPropagation::new(model, options).unwrap().run() {
            Ok(_) => Some(Outcome::Converged),
            Err(Failure::NotConverged { convergence, .. }) => Some(convergence.outcome),
            Err(Failure::Invalid(_)) => None,
        };
    let complete = |coupling: f64| {
        let edges: Vec<_> = (0..4).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
        let precision =
            laplacian(4, &edges, 0.0).map(|&value| if value < 0.0 { coupling } else { 1.0 });
        Model::from_sparse(precision.view(), vec![1.0, 2.0, 3.0, 5.0]).unwrap()
    };
    let hurried = Options {
        stopping: Stopping { max_iterations: 20, ..Stopping::default() },
        ..Options::textbook()
    };
    assert_eq!(outcome(&smooth_field(10, 0.01), hurried), Some(Outcome::TooSlow));
    assert_eq!(outcome(&complete(0.35), Options::textbook()), Some(Outcome::Diverged));
    assert_eq!(outcome(&complete(0.35), scheduled(Schedule::Parallel)), Some(Outcome::Converged));
    assert_eq!(outcome(&complete(0.5), Options::textbook()), Some(Outcome::NotPositiveDefinite));
    assert_eq!(outcome(&complete(-0.34), Options::textbook()), None);
    assert!(
        oracle::eigenvalues(&oracle::matrix(4, 4, |i, j| if i == j { 1.0 } else { -0.34 }))[0]
            < 0.0
    );
    assert!(BeliefPropagation::new(&complete(0.1), scheduled(Schedule::Tree)).is_err());
}
