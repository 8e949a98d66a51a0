//! Fitting hidden Markov models. A wrong gradient shows as a fit that some small move improves.

use gauss_core::faer::{Mat, mat};
use gauss_core::random;
use gauss_hmm::{Fit, Fitting, Free, Key, Model, Parameters, Series, Start, StateStart, Structure};
use gauss_tests::generate::Random;

fn truth() -> Parameters {
    Parameters {
        noise_loading: Some(mat![[1.0, 0.0], [0.4, 1.0]].into()),
        state_intercept: Some(mat![[0.5], [-0.2]].into()),
        state_input: Some(mat![[0.7], [0.3]].into()),
        observation_intercept: Some(mat![[1.0], [2.0], [3.0]].into()),
        observation_input: Some(mat![[0.2], [-0.4], [0.1]].into()),
        initial_covariance: Start::All(StateStart::Stationary),
        ..Parameters::new(
            mat![[0.8, 0.2], [-0.3, 0.5]],
            mat![[1.0, 0.0], [0.0, 1.0], [0.7, -0.6]],
            mat![[1.0, 0.3], [0.3, 0.6]],
            mat![[0.5, 0.0, 0.0], [0.0, 0.4, 0.0], [0.0, 0.0, 0.3]],
        )
    }
}

/// Fits three series, two of them with the same gaps, and checks that the result is a maximum.
#[track_caller]
fn fit_and_check(start: Parameters, free: &[Free]) -> Fit {
    let (model, inputs) = (Model::new(start.clone()).unwrap(), Random::new(0).vector(80));
    let (inputs, m) = (&inputs[..80 * model.inputs()], model.channels());
    let mut runs = [0, 1, 2]
        .map(|seed| model.simulate(&mut random::seeded(seed), 80, inputs).unwrap().observations);
    runs[1].iter_mut().skip(4).step_by(7).for_each(|cell| *cell = f64::NAN);
    let series = runs.each_ref().map(|cells| Series::new(cells, m).unwrap().with_inputs(inputs));
    let fit = Fitting { free: free.to_vec(), ..Fitting::default() }.fit(start, &series).unwrap();
    assert!(fit.history.is_sorted() && fit.history.len() > 1);

    for (&(key, i, j), step) in fit.free.iter().flat_map(|entry| [(entry, 1e-4), (entry, -1e-4)]) {
        let (mut moved, old) =
            (fit.model.parameters().clone(), &fit.model.parameters().get(key)[0]);
        let is_moved = |at| {
            at == (i, j)
                || (at == (j, i) && [Key::ProcessNoise, Key::ObservationNoise].contains(&key))
        };
        moved.set(
            key,
            Mat::from_fn(old.nrows(), old.ncols(), |a, b| {
                old[(a, b)] + step * f64::from(is_moved((a, b)))
            }),
        );
        // The history of a fit starts with its objective.
        let probe =
            Fitting { free: vec![Free::Entry(key, i, j)], tolerance: 1e9, ..Fitting::default() };
        if let Ok(probe) = probe.fit(moved, &series) {
            assert!(
                probe.history[0] < fit.history[fit.history.len() - 1] + 1e-6,
                "{key}[{i},{j}] can still gain"
            );
        }
    }
    fit
}

#[test]
fn every_key_reaches_a_maximum() {
    use Key::*;
    let all = |keys: &[Key]| Vec::from_iter(keys.iter().copied().map(Free::All));
    let fit = fit_and_check(
        truth(),
        &all(&[Transition, ProcessNoise, ObservationNoise, StateIntercept, StateInput]),
    );
    assert!((fit.model.parameters().transition.at(0)[(0, 0)] - 0.8).abs() < 0.15);
    assert_eq!(fit.model.parameters().observation_noise.at(0)[(0, 1)], 0.0);
    fit_and_check(
        truth(),
        &all(&[Observation, NoiseLoading, ObservationIntercept, ObservationInput, InitialMean]),
    );
    fit_and_check(
        truth(),
        &[
            Free::All(Observation),
            Free::All(ObservationNoise),
            Free::Entry(ObservationNoise, 0, 2),
            Free::All(ObservationInput),
        ],
    );
    fit_and_check(
        Parameters { initial_covariance: Start::Known(Mat::identity(2, 2)), ..truth() },
        &all(&[InitialCovariance, Transition]),
    );
}

#[test]
fn a_diffuse_start_is_fitted_by_the_marginal_likelihood_where_it_must_be() {
    let diffuse = || Parameters { initial_covariance: Start::All(StateStart::Diffuse), ..truth() };
    assert!(!fit_and_check(diffuse(), &Fitting::default().free).is_marginal);
    assert!(
        fit_and_check(diffuse(), &[Free::All(Key::Transition), Free::All(Key::Observation)])
            .is_marginal
    );
}

#[test]
fn an_arma_model_has_no_observation_noise() {
    let arma = Parameters {
        noise_loading: Some(mat![[1.0], [0.0]].into()),
        initial_covariance: Start::All(StateStart::Stationary),
        ..Parameters::new(mat![[0.6, 0.0], [1.0, 0.0]], mat![[1.0, 0.4]], mat![[1.0]], mat![[0.0]])
    };
    fit_and_check(
        arma,
        &[
            Free::Entry(Key::Transition, 0, 0),
            Free::Entry(Key::Observation, 0, 1),
            Free::All(Key::ProcessNoise),
            Free::All(Key::ObservationIntercept),
        ],
    );
}

#[test]
fn a_general_model_beats_the_truth_in_any_units() {
    let model =
        Model::new(Parameters { state_input: None, observation_input: None, ..truth() }).unwrap();
    let cells = model.simulate(&mut random::seeded(5), 200, &[]).unwrap().observations;
    let fitted = |unit: f64| {
        let cells = Vec::from_iter(
            cells
                .iter()
                .zip([unit, 1.0, unit.recip()].iter().cycle())
                .map(|(cell, unit)| cell * unit),
        );
        let series = [Series::new(&cells, 3).unwrap()];
        let (start, free) = Structure::General(2).start(&series).unwrap();
        Fitting { free, ..Fitting::default() }.fit(start, &series).unwrap().log_likelihood
    };
    assert!(fitted(1.0) > model.log_likelihood(&[Series::new(&cells, 3).unwrap()]).unwrap());
    assert!((fitted(1e9) - fitted(1.0)).abs() < 1e-5);
}
