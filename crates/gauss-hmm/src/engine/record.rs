//! What a forward pass keeps.

use std::sync::Arc;

use crate::Estimates;
use crate::estimates::Blocks;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keep {
    Nothing,
    /// The moments before each row, which the smoother overwrites with its own.
    Predicted,
    /// The moments after each row, and the innovations.
    Filtered,
}

#[derive(Debug)]
pub(crate) struct Record {
    pub(super) keep: Keep,
    /// By series.
    pub(crate) log_likelihoods: Vec<f64>,
    pub(super) means: Vec<Vec<f64>>,
    pub(super) innovations: Vec<Vec<f64>>,
    pub(super) covariances: Blocks,
    /// The columns of X before each row, for as long as δ was kept apart.
    pub(super) unknown: Vec<f64>,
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
        let steps = if keep == Keep::Nothing { 0 } else { steps };
        let cells = if keep == Keep::Filtered { steps * channels } else { 0 };
        Self {
            keep,
            log_likelihoods: Vec::new(),
            means: (0..series).map(|_| vec![0.0; steps * states]).collect(),
            innovations: vec![vec![f64::NAN; cells]; series],
            covariances: Blocks::new(steps, states),
            unknown: Vec::new(),
            last_variances: vec![f64::INFINITY; channels],
        }
    }

    pub(crate) fn into_estimates(self) -> Vec<Estimates> {
        let covariances = Arc::new(self.covariances);
        let each = self.log_likelihoods.into_iter().zip(self.means).zip(self.innovations);
        each.map(|((log_likelihood, means), innovations)| Estimates {
            log_likelihood,
            means,
            covariances: covariances.clone(),
            lag_one: None,
            innovations,
        })
        .collect()
    }
}
