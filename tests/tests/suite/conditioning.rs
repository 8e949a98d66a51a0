//! Measurements, constraints, draws, reuse, and means by iteration.

use gauss_bp::{Answer, Method, Request, Route};
use gauss_core::Error;
use gauss_graph::{
    Constraints, Evidence, Factor, Graph, Marginals, Measurements, Model, ModelBuilder, Pattern,
};
use gauss_tests::bridge::{self, matrix_error, moments_error};
use gauss_tests::claims::conditioning::{answer_error, draws_error, likelihood_error};
use gauss_tests::generate::{Problem, Random, Study, grid_edges, laplacian};
use gauss_tests::oracle::{self, Dense, error};
use proptest::prelude::*;

use crate::on_threads;

fn study_of(precision: &Dense) -> Study {
    let n = precision.len();
    let potential = Random::new(0).vector(n);
    Study::new(Problem { sizes: vec![1; n], precision: bridge::sparse(precision, n), potential })
}

fn walk(length: usize, order: usize) -> Study {
    study_of(&bridge::precision(&Model::random_walk(length, order, 0.7).unwrap()))
}

fn diagonal(entries: &[f64]) -> Study {
    study_of(&oracle::matrix(entries.len(), entries.len(), |i, j| f64::from(i == j) * entries[i]))
}

fn marginals(study: &Study) -> Result<Marginals, Error> {
    let (model, evidence) = bridge::study(study);
    model.condition(&evidence)?.marginals()
}

fn summing_to_zero() -> Evidence {
    Evidence { sum_to_zero: true, ..Evidence::default() }
}

#[track_caller]
fn refuses<T>(result: Result<T, Error>, message: &str) {
    let found = result.err().expect("it must fail").to_string();
    assert!(found.contains(message), "{found}");
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn units_of_variables_and_of_constraints_change_nothing_else(seed: u64) {
        let mut random = Random::new(seed);
        let mut study = random.map_study();
        let (n, (normal, _)) = (study.visible(), study.answer());
        for component in std::mem::take(&mut study.components) {
            study.constraints.push((0..n).map(|j| f64::from(component.contains(&j))).collect());
            study.equals.push(0.0);
        }
        let units = Vec::from_iter((0..n).map(|_| 1e5_f64.powf(random.normal())));
        let precision = study.prior.dense();
        study.prior.precision = bridge::sparse(&oracle::matrix(n, n, |i, j| precision[i][j] * (units[i] * units[j])), n);
        for row in study.design.iter_mut().chain(&mut study.constraints).chain([&mut study.prior.potential]) {
            row.iter_mut().zip(&units).for_each(|(entry, unit)| *entry *= unit);
        }
        for (row, value) in study.constraints.iter_mut().zip(&mut study.equals) {
            let unit = 1e5_f64.powf(random.normal());
            row.iter_mut().chain([value]).for_each(|entry| *entry *= unit);
        }
        study.observed.iter_mut().for_each(|(i, x)| *x /= units[*i]);
        let found = marginals(&study)?.nodes;
        let restored = |values: &[f64], power| Vec::from_iter(values.iter().zip(&units).map(|(x, unit)| x * unit.powi(power)));
        prop_assert!(error(&restored(found.mean(), 1), &normal.mean) < 1e-9);
        prop_assert!(error(&restored(&found.variance(), 2), &oracle::diagonal(&normal.covariance)) < 1e-9);
    }

    #[test]
    fn a_prior_of_low_rank_is_completed_by_as_many_constraints(seed: u64) {
        let mut random = Random::new(seed);
        let (n, missing) = (random.index(6..50), random.index(1..5));
        let root = random.matrix(n, n - missing);
        let mut study = study_of(&oracle::product(&root, &oracle::transpose(&root)));
        (study.constraints, study.equals) = (random.matrix(missing + 1, n), random.vector(missing + 1));
        prop_assert!(answer_error(&study) < 1e-7);
        (study.constraints, study.equals) = (random.matrix(missing - 1, n), random.vector(missing - 1));
        refuses(marginals(&study), "singular");
    }

    #[test]
    fn block_noise_equals_dense_algebra(seed: u64) {
        let mut random = Random::new(seed);
        let (design, measured) = (random.matrix(7, 5), random.vector(7));
        let blocks = [random.gaussian(3).covariance, random.gaussian(4).covariance];
        let noise = oracle::matrix(7, 7, |i, j| match (i < 3, j < 3) {
            (true, true) => blocks[0][i][j],
            (false, false) => blocks[1][i - 3][j - 3],
            _ => 0.0,
        });
        let weighted = oracle::product(&oracle::transpose(&design), &oracle::invert(&noise).0);
        let expected = oracle::Normal::from_information(&oracle::apply(&weighted, &measured), &oracle::product(&weighted, &design));
        let blocks = blocks.each_ref().map(bridge::mat);
        let measurements = Measurements::with_block_noise(bridge::sparse(&design, 5).view(), &measured, &blocks)?;
        let evidence = Evidence { measurements: Some(measurements), ..Evidence::default() };
        prop_assert!(moments_error(&Model::flat(5)?.condition(&evidence)?.marginals()?.nodes, &expected) < 1e-9);

        let mut builder = ModelBuilder::new(&[2, 1, 2])?;
        let shuffled = oracle::pick(&design, &Vec::from_iter(0..7), &[3, 4, 0, 1, 2]);
        builder.add_measurement(&[2, 0, 1], bridge::mat(&shuffled).as_ref(), &measured, bridge::mat(&noise).as_ref())?;
        prop_assert!(moments_error(&builder.build()?.marginals()?.nodes, &expected) < 1e-9);
    }

    #[test]
    fn a_pattern_serves_new_values_fewer_edges_and_many_potentials(seed: u64) {
        let mut random = Random::new(seed);
        let (sizes, edges) = (random.sizes(16), random.graph(16, 30));
        let pattern = Pattern::new(&bridge::model(&random.problem(sizes.clone(), &edges)))?;
        for kept in [edges.len(), edges.len() / 2] {
            let problem = random.problem(sizes.clone(), &edges[..kept]);
            let (model, normal) = (bridge::model(&problem), problem.normal());
            let (factor, potentials) = (pattern.factor(&model)?, random.matrix(model.variable_count(), 9));
            prop_assert!(moments_error(&factor.marginals()?.nodes, &normal) < 1e-11);
            let means = factor.solve_many(bridge::mat(&potentials).as_ref())?;
            prop_assert!(matrix_error(means.as_ref(), &oracle::product(&normal.covariance, &potentials)) < 1e-11);
        }
        let others = random.graph(16, 60);
        refuses(pattern.factor(&bridge::model(&random.problem(sizes, &others))), "which the pattern does not");
    }
}

