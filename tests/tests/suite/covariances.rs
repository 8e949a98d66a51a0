//! The estimates of a covariance.

use gauss_learn::{Covariance, CovarianceEstimator, Data, Folds, Form, StoredDensity, Structure};
use gauss_tests::bridge::{dense, mat, matrix_error};
use gauss_tests::generate::Random;
use gauss_tests::latent::{self, Factors, with_gaps};
use gauss_tests::oracle::{self, Dense, Normal, error};
use proptest::prelude::*;

use crate::seeded;

fn estimate(structure: Structure, rows: &Dense) -> Covariance {
    CovarianceEstimator::new(structure).fit(&Data::new(mat(rows).as_ref())).unwrap()
}

fn correlations(covariance: &Dense, units: &Dense) -> Dense {
    oracle::matrix(units.len(), units.len(), |i, j| {
        covariance[i][j] / (units[i][i] * units[j][j]).sqrt()
    })
}

/// The estimate's density, read back from its stored form, scores and predicts as the dense one does.
fn assert_density_agrees(estimate: Covariance, rows: &Dense, random: &mut Random) {
    let normal = Normal {
        mean: estimate.mean().to_vec(),
        covariance: dense(estimate.matrix().unwrap().as_ref()),
    };
    let text =
        serde_json::to_string(&StoredDensity::from(&estimate.into_density().unwrap())).unwrap();
    let density = serde_json::from_str::<StoredDensity>(&text).unwrap().into_model().unwrap();
    assert!(error(&density.variance().unwrap(), &oracle::diagonal(&normal.covariance)) < 1e-9);
    for rows in [with_gaps(random, rows, 3), rows.clone()] {
        let expected = Vec::from_iter(rows.iter().map(|row| latent::log_density(&normal, row)));
        assert!(error(&density.log_densities(mat(&rows).as_ref()).unwrap(), &expected) < 1e-8);
        let expected =
            Vec::from_iter(rows.iter().map(|row| normal.condition(&latent::observed(row)).mean));
        assert!(
            matrix_error(density.predict(mat(&rows).as_ref()).unwrap().mean.as_ref(), &expected)
                < 1e-8
        );
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn shrinkage_follows_its_definitions(seed: u64, n in 3..14_usize, d in 2..12_usize) {
        let random = &mut Random::new(seed);
        let rows = Factors::random(random, d, 2).draws(random, n);
        let Normal { mean, covariance: s } = oracle::moments(&rows);
        let level = oracle::diagonal(&s).iter().sum::<f64>() / d as f64;
        let target = oracle::matrix(d, d, |i, j| f64::from(i == j) * level);
        let squares = |a: &Dense| oracle::dot(&a.concat(), &a.concat());
        let distance = squares(&oracle::add(&s, -1.0, &target));
        let misfit = |row: &Vec<f64>| squares(&oracle::matrix(d, d, |i, j| (row[i] - mean[i]) * (row[j] - mean[j]) - s[i][j]));
        let ledoit_wolf = rows.iter().map(misfit).sum::<f64>() / (n * n) as f64 / distance;
        let oas = (squares(&s) + (level * d as f64).powi(2)) / ((n + 1) as f64 * distance);

        prop_assert!(matrix_error(estimate(Structure::Sample, &rows).matrix()?.as_ref(), &s) < 1e-12);
        for (structure, weight) in [(Structure::LedoitWolf, ledoit_wolf.min(1.0)), (Structure::Oas, oas.min(1.0))] {
            let (found, expected) = (estimate(structure, &rows), oracle::add(&s, weight, &oracle::add(&target, -1.0, &s)));
            prop_assert!(matrix_error(found.matrix()?.as_ref(), &expected) < 1e-10);
            prop_assert!((found.entry(1, 0) - expected[1][0]).abs() < 1e-10 * level);
            prop_assert_eq!(matches!(found.clone().into_density()?.form(), Form::LowRank(_)), n <= d);
            assert_density_agrees(found, &rows, random);
        }
    }

    /// No feasible matrix on the way to another does better, which for a convex problem is optimality.
    #[test]
    fn the_sparse_estimate_is_feasible_and_optimal(seed: u64, n in 4..8_usize, penalty in 0.02..0.6_f64) {
        let random = &mut Random::new(seed);
        let rows = Factors::random(random, 16, 2).draws(random, n);
        let s = oracle::moments(&rows).covariance;
        let solve = |penalty| correlations(&dense(estimate(Structure::Sparse(penalty), &rows).matrix().unwrap().as_ref()), &s);
        let (found, r) = (solve(penalty), correlations(&s, &s));
        let objective = |a: &Dense| -> f64 {
            let term = |i: usize, j: usize| 0.5 * (a[i][j] - r[i][j]).powi(2) + f64::from(i != j) * penalty * a[i][j].abs();
            oracle::matrix(16, 16, term).concat().iter().sum()
        };
        prop_assert!(oracle::eigenvalues(&found)[0] > 0.999e-4);
        for other in [0.0, 0.9 * penalty, 1.1 * penalty, 1.0].map(solve) {
            prop_assert!(objective(&found) <= objective(&oracle::add(&found, 0.02, &oracle::add(&other, -1.0, &found))) + 1e-7);
        }
    }

    #[test]
    fn given_zeros_satisfy_the_likelihood_equations(seed: u64, count in 0..14_usize) {
        let random = &mut Random::new(seed);
        let (rows, edges) = (Factors::random(random, 7, 2).draws(random, 40), random.graph(7, count));
        let (found, s) = (estimate(Structure::Graph(edges.clone()), &rows), oracle::moments(&rows).covariance);
        let (sigma, r) = (correlations(&dense(found.matrix()?.as_ref()), &s), correlations(&s, &s));
        let (precision, log_det, _) = oracle::invert(&sigma);
        let slope = oracle::add(&oracle::product(&oracle::product(&precision, &r), &precision), -1.0, &precision);
        for (i, j) in (0..7).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let is_free = i == j || edges.contains(&(i, j)) || edges.contains(&(j, i));
            let is_right = if is_free { slope[i][j].abs() < 1e-6 } else { sigma[i][j] == 0.0 };
            prop_assert!(is_right);
        }
        let test = found.deviance.unwrap();
        prop_assert!((test.statistic - 40.0 * (log_det - oracle::invert(&r).1)).abs() < 1e-5);
        prop_assert_eq!(test.degrees_of_freedom, 21 - edges.len());
        assert_density_agrees(found, &rows, random);
    }
}

