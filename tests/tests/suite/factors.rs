//! The low-rank Gaussian and factor analysis.

use gauss_core::{Failure, LowRankGaussian, random};
use gauss_learn::{Data, FactorAnalysis, FactorFit, Moments, Rotation, StoredFactorModel};
use gauss_tests::bridge::{dense, mat, matrix_error};
use gauss_tests::generate::Random;
use gauss_tests::latent::{self, Factors, with_gaps};
use gauss_tests::oracle::{self, Dense, Normal, error};
use proptest::prelude::*;

use crate::{on_threads, seeded};

fn factors_of(gaussian: &LowRankGaussian) -> Factors {
    Factors {
        mean: gaussian.mean().to_vec(),
        noise: gaussian.noise().to_vec(),
        loadings: dense(gaussian.loadings()),
    }
}

fn low_rank(model: &Factors) -> LowRankGaussian {
    LowRankGaussian::new(model.mean.clone(), model.noise.clone(), mat(&model.loadings)).unwrap()
}

fn fit(analysis: &FactorAnalysis, rows: &Dense) -> FactorFit {
    analysis.fit(&Data::new(mat(rows).as_ref())).unwrap()
}

fn refusal(analysis: &FactorAnalysis, rows: &Dense) -> String {
    analysis.fit(&Data::new(mat(rows).as_ref())).unwrap_err().to_string()
}

fn likelihood(normal: &Normal, rows: &Dense) -> f64 {
    rows.iter().map(|row| latent::log_density(normal, row)).sum()
}

