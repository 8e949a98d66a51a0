//! The likelihood, the filter, the smoother and forecasts, on one series or many.

use std::sync::Arc;

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Error, dense, parallel};
use gauss_graph::ensure_memory;

use crate::engine::{self, Detail, Keep, Record};
use crate::estimates::{Blocks, Part};
use crate::{Estimates, Key, Model, OnlineFilter, Series, series};

impl Model {
    /// The log-likelihood, summed over the series, in memory that does not grow with their length.
    pub fn log_likelihood(&self, series: &[Series]) -> Result<f64, Error> {
        Ok(self.estimate(series, Keep::Nothing)?.iter().map(|one| one.log_likelihood).sum())
    }

    /// The state at each row given the rows up to it.
    pub fn filter(&self, series: Series) -> Result<Estimates, Error> {
        Ok(self.filter_all(&[series])?.remove(0))
    }

    /// The state at each row given all rows.
    pub fn smooth(&self, series: Series) -> Result<Estimates, Error> {
        Ok(self.smooth_all(&[series])?.remove(0))
    }

    /// [`Model::filter`] on many series, in parallel. Those with the same gaps share their covariances.
    pub fn filter_all(&self, series: &[Series]) -> Result<Vec<Estimates>, Error> {
        self.ensure_room(series)?;
        self.estimate(series, Keep::Filtered)
    }

    /// [`Model::smooth`] on many series, in parallel. Those with the same gaps share their covariances.
    pub fn smooth_all(&self, series: &[Series]) -> Result<Vec<Estimates>, Error> {
        self.ensure_room(series)?;
        self.estimate(series, Keep::ForSmoother)
    }

    /// For each series, row by row: each cell's error of prediction from all earlier cells, in column
    /// order, over its standard deviation. It is NaN for a cell that is missing, already determined,
    /// or spent on a diffuse state.
    pub fn innovations(&self, series: &[Series]) -> Result<Vec<Vec<f64>>, Error> {
        self.by_groups(series, |group| {
            Ok(engine::forward(self, group, Keep::Innovations)?.innovations)
        })
    }

    /// As [`Model::smooth`], with the covariance between each row's state and the next.
    pub fn smooth_with_lag_one(&self, series: Series) -> Result<Estimates, Error> {
        self.check(&series, 0).and_then(|()| self.ensure_room(&[series; 2]))?;
        let (d, n) = (self.states(), self.packed.size);
        let mut lag_one = Blocks::new(series.steps().saturating_sub(1), d);
        // x(t+1) is A x(t) plus noise, whose covariance with x(t) is H times `cross`.
        let mut keep = |Detail { t, covariance, next, .. }: &Detail| {
            let Some(next) = next else { return };
            let (a, h) = (self.packed.transition.at(*t), self.packed.state_noise.at(*t));
            for (at, entry) in lag_one.own(*t).iter_mut().enumerate() {
                let (i, j) = (at / d, at % d);
                *entry = (0..d)
                    .map(|k| {
                        a[i * n + k] * covariance[k * n + j] + h[i * n + k] * next.cross[k * n + j]
                    })
                    .sum();
            }
        };
        let mut estimates =
            engine::smooth(self, &[series], Some(&mut keep))?.into_estimates().remove(0);
        estimates.lag_one = Some(lag_one);
        Ok(estimates)
    }

    /// The observations of the next `steps` rows, each given the whole series.
    pub fn forecast(&self, series: Series, steps: usize) -> Result<Estimates, Error> {
        let (m, first) = (self.channels(), series.steps());
        ensure_memory("the forecast", 8.0 * steps as f64 * (m * m + m) as f64)?;
        self.check(&series, steps)?;
        let mut filter = OnlineFilter::new(self);
        (0..first).try_for_each(|t| filter.step(series.row(t), self.input(series.inputs, t)))?;
        let (log_likelihood, unseen) = (filter.log_likelihood()?, vec![f64::NAN; m]);
        let (mut means, mut covariances) = (Vec::new(), Blocks::new(steps, m));
        for (ahead, t) in (first..first + steps).enumerate() {
            filter.step(&unseen, self.input(series.inputs, t))?;
            let (loading, noise) =
                (self.parameters.observation.at(t), self.parameters.observation_noise.at(t));
            let mut mean = dense::apply(loading, filter.mean());
            self.add_offset(false, t, self.input(series.inputs, t), 1.0, &mut mean);
            means.extend(mean);
            let spread = signal_covariance(loading, filter.covariance());
            covariances.own(ahead).iter_mut().enumerate().for_each(|(at, entry)| {
                *entry = spread[(at / m, at % m)] + noise[(at / m, at % m)]
            });
        }
        let (means, covariances) = (means.into(), Arc::new(covariances));
        Ok(Estimates::new(log_likelihood, vec![Part { first: 0, end: steps, means, covariances }]))
    }

