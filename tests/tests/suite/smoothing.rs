//! The filter and smoother of gauss-hmm.

use gauss_core::faer::{Mat, mat};
use gauss_core::{Error, random};
use gauss_hmm::{Model, OnlineFilter, Parameters, Series, Start, StateStart, StoredModel};
use gauss_tests::bridge::{self, estimates_error, matrix_error};
use gauss_tests::generate::Random;
use gauss_tests::oracle::{self, error};
use gauss_tests::state_space::System;
use proptest::prelude::*;

fn model(system: &System) -> Model {
    Model::new(bridge::parameters(system)).unwrap()
}

/// Checks every pass of the engine against dense algebra.
#[track_caller]
fn check(system: &System, tolerance: f64) {
    let (model, cells, steps) = (model(system), system.data.concat(), system.data.len());
    let (series, d, expected) =
        (Series::new(&cells, model.channels()).unwrap(), model.states(), system.posterior(steps));
    let (smoothed, with_lag, filtered) = (
        model.smooth(series).unwrap(),
        model.smooth_with_lag_one(series).unwrap(),
        model.filter(series).unwrap(),
    );
    let likelihoods = [
        smoothed.log_likelihood,
        filtered.log_likelihood,
        model.log_likelihood(&[series]).unwrap(),
    ];
    let variables = |t: usize| Vec::from_iter(t * d..(t + 1) * d);
    let lag_error = |t: usize| {
        matrix_error(
            with_lag.lag_one_covariance(t).unwrap(),
            &oracle::pick(&expected.states.covariance, &variables(t + 1), &variables(t)),
        )
    };
    let errors = [
        error(&likelihoods, &[expected.log_likelihood; 3]),
        estimates_error(&smoothed, &expected.states, 0..steps),
        estimates_error(&with_lag, &expected.states, 0..steps),
        0.01 * oracle::worst((0..steps - 1).map(lag_error)),
        estimates_error(&filtered, &system.posterior(6).states, 5..6),
        estimates_error(&filtered, &expected.states, steps - 1..steps),
    ];
    assert!(oracle::worst(errors) < tolerance, "{errors:?}");
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn every_size_and_feature_matches_dense_algebra(seed: u64, d in 1..17_usize, m in 1..6_usize) {
        check(&System::random(&mut Random::new(seed), d, m, 12), 1e-7);
    }

    #[test]
    fn long_series_match_it_through_their_steady_states(seed: u64, d in 1..4_usize) {
        let mut system = System::random(&mut Random::new(seed), d, 1, 90);
        system.transition.iter_mut().flatten().flatten().for_each(|entry| *entry *= 0.6);
        system.data[50][0] = f64::NAN;
        check(&system, 1e-8);
    }

    #[test]
    fn a_batch_and_the_online_filter_give_what_single_series_give(seed: u64, d in 1..6_usize) {
        let system = System::random(&mut Random::new(seed), d, 2, 14);
        let (model, first) = (model(&system), system.data.concat());
        let (scaled, mut gappy) =
            (Vec::from_iter(first.iter().map(|cell| 1.0 - 2.0 * cell)), first.clone());
        gappy[20..22].fill(f64::NAN);
        let series = [&first, &gappy, &scaled].map(|cells| Series::new(cells, 2).unwrap());
        for (together, &one) in model.smooth_all(&series)?.iter().zip(&series) {
            let alone = model.smooth(one)?;
            prop_assert!(
                error(together.mean(3), alone.mean(3)) < 1e-10
                    && error(&[together.log_likelihood], &[alone.log_likelihood]) < 1e-12
            );
        }
        let (mut online, filtered) = (OnlineFilter::new(&model), model.filter(series[0])?);
        system.data.iter().try_for_each(|row| online.step(row, &[]))?;
        prop_assert!(
            error(online.mean(), filtered.mean(13)) < 1e-12
                && matrix_error(online.covariance(), &bridge::dense(filtered.covariance(13)))
                    < 1e-12
        );

        let stored: StoredModel =
            serde_json::from_str(&serde_json::to_string(&StoredModel::from(model.parameters()))?)?;
        prop_assert_eq!(&stored.to_parameters()?, model.parameters());
    }

    #[test]
    fn a_forecast_gives_the_next_cell_its_innovation(seed: u64) {
        let mut system = System::random(&mut Random::new(seed), 3, 2, 10);
        system.data[9][0] = 1.5;
        let (model, cells) = (model(&system), system.data.concat());
        let forecast = model.forecast(Series::new(&cells[..18], 2)?, 1)?;
        let innovation = (1.5 - forecast.mean(0)[0]) / forecast.covariance(0)[(0, 0)].sqrt();
        prop_assert!(
            (model.innovations(&[Series::new(&cells, 2)?])?[0][18] - innovation).abs() < 1e-9
        );
    }
}

