//! Claims about belief propagation and exact inference.

use gauss_bp::{BeliefPropagation, Beliefs, Options, Schedule, Version};
use gauss_graph::{Factor, Model};

use super::{Claim, over_seeds};
use crate::bridge::{self, dense, matrix_error, moments_error};
use crate::generate::{Random, grid_edges};
use crate::oracle::{self, error, worst};

const VERSIONS: [Version; 2] = [Version::AboutReceiver, Version::AboutSender];

pub(super) fn claims() -> Vec<Claim> {
    vec![
        Claim::at_most(1e-12, "BP on a tree equals the dense inverse", || {
            over_seeds(40, tree_is_exact)
        }),
        Claim::at_most(1e-12, "the two versions of the messages agree", || {
            over_seeds(30, versions_agree)
        }),
        Claim::at_most(1e-12, "L sweeps equal the computation tree of depth L", || {
            over_seeds(20, sweeps_equal_tree)
        }),
        Claim::at_most(1e-8, "converged loopy means are exact, on every schedule", || {
            over_seeds(20, loopy_means)
        }),
        Claim::at_least(
            1e-5,
            "converged loopy variances are not exact, on any model tried",
            || {
                (0..20)
                    .map(|seed| loopy_variances(&mut Random::new(seed)))
                    .fold(f64::INFINITY, f64::min)
            },
        ),
        Claim::at_most(1e-12, "selected inversion equals the dense inverse", || {
            over_seeds(24, selected_inversion)
        }),
    ]
}

fn after_sweeps(
    model: &Model,
    version: Version,
    sweeps: usize,
) -> (BeliefPropagation<'_>, Beliefs) {
    let mut propagation =
        BeliefPropagation::new(model, Options { version, ..Options::textbook() }).unwrap();
    (0..sweeps).for_each(|_| propagation.sweep().unwrap());
    let beliefs = propagation.beliefs().unwrap();
    (propagation, beliefs)
}

fn tree_is_exact(random: &mut Random) -> f64 {
    let problem = random.forest_problem();
    let (model, normal, log_det) =
        (bridge::model(&problem), problem.normal(), oracle::invert(&problem.dense()).1);
    worst(VERSIONS.map(|version| {
        let mut propagation =
            BeliefPropagation::new(&model, Options { version, ..Options::default() }).unwrap();
        let marginals = propagation.run().unwrap().into_marginals().unwrap();
        moments_error(&marginals.nodes, &normal)
            .max(error(&[marginals.log_det, 1.0], &[log_det, 1.0]))
    }))
}

/// Version 1 is version 2 of the sweep before, carried across the edge by the oracle.
fn versions_agree(random: &mut Random) -> f64 {
    let (problem, sweeps) = (random.loopy_problem(), random.index(0..5));
    let model = bridge::model(&problem);
    let (first, first_beliefs) = after_sweeps(&model, Version::AboutReceiver, sweeps + 1);
    let (second, second_beliefs) = after_sweeps(&model, Version::AboutSender, sweeps);
    let precision = problem.dense();
    let messages = model.graph().edges().flat_map(|(i, j)| [(i, j), (j, i)]).map(|(i, j)| {
        let (about_receiver, about_sender) =
            (first.message(i, j).unwrap(), second.message(i, j).unwrap());
        let coupling = oracle::pick(&precision, &problem.variables(i), &problem.variables(j));
        let minus_transposed =
            oracle::matrix(problem.sizes[j], problem.sizes[i], |a, b| -coupling[b][a]);
        let gain =
            oracle::product(&minus_transposed, &oracle::invert(&dense(about_sender.precision())).0);
        let vector_error =
            error(about_receiver.vector(), &oracle::apply(&gain, about_sender.vector()));
        vector_error
            .max(matrix_error(about_receiver.precision(), &oracle::product(&gain, &coupling)))
    });
    worst(messages.chain([
        error(first_beliefs.mean(), second_beliefs.mean()),
        error(&first_beliefs.bp_variance(), &second_beliefs.bp_variance()),
    ]))
}

fn sweeps_equal_tree(random: &mut Random) -> f64 {
    let (model, depth) = (bridge::model(&random.loopy_problem()), random.index(0..5));
    let (_, beliefs) = after_sweeps(&model, Version::AboutReceiver, depth);
    worst((0..model.nodes().count()).map(|node| {
        let root = model.computation_tree(node, depth).unwrap().root_marginal().unwrap();
        let mean_error = error(&beliefs.mean()[model.nodes().range(node)], root.mean());
        mean_error.max(matrix_error(beliefs.bp_covariance(node), &dense(root.covariance())))
    }))
}

fn loopy_means(random: &mut Random) -> f64 {
    let problem = random.loopy_problem();
    let (model, mean) = (bridge::model(&problem), problem.normal().mean);
    worst((0..16).map(|choice: usize| {
        let options = Options {
            schedule: Some([Schedule::InPlace, Schedule::Parallel][choice & 1]),
            version: VERSIONS[choice >> 1 & 1],
            damping: [0.0, 0.6][choice >> 2 & 1],
            accelerate: choice >> 3 == 1,
            ..Options::default()
        };
        error(BeliefPropagation::new(&model, options).unwrap().run().unwrap().mean(), &mean)
    }))
}

fn loopy_variances(random: &mut Random) -> f64 {
    let problem = random.loopy_problem();
    let beliefs = BeliefPropagation::new(&bridge::model(&problem), Options::default())
        .unwrap()
        .run()
        .unwrap();
    error(&beliefs.bp_variance(), &oracle::diagonal(&problem.normal().covariance))
}

/// The graphs are large enough to reach the dense kernels, several tasks, and relays.
fn selected_inversion(random: &mut Random) -> f64 {
    let (nodes, edges) = match random.index(0..4) {
        0 => (64, grid_edges(&[8, 8])),
        1 => (60, random.graph(60, 200)),
        2 => (64, grid_edges(&[4, 4, 4])),
        _ => (70, (3..70).flat_map(|leaf| [(0, leaf), (1, leaf), (2, leaf)]).collect()),
    };
    let sizes = random.sizes(nodes);
    let problem = random.problem(sizes, &edges);
    let (model, normal) = (bridge::model(&problem), problem.normal());
    let (marginals, covariances) = Factor::new(&model).unwrap().marginals_with_edges().unwrap();
    let across = edges.iter().flat_map(|&(i, j)| [(i, j), (j, i)]).map(|(i, j)| {
        let expected =
            oracle::pick(&normal.covariance, &problem.variables(i), &problem.variables(j));
        matrix_error(covariances.between(i, j).unwrap(), &expected)
    });
    let log_det = error(&[marginals.log_det], &[oracle::invert(&problem.dense()).1]);
    worst(across.chain([moments_error(&marginals.nodes, &normal), log_det]))
}
