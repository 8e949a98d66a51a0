//! Draws from the model and from the posterior.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::random::{self, Rng};
use gauss_core::{Error, dense, vector};
use gauss_graph::ensure_memory;

use crate::{Model, Series, Varying, semidefinite};

/// One run of a model, row by row.
#[derive(Clone, Debug, PartialEq)]
pub struct Simulation {
    /// The hidden states.
    pub states: Vec<f64>,
    /// The observations.
    pub observations: Vec<f64>,
}

impl Model {
    /// Runs the model for `steps` rows. A diffuse state starts at its initial mean.
    pub fn simulate(
        &self,
        rng: &mut impl Rng,
        steps: usize,
        inputs: &[f64],
    ) -> Result<Simulation, Error> {
        ensure_memory(
            "the simulation",
            8.0 * steps as f64 * (self.states() + self.channels()) as f64,
        )?;
        self.check_rows(steps, inputs)?;
        let parameters = &self.parameters;
        // The model has checked that the roots exist.
        let roots = |noise: &Varying| {
            Varying(
                noise
                    .0
                    .iter()
                    .filter_map(|matrix| semidefinite::root(matrix.as_ref()).ok())
                    .collect(),
            )
        };
        let (process, sensor) =
            (roots(&parameters.process_noise), roots(&parameters.observation_noise));
        let mut noise =
            |root: MatRef<f64>| dense::apply(root, &random::standard_normal(rng, root.ncols()));

        let mut state = noise(self.prior.root.as_ref());
        vector::add_scaled(&mut state, 1.0, &self.prior.mean);
        let mut run = Simulation { states: Vec::new(), observations: Vec::new() };
        for t in 0..steps {
            let mut row = noise(sensor.at(t));
            vector::add_scaled(&mut row, 1.0, &dense::apply(parameters.observation.at(t), &state));
            self.add_offset(false, t, self.input(inputs, t), 1.0, &mut row);
            if !row.iter().chain(&state).all(|value| value.is_finite()) {
                return Err(Error::Invalid(format!("the simulation overflows at row {}", t + 1)));
            }
            run.observations.extend(row);
            run.states.extend(&state);
            if t + 1 < steps {
                let shock = noise(process.at(t));
                let mut next = parameters
                    .noise_loading
                    .as_ref()
                    .map(|loading| dense::apply(loading.at(t), &shock))
                    .unwrap_or(shock);
                vector::add_scaled(
                    &mut next,
                    1.0,
                    &dense::apply(parameters.transition.at(t), &state),
                );
                self.add_offset(true, t, self.input(inputs, t), 1.0, &mut next);
                state = next;
            }
        }
        Ok(run)
    }

    /// `count` exact draws of all states given the series, each with one row per step.
    ///
    /// The smoother's error has the same law whatever the data, so each draw is the smoothed mean
    /// plus its error on a simulated series with the same gaps (Durbin and Koopman, 2002).
    pub fn sample_states(
        &self,
        rng: &mut impl Rng,
        series: Series,
        count: usize,
    ) -> Result<Vec<Mat<f64>>, Error> {
        let (smoothed, d) = (self.smooth(series)?, self.states());
        let mut runs = (0..count)
            .map(|_| self.simulate(rng, series.steps(), series.inputs))
            .collect::<Result<Vec<_>, _>>()?;
        for run in &mut runs {
            run.observations
                .iter_mut()
                .zip(series.values)
                .filter(|(_, real)| real.is_nan())
                .for_each(|(cell, _)| *cell = f64::NAN);
        }
        let estimates = self.smooth_all(&Vec::from_iter(
            runs.iter().map(|run| Series { values: &run.observations, ..series }),
        ))?;
        let draw = |(run, estimate): (&Simulation, &crate::Estimates)| {
            Mat::from_fn(series.steps(), d, |t, i| {
                smoothed.mean(t)[i] + (run.states[t * d + i] - estimate.mean(t)[i])
            })
        };
        Ok(runs.iter().zip(&estimates).map(draw).collect())
    }
}