/// Given its first state, the filter of this moving average is unstable.
#[test]
fn a_noiseless_moving_average_that_is_not_invertible() {
    let mut random = Random::new(0);
    let system = System {
        transition: vec![vec![vec![0.0, 0.0], vec![1.0, 0.0]]; 90],
        loading: vec![vec![1.0], vec![0.0]],
        process_noise: vec![vec![1.0]],
        observation: vec![vec![vec![1.0, 2.0]]; 90],
        observation_noise: vec![vec![0.0]],
        intercepts: [vec![0.0; 2], vec![0.0]],
        start: oracle::Normal {
            mean: vec![0.0; 2],
            covariance: vec![vec![1.0, 0.0], vec![0.0, 1.0]],
        },
        is_diffuse: false,
        data: random.matrix(90, 1),
    };
    let (cells, expected) = (system.data.concat(), system.posterior(90));
    let smoothed = model(&system).smooth(Series::new(&cells, 1).unwrap()).unwrap();
    assert!(error(&[smoothed.log_likelihood], &[expected.log_likelihood]) < 1e-9);
    assert!(
        error(
            &Vec::from_iter((0..90).flat_map(|t| smoothed.mean(t)).copied()),
            &expected.states.mean
        ) < 1e-7
    );
}

#[test]
fn posterior_draws_have_the_posterior_moments() {
    let system = System::random(&mut Random::new(3), 2, 1, 8);
    let (cells, expected) = (system.data.concat(), system.posterior(8).states);
    let draws = model(&system)
        .sample_states(&mut random::seeded(0), Series::new(&cells, 1).unwrap(), 8000)
        .unwrap();
    let found =
        oracle::moments(&draws.iter().map(|draw| bridge::dense(draw.as_ref()).concat()).collect());
    assert!(error(&found.covariance.concat(), &expected.covariance.concat()) < 0.06);
    assert!((0..16).all(
        |i| (found.mean[i] - expected.mean[i]).abs() < 0.05 * expected.covariance[i][i].sqrt()
    ));
}

#[test]
fn a_diffuse_state_is_unknown_until_it_is_determined() {
    let trend = Parameters::new(
        mat![[1.0, 1.0], [0.0, 1.0]],
        mat![[1.0, 0.0]],
        mat![[0.1, 0.0], [0.0, 0.1]],
        mat![[2.0]],
    );
    let model = Model::new(trend).unwrap();
    let filtered = model.filter(Series::new(&[3.0, 5.0], 1).unwrap()).unwrap();
    assert_eq!((filtered.mean(0)[0], filtered.covariance(0)[(0, 0)]), (3.0, 2.0));
    assert!(
        filtered.mean(0)[1].is_nan()
            && filtered.covariance(0)[(1, 1)].is_nan()
            && model.innovations(&[Series::new(&[3.0, 5.0], 1).unwrap()]).unwrap()[0][1].is_nan()
    );
    assert!(error(filtered.mean(1), &[5.0, 2.0]) < 1e-14);
    assert!(
        model
            .smooth(Series::new(&[3.0, f64::NAN], 1).unwrap())
            .unwrap_err()
            .to_string()
            .contains("diffuse state 2")
    );
}

