//! The graphical lasso, judged by the oracle's own certificate.

use gauss_core::Error;
use gauss_learn::{Data, Failure, Folds, GraphFit, GraphicalLasso, Moments, Penalty};
use gauss_tests::bridge::{self, mat};
use gauss_tests::generate::{Random, grid_edges};
use gauss_tests::oracle::{self, Dense, Normal, error};
use proptest::prelude::*;

use crate::on_threads;

/// Strongly correlated rows in unequal units.
fn rows(random: &mut Random, count: usize, p: usize) -> Dense {
    let (factors, loadings) = (random.matrix(count, 3), random.matrix(3, p));
    let (mixed, units) = (oracle::product(&factors, &loadings), random.vector(p));
    oracle::matrix(count, p, |i, j| (mixed[i][j] + random.normal()) * (0.5 * units[j]).exp())
}

fn moments_of(rows: &Dense) -> Moments {
    Moments::from_rows(mat(rows).as_ref()).unwrap()
}

/// Checks everything that the fit says of itself, for penalties in the data's units.
#[track_caller]
fn check(fit: &GraphFit, covariance: &Dense, penalty: &Dense, tolerance: f64) -> f64 {
    let precision = bridge::precision(fit.model());
    let (kkt, objective, gap) = oracle::lasso_certificate(covariance, penalty, &precision);
    assert_eq!(precision, oracle::transpose(&precision));
    assert!(fit.model().certify().is_ok());
    assert!(
        kkt <= tolerance + 1e-11 && (kkt - fit.kkt).abs() < 1e-10,
        "{kkt:e} against {:e}",
        fit.kkt
    );
    assert!(
        (gap - fit.duality_gap).abs() < 0.02 * gap + 1e-8,
        "{gap:e} against {:e}",
        fit.duality_gap
    );
    objective
}

