//! A long series alone is cut into stretches for threads. In a batch it gets the single pass that
//! `smoothing` holds against dense algebra.

use gauss_core::faer::{Mat, Scale, mat};
use gauss_core::random;
use gauss_hmm::{Estimates, Key, Model, Parameters, Series, Start, StateStart, Varying};
use gauss_tests::generate::Random;
use gauss_tests::oracle::{self, error};

const STEPS: usize = 12_000;
/// Enough for four stretches.
const MORE_STEPS: usize = 26_000;

/// A level with a slope, and a state that decays, under two sensors.
fn trend() -> Parameters {
    Parameters::new(
        mat![[1.0, 1.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 0.5]],
        mat![[1.0, 0.0, 1.0], [1.0, 0.0, -0.5]],
        mat![[0.5, 0.0, 0.1], [0.0, 0.05, 0.0], [0.1, 0.0, 1.0]],
        Mat::identity(2, 2),
    )
}

/// A run of the model, with a tenth of its cells missing.
fn observations(parameters: &Parameters, steps: usize, inputs: &[f64]) -> Vec<f64> {
    let initial_covariance = Start::Known(Mat::identity(3, 3));
    let model = Model::new(Parameters { initial_covariance, ..parameters.clone() }).unwrap();
    let mut cells = model.simulate(&mut random::seeded(0), steps, inputs).unwrap().observations;
    let mut random = Random::new(1);
    cells.iter_mut().filter(|_| random.index(0..10) == 0).for_each(|cell| *cell = f64::NAN);
    cells
}

/// The largest difference past the diffuse start, in standard deviations.
fn distance(found: &Estimates, expected: &Estimates) -> f64 {
    assert_eq!((found.steps(), found.dimension()), (expected.steps(), 3));
    let entries = (5..found.steps()).flat_map(|t| (0..9).map(move |at| (t, at / 3, at % 3)));
    oracle::worst(entries.flat_map(|(t, i, j)| {
        let deviation = |k: usize| expected.covariance(t)[(k, k)].sqrt();
        let spread = found.covariance(t)[(i, j)] - expected.covariance(t)[(i, j)];
        let shift = found.mean(t)[i] - expected.mean(t)[i];
        [spread.abs() / deviation(i) / deviation(j), shift.abs() / deviation(i)]
    }))
}

#[track_caller]
fn check(parameters: Parameters, cells: &[f64], inputs: &[f64]) {
    let model = Model::new(parameters).unwrap();
    let series = Series::new(cells, 2).unwrap().with_inputs(inputs);
    let (filtered, smoothed) = (model.filter(series).unwrap(), model.smooth(series).unwrap());
    let in_one_pass = model.smooth_all(&[series; 2]).unwrap().remove(0);
    let likelihoods = [
        filtered.log_likelihood,
        smoothed.log_likelihood,
        model.log_likelihood(&[series]).unwrap(),
    ];
    let errors = [
        distance(&filtered, &model.filter_all(&[series; 2]).unwrap()[0]),
        distance(&smoothed, &in_one_pass),
        1e3 * error(&likelihoods, &[in_one_pass.log_likelihood; 3]),
    ];
    assert!(oracle::worst(errors) < 1e-9, "{errors:?}");

    let alone = crate::on_threads(1, || model.smooth(series).unwrap());
    assert_eq!((distance(&alone, &smoothed), alone.log_likelihood), (0.0, smoothed.log_likelihood));
}

#[test]
fn stretches_give_what_one_pass_gives() {
    check(trend(), &observations(&trend(), STEPS, &[]), &[]);

    let (mut driven, inputs) = (trend(), Random::new(2).vector(STEPS));
    driven.set(Key::StateInput, mat![[1.0], [0.0], [-2.0]]);
    driven.set(Key::ObservationIntercept, mat![[3.0], [-1.0]]);
    driven.set(Key::ObservationNoise, mat![[1.0, 0.6], [0.6, 1.0]]);
    check(driven.clone(), &observations(&driven, STEPS, &inputs), &inputs);
}

#[test]
fn each_stretch_takes_the_matrices_of_its_own_rows() {
    let mut parameters = trend();
    let varying = |matrix: &Mat<f64>| {
        Varying((0..STEPS).map(|t| matrix * Scale(0.6 + 0.05 * (t % 7) as f64)).collect())
    };
    let Parameters { transition, observation, process_noise, .. } = &mut parameters;
    for constant in [transition, observation, process_noise] {
        *constant = varying(&constant.0[0]);
    }
    parameters.observation_noise = varying(&mat![[1.0, 0.6], [0.6, 1.0]]);
    parameters.state_intercept = Some(varying(&mat![[1.0], [0.0], [2.0]]));
    parameters.observation_intercept = Some(varying(&mat![[3.0], [-1.0]]));
    check(parameters.clone(), &observations(&parameters, STEPS, &[]), &[]);
}

/// Nothing is forgotten during a gap, so the margin beside it is too short.
#[test]
fn a_long_gap_beside_a_seam_changes_nothing() {
    let seam = MORE_STEPS / 4;
    for gap in [seam - 300..seam - 3, seam + 3..seam + 300] {
        let mut parameters = trend();
        parameters.set(Key::Transition, mat![[1.0, 0.2, 0.0], [0.0, 0.5, 0.0], [0.0, 0.0, 0.5]]);
        parameters.set(Key::InitialCovariance, Mat::identity(3, 3));
        let mut cells = observations(&parameters, MORE_STEPS, &[]);
        cells[2 * gap.start..2 * gap.end].fill(f64::NAN);
        check(parameters, &cells, &[]);
    }
}

/// The second state is driven and unseen, so that only its mean shows what a stretch has missed.
#[test]
fn a_very_precise_state_excuses_no_error_in_another() {
    let mut parameters = Parameters::new(
        mat![[1.0, 0.0, 0.0], [0.0, 0.99, 0.0], [0.0, 0.0, 0.5]],
        mat![[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
        Mat::identity(3, 3),
        mat![[1e-24, 0.0], [0.0, 1.0]],
    );
    parameters.set(Key::StateIntercept, mat![[1.0], [0.2], [0.0]]);
    parameters.set(Key::InitialMean, Mat::zeros(3, 1));
    let starts = [StateStart::Diffuse, StateStart::Stationary, StateStart::Stationary];
    parameters.initial_covariance = Start::Each(starts.into());
    let rows =
        (0..MORE_STEPS).map(|t| [t as f64, if t < MORE_STEPS / 3 { f64::NAN } else { 20.0 }]);
    let mut cells = Vec::from_iter(rows.flatten());
    cells[1] = 20.0;
    check(parameters, &cells, &[]);
}

#[test]
fn a_state_that_is_never_forgotten_keeps_all_its_rows() {
    let mut parameters = trend();
    parameters.set(Key::ProcessNoise, mat![[0.5, 0.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 1.0]]);
    check(parameters.clone(), &observations(&parameters, STEPS, &[]), &[]);
}

#[test]
fn an_error_in_a_late_stretch_names_its_row_in_the_series() {
    let mut parameters = trend();
    parameters.set(Key::Observation, mat![[1.0, 0.0, 1.0], [1.0, 0.0, 1.0]]);
    parameters.set(Key::ObservationNoise, Mat::zeros(2, 2));
    let mut cells = observations(&parameters, STEPS, &[]);
    cells[2 * 11_000..][..2].copy_from_slice(&[1.0, 2.0]);
    let error =
        Model::new(parameters).unwrap().filter(Series::new(&cells, 2).unwrap()).unwrap_err();
    assert!(matches!(error, gauss_core::Error::Contradiction { row: 11_000, .. }), "{error}");
}
