//! Means and covariances, row by row.

use std::sync::Arc;

use gauss_core::Buffer;
use gauss_core::faer::MatRef;

/// One square block per row. Rows in a steady state share one, and its room is never touched.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blocks {
    pub(crate) side: usize,
    entries: Buffer,
    /// For each row, the row whose room holds its block.
    pub(crate) home: Vec<u32>,
}

impl Blocks {
    pub(crate) fn new(steps: usize, side: usize) -> Self {
        Self { side, entries: Buffer::zeros(steps * side * side), home: vec![0; steps] }
    }

    pub(crate) fn steps(&self) -> usize {
        self.home.len()
    }

    #[inline(always)]
    pub(crate) fn get(&self, t: usize) -> &[f64] {
        let length = self.side * self.side;
        &self.entries[self.home[t] as usize * length..][..length]
    }

    /// Row t's own room, which then holds its block.
    #[inline(always)]
    pub(crate) fn own(&mut self, t: usize) -> &mut [f64] {
        let length = self.side * self.side;
        self.home[t] = t as u32;
        &mut self.entries[t * length..][..length]
    }

    fn view(&self, t: usize) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(self.get(t), self.side, self.side)
    }
}

/// The moments that one pass found. They begin at row `first`, and answer for the rows from the
/// end of the part before up to `end`.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) first: usize,
    pub(crate) end: usize,
    pub(crate) means: Buffer,
    pub(crate) covariances: Arc<Blocks>,
}

/// The distribution at each row: of the state, or in a forecast of the observation.
///
/// Its methods take a row below [`Estimates::steps`]. Where a filter has not yet determined a
/// diffuse state, that state's mean and covariances are NaN.
#[derive(Clone, Debug, Default)]
pub struct Estimates {
    /// The log-likelihood of the series. With q diffuse states it is the limit of
    /// log L + (q/2) log κ under the prior κI.
    pub log_likelihood: f64,
    parts: Vec<Part>,
    pub(crate) lag_one: Option<Blocks>,
}

impl Estimates {
    pub(crate) fn new(log_likelihood: f64, parts: Vec<Part>) -> Self {
        Self { log_likelihood, parts, lag_one: None }
    }

    /// The part that answers for row t, and the row's index in it.
    #[inline]
    fn locate(&self, t: usize) -> (&Part, usize) {
        let part = &self.parts[self.parts.partition_point(|part| part.end <= t)];
        (part, t - part.first)
    }

    /// The number of rows.
    pub fn steps(&self) -> usize {
        self.parts.last().map_or(0, |part| part.end)
    }

    /// The number of values in a mean.
    pub fn dimension(&self) -> usize {
        self.parts.first().map_or(0, |part| part.covariances.side)
    }

    /// The mean at row t.
    pub fn mean(&self, t: usize) -> &[f64] {
        let (part, at) = self.locate(t);
        &part.means[at * part.covariances.side..][..part.covariances.side]
    }

    /// The covariance at row t. It is exactly symmetric, and no variance is negative.
    pub fn covariance(&self, t: usize) -> MatRef<'_, f64> {
        let (part, at) = self.locate(t);
        part.covariances.view(at)
    }

    /// After [`crate::Model::smooth_with_lag_one`]: Cov(x(t+1), x(t)), for any row but the last.
    pub fn lag_one_covariance(&self, t: usize) -> Option<MatRef<'_, f64>> {
        self.lag_one.as_ref().filter(|blocks| t < blocks.steps()).map(|blocks| blocks.view(t))
    }
}
