//! The data.

use std::collections::HashMap;
use std::ops::Range;

use gauss_core::Error;

/// Series that share a covariance pass are taken this many at a time, which leaves work for threads.
const GROUP: usize = 32;

/// Observations row by row, where NaN is a missing cell, with any inputs.
#[derive(Clone, Copy, Debug)]
pub struct Series<'a> {
    pub(crate) values: &'a [f64],
    pub(crate) channels: usize,
    pub(crate) inputs: &'a [f64],
}

impl<'a> Series<'a> {
    /// Rows of `channels` values each.
    pub fn new(values: &'a [f64], channels: usize) -> Result<Self, Error> {
        if channels == 0 || !values.len().is_multiple_of(channels) {
            return Err(Error::Invalid(format!(
                "{} values do not make whole rows of {channels}",
                values.len()
            )));
        }
        Ok(Self { values, channels, inputs: &[] })
    }

    /// Adds the inputs, row by row. A forecast needs them for its steps too.
    #[must_use]
    pub fn with_inputs(self, inputs: &'a [f64]) -> Self {
        Self { inputs, ..self }
    }

    /// The number of rows.
    pub fn steps(&self) -> usize {
        self.values.len() / self.channels
    }

    /// Some of the rows as a series, where each has this many `inputs`.
    pub(crate) fn rows(&self, rows: Range<usize>, inputs: usize) -> Self {
        let cut = |cells: &'a [f64], width: usize| &cells[rows.start * width..rows.end * width];
        Self { values: cut(self.values, self.channels), inputs: cut(self.inputs, inputs), ..*self }
    }

    #[inline(always)]
    pub(crate) fn row(&self, t: usize) -> &'a [f64] {
        &self.values[t * self.channels..(t + 1) * self.channels]
    }
}

/// The indices of the series, in groups with the same length and the same gaps.
pub(crate) fn groups(series: &[Series]) -> Vec<Vec<usize>> {
    if series.len() == 1 {
        return vec![vec![0]];
    }
    let (mut open, mut groups) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (index, one) in series.iter().enumerate() {
        let bits = |cells: &[f64]| {
            cells.iter().fold(1_u64, |bits, cell| bits << 1 | u64::from(cell.is_nan()))
        };
        let group =
            open.entry(Vec::from_iter(one.values.chunks(63).map(bits))).or_insert(groups.len());
        if groups.get(*group).is_none_or(|members| members.len() == GROUP) {
            *group = groups.len();
            groups.push(Vec::new());
        }
        groups[*group].push(index);
    }
    groups
}
