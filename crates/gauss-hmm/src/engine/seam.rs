//! Telling whether two passes have come to the same state.

use super::forward::Forward;
use super::record::Record;
use super::steady::{SETTLED, is_unchanged};

/// What a few roundings leave in a mean, as a share of it.
const ROUNDING: f64 = 16.0 * f64::EPSILON;
/// The most that the rounding of other means may excuse, in standard deviations.
const MOST_INHERITED: f64 = 1e-8;

/// The state's distribution at one row.
pub(super) struct Moments {
    mean: Vec<f64>,
    covariance: Vec<f64>,
}

impl Moments {
    pub(super) fn of_filter(filter: &mut Forward) -> Self {
        let states = filter.shared.model.states();
        let (mut mean, mut covariance) = (vec![0.0; states], vec![0.0; states * states]);
        filter.read(&mut mean, &mut covariance);
        Self { mean, covariance }
    }

    pub(super) fn of_record(record: &Record, t: usize) -> Self {
        let states = record.covariances.side;
        Self {
            mean: record.means[0][t * states..][..states].to_vec(),
            covariance: record.covariances.get(t).to_vec(),
        }
    }

    /// Whether the two differ by no more than rounding. An undetermined state agrees with nothing.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let states = self.mean.len();
        is_unchanged(states, &self.covariance, &other.covariance)
            && (0..states).all(|i| (self.mean[i] - other.mean[i]).abs() <= self.rounding(i))
    }

    /// What rounding can leave in the mean of state i. That of a mean far from zero, such as a
    /// trend's level, reaches the states that are correlated with it.
    fn rounding(&self, i: usize) -> f64 {
        let states = self.mean.len();
        let entry = |i: usize, j: usize| self.covariance[i * states + j];
        let passed_on = |j: usize| (entry(i, j) / entry(j, j) * ROUNDING * self.mean[j]).abs();
        let inherited: f64 = (0..states).filter(|&j| entry(j, j) > 0.0).map(passed_on).sum();
        let deviation = entry(i, i).sqrt();
        SETTLED * deviation
            + ROUNDING * self.mean[i].abs()
            + inherited.min(MOST_INHERITED * deviation)
    }
}
