//! Telling whether two passes have come to the same state.

use super::forward::Forward;
use super::record::Record;
use super::steady::{SETTLED, is_unchanged};

/// What a few roundings leave in a mean, as a share of it.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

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
        let deviations = self.covariance.iter().step_by(states + 1).map(|variance| variance.sqrt());
        let pairs = self.mean.iter().zip(deviations);
        // The rounding of a mean that is far from zero reaches the others through the innovations.
        let farthest = (pairs.clone().filter(|&(_, deviation)| deviation > 0.0))
            .fold(0.0, |farthest, (mean, deviation)| f64::max(farthest, mean.abs() / deviation));
        is_unchanged(states, &self.covariance, &other.covariance)
            && pairs.zip(&other.mean).all(|((mean, deviation), other)| {
                (mean - other).abs()
                    <= (SETTLED + ROUNDING * farthest) * deviation + ROUNDING * mean.abs()
            })
    }
}