#[test]
fn bad_models_and_data_are_named() {
    let level = || {
        Parameters::new(mat![[1.0]], mat![[1.0], [2.0]], mat![[1.0]], mat![[0.0, 0.0], [0.0, 0.0]])
    };
    let message = |parameters| Model::new(parameters).unwrap_err().to_string();
    assert!(
        message(Parameters { process_noise: mat![[-1.0]].into(), ..level() })
            .starts_with("process_noise is not a covariance")
    );
    assert!(
        message(Parameters { observation_noise: mat![[1.0]].into(), ..level() })
            .starts_with("observation_noise is 1 by 1")
    );
    assert!(
        message(Parameters { initial_covariance: Start::All(StateStart::Stationary), ..level() })
            .contains("stationary")
    );

    let model = Model::new(level()).unwrap();
    let contradiction = model.smooth(Series::new(&[1.0, 2.0, 3.0, 6.5], 2).unwrap()).unwrap_err();
    assert!(
        matches!(contradiction, Error::Contradiction { row: 1, variable } if variable.index == 1)
    );
    assert!(
        model
            .chain(Series::new(&[1.0, 2.0], 2).unwrap())
            .unwrap_err()
            .to_string()
            .contains("observation_noise is singular")
    );
    assert!(
        model
            .log_likelihood(&[Series::new(&[f64::INFINITY, f64::NAN, 1.0, 2.0], 2).unwrap()])
            .is_err()
    );
}

#[test]
fn a_long_leading_gap_changes_only_the_constant_of_the_likelihood() {
    let parameters = Parameters::new(
        mat![[0.9, 0.1], [0.2, 0.3]],
        mat![[1.0, 0.0]],
        mat![[1.0, 0.0], [0.0, 1.0]],
        mat![[1.0]],
    );
    let (model, cells) = (Model::new(parameters).unwrap(), Random::new(0).vector(20));
    let late = [vec![f64::NAN; 100], cells.clone()].concat();
    let [direct, delayed] =
        [&cells, &late].map(|cells| model.smooth(Series::new(cells, 1).unwrap()).unwrap());
    assert!((delayed.log_likelihood - direct.log_likelihood + 100.0 * 0.25_f64.ln()).abs() < 1e-9);
    assert!(
        error(delayed.mean(100), direct.mean(0)) < 1e-10
            && matrix_error(delayed.covariance(100), &bridge::dense(direct.covariance(0))) < 1e-10
    );
    // Under a flat prior, the mean a step earlier is A⁻¹ times this one.
    assert!(
        error(
            &oracle::apply(&vec![vec![0.9, 0.1], vec![0.2, 0.3]], delayed.mean(97)),
            delayed.mean(98)
        ) < 1e-9
    );
}

/// A trend's posterior reads the same backwards, so the far end of a gap must mirror the near one,
/// where nothing cancels.
#[test]
fn a_trend_keeps_its_variances_at_the_end_of_a_long_gap() {
    let trend = Parameters::new(
        mat![[1.0, 1.0], [0.0, 1.0]],
        mat![[1.0, 0.0]],
        mat![[1.0, 0.0], [0.0, 1.0]],
        mat![[1.0]],
    );
    let model = Model::new(trend).unwrap();
    let cells = [vec![0.0; 100], vec![f64::NAN; 2000], vec![0.0; 100]].concat();
    let series = Series::new(&cells, 1).unwrap();
    for smoothed in [model.smooth(series).unwrap(), model.smooth_with_lag_one(series).unwrap()] {
        let variance = |t: usize| smoothed.covariance(t)[(0, 0)];
        let asymmetry =
            oracle::worst((0..2200).map(|t| (variance(t) / variance(2199 - t) - 1.0).abs()));
        assert!(asymmetry < 1e-6, "{asymmetry}");
    }
}

