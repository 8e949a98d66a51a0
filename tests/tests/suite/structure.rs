//! Building models, and their graphs.

use gauss_core::{Error, Potential};
use gauss_graph::{Model, ModelBuilder, StoredModel};
use gauss_tests::bridge::{self, mat};
use gauss_tests::generate::{Random, grid_edges, laplacian};
use gauss_tests::oracle;
use proptest::prelude::*;
use sprs::CsMat;

proptest! {
    #![proptest_config(crate::seeded(32))]

    #[test]
    fn potentials_matrices_and_files_give_one_model(seed: u64) {
        let problem = Random::new(seed).loopy_problem();
        let (model, dense) = (bridge::model(&problem), problem.dense());
        let mut builder = ModelBuilder::new(&problem.sizes)?;
        for node in 0..problem.sizes.len() {
            let own = problem.variables(node);
            let vector = own.iter().map(|&i| problem.potential[i]).collect();
            builder
                .add_node(node, &Potential::new(vector, mat(&oracle::pick(&dense, &own, &own)))?)?;
        }
        for (a, b) in model.graph().edges() {
            let (rows, columns) = (problem.variables(b), problem.variables(a));
            if a % 2 == 0 {
                builder.add_coupling(b, a, mat(&oracle::pick(&dense, &rows, &columns)).as_ref())?;
            } else {
                let both = [&rows[..], &columns].concat();
                let across = |i: usize, j: usize| {
                    f64::from((i < rows.len()) != (j < rows.len())) * dense[both[i]][both[j]]
                };
                builder.add_edge(
                    b,
                    a,
                    &Potential::new(
                        vec![0.0; both.len()],
                        mat(&oracle::matrix(both.len(), both.len(), across)),
                    )?,
                )?;
            }
        }
        prop_assert_eq!(&builder.build()?, &model);
        prop_assert_eq!(&model.to_sparse(), &problem.precision);
        let stored: StoredModel =
            serde_json::from_str(&serde_json::to_string(&StoredModel::from(&model))?)?;
        prop_assert_eq!(stored.to_model()?.with_names(model.names().clone())?, model);
    }

    #[test]
    fn the_walk_radius_is_an_eigenvalue(seed: u64) {
        let mut random = Random::new(seed);
        let edges = random.graph(30, 50);
        let problem = random.problem(vec![1; 30], &edges);
        let j = problem.dense();
        let walks = oracle::matrix(30, 30, |a, b| {
            f64::from(a != b) * j[a][b].abs() / (j[a][a] * j[b][b]).sqrt()
        });
        prop_assert!(
            (bridge::model(&problem).walk_radius()? - oracle::eigenvalues(&walks)[29]).abs() < 5e-4
        );
    }

    #[test]
    fn separation_is_conditional_independence(seed: u64) {
        let mut random = Random::new(seed);
        let edges = random.graph(7, 9);
        let problem = random.problem(vec![1; 7], &edges);
        let covariance = problem.normal().condition(&[(2, 0.0), (3, 0.0)]).covariance;
        let is_zero = covariance[0][6].abs() + covariance[1][6].abs() < 1e-13;
        prop_assert_eq!(
            bridge::model(&problem).graph().separates(&[0, 1], &[6], &[2, 3])?,
            is_zero
        );
    }
}

#[test]
fn the_walk_radius_of_a_long_chain_and_a_wide_star() {
    let radius = |edges: &[_]| {
        let adjacency =
            laplacian(10_001, edges, 0.0).map(|&value| if value < 0.0 { 0.3 } else { 1.0 });
        Model::from_sparse(adjacency.view(), vec![0.0; 10_001]).unwrap().walk_radius().unwrap()
    };
    assert!((radius(&grid_edges(&[10_001])) - 0.6).abs() < 5e-4);
    assert!((radius(&(1..10_001).map(|leaf| (0, leaf)).collect::<Vec<_>>()) - 30.0).abs() < 5e-4);
}

#[test]
fn a_computation_tree_maps_back_and_is_limited() {
    let model = |nodes, edges: &[_]| {
        Model::from_sparse(laplacian(nodes, edges, 1.0).view(), vec![0.0; nodes]).unwrap()
    };
    let tree = model(3, &[(0, 1), (0, 2), (1, 2)]).computation_tree(0, 3).unwrap();
    assert_eq!((0..7).map(|node| tree.origin(node)).collect::<Vec<_>>(), [0, 1, 2, 2, 1, 0, 0]);
    assert!(tree.model().graph().is_forest());
    assert_eq!(tree.model().names().get(5), "1#6");
    assert!(model(25, &grid_edges(&[5, 5])).computation_tree(0, usize::MAX).is_err());
}

#[test]
fn only_rounding_excuses_asymmetry() {
    let build = |values: [f64; 4]| {
        Model::from_sparse(
            CsMat::new((2, 2), vec![0, 2, 4], vec![0, 1, 0, 1], values.to_vec()).view(),
            vec![0.0; 2],
        )
    };
    assert_eq!(
        build([2.0, 1.0 + 1e-8, 1.0 - 1e-8, 2.0]).unwrap().to_sparse().data(),
        [2.0, 1.0, 1.0, 2.0]
    );
    assert!(matches!(build([1e30, -1.0, 0.0, 2.0]), Err(Error::NotSymmetric { .. })));
    assert!(
        matches!(build([1.0, 0.0, 0.0, f64::NAN]), Err(Error::NotFinite { variable, .. }) if variable.name == "2")
    );
}