#[test]
fn a_trend_is_fixed_by_a_constraint_and_a_measurement_together() {
    let mut study = walk(60, 2);
    study.components.push(0..60);
    refuses(marginals(&study), "singular");
    Random::new(0).measure(&mut study, 1, 1);
    assert!(answer_error(&study) < 1e-7);
}

#[test]
fn a_long_walk_has_the_variances_of_the_closed_form() {
    let n = 100_000;
    let prior = Model::random_walk(n, 1, 0.3).unwrap();
    let found = prior.condition(&summing_to_zero()).unwrap().marginals().unwrap();
    let squares = |k: usize| (k * (k + 1) * (2 * k + 1) / 6) as f64;
    let expected =
        Vec::from_iter((0..n).map(|i| (squares(i) + squares(n - 1 - i)) / (0.3 * (n * n) as f64)));
    assert!(error(&found.nodes.variance(), &expected) < 1e-6);
    assert!((found.log_det - (n as f64).ln() - (n - 1) as f64 * 0.3_f64.ln()).abs() < 1e-5);
}

#[test]
fn long_measurements_stay_beside_the_factor() {
    let mut random = Random::new(0);
    for mut study in [walk(120, 1), walk(120, 2), diagonal(&[0.5; 120])] {
        random.measure(&mut study, 3, 400);
        study.noise[0] = 0.1;
        study.observed.push((7, 0.5));
        let (model, evidence) = bridge::study(&study);
        assert!(model.condition(&evidence).unwrap().model().graph().edge_count() < 240);
        assert!(answer_error(&study) < 1e-6);
        (study.constraints, study.equals) = (random.matrix(2, 120), random.vector(2));
        assert!(answer_error(&study) < 1e-6 && likelihood_error(&study) < 1e-5);
    }
    let mut study = walk(70, 1);
    random.measure(&mut study, 2, 900);
    assert!(draws_error(&study) < 5.5);
}