/// The start joins the state in the middle of the gap. The value is from 60-digit arithmetic.
#[test]
fn a_wide_start_keeps_its_variances_through_a_leading_gap() {
    let mut trend = Parameters::new(
        mat![[1.0, 1.0, 0.0], [0.0, 1.0, 1.0], [0.0, 0.0, 1.0]],
        mat![[1.0, 0.0, 0.0]],
        mat![[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
        mat![[1.0]],
    );
    trend.initial_covariance =
        Start::Known(mat![[1e4, 0.0, 0.0], [0.0, 1e4, 0.0], [0.0, 0.0, 1e4]]);
    let cells = [vec![f64::NAN; 300], vec![0.0; 40]].concat();
    let smoothed = Model::new(trend).unwrap().smooth(Series::new(&cells, 1).unwrap()).unwrap();
    assert!((smoothed.covariance(105)[(1, 1)] - 17_260.6).abs() < 0.05);
}

/// Three readings of one season fix only the level and the slope, so the third says nothing new of
/// the start. With a known start in its place, the answer must be nearly the same.
#[test]
fn readings_of_one_season_determine_no_other() {
    let entry = |i: usize, j: usize| match (i, j) {
        (0, 0 | 1) | (1, 1) => 1.0,
        (2, 2..) => -1.0,
        _ => f64::from(i > 2 && i == j + 1),
    };
    let diagonal = |variance: f64| Mat::from_fn(8, 8, |i, j| f64::from(i == j) * variance);
    let loading = Mat::from_fn(1, 8, |_, j| f64::from(j == 0 || j == 2));
    let noise = Mat::from_fn(8, 8, |i, j| f64::from(i == j && i < 3) * 0.1);
    let diffuse = Parameters::new(Mat::from_fn(8, 8, entry), loading, noise, mat![[1.0]]);
    let vague = Parameters { initial_covariance: Start::Known(diagonal(1e9)), ..diffuse.clone() };
    let mut cells = Random::new(0).vector(42);
    (0..21).filter(|t| t % 7 > 0).for_each(|t| cells[t] = f64::NAN);
    let [found, expected] = [diffuse, vague].map(|parameters| {
        Model::new(parameters).unwrap().smooth(Series::new(&cells, 1).unwrap()).unwrap()
    });
    assert!((0..42).all(|t| error(found.mean(t), expected.mean(t)) < 1e-6));
}

/// As the sensors' noise w shrinks, so does every variance, in proportion.
#[test]
fn precise_sensors_keep_their_digits_or_are_refused() {
    let mut cells = Random::new(1).vector(80);
    [9, 22, 23, 40, 57].into_iter().for_each(|at| cells[at] = f64::NAN);
    let variances = |w: f64| {
        let tracker = Parameters::new(
            mat![[1.0, 1.0], [0.0, 1.0]],
            mat![[1.0, 0.0], [1.0, 1.0]],
            mat![[1.0]],
            mat![[w, 0.0], [0.0, w]],
        );
        let smoothed =
            Model::new(Parameters { noise_loading: Some(mat![[0.5], [1.0]].into()), ..tracker })?
                .smooth(Series::new(&cells, 2)?)?;
        Ok::<_, Error>(Vec::from_iter((0..40).map(|t| smoothed.covariance(t)[(1, 1)] / w)))
    };
    assert!(error(&variances(1e-10).unwrap(), &variances(1e-7).unwrap()) < 1e-4);
    assert!(variances(1e-16).unwrap_err().to_string().contains("exactly 0"));
}

#[test]
fn a_channel_that_combines_the_others_determines_no_diffuse_state() {
    // Channel 3 is 0.1 times the first plus 0.7 times the second, noise included.
    let blend = mat![[1.0, 0.0], [0.0, 1.0], [0.1, 0.7]];
    let (loading, noise) = (mat![[0.3, 0.9, 0.2], [1.1, -0.7, 0.6]], mat![[1.3, 0.2], [0.2, 0.7]]);
    let transition = mat![[1.0, 0.3, 0.0], [0.0, 0.9, 0.4], [0.2, 0.0, 1.0]];
    let likelihood = |blend: gauss_core::faer::MatRef<f64>| {
        let cells = bridge::mat(&Random::new(0).matrix(6, 2)) * blend.transpose();
        let cells = bridge::dense(cells.as_ref()).concat();
        let noise = blend * &noise * blend.transpose();
        let parameters = Parameters::new(
            transition.clone(),
            blend * &loading,
            &transition * transition.transpose(),
            noise,
        );
        Model::new(parameters)
            .unwrap()
            .log_likelihood(&[Series::new(&cells, blend.nrows()).unwrap()])
            .unwrap()
    };
    assert!((likelihood(blend.as_ref()) - likelihood(blend.subrows(0, 2))).abs() < 1e-9);
}
