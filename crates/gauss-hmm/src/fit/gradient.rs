//! The exact gradient of the log-likelihood, from one pass of the smoother.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Error, dense};

use super::correlated::Batch;
use super::free::Mask;
use super::marginal;
use crate::engine::{self, Detail, Disturbance};
use crate::{Key, Model, Series, stationary};

/// Sums over all rows and series.
#[derive(Clone, Debug)]
pub(super) struct Gradient {
    pub(super) log_likelihood: f64,
    /// What is maximised.
    pub(super) objective: f64,
    /// By key. For a covariance, each entry is taken to move alone.
    slopes: Vec<Mat<f64>>,
    /// The slope in H, not yet passed on to V and B, and likewise the sum of N.
    pending: [Mat<f64>; 2],
    batch: Batch,
    /// The precision that the data give each state's noise, each entry of v, each channel's noise
    /// and each first state. They set the scales of the search.
    pub(super) information: [Vec<f64>; 4],
    /// Σ E[xxᵀ] over the rows, and the numbers of rows and of series.
    pub(super) second_moment: Mat<f64>,
    pub(super) rows: f64,
    pub(super) series: f64,
    pub(super) input_squares: Vec<f64>,
    pub(super) last_variances: Vec<f64>,
    /// How close the filter came to losing its digits; 1 if it was nowhere near.
    pub(super) least_share: f64,
    /// The channels whose slopes this pass cannot give, because their noise is singular.
    is_unreached: Vec<bool>,
    is_constrained: bool,
}

impl Gradient {
    pub(super) fn new(model: &Model, series: &[Series], mask: &Mask) -> Result<Self, Error> {
        let parts = model.by_groups(series, |group| {
            let mut sums = Self::zeros(model);
            let record = engine::smooth(
                model,
                group,
                Some(&mut |detail| sums.add_row(model, mask, group, detail)),
            )?;
            sums.pass_on_state_noise(model, 0);
            sums.pass_on_batch(model);
            (sums.log_likelihood, sums.last_variances) =
                (record.log_likelihoods.iter().sum(), record.last_variances);
            sums.least_share = record.least_share.unwrap_or(1.0);
            (sums.objective, sums.is_constrained) = (sums.log_likelihood, record.is_constrained);
            if mask.is_marginal {
                let (term, slopes) = marginal::term(model, &group[0])?;
                sums.objective += group.len() as f64 * term;
                [Key::Transition, Key::Observation]
                    .into_iter()
                    .zip(slopes)
                    .for_each(|(key, slope)| sums.add(key, group.len() as f64, slope.as_ref()));
            }
            Ok(std::iter::once(Some(sums)).chain(group[1..].iter().map(|_| None)).collect())
        })?;
        let mut total = parts
            .into_iter()
            .flatten()
            .reduce(Self::merged)
            .ok_or_else(|| Error::Invalid("there is no series to fit".into()))?;
        total.pass_on_stationary_start(model);
        Ok(total)
    }

    fn zeros(model: &Model) -> Self {
        let (d, m, inputs, noises) = (
            model.states(),
            model.channels(),
            model.inputs,
            model.parameters.process_noise.at(0).nrows(),
        );
        Self {
            log_likelihood: 0.0,
            objective: 0.0,
            slopes: crate::model::shapes(d, m, noises, inputs)
                .map(|(rows, columns)| Mat::zeros(rows, columns))
                .to_vec(),
            pending: [Mat::zeros(d, d), Mat::zeros(d, d)],
            batch: Batch::default(),
            information: [d, noises, m, d].map(|length| vec![0.0; length]),
            second_moment: Mat::zeros(d, d),
            rows: 0.0,
            series: 0.0,
            input_squares: vec![0.0; inputs],
            last_variances: Vec::new(),
            least_share: 1.0,
            is_unreached: vec![false; m],
            is_constrained: false,
        }
    }