#[test]
fn a_vague_variable_that_a_constraint_fixes_keeps_its_digits() {
    for vague in [1e-7, 1e-20, 0.0] {
        let mut study = diagonal(&[vague, vague, 1.0, 2.0, 3.0]);
        study.constraints = vec![vec![1.0, 1.0, 1.0, 0.0, 1.0], vec![1.0, -1.0, 0.0, 1.0, 0.0]];
        study.equals = vec![1.0, 2.0];
        assert!(answer_error(&study) < 1e-12, "{vague}");
    }
}

#[test]
fn definiteness_is_judged_on_the_subspace() {
    let mut study = diagonal(&[-1.0, 4.0, 1.0]);
    (study.constraints, study.equals) = (vec![vec![1.0, -1.0, 0.0]], vec![0.5]);
    assert!(answer_error(&study) < 1e-12);
    study.constraints = vec![vec![0.0, 1.0, 1.0]];
    refuses(marginals(&study), "negative direction through variable 1");

    let mut islands = study_of(&bridge::precision(
        &Model::intrinsic(&Graph::from_neighbors([[1], [0], [3], [2]]).unwrap(), 0.1).unwrap(),
    ));
    (islands.constraints, islands.equals) =
        (vec![vec![1.0, 1.0, 0.0, 0.0], vec![0.0, 0.0, 1.0, -1.0]], vec![0.0, 1.0]);
    refuses(marginals(&islands), "free direction in variables 3, 4");
}

#[test]
fn contradictions_name_their_rows() {
    let mut study = walk(4, 1);
    study.constraints =
        vec![vec![1.0, 1.0, 0.0, 0.0], vec![0.0, 0.0, 1.0, 1.0], vec![0.1, 0.1, 0.0, 0.0]];
    study.equals = vec![1.0, 1.0, 0.2];
    refuses(marginals(&study), "satisfy rows 1, 3 of the constraint matrix");
    study.equals[2] = 0.1;
    study.components.push(0..4);
    refuses(marginals(&study), "rows 1, 2 of the constraint matrix together with the sum to zero");
    study.observed = vec![(2, 1.0), (3, 1.0)];
    refuses(
        marginals(&study),
        "row 2 of the constraint matrix together with the observed variables 3, 4",
    );
}

#[test]
fn bad_evidence_is_named() {
    let design = bridge::sparse(&vec![vec![1.0, 0.0]; 3], 2);
    refuses(Measurements::new(design.view(), &[0.0; 3], &[1.0, 0.0, 1.0]), "variance of row 2");
    refuses(Measurements::new(design.view(), &[0.0; 2], &[1.0]), "3 rows, but there are 2 values");
    refuses(Constraints::new(design.view(), &[0.0, 0.0, f64::NAN]), "row 3");
    let evidence = Evidence {
        constraints: Constraints::new(design.view(), &[0.0; 3]).ok(),
        ..Evidence::default()
    };
    refuses(Model::flat(4).unwrap().condition(&evidence), "2 columns, but the model has 4");
    refuses(Graph::from_neighbors([vec![1], vec![]]), "not the other way round");
    refuses(Model::flat(2).unwrap().with_hidden(1).unwrap().observe([(1, 0.0)]), "out of range");
}

#[test]
fn builders_give_the_textbook_matrices() {
    let grid = Model::intrinsic(&Graph::grid(&[2, 3, 4]).unwrap(), 1.0).unwrap();
    assert_eq!(grid.to_sparse(), laplacian(24, &grid_edges(&[4, 3, 2]), 0.0));
    let second = bridge::precision(&Model::random_walk(5, 2, 2.0).unwrap());
    assert_eq!(second[1..3], [[-4.0, 10.0, -8.0, 2.0, 0.0], [2.0, -8.0, 12.0, -8.0, 2.0]]);
    let proper = Model::autoregressive(&Graph::grid(&[3]).unwrap(), 2.0, 0.25).unwrap();
    assert_eq!(bridge::precision(&proper)[1], [-0.5, 4.0, -0.5]);
}

