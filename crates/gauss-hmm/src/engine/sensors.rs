//! A row's cells as independent readings, with the offsets taken off.

use super::decorrelated::Decorrelated;
use super::kernels::Sensor;
use crate::{Model, Series};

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
    /// The row of the model's matrices at which the data begin.
    origin: usize,
    /// The cells of each series, where they differ from the data's.
    values: Vec<f64>,
    /// Empty unless the noises are correlated.
    decorrelated: Decorrelated,
}

impl<'a> Sensors<'a> {
    pub(super) fn new(model: &'a Model, series: usize, origin: usize) -> Self {
        Self {
            model,
            origin,
            values: vec![0.0; series * model.channels()],
            decorrelated: Decorrelated::new(model),
        }
    }

    /// The row of the model's matrices for row t of the data.
    #[inline(always)]
    pub(super) fn when(&self, t: usize) -> usize {
        self.origin + t
    }

    /// Whether the data's cells can be used as they are.
    #[inline(always)]
    pub(super) fn is_direct(&self) -> bool {
        !(self.model.packed.is_correlated || self.model.packed.has_offsets)
    }

    /// Prepares row t, unless [`Sensors::is_direct`].
    pub(super) fn load(&mut self, rows: Rows, t: usize) {
        let (model, m, when) = (self.model, self.model.channels(), self.when(t));
        if model.packed.is_correlated {
            self.decorrelated.prepare(model, rows.cells(0, t), when);
        }
        for (series, values) in self.values.chunks_exact_mut(m).enumerate() {
            values.copy_from_slice(rows.cells(series, t));
            model.add_offset(false, when, rows.input(model, series, t), -1.0, values);
            if model.packed.is_correlated {
                self.decorrelated.apply(values);
            }
        }
    }

    /// The loadings and the noises at row t.
    #[inline(always)]
    pub(super) fn bank(&self, t: usize) -> Bank<'_> {
        if self.model.packed.is_correlated {
            Bank { loading: &self.decorrelated.loading, noise: &self.decorrelated.noise }
        } else {
            Bank::of(self.model, self.when(t))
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
