//! Keeping the undetermined directions apart through a long gap.
//!
//! Under A their columns in X collapse onto the slowest one, or underflow. A flat prior is flat in
//! any basis, so they are recombined, at the price of a Jacobian in the likelihood.

use super::start::Unknown;

/// An elimination that cancels an entry to this share has found it to be zero.
const CANCELLED: f64 = 1e-13;

/// Adds `factor` times one column to another, or with the same index scales it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operation {
    /// The row before which it was made.
    pub(super) row: usize,
    source: usize,
    target: usize,
    factor: f64,
}

impl Operation {
    /// Turns `basis`, which leads from the columns after this operation to the final ones, into
    /// that from the columns before it.
    pub(super) fn prepend(self, basis: &mut [f64], count: usize) {
        for k in 0..count {
            let term = self.factor * basis[self.target * count + k];
            let entry = &mut basis[self.source * count + k];
            *entry = if self.source == self.target { term } else { *entry + term };
        }
    }
}

impl Unknown {
    /// Brings the undetermined columns to echelon form with entries of at most 1, and tells `log` of
    /// each operation. Returns the change in −2 log L.
    pub(super) fn rebase(&mut self, row: usize, mut log: impl FnMut(Operation)) -> f64 {
        let (n, count, mut change) = (self.size, self.count, 0.0);
        for source in 0..count {
            let size = |&i: &usize| self.columns[source * n + i].abs();
            let Some(pivot) = (0..n).max_by(|a, b| size(a).total_cmp(&size(b))) else { continue };
            let largest = self.columns[source * n + pivot];
            if self.variances[source].is_finite() || !largest.is_normal() {
                continue;
            }
            change += 2.0 * largest.abs().ln();
            for target in source..count {
                let factor = if target == source {
                    largest.recip()
                } else {
                    -self.columns[target * n + pivot]
                };
                if self.variances[target].is_infinite() && factor != 0.0 {
                    let apply = |old: f64, other: f64| match old + factor * other {
                        _ if target == source => factor * old,
                        new if new.abs() <= CANCELLED * old.abs() => 0.0,
                        new => new,
                    };
                    (0..n).for_each(|i| {
                        self.columns[target * n + i] =
                            apply(self.columns[target * n + i], self.columns[source * n + i])
                    });
                    (0..target).for_each(|l| {
                        self.upper[l * count + target] =
                            apply(self.upper[l * count + target], self.upper[l * count + source])
                    });
                    log(Operation { row, source, target, factor });
                }
            }
        }
        change
    }
}