#[test]
fn fifty_thousand_islands_each_sum_to_zero() {
    let pairs = Graph::from_neighbors((0..100_000).map(|node: usize| [node ^ 1])).unwrap();
    let prior = Model::intrinsic(&pairs, 0.5).unwrap();
    let found = prior.condition(&summing_to_zero()).unwrap().marginals().unwrap();
    assert!(
        error(&found.nodes.variance(), &vec![0.5; 100_000]) < 1e-14 && found.log_det.abs() < 1e-6
    );
}

#[test]
fn draws_depend_on_the_seed_and_not_on_the_threads() {
    let prior = Model::intrinsic(&Graph::grid(&[70, 60]).unwrap(), 1.0).unwrap();
    let posterior = prior.condition(&summing_to_zero()).unwrap();
    let draws = |threads, seed| {
        on_threads(threads, || {
            bridge::dense(posterior.solver().unwrap().sample(150, seed).unwrap().matrix()).concat()
        })
    };
    assert!(error(&draws(1, 5), &draws(3, 5)) < 1e-11);
    assert!(error(&draws(1, 5), &draws(1, 6)) > 0.1);
}

#[test]
fn auto_iterates_on_a_large_model_and_still_refuses_a_bad_one() {
    let (sides, request) = ([300, 250], Request { means_only: true, ..Request::default() });
    let means = |shift: f64| {
        let precision = laplacian(75_000, &grid_edges(&sides), shift);
        let model = Model::from_sparse(precision.view(), Random::new(0).vector(75_000)).unwrap();
        let inference = gauss_bp::infer(&model.observe([]).unwrap(), &request)?;
        let Answer::Means { mean, .. } = inference.answer else { panic!("means were asked for") };
        assert!(error(&mean, &Factor::new(&model)?.mean()?) < 1e-8);
        Ok::<_, gauss_bp::Failure>(inference.route)
    };
    assert_eq!(means(0.05).unwrap(), Route::ConjugateGradients);
    assert_eq!(means(1e-8).unwrap(), Route::Cholesky);
    assert!(means(0.0).unwrap_err().to_string().contains("singular"));
    assert!(means(-1e-3).unwrap_err().to_string().contains("negative direction"));
}

#[test]
fn the_iteration_is_right_across_stages_and_the_same_on_any_threads() {
    let (n, mut random) = (600_000, Random::new(0));
    let (precision, truth) = (laplacian(n, &random.graph(n, n), 2.0), random.vector(n));
    let model = Model::from_sparse(precision.view(), truth.clone()).unwrap();
    let potential = model.multiply(&truth).unwrap();
    let model = model.with_potential(potential).unwrap();
    let [one, three] =
        [1, 3].map(|count| on_threads(count, || model.iterate_mean(&Default::default()).unwrap()));
    assert!(one == three && one.1.iterations < 25 && error(&one.0, &truth) < 1e-8);
}

#[test]
fn propagation_reports_the_residual_of_each_sweep() {
    let model = bridge::model(&Random::new(0).loopy_problem());
    for sweeps in [None, Some(4)] {
        let request = Request { method: Method::BeliefPropagation, sweeps, ..Request::default() };
        let inference = gauss_bp::infer(&model.observe([]).unwrap(), &request).unwrap();
        let ((count, last), history) = (inference.iterations.unwrap(), inference.residuals);
        assert!(history.len() == count && history[count - 1] == last && history[0] > 2.0 * last);
    }
}

#[test]
fn many_linked_constraints_are_substituted() {
    let mut random = Random::new(0);
    let edges = Vec::from_iter((0..180).filter(|node| node % 3 > 0).map(|node| (node - 1, node)));
    let (precision, potential) = (laplacian(180, &edges, 0.0), random.vector(180));
    let mut study = Study::new(Problem { sizes: vec![2; 90], precision, potential });
    study.components = Vec::from_iter((0..60).map(|island| 3 * island..3 * island + 3));
    random.measure(&mut study, 40, 3);
    random.measure(&mut study, 1, 500);
    study.observed.push((4, 1.0));
    (study.constraints, study.equals) = (random.matrix(1, 180), vec![2.0]);
    assert!(answer_error(&study) < 1e-10 && likelihood_error(&study) < 1e-10);

    // Equal steps leave a line, whose level is free.
    let mut line = walk(60, 1);
    let second =
        |i: usize, j: usize| [1.0, -2.0, 1.0].get(j.wrapping_sub(i)).copied().unwrap_or(0.0);
    (line.constraints, line.equals) = (oracle::matrix(58, 60, second), vec![0.01; 58]);
    refuses(marginals(&line), "singular");
    random.measure(&mut line, 1, 2);
    assert!(answer_error(&line) < 1e-9 && draws_error(&line) < 5.5);
}