#[test]
fn cross_validation_keeps_real_correlations_and_drops_most_others() {
    let noise = Random::new(1).matrix(120, 30);
    let rows =
        oracle::matrix(120, 30, |i, j| noise[i][j] + f64::from(j % 2 == 1) * noise[i][j - j % 2]);
    let found = estimate(Structure::SparseByCrossValidation(Folds::default()), &rows);
    let pairs = (0..30).flat_map(|i| (0..i).map(move |j| (i, j)));
    let (real, chance): (Vec<_>, Vec<_>) =
        pairs.filter(|&(i, j)| found.entry(i, j) != 0.0).partition(|(i, j)| i / 2 == j / 2);
    assert!(real.len() == 15 && chance.len() < 150, "{} and {}", real.len(), chance.len());
}

#[test]
fn one_missing_cell_barely_moves_the_shrinkage() {
    let random = &mut Random::new(2);
    let mut rows = random.matrix(80, 6);
    rows.iter_mut().for_each(|row| row[1] += row[0]);
    let whole = estimate(Structure::LedoitWolf, &rows).shrinkage.unwrap();
    rows[3][4] = f64::NAN;
    assert!((estimate(Structure::LedoitWolf, &rows).shrinkage.unwrap() / whole - 1.0).abs() < 0.03);
}

#[test]
fn cross_validation_looks_past_the_penalties_that_need_the_floor() {
    let random = &mut Random::new(0);
    let truth =
        Factors { noise: vec![0.09; 30], loadings: random.matrix(30, 3), mean: vec![0.0; 30] };
    let found =
        estimate(Structure::SparseByCrossValidation(Folds::default()), &truth.draws(random, 500));
    assert!(found.penalty.unwrap() < 0.02, "{:?}", found.penalty);
}

#[test]
fn shrinking_does_not_pass_off_indefinite_correlations() {
    let random = &mut Random::new(0);
    let truth =
        Factors { noise: vec![0.3; 90], loadings: random.matrix(90, 3), mean: vec![0.0; 90] };
    let rows = truth.draws(random, 40);
    let rows = mat(&with_gaps(random, &rows, 10));
    let found = CovarianceEstimator::new(Structure::LedoitWolf).fit(&Data::new(rows.as_ref()));
    assert!(found.unwrap_err().to_string().contains("indefinite"));
}

#[test]
fn given_zeros_are_fitted_beside_a_near_duplicate() {
    for (seed, gap) in (0..4).map(|seed| (seed, 0.1)) {
        let random = &mut Random::new(seed);
        let mut rows = Factors::random(random, 4, 2).draws(random, 200);
        rows.iter_mut().for_each(|row| row[1] = row[0] + gap * random.normal());
        // The pair has the same spouses, so its difference keeps its sample variance.
        let found = estimate(Structure::Graph(vec![(0, 1), (0, 2), (1, 2), (2, 3)]), &rows);
        let difference = |at: &dyn Fn(usize, usize) -> f64| at(0, 0) + at(1, 1) - 2.0 * at(0, 1);
        let sample = oracle::moments(&rows).covariance;
        let ratio = difference(&|i, j| found.entry(i, j)) / difference(&|i, j| sample[i][j]);
        assert!((ratio - 1.0).abs() < 1e-4, "seed {seed}, gap {gap}: {ratio}");
    }
}
