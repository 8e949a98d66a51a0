//! A row's cells as independent readings, with the offsets taken off.

use super::kernels::Sensor;
use crate::{Model, Series, semidefinite};

/// The data of some series from row `first` on. An online filter has only one row at a time, and
/// the inputs of the row `before`.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) series: &'a [Series<'a>],
    pub(crate) first: usize,
    pub(crate) before: &'a [f64],
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub(super) fn whole(series: &'a [Series<'a>]) -> Self {
        Self { series, first: 0, before: &[] }
    }

    #[inline(always)]
    pub(super) fn cells(&self, series: usize, t: usize) -> &'a [f64] {
        self.series[series].row(t - self.first)
    }

    #[inline(always)]
    pub(super) fn input(&self, model: &Model, series: usize, t: usize) -> &'a [f64] {
        t.checked_sub(self.first)
            .map_or(self.before, |t| model.input(self.series[series].inputs, t))
    }
}

/// With W = LDLᵀ on the observed channels, L⁻¹y has the loadings L⁻¹C and the independent noises D.
/// L has a unit diagonal, so the likelihood is unchanged and cells keep their order.
pub(super) struct Sensors<'a> {
    model: &'a Model,
    /// The cells of each series, where they differ from the data's.
    values: Vec<f64>,
    loading: Vec<f64>,
    noise: Vec<f64>,
    lower: Vec<f64>,
    /// The channels that `lower` was made for.
    observed: Vec<bool>,
}

impl<'a> Sensors<'a> {
    pub(super) fn new(model: &'a Model, series: usize) -> Self {
        let (m, correlated) = (model.channels(), usize::from(model.packed.is_correlated));
        let (loading, lower) =
            (vec![0.0; correlated * m * model.packed.size], vec![0.0; correlated * m * m]);
        Self {
            model,
            values: vec![0.0; series * m],
            loading,
            noise: vec![0.0; m],
            lower,
            observed: vec![false; m],
        }
    }

    /// Whether the data's cells can be used as they are.
    #[inline(always)]
    pub(super) fn is_direct(&self) -> bool {
        !(self.model.packed.is_correlated || self.model.packed.has_offsets)
    }

    /// Prepares row t, unless [`Sensors::is_direct`].
    pub(super) fn load(&mut self, rows: Rows, t: usize) {
        let (model, m) = (self.model, self.model.channels());
        if model.packed.is_correlated {
            self.decorrelate(rows.cells(0, t), t);
        }
        for (series, values) in self.values.chunks_exact_mut(m).enumerate() {
            values.copy_from_slice(rows.cells(series, t));
            model.add_offset(false, t, rows.input(model, series, t), -1.0, values);
            for i in (0..m).filter(|&i| model.packed.is_correlated && self.observed[i]) {
                values[i] -= (0..i)
                    .filter(|&j| self.observed[j])
                    .map(|j| self.lower[i * m + j] * values[j])
                    .sum::<f64>();
            }
        }
    }

    fn decorrelate(&mut self, cells: &[f64], t: usize) {
        let Self { model, loading, noise, lower, observed, .. } = self;
        let (n, m) = (model.packed.size, model.channels());
        if model.packed.is_invariant
            && observed.iter().zip(cells).all(|(&seen, cell)| seen != cell.is_nan())
        {
            return;
        }
        observed.iter_mut().zip(cells).for_each(|(seen, cell)| *seen = !cell.is_nan());
        // The model has checked the whole matrix, so every part of it is semidefinite.
        let _ = semidefinite::factor(
            model.parameters.observation_noise.at(t),
            |i| observed[i],
            lower,
            noise,
        );
        loading.copy_from_slice(model.packed.loading.at(t));
        for (i, k) in (0..m).filter(|&i| observed[i]).flat_map(|i| (0..n).map(move |k| (i, k))) {
            let terms = (0..i).map(|j| lower[i * m + j] * loading[j * n + k]);
            let (sum, size) = terms.fold((loading[i * n + k], 0.0), |(sum, size), term| {
                (sum - term, size + term.abs())
            });
            loading[i * n + k] = if sum.abs() <= 16.0 * f64::EPSILON * size { 0.0 } else { sum };
        }
    }

    /// The loadings and the noises at row t.
    #[inline(always)]
    pub(super) fn bank(&self, t: usize) -> Bank<'_> {
        if self.model.packed.is_correlated {
            Bank { loading: &self.loading, noise: &self.noise }
        } else {
            Bank::of(self.model, t)
        }
    }

    #[inline(always)]
    pub(super) fn value(&self, rows: &Rows, series: usize, t: usize, channel: usize) -> f64 {
        if self.is_direct() {
            rows.cells(series, t)[channel]
        } else {
            self.values[series * self.model.channels() + channel]
        }
    }
}

/// The independent sensors of one row.
#[derive(Clone, Copy)]
pub(super) struct Bank<'a> {
    loading: &'a [f64],
    noise: &'a [f64],
}

impl<'a> Bank<'a> {
    #[inline(always)]
    pub(super) fn of(model: &'a Model, t: usize) -> Self {
        Self { loading: model.packed.loading.at(t), noise: model.packed.noise.at(t) }
    }

    #[inline(always)]
    pub(super) fn loadings(self, size: usize, channels: std::ops::Range<usize>) -> &'a [f64] {
        &self.loading[channels.start * size..channels.end * size]
    }

    #[inline(always)]
    pub(super) fn sensor(self, size: usize, channel: usize) -> Sensor<'a> {
        Sensor { loading: &self.loading[channel * size..][..size], noise: self.noise[channel] }
    }
}