    pub(super) fn slope(&self, key: Key) -> MatRef<'_, f64> {
        self.slopes[key as usize].as_ref()
    }

    fn add(&mut self, key: Key, weight: f64, slope: MatRef<f64>) {
        add_entries(&mut self.slopes[key as usize], |i, j| weight * slope[(i, j)]);
    }

    fn merged(mut self, other: Self) -> Self {
        Key::ALL.into_iter().for_each(|(key, _)| self.add(key, 1.0, other.slope(key)));
        add_entries(&mut self.second_moment, |i, j| other.second_moment[(i, j)]);
        let own = self.information.iter_mut().chain([&mut self.input_squares]).flatten();
        let own = own.chain([
            &mut self.log_likelihood,
            &mut self.objective,
            &mut self.rows,
            &mut self.series,
        ]);
        let others = other.information.iter().chain([&other.input_squares]).flatten();
        own.zip(others.chain([
            &other.log_likelihood,
            &other.objective,
            &other.rows,
            &other.series,
        ]))
        .for_each(|(sum, term)| *sum += term);
        self.last_variances
            .iter_mut()
            .zip(other.last_variances)
            .for_each(|(least, variance)| *least = least.min(variance));
        self.is_unreached.iter_mut().zip(other.is_unreached).for_each(|(any, one)| *any |= one);
        self.is_constrained |= other.is_constrained;
        self.least_share = self.least_share.min(other.least_share);
        self
    }

    fn add_row(&mut self, model: &Model, mask: &Mask, group: &[Series], detail: &Detail) {
        let (n, count, t) = (model.packed.size, group.len() as f64, detail.t);
        let products = |left: &[f64], right: &[f64], i: usize, j: usize| {
            (0..group.len()).map(|s| left[s * n + i] * right[s * n + j]).sum::<f64>()
        };
        let slope = |noise: &Disturbance, i: usize, j: usize| {
            0.5 * (products(noise.scores, noise.scores, i, j)
                - count * noise.information[i * n + j])
        };
        let total = |noise: &Disturbance, i: usize, weight: &dyn Fn(&Series) -> f64| {
            group
                .iter()
                .enumerate()
                .map(|(s, one)| noise.scores[s * n + i] * weight(one))
                .sum::<f64>()
        };
        self.rows += count;
        if [Key::Transition, Key::Observation].into_iter().any(|key| mask.has(key)) {
            add_entries(&mut self.second_moment, |i, j| {
                products(detail.means, detail.means, i, j) + count * detail.covariance[i * n + j]
            });
        }
        for (sum, k) in self.input_squares.iter_mut().zip(0..) {
            *sum += group.iter().map(|one| model.input(one.inputs, t)[k].powi(2)).sum::<f64>();
        }
        if let Some(next) = &detail.next {
            add_entries(&mut self.pending[0], |i, j| slope(next, i, j));
            add_entries(&mut self.pending[1], |i, j| count * next.information[i * n + j]);
            if mask.has(Key::Transition) {
                add_entries(&mut self.slopes[Key::Transition as usize], |i, j| {
                    products(next.scores, detail.means, i, j) + count * next.cross[i * n + j]
                });
            }
            if model.packed.has_offsets {
                add_entries(&mut self.slopes[Key::StateIntercept as usize], |i, _| {
                    total(next, i, &|_| 1.0)
                });
                add_entries(&mut self.slopes[Key::StateInput as usize], |i, k| {
                    total(next, i, &|one| model.input(one.inputs, t)[k])
                });
            }
            if [Key::ProcessNoise, Key::NoiseLoading]
                .into_iter()
                .any(|key| model.parameters.get(key).len() > 1)
            {
                self.pass_on_state_noise(model, t);
            }
        }
        if let Some(first) = &detail.first {
            self.series += count;
            add_entries(&mut self.slopes[Key::InitialCovariance as usize], |i, j| {
                slope(first, i, j)
            });
            add_entries(&mut self.slopes[Key::InitialMean as usize], |i, _| {
                total(first, i, &|_| 1.0)
            });
            self.information[3]
                .iter_mut()
                .enumerate()
                .for_each(|(i, sum)| *sum += count * first.information[i * n + i]);
        }
        if model.packed.is_correlated || mask.of(Key::ObservationNoise).iter().any(|(i, j)| i != j)
        {
            self.add_correlated_cells(model, group, detail);
        } else {
            self.add_independent_cells(model, mask, group, detail);
        }
    }

    /// A cell's score is W⁻¹ times its smoothed noise, which the smoother has even as W nears zero.
    fn add_independent_cells(
        &mut self,
        model: &Model,
        mask: &Mask,
        group: &[Series],
        detail: &Detail,
    ) {
        let (n, d, t, count) = (model.packed.size, model.states(), detail.t, group.len());
        let (loading, noise) =
            (model.parameters.observation.at(t), model.parameters.observation_noise.at(t));
        for j in (0..model.channels()).filter(|&j| !group[0].row(t)[j].is_nan()) {
            let (scores, information) = (
                &detail.cell_scores[j * detail.stride..][..count],
                count as f64 * detail.cell_information[j],
            );
            self.slopes[Key::ObservationNoise as usize][(j, j)] +=
                0.5 * (scores.iter().map(|score| score * score).sum::<f64>() - information);
            self.information[2][j] += information;
            self.add_cell_scores(model, group, detail, j, scores, mask.has(Key::Observation));
            self.is_unreached[j] |= noise[(j, j)] == 0.0;
            for k in (0..d).filter(|_| mask.has(Key::Observation) && noise[(j, j)] > 0.0) {
                let spread: f64 =
                    (0..d).map(|l| detail.covariance[k * n + l] * loading[(j, l)]).sum();
                self.slopes[Key::Observation as usize][(j, k)] -=
                    count as f64 * spread / noise[(j, j)];
            }
        }
    }

    fn add_cell_scores(
        &mut self,
        model: &Model,
        group: &[Series],
        detail: &Detail,
        j: usize,
        scores: &[f64],
        with_loading: bool,
    ) {
        for ((score, one), mean) in
            scores.iter().zip(group).zip(detail.means.chunks_exact(model.packed.size))
        {
            let mean = &mean[..if with_loading { model.states() } else { 0 }];
            for (key, regressors) in [
                (Key::Observation, mean),
                (Key::ObservationIntercept, &[1.0]),
                (Key::ObservationInput, model.input(one.inputs, detail.t)),
            ] {
                regressors.iter().enumerate().for_each(|(k, regressor)| {
                    self.slopes[key as usize][(j, k)] += score * regressor
                });
            }
        }
    }

    fn add_correlated_cells(&mut self, model: &Model, group: &[Series], detail: &Detail) {
        if !self.batch.admits(model, group[0].row(detail.t)) {
            self.pass_on_batch(model);
        }
        self.batch.push(model, group, detail);
    }

    fn pass_on_batch(&mut self, model: &Model) {
        if self.batch.pass_on(model, &mut self.slopes, &mut self.information[2]).is_err() {
            self.is_unreached.fill(true);
        }
    }

    /// The chain rule through H = BVBᵀ at row t.
    fn pass_on_state_noise(&mut self, model: &Model, t: usize) {
        let (d, parameters) = (model.states(), &model.parameters);
        let loading = parameters
            .noise_loading
            .as_ref()
            .map_or_else(|| Mat::identity(d, d), |loading| loading.at(t).to_owned());
        let [slope, information] =
            std::mem::replace(&mut self.pending, [Mat::zeros(d, d), Mat::zeros(d, d)]);
        let (half, informed) = (
            dense::product(slope.as_ref(), loading.as_ref()),
            dense::product(information.as_ref(), loading.as_ref()),
        );
        self.add(
            Key::ProcessNoise,
            1.0,
            dense::product(loading.transpose(), half.as_ref()).as_ref(),
        );
        self.add(
            Key::NoiseLoading,
            2.0,
            dense::product(half.as_ref(), parameters.process_noise.at(t)).as_ref(),
        );
        self.information[0].iter_mut().enumerate().for_each(|(i, sum)| *sum += information[(i, i)]);
        self.information[1].iter_mut().enumerate().for_each(|(k, sum)| {
            *sum += (0..d).map(|i| loading[(i, k)] * informed[(i, k)]).sum::<f64>()
        });
    }

    /// The chain rule through Σ = AΣAᵀ + H and μ = Aμ + a, whose adjoints are of the same kind.
    fn pass_on_stationary_start(&mut self, model: &Model) {
        let (prior, d) = (&model.prior, model.states());
        let is_own = |state: usize| prior.stationary.contains(&state);
        let own = |matrix: MatRef<f64>| {
            Mat::from_fn(d, d, |i, j| if is_own(i) && is_own(j) { matrix[(i, j)] } else { 0.0 })
        };
        let (transition, moves_mean) =
            (own(model.parameters.transition.at(0)), model.parameters.initial_mean.is_none());
        let mean_slope = Mat::from_fn(d, 1, |i, _| {
            f64::from(moves_mean && is_own(i)) * self.slope(Key::InitialMean)[(i, 0)]
        });
        let adjoints = || {
            stationary::moments(
                transition.transpose(),
                mean_slope.as_ref(),
                own(self.slope(Key::InitialCovariance)).as_ref(),
            )
        };
        let Some((of_mean, of_covariance)) =
            (!prior.stationary.is_empty()).then(adjoints).flatten()
        else {
            return;
        };
        let spread = dense::product(
            dense::product(of_covariance.as_ref(), transition.as_ref()).as_ref(),
            prior.covariance.as_ref(),
        );
        add_entries(&mut self.slopes[Key::Transition as usize], |i, j| {
            2.0 * spread[(i, j)] + of_mean[(i, 0)] * prior.mean[j]
        });
        self.add(Key::StateIntercept, 1.0, of_mean.as_ref());
        self.pending[0] = of_covariance;
        self.pass_on_state_noise(model, 0);
    }

    /// Whether the slopes in row i of `key` are complete. A noiseless channel has no density given
    /// the state, and a noiseless cell that pins the first state has no score.
    pub(super) fn is_exact(&self, model: &Model, key: Key, i: usize) -> bool {
        let is_of_channel = matches!(
            key,
            Key::ObservationNoise | Key::ObservationIntercept | Key::ObservationInput
        );
        let needs_density =
            key == Key::Observation || (is_of_channel && model.packed.is_correlated);
        !(self.is_constrained || (needs_density && self.is_unreached[i]))
    }
}

#[inline]
pub(super) fn add_entries(target: &mut Mat<f64>, term: impl Fn(usize, usize) -> f64) {
    for j in 0..target.ncols() {
        target
            .col_as_slice_mut(j)
            .iter_mut()
            .enumerate()
            .for_each(|(i, entry)| *entry += term(i, j));
    }
}