fn on_correlation_scale(covariance: &Dense, penalty: f64) -> Dense {
    let p = covariance.len();
    oracle::matrix(p, p, |i, j| {
        f64::from(i != j) * penalty * (covariance[i][i] * covariance[j][j]).sqrt()
    })
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn any_penalty_is_certified_on_any_shape(
        seed: u64, count in 3..40_usize, p in 1..30_usize, penalize_diagonal: bool, digits in 2..9,
    ) {
        let mut random = Random::new(seed);
        let (rows, penalty, tolerance) =
            (rows(&mut random, count, p), (random.normal() - 2.0).exp(), 0.1_f64.powi(digits));
        let lasso = GraphicalLasso {
            raw_scale: true,
            penalize_diagonal,
            tolerance,
            ..GraphicalLasso::with_penalty(penalty)
        };
        let (fit, covariance) =
            (lasso.fit(&moments_of(&rows)).unwrap(), oracle::moments(&rows).covariance);
        if digits > 3 {
            let objective = check(
                &fit,
                &covariance,
                &oracle::matrix(p, p, |i, j| f64::from(i != j || penalize_diagonal) * penalty),
                tolerance,
            );
            prop_assert!((objective - fit.objective).abs() < 1e-8);
        }
        prop_assert!(fit.kkt <= tolerance);
    }

    #[test]
    fn a_matrix_of_penalties_frees_and_forbids(seed: u64, p in 2..15_usize) {
        let mut random = Random::new(seed);
        let rows = rows(&mut random, 25, p);
        let drawn = oracle::matrix(p, p, |i, j| {
            [0.0, 0.05, 0.5, f64::INFINITY][random.index(0..3 + usize::from(i != j))]
        });
        let penalty = oracle::matrix(p, p, |i, j| drawn[i.max(j)][i.min(j)]);
        let lasso = GraphicalLasso {
            penalty: Penalty::Matrix(mat(&penalty)),
            raw_scale: true,
            ..GraphicalLasso::default()
        };
        check(
            &lasso.fit(&moments_of(&rows)).unwrap(),
            &oracle::moments(&rows).covariance,
            &penalty,
            1e-7,
        );
    }

    #[test]
    fn a_given_graph_matches_the_sample_on_its_edges(
        seed: u64, p in 2..20_usize, density in 1..5_usize,
    ) {
        let mut random = Random::new(seed);
        let (rows, edges) = (rows(&mut random, p / 2 + 8, p), random.graph(p, density * p / 2));
        let is_free = |i: usize, j: usize| i == j || edges.contains(&(i.min(j), i.max(j)));
        let penalty = oracle::matrix(p, p, |i, j| if is_free(i, j) { 0.0 } else { f64::INFINITY });
        let fit = GraphicalLasso::default().fit_graph(&moments_of(&rows), &edges).unwrap();
        check(&fit, &oracle::moments(&rows).covariance, &penalty, 1e-7);
    }

    #[test]
    fn an_indefinite_matrix_is_solved_or_refuted(
        seed: u64, p in 3..12_usize, penalty in 0.02..0.5_f64,
    ) {
        let mut random = Random::new(seed);
        let drawn = oracle::matrix(p, p, |_, _| (0.6 * random.normal()).tanh());
        let matrix =
            oracle::matrix(p, p, |i, j| if i == j { 1.0 } else { drawn[i.max(j)][i.min(j)] });
        match GraphicalLasso::with_penalty(penalty)
            .fit(&Moments::from_covariance(mat(&matrix), None)?)
        {
            Ok(fit) => _ = check(&fit, &matrix, &on_correlation_scale(&matrix, penalty), 1e-7),
            Err(failure) => {
                prop_assert!(
                    matches!(failure, Failure::Invalid(Error::NoSolution { .. })),
                    "{failure}"
                );
                let shrunk = oracle::matrix(p, p, |i, j| {
                    matrix[i][j] - f64::from(i != j) * matrix[i][j].clamp(-penalty, penalty)
                });
                prop_assert!(oracle::eigenvalues(&shrunk)[0] < 0.0);
            }
        }
    }

    #[test]
    fn rows_are_scored_and_completed_as_by_dense_algebra(seed: u64) {
        let mut random = Random::new(seed);
        let mut rows = rows(&mut random, 12, 6);
        let fit = GraphicalLasso::with_penalty(0.2).fit(&moments_of(&rows)).unwrap();
        let joint = Normal {
            mean: fit.gaussian.mean().to_vec(),
            covariance: oracle::invert(&bridge::precision(fit.model())).0,
        };
        rows.iter_mut()
            .flat_map(|row| &mut row[1..])
            .filter(|_| random.index(0..3) == 0)
            .for_each(|cell| *cell = f64::NAN);
        let (densities, prediction) = (
            fit.gaussian.log_densities(mat(&rows).as_ref())?,
            fit.gaussian.predict(mat(&rows).as_ref())?,
        );
        for (i, row) in rows.iter().enumerate() {
            let observed: Vec<_> =
                row.iter().copied().enumerate().filter(|cell| !cell.1.is_nan()).collect();
            let ((columns, values), given): ((Vec<_>, Vec<_>), _) =
                (observed.iter().copied().unzip(), joint.condition(&observed));
            prop_assert!(
                (densities[i] - joint.marginal(&columns).log_density(&values)).abs() < 1e-10
            );
            prop_assert!(error(&bridge::dense(prediction.mean.as_ref())[i], &given.mean) < 1e-10);
            prop_assert!(
                (0..6)
                    .all(|j| (prediction.variance[(i, j)] - given.covariance[j][j]).abs() < 1e-10)
            );
        }
    }
}

#[test]
fn large_components_are_certified_on_any_number_of_threads() {
    let mut random = Random::new(1);
    let sparse = random.problem(vec![1; 240], &grid_edges(&[20, 12])).normal();
    for (rows, penalty) in [(random.draws(&sparse, 300), 0.15), (rows(&mut random, 60, 230), 0.25)]
    {
        let (moments, lasso) = (moments_of(&rows), GraphicalLasso::with_penalty(penalty));
        let [one, three] =
            [1, 3].map(|threads| on_threads(threads, || lasso.fit(&moments).unwrap()));
        let covariance = oracle::moments(&rows).covariance;
        check(&three, &covariance, &on_correlation_scale(&covariance, penalty), 1e-7);
        assert!(
            error(
                &bridge::precision(one.model()).concat(),
                &bridge::precision(three.model()).concat()
            ) < 1e-12
        );
    }
}

#[test]
fn a_wide_table_gives_what_its_whole_matrix_gives() {
    let moments = moments_of(&Random::new(2).matrix(30, 2100));
    let whole = Moments::from_covariance(moments.covariance(), Some(30)).unwrap();
    let (lasso, penalties) = (GraphicalLasso::default(), [0.8, 0.7, 0.63]);
    let mut edges = 0;
    for (fit, penalty) in
        lasso.path(&moments, penalties).unwrap().map(Result::unwrap).zip(penalties)
    {
        let expected = GraphicalLasso::with_penalty(penalty).fit(&whole).unwrap();
        assert!(
            fit.model().graph() == expected.model().graph()
                && (fit.objective - expected.objective).abs() < 1e-8
        );
        edges = fit.edge_count();
    }
    assert!(edges > 100);
}