/// The reported likelihood is the model's, and no small change of the model raises it.
fn assert_is_maximum(fit: &FactorFit, rows: &Dense, isotropic: bool, random: &mut Random) {
    let found = factors_of(fit.model.gaussian());
    let top = likelihood(&found.normal(), rows);
    assert!(error(&[fit.log_likelihood.unwrap()], &[top]) < 1e-9);
    let (d, k) = (found.mean.len(), fit.model.factors());
    let (shifts, turns, common) = (random.matrix(2, d), random.matrix(d, k), random.normal());
    for step in [-3e-5, 3e-5] {
        let growth = |i: usize| {
            if fit.at_floor.contains(&i) {
                0.0
            } else if isotropic {
                common
            } else {
                shifts[1][i]
            }
        };
        let nearby = Factors {
            mean: (0..d).map(|i| found.mean[i] + step * fit.deviation[i] * shifts[0][i]).collect(),
            noise: (0..d).map(|i| found.noise[i] * (1.0 + step * growth(i))).collect(),
            loadings: oracle::matrix(d, k, |i, j| {
                found.loadings[i][j] + step * fit.deviation[i] * turns[i][j]
            }),
        };
        assert!(likelihood(&nearby.normal(), rows) < top + 1e-8);
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_low_rank_form_agrees_with_the_dense_one(seed: u64, d in 2..9_usize, k in 0..5_usize) {
        let random = &mut Random::new(seed);
        let model = Factors::random(random, d, k);
        let (normal, gaussian, draws) = (model.normal(), low_rank(&model), model.draws(random, 6));
        let rows = with_gaps(random, &draws, 3);
        let (densities, prediction) = (gaussian.log_densities(mat(&rows).as_ref())?, gaussian.predict(mat(&rows).as_ref())?);
        for (at, row) in rows.iter().enumerate() {
            let (given, rest) = (normal.condition(&latent::observed(row)), Vec::from_iter((0..d).filter(|&j| row[j].is_nan())));
            prop_assert!((densities[at] - latent::log_density(&normal, row)).abs() < 1e-9);
            prop_assert!(error(&dense(prediction.mean.as_ref())[at], &given.mean) < 1e-9);
            prop_assert!((0..d).all(|j| (prediction.variance[(at, j)] - given.covariance[j][j]).abs() < 1e-9 * normal.covariance[j][j]));
            let (found, expected) = (factors_of(&gaussian.condition(&latent::observed(row))?).normal(), given.marginal(&rest));
            prop_assert!(error(&found.mean, &expected.mean) < 1e-9);
            prop_assert!(error(&found.covariance.concat(), &expected.covariance.concat()) < 1e-9);
        }
        prop_assert!((gaussian.log_density(&draws[0])? - normal.log_density(&draws[0])).abs() < 1e-9);
        prop_assert!(error(&gaussian.marginal(&[1, 0])?.variance(), &oracle::diagonal(&normal.marginal(&[1, 0]).covariance)) < 1e-14);
    }

    #[test]
    fn a_fit_is_a_maximum(seed: u64, k in 0..3_usize, is_wide: bool, has_gaps: bool, isotropic: bool) {
        let random = &mut Random::new(seed);
        let (n, d) = if is_wide { (14, 16) } else { (60, 7) };
        let mut rows = Factors::random(random, d, 2).draws(random, n);
        if isotropic {
            rows = random.matrix(n, d);
        }
        if has_gaps {
            rows = with_gaps(random, &rows, 8);
        }
        let analysis = FactorAnalysis { isotropic, starts: 2.try_into().ok(), ..FactorAnalysis::with_factors(k) };
        assert_is_maximum(&fit(&analysis, &rows), &rows, isotropic, random);
    }

    #[test]
    fn rotations_keep_the_covariance_and_order_the_factors(seed: u64) {
        let random = &mut Random::new(seed);
        let rows = Factors::random(random, 10, 3).draws(random, 300);
        let rotated = |rotation| fit(&FactorAnalysis { rotation, starts: 1.try_into().ok(), ..FactorAnalysis::with_factors(3) }, &rows);
        let common = |fit: &FactorFit| {
            let loadings = dense(fit.standardized_loadings().as_ref());
            oracle::product(&oracle::product(&loadings, &dense(fit.model.factor_correlation())), &oracle::transpose(&loadings))
        };
        let plain = common(&rotated(Rotation::None));
        for fit in [Rotation::Varimax, Rotation::Promax, Rotation::Oblimin].map(rotated) {
            let columns = dense(fit.standardized_loadings().transpose());
            prop_assert!(error(&common(&fit).concat(), &plain.concat()) < 1e-10);
            prop_assert!(columns.is_sorted_by_key(|column| -oracle::dot(column, column)));
            prop_assert!(columns.iter().all(|column| column.iter().sum::<f64>() > 0.0));
        }
    }
}

#[test]
fn draws_have_the_low_rank_moments() {
    let model = Factors::random(&mut Random::new(1), 4, 2);
    let (found, expected) = (
        oracle::moments(&dense(low_rank(&model).sample(&mut random::seeded(1), 40_000).as_ref())),
        model.normal(),
    );
    let unit = |i: usize| expected.covariance[i][i].sqrt();
    for (i, j) in (0..4).flat_map(|i| (0..4).map(move |j| (i, j))) {
        assert!((found.mean[i] - expected.mean[i]).abs() < 0.02 * unit(i));
        assert!(
            (found.covariance[i][j] - expected.covariance[i][j]).abs() < 0.03 * unit(i) * unit(j)
        );
    }
}

/// These sizes iterate on a subspace, with a clear last factor and with one too many.
#[test]
fn large_fits_satisfy_the_likelihood_equations_on_any_threads() {
    let random = &mut Random::new(2);
    for (n, d, k) in [(150, 2500, 2), (150, 600, 3), (400, 160, 2)] {
        let rows = Factors::random(random, d, 2).draws(random, n);
        let analysis = FactorAnalysis {
            rotation: Rotation::None,
            starts: 1.try_into().ok(),
            ..FactorAnalysis::with_factors(k)
        };
        let [fit, again] = [1, 3].map(|threads| on_threads(threads, || fit(&analysis, &rows)));
        assert!(error(&fit.uniquenesses(), &again.uniquenesses()) < 1e-9);

        // RΨ⁻¹Λ = Λ(I + ΛᵀΨ⁻¹Λ), and the diagonal is fitted exactly.
        let (loadings, noise, mean) = (
            dense(fit.standardized_loadings().as_ref()),
            fit.uniquenesses(),
            fit.model.gaussian().mean(),
        );
        let z = oracle::matrix(n, d, |i, j| {
            (rows[i][j] - mean[j]) / (fit.deviation[j] * (n as f64).sqrt())
        });
        let weighted = oracle::matrix(d, k, |i, j| loadings[i][j] / noise[i]);
        let left = oracle::product(&oracle::transpose(&z), &oracle::product(&z, &weighted));
        let right = oracle::add(
            &loadings,
            1.0,
            &oracle::product(&loadings, &oracle::product(&oracle::transpose(&loadings), &weighted)),
        );
        assert!(error(&left.concat(), &right.concat()) < 1e-6);
        assert!(
            (0..d).all(|i| (oracle::dot(&loadings[i], &loadings[i]) + noise[i] - 1.0).abs() < 2e-6)
        );
    }
}

#[test]
fn bic_finds_the_number_of_factors() {
    let random = &mut Random::new(3);
    for (n, d, k) in [(500, 12, 0), (500, 12, 3), (60, 300, 4)] {
        let rows = Factors::random(random, d, k).draws(random, n);
        for rows in [with_gaps(random, &rows, 20), rows] {
            assert_eq!(fit(&FactorAnalysis::default(), &rows).model.factors(), k);
        }
    }
}

#[test]
fn a_repeated_column_stops_at_the_floor() {
    let random = &mut Random::new(4);
    let mut rows = Factors::random(random, 7, 1).draws(random, 80);
    rows.iter_mut().for_each(|row| row.push(3.0 * row[2]));
    for floor in [1e-2, 1e-4, FactorAnalysis::LEAST_FLOOR] {
        let fit = fit(&FactorAnalysis { floor, ..FactorAnalysis::with_factors(2) }, &rows);
        assert!(fit.at_floor == [2, 7] && fit.test.is_none());
    }
}

#[test]
fn a_singular_covariance_gives_the_fit_of_its_rows() {
    let random = &mut Random::new(5);
    let rows = Factors::random(random, 20, 2).draws(random, 12);
    let moments =
        Moments::from_covariance(mat(&oracle::moments(&rows).covariance), Some(12)).unwrap();
    let analysis = FactorAnalysis::with_factors(2);
    assert!(
        error(
            &analysis.fit(&moments).unwrap().uniquenesses(),
            &fit(&analysis, &rows).uniquenesses()
        ) < 1e-5
    );
}

#[test]
fn what_cannot_be_fitted_is_named() {
    let random = &mut Random::new(6);
    let (two, rows) = (FactorAnalysis::with_factors(2), random.matrix(30, 8));
    assert!(
        refusal(&two, &random.matrix(30, 4)).contains("4 variables can identify at most 1 factor")
    );
    assert!(refusal(&two, &random.matrix(3, 9)).contains("3 rows"));
    let hide = |is_hidden: fn(usize, usize) -> bool| {
        oracle::matrix(30, 8, |i, j| if is_hidden(i, j) { f64::NAN } else { rows[i][j] })
    };
    assert!(refusal(&two, &hide(|i, j| j == 5 && i > 2)).contains("3 values of variable 6"));
    assert!(
        refusal(&two, &hide(|i, j| (i < 15) == (j < 4))).contains("no rows link variables 1 and 5")
    );
    let flat = oracle::product(&random.matrix(30, 2), &random.matrix(2, 8));
    assert!(
        FactorAnalysis { isotropic: true, ..two.clone() }
            .fit(&Data::new(mat(&flat).as_ref()))
            .is_err()
    );
    let hurried = FactorAnalysis { max_iterations: 1, ..two }.fit(&Data::new(mat(&rows).as_ref()));
    assert!(matches!(hurried, Err(Failure::NotConverged { .. })));
}

#[test]
fn a_stored_model_embeds_as_the_dense_formula_does() {
    let random = &mut Random::new(7);
    let rows = Factors::random(random, 8, 2).draws(random, 100);
    let model = fit(
        &FactorAnalysis { rotation: Rotation::Promax, ..FactorAnalysis::with_factors(2) },
        &rows,
    )
    .model;
    let text = serde_json::to_string(&StoredFactorModel::from(&model)).unwrap();
    let read = serde_json::from_str::<StoredFactorModel>(&text).unwrap().into_model().unwrap();
    // ΦΛᵀΣ⁻¹(x − μ).
    let normal = factors_of(model.gaussian()).normal();
    let weights = oracle::product(
        &oracle::invert(&normal.covariance).0,
        &oracle::product(&dense(model.loadings()), &dense(model.factor_correlation())),
    );
    let expected =
        oracle::product(&oracle::matrix(100, 8, |i, j| rows[i][j] - normal.mean[j]), &weights);
    assert!(matrix_error(read.embed(mat(&rows).as_ref()).unwrap().as_ref(), &expected) < 1e-9);
}

#[test]
fn two_forms_need_as_many_common_variables_as_factors() {
    let random = &mut Random::new(0);
    let rows = Factors::random(random, 12, 2).draws(random, 400);
    let with_anchors = |anchors: usize| {
        let is_asked = |i: usize, j: usize| if i < 200 { j < 5 + anchors } else { j >= 5 };
        let forms =
            mat(&oracle::matrix(
                400,
                12,
                |i, j| if is_asked(i, j) { rows[i][j] } else { f64::NAN },
            ));
        FactorAnalysis::with_factors(2)
            .fit(&Data::new(forms.as_ref()))
            .map_err(|error| error.to_string())
    };
    assert!(with_anchors(0).unwrap_err().contains("no rows link"));
    assert!(with_anchors(1).unwrap_err().contains("fewer than 2 others link them"));
    assert!(with_anchors(2).is_ok());
}