#[test]
fn auto_iterates_under_a_few_constraints() {
    let (n, mut random) = (2500, Random::new(0));
    let mut edges = random.graph(n, 2 * n);
    edges.extend((1..n).map(|node| (node - 1, node)));
    let prior = Model::from_sparse(laplacian(n, &edges, 0.0).view(), random.vector(n)).unwrap();
    let constraints =
        Constraints::new(bridge::sparse(&random.matrix(2, n), n).view(), &[3.0, -40.0]).ok();
    let posterior = prior.condition(&Evidence { constraints, ..summing_to_zero() }).unwrap();
    let (mean, _) = posterior.iterate_mean_if_cheaper(&Default::default()).unwrap().unwrap();
    assert!(error(&mean, &posterior.solver().unwrap().mean().unwrap()) < 1e-8);
}

#[test]
fn rows_that_follow_from_many_others_are_found() {
    for seed in 0..60 {
        let (mut random, mut study) = (Random::new(seed), diagonal(&[1.0; 60]));
        let rows =
            oracle::matrix(40, 60, |_, _| f64::from(random.index(0..15) == 0) * random.normal());
        study.constraints = oracle::product(&random.matrix(3, 40), &rows);
        rows.into_iter().for_each(|row| {
            study.constraints.insert(random.index(0..study.constraints.len()), row)
        });
        study.equals = oracle::apply(&study.constraints, &random.vector(60));
        let error = moments_error(&marginals(&study).unwrap().nodes, &study.answer().0);
        assert!(error < 1e-7, "seed {seed}: {error:e}");
    }
}

#[test]
fn a_long_chain_of_equalities_leaves_one_variable() {
    let n = 50_000;
    let (starts, columns) =
        ((0..n).map(|i| 2 * i).collect(), (1..n).flat_map(|i| [i - 1, i]).collect());
    let steps =
        gauss_graph::sprs::CsMat::new((n - 1, n), starts, columns, [1.0, -1.0].repeat(n - 1));
    let constraints = Some(Constraints::new(steps.view(), &vec![0.0; n - 1]).unwrap());
    let model = Model::from_sparse(laplacian(n, &[], 1.0).view(), vec![3.0; n]).unwrap();
    let found = model
        .condition(&Evidence { constraints, ..Evidence::default() })
        .unwrap()
        .marginals()
        .unwrap();
    assert!(error(found.nodes.mean(), &vec![3.0; n]) < 1e-10);
    assert!(error(&found.nodes.variance(), &vec![1.0 / n as f64; n]) < 1e-10);
}

#[test]
fn a_matrix_need_be_definite_only_under_its_constraints() {
    let shifted = |shift| {
        let mut study = study_of(&bridge::precision(
            &Model::from_sparse(
                laplacian(400, &grid_edges(&[20, 20]), shift).view(),
                vec![0.0; 400],
            )
            .unwrap(),
        ));
        (study.constraints, study.equals) = (vec![vec![1.0; 400]], vec![0.0]);
        study
    };
    let study = shifted(-0.02);
    assert!(moments_error(&marginals(&study).unwrap().nodes, &study.answer().0) < 1e-8);
    refuses(marginals(&shifted(-0.03)), "not positive definite");
}

#[test]
fn the_preconditioner_saves_steps_on_a_graph_without_locality() {
    let (mut random, n) = (Random::new(0), 70_000);
    let precision = laplacian(n, &random.graph(n, 3 * n), 0.1);
    let model = Model::from_sparse(precision.view(), random.vector(n)).unwrap();
    let (mean, convergence) = model.iterate_mean(&Default::default()).unwrap();
    assert!(error(&model.multiply(&mean).unwrap(), model.potential()) < 1e-8);
    assert!(convergence.iterations <= 42, "{convergence}");
}
