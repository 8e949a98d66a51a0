//! Exact inference in gauss-graph.

use gauss_core::Error;
use gauss_graph::{Factor, Model, Stopping};
use gauss_tests::bridge::{self, moments_error};
use gauss_tests::generate::{Random, grid_edges, laplacian};
use gauss_tests::oracle::{self, error};
use proptest::prelude::*;
use sprs::{CsMat, TriMat};

use crate::on_threads;

fn scalar_model(precision: &CsMat<f64>) -> Model {
    Model::from_sparse(precision.view(), Random::new(0).vector(precision.rows())).unwrap()
}

/// J with each variable in units of its own.
fn rescaled(precision: &CsMat<f64>, units: &[f64]) -> CsMat<f64> {
    let mut scaled = TriMat::new(precision.shape());
    precision
        .iter()
        .for_each(|(value, (i, j))| scaled.add_triplet(i, j, value * (units[i] * units[j])));
    scaled.to_csr()
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn observing_equals_dense_conditioning(seed: u64) {
        let mut random = Random::new(seed);
        let problem = random.loopy_problem();
        let mut observed: Vec<_> =
            (1..problem.potential.len()).map(|i| (i, random.normal())).collect();
        observed.retain(|_| random.index(0..3) == 0);
        let marginals = bridge::model(&problem).observe(observed.clone())?.marginals()?;
        prop_assert!(
            moments_error(&marginals.nodes, &problem.normal().condition(&observed)) < 1e-11
        );
        prop_assert!(
            observed
                .iter()
                .all(|&(i, x)| marginals.nodes.mean()[i] == x
                    && marginals.nodes.variance()[i] == 0.0)
        );
    }

    #[test]
    fn units_change_nothing_else(seed: u64) {
        let mut random = Random::new(seed);
        let mut problem = random.loopy_problem();
        let expected = oracle::diagonal(&problem.normal().covariance);
        let units: Vec<f64> = expected.iter().map(|_| (40.0 * random.normal()).exp()).collect();
        problem.precision = rescaled(&problem.precision, &units);
        let variance = bridge::model(&problem).marginals()?.nodes.variance();
        let restored: Vec<f64> =
            variance.iter().zip(&units).map(|(variance, unit)| variance * unit * unit).collect();
        prop_assert!(error(&restored, &expected) < 1e-12);
    }

    #[test]
    fn the_free_variables_are_the_unanchored_components(seed: u64, nodes in 2..60_usize) {
        let mut random = Random::new(seed);
        let mut matrix = TriMat::new((nodes, nodes));
        matrix.add_triplet(0, 0, 1.0);
        for (i, j) in random.graph(nodes, nodes) {
            let weight = (2.0 * random.normal()).exp();
            [(i, i, 1.0), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)]
                .iter()
                .for_each(|&(i, j, sign)| matrix.add_triplet(i, j, sign * weight));
        }
        let units: Vec<f64> = (0..nodes).map(|_| (10.0 * random.normal()).exp()).collect();
        let model = scalar_model(&rescaled(&matrix.to_csr(), &units));
        let components = model.graph().components();
        let free: Vec<usize> = (0..nodes).filter(|&i| components[i] != components[0]).collect();
        for verdict in
            [model.marginals().map(drop), Factor::new(&model).map(drop), model.certify().map(drop)]
        {
            match verdict {
                Ok(()) => prop_assert!(free.is_empty()),
                Err(Error::Singular { variables }) => {
                    prop_assert_eq!(&variables.iter().map(|v| v.index).collect::<Vec<_>>(), &free)
                }
                Err(other) => prop_assert!(false, "{other}"),
            }
        }
    }

    #[test]
    fn definiteness_follows_the_least_eigenvalue(seed: u64, excess in -0.01..0.01_f64) {
        let mut problem = Random::new(seed).loopy_problem();
        let shift = oracle::eigenvalues(&problem.dense())[0] * (1.0 - excess);
        problem.precision.diag_iter_mut().flatten().for_each(|entry| *entry -= shift);
        let model = bridge::model(&problem);
        for verdict in [model.marginals().map(drop), model.certify().map(drop)] {
            let is_refused = matches!(verdict, Err(Error::NotPositiveDefinite { .. }));
            prop_assert_eq!((verdict.is_ok(), is_refused), (excess > 0.0, excess < 0.0));
        }
    }

    #[test]
    fn conjugate_gradients_reach_the_mean(seed: u64) {
        let problem = Random::new(seed).loopy_problem();
        let (mean, _) = bridge::model(&problem).iterate_mean(&Stopping::default()).unwrap();
        prop_assert!(error(&mean, &problem.normal().mean) < 1e-8);
    }
}

/// Too large for the dense oracle, so columns of the inverse are checked by their residuals.
#[test]
fn large_graphs_are_right_on_any_number_of_threads() {
    let arrow: Vec<_> = (12..6000).flat_map(|leaf| (0..12).map(move |hub| (hub, leaf))).collect();
    let caterpillar: Vec<_> = (1..40_000).map(|node| ((node - 1) / 2 * 2, node)).collect();
    let shapes = [
        (14_400, grid_edges(&[120, 120])),
        (8000, grid_edges(&[20; 3])),
        (6000, arrow),
        (40_000, caterpillar),
        (3000, Random::new(1).graph(3000, 9000)),
    ];
    for (nodes, edges) in shapes {
        let model = bridge::model(&Random::new(2).problem(vec![1; nodes], &edges));
        let [one, three] =
            [1, 3].map(|threads| on_threads(threads, || model.marginals().unwrap().nodes));
        assert!(error(&one.variance(), &three.variance()) < 1e-13);
        assert!(error(&model.multiply(three.mean()).unwrap(), model.potential()) < 1e-10);
        let factor = Factor::new(&model).unwrap();
        for variable in [0, nodes / 3, nodes - 1] {
            let unit: Vec<f64> = (0..nodes).map(|i| f64::from(i == variable)).collect();
            let column = factor.solve(&unit).unwrap();
            assert!(error(&model.multiply(&column).unwrap(), &unit) < 1e-10);
            assert!(error(&[three.variance()[variable]], &[column[variable]]) < 1e-12);
        }
    }
}

#[test]
fn a_singular_star_is_not_hidden_by_its_long_sums() {
    let edges: Vec<_> = (1..100_000).map(|leaf| (0, leaf)).collect();
    let model = scalar_model(&laplacian(100_000, &edges, 0.0).map(|value| 0.1 * value));
    assert!(
        matches!(model.marginals(), Err(Error::Singular { variables }) if variables.len() == 100_000)
    );
}

#[test]
fn a_model_with_everything_observed_has_an_answer() {
    let model = scalar_model(&laplacian(2, &[(0, 1)], 1.0));
    let marginals = model.observe([(0, 1.0), (1, 2.0)]).unwrap().marginals().unwrap();
    assert_eq!((marginals.nodes.mean(), marginals.log_det), (&[1.0, 2.0][..], 0.0));
    assert!(
        model.observe([(0, 1.0), (0, 2.0)]).is_err() && model.observe([(0, f64::NAN)]).is_err()
    );
}

#[test]
fn work_beyond_the_memory_is_refused() {
    assert!(matches!(gauss_graph::ensure_memory("this", 1e17), Err(Error::OutOfMemory { .. })));
}