#[test]
fn a_cycle_that_no_covariance_completes_is_refuted() {
    let matrix = vec![
        vec![1.0, 0.9, 0.0, -0.9],
        vec![0.9, 1.0, 0.9, 0.0],
        vec![0.0, 0.9, 1.0, 0.9],
        vec![-0.9, 0.0, 0.9, 1.0],
    ];
    let moments = Moments::from_covariance(mat(&matrix), None).unwrap();
    let failure = GraphicalLasso::default()
        .fit_graph(&moments, &[(0, 1), (1, 2), (2, 3), (0, 3)])
        .unwrap_err();
    assert!(matches!(failure, Failure::Invalid(Error::NoSolution { .. })), "{failure}");
}

#[test]
fn an_unfinished_fit_is_an_error() {
    let lasso = GraphicalLasso { max_iterations: 2, ..GraphicalLasso::with_penalty(0.05) };
    assert!(matches!(
        lasso.fit(&moments_of(&rows(&mut Random::new(0), 20, 10))),
        Err(Failure::NotConverged { .. })
    ));
}

#[test]
fn the_other_ways_to_choose() {
    let mut random = Random::new(4);
    let chain = Normal::from_information(
        &[0.0; 12],
        &oracle::matrix(12, 12, |i, j| f64::from(i == j) - 0.4 * f64::from(i.abs_diff(j) == 1)),
    );
    let rows = random.draws(&chain, 200);
    let (cells, lasso) = (mat(&rows), GraphicalLasso::default());
    let data = Data::new(cells.as_ref());
    for wanted in [0, 5, 30, 66] {
        assert_eq!(
            GraphicalLasso { penalty: Penalty::Edges(wanted), ..lasso.clone() }
                .fit(&moments_of(&rows))
                .unwrap()
                .edge_count(),
            wanted
        );
    }

    let best = lasso
        .cross_validate(&data, Folds { count: 2, shuffle: None })
        .unwrap()
        .selection
        .unwrap()
        .best();
    let held_out = |training: &[Vec<f64>], test: &[Vec<f64>]| {
        let fit = GraphicalLasso::with_penalty(best.penalty)
            .fit(&moments_of(&training.to_vec()))
            .unwrap();
        let normal = Normal {
            mean: fit.gaussian.mean().to_vec(),
            covariance: oracle::invert(&bridge::precision(fit.model())).0,
        };
        test.iter().map(|row| normal.log_density(row)).sum::<f64>()
    };
    assert!(
        error(
            &[best.score],
            &[-2.0 * (held_out(&rows[..100], &rows[100..]) + held_out(&rows[100..], &rows[..100]))]
        ) < 1e-7
    );

    let fit = lasso.fit(&moments_of(&rows)).unwrap();
    let [one, three] =
        [1, 3].map(|threads| on_threads(threads, || lasso.bootstrap(&data, &fit, 40, 7).unwrap()));
    assert!(one == three && one != lasso.bootstrap(&data, &fit, 40, 8).unwrap());
    assert!(one.of(6, 5) > 0.9 && one.of(0, 11) < 0.1);
}

#[test]
fn ebic_leaves_the_penalty_on_the_diagonal_out_of_the_likelihood() {
    let random = &mut Random::new(0);
    let truth = random.gaussian(5);
    let rows = random.draws(&truth, 200);
    let penalty = Penalty::PenalizedEbic { gamma: 0.0 };
    let lasso = GraphicalLasso {
        penalty,
        penalize_diagonal: true,
        raw_scale: true,
        ..GraphicalLasso::default()
    };
    let fit = lasso.fit(&Data::new(bridge::mat(&rows).as_ref())).unwrap();
    let precision = bridge::precision(fit.model());
    let trace = oracle::dot(&precision.concat(), &oracle::moments(&rows).covariance.concat());
    let log_det: f64 = oracle::eigenvalues(&precision).iter().map(|value| value.ln()).sum();
    let expected = 200.0 * (trace - log_det) + fit.edge_count() as f64 * 200_f64.ln();
    assert!((fit.selection.unwrap().best().score - expected).abs() < 1e-3);
}
