//! Dividing rows for cross-validation.

use gauss_core::faer::Mat;
use gauss_core::{Error, random};
use rand::seq::SliceRandom;

use crate::{Data, Moments};

/// How rows are divided for cross-validation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Folds {
    /// The number of folds; 5 by default.
    pub count: usize,
    /// A seed with which to shuffle the rows first. By default folds are contiguous, so that
    /// neighbouring rows of a series do not leak into each other.
    pub shuffle: Option<u64>,
}

impl Default for Folds {
    fn default() -> Self {
        Self { count: 5, shuffle: None }
    }
}

impl Folds {
    /// For each fold, the moments of the other rows, and its own rows.
    pub(crate) fn split(self, data: &Data) -> Result<Vec<(Moments, Mat<f64>)>, Error> {
        let n = data.rows.nrows();
        if !(2..=n).contains(&self.count) {
            return Err(Error::Invalid(format!(
                "the folds must number from 2 to the {n} rows, not {}",
                self.count
            )));
        }
        let mut order = Vec::from_iter(0..n);
        self.shuffle.into_iter().for_each(|seed| order.shuffle(&mut random::seeded(seed)));
        let split = |fold: usize| {
            let (start, end) = (fold * n / self.count, (fold + 1) * n / self.count);
            let training = data.moments_of(&[&order[..start], &order[end..]].concat());
            let in_fold =
                |error| Error::Invalid(format!("without the rows of fold {}, {error}", fold + 1));
            Ok((training.map_err(in_fold)?, data.pick(&order[start..end])))
        };
        (0..self.count).map(split).collect()
    }
}
