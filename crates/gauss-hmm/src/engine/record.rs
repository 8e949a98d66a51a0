//! What a forward pass keeps.

use std::sync::Arc;

use gauss_core::Buffer;

use super::rebase::Operation;
use crate::Estimates;
use crate::estimates::{Blocks, Part};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keep {
    Nothing,
    /// The moments before each row, which the smoother overwrites with its own.
    ForSmoother,
    /// The moments after each row.
    Filtered,
    /// The standardised innovations.
    Innovations,
}

impl Keep {
    pub(super) fn has_moments(self) -> bool {
        matches!(self, Self::ForSmoother | Self::Filtered)
    }
}

#[derive(Debug)]
pub(crate) struct Record {
    pub(super) keep: Keep,
    /// By series.
    pub(crate) log_likelihoods: Vec<f64>,
    pub(super) means: Vec<Buffer>,
    pub(crate) innovations: Vec<Vec<f64>>,
    pub(super) covariances: Blocks,
    /// The columns of X before each row, for as long as δ was kept apart.
    pub(super) unknown: Vec<f64>,
    pub(super) rebasings: Vec<Operation>,
    /// The least ρ of [`super::careful`], where any was small enough to need that.
    pub(crate) least_share: Option<f64>,
    /// Whether some cell was an exact constraint on δ, whose effect the smoother's scores lack.
    pub(crate) is_constrained: bool,
    /// The variance of each channel's last innovation.
    pub(crate) last_variances: Vec<f64>,
}

impl Record {
    pub(super) fn new(
        keep: Keep,
        series: usize,
        steps: usize,
        states: usize,
        channels: usize,
    ) -> Self {
        let cells = if keep == Keep::Innovations { steps * channels } else { 0 };
        let steps = if keep.has_moments() { steps } else { 0 };
        Self {
            keep,
            log_likelihoods: Vec::new(),
            means: (0..series).map(|_| Buffer::zeros(steps * states)).collect(),
            innovations: vec![vec![f64::NAN; cells]; series],
            covariances: Blocks::new(steps, states),
            unknown: Vec::new(),
            rebasings: Vec::new(),
            least_share: None,
            is_constrained: false,
            last_variances: vec![f64::INFINITY; channels],
        }
    }

    /// Each series' estimates.
    pub(crate) fn into_estimates(mut self) -> Vec<Estimates> {
        let (totals, steps) = (std::mem::take(&mut self.log_likelihoods), self.covariances.steps());
        let parts = totals.into_iter().zip(self.into_parts(0, steps));
        parts.map(|(total, part)| Estimates::new(total, vec![part])).collect()
    }

    /// Each series' moments, where the record began at row `first` and holds good before row `end`.
    pub(super) fn into_parts(self, first: usize, end: usize) -> impl Iterator<Item = Part> {
        let covariances = Arc::new(self.covariances);
        let part = move |means| Part { first, end, means, covariances: covariances.clone() };
        self.means.into_iter().map(part)
    }
}