    /// [`Model::forecast`] on many series, in parallel.
    pub fn forecast_all(&self, series: &[Series], steps: usize) -> Result<Vec<Estimates>, Error> {
        self.by_groups(series, |group| group.iter().map(|&one| self.forecast(one, steps)).collect())
    }

    /// The mean and variance of one channel's signal Cx + c + Eu at row t: the observation without
    /// its noise. `states` are filtered or smoothed, and `inputs` are those of their series.
    pub fn signal(
        &self,
        states: &Estimates,
        inputs: &[f64],
        t: usize,
        channel: usize,
    ) -> Result<(f64, f64), Error> {
        Error::check_size("the number of states", self.states(), states.dimension())?;
        Error::check_index("channel", channel, self.channels())?;
        let rows = inputs.len().checked_div(self.inputs).unwrap_or(usize::MAX);
        Error::check_index("row", t, rows.min(states.steps()))?;
        let row = |key| match self.parameters.get(key) {
            [] => None,
            list => Some(list[t.min(list.len() - 1)].subrows(channel, 1)),
        };
        let terms = [
            (Key::Observation, states.mean(t)),
            (Key::ObservationIntercept, &[1.0]),
            (Key::ObservationInput, self.input(inputs, t)),
        ];
        let mean =
            terms.into_iter().filter_map(|(key, vector)| Some(dense::apply(row(key)?, vector)[0]));
        let spread = |loading| dense::sandwich(loading, states.covariance(t))[(0, 0)];
        Ok((mean.sum(), row(Key::Observation).map_or(0.0, spread)))
    }

    /// Filters each series, and smooths it if `keep` says so.
    fn estimate(&self, series: &[Series], keep: Keep) -> Result<Vec<Estimates>, Error> {
        self.by_groups(series, |group| {
            if let [only] = series
                && let Some(estimates) = engine::in_stretches(self, *only, keep)
            {
                return Ok(vec![estimates]);
            }
            let record = match keep {
                Keep::ForSmoother => engine::smooth(self, group, None),
                _ => engine::forward(self, group, keep),
            };
            record.map(Record::into_estimates)
        })
    }

    fn ensure_room(&self, series: &[Series]) -> Result<(), Error> {
        let (d, steps) =
            (self.states() as f64, series.iter().map(|one| one.steps() as f64).sum::<f64>());
        ensure_memory("the set of covariances", 8.0 * steps * d * (d + 1.0))
    }

    /// Runs `work` on each group of series with the same gaps, and returns one result per series.
    pub(crate) fn by_groups<T: Send>(
        &self,
        series: &[Series],
        work: impl Fn(&[Series]) -> Result<Vec<T>, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let blame = |index: usize, error: Error| {
            if series.len() > 1 { Error::InSeries { index, error: error.into() } } else { error }
        };
        series
            .iter()
            .enumerate()
            .try_for_each(|(index, one)| self.check(one, 0).map_err(|error| blame(index, error)))?;
        let groups = series::groups(series);
        let run = |members: &Vec<usize>| {
            let culprit = |error| {
                members
                    .iter()
                    .find_map(|&index| Some(blame(index, work(&series[index..=index]).err()?)))
                    .unwrap_or(error)
            };
            let results = work(&Vec::from_iter(members.iter().map(|&index| series[index])));
            results.map_err(|error| if series.len() > 1 { culprit(error) } else { error })
        };
        let pieces = parallel::balanced(groups.len(), |group| {
            8 * groups[group].len() * series[groups[group][0]].values.len()
        });
        let results = parallel::map(pieces, |piece| {
            groups[piece].iter().map(run).collect::<Result<Vec<_>, _>>()
        });
        let results =
            results.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().flatten();
        let mut indexed: Vec<_> = groups.iter().flatten().zip(results).collect();
        indexed.sort_unstable_by_key(|&(index, _)| index);
        Ok(indexed.into_iter().map(|(_, result)| result).collect())
    }
}

/// CPCᵀ, exactly symmetric and with no negative variance.
fn signal_covariance(c: MatRef<f64>, p: MatRef<f64>) -> Mat<f64> {
    let mut result = dense::sandwich(c, p);
    dense::mirror_lower(result.as_mut());
    (0..result.nrows()).for_each(|i| result[(i, i)] = result[(i, i)].max(0.0));
    result
}
