//! What the data say of δ, the part of the first state that is not known.
//!
//! It is held as a unit upper triangular U for which the entries of Uδ are independent, with means z
//! and variances σ. That is a QR factorisation without square roots, in which σ = ∞ is a diffuse
//! direction and σ = 0 an exact constraint.

use crate::Model;

/// A coefficient that cancellation has cut to this share of its terms is taken to be zero, where
/// that decides between nothing and everything.
const CANCELLED: f64 = 1e-11;
/// δ is folded in once it adds at most this many times to any state's variance.
const SMALL_ENOUGH: f64 = 100.0;
/// Or once X has grown this much, as it does when the filter for a given δ is unstable.
const GROWN: f64 = 1e4;

/// What one cell is worth once δ is allowed for.
#[derive(Clone, Copy)]
pub(super) enum Worth {
    /// It has this variance, which is zero if it is determined.
    Variance(f64),
    /// It determines a diffuse direction, on which it has this squared loading.
    Diffuse(f64),
}

#[derive(Clone, Debug)]
pub(super) struct Unknown {
    /// The entries of δ, and the padded number of states.
    pub(super) count: usize,
    pub(super) size: usize,
    /// The columns of X.
    pub(super) columns: Vec<f64>,
    pub(super) upper: Vec<f64>,
    pub(super) variances: Vec<f64>,
    /// The steps since a cell last determined a direction.
    pub(super) idle_steps: usize,
    /// z for each series.
    means: Vec<f64>,
    /// The last cell's loadings on δ with the sizes of their terms, and the rotations that took it in.
    row: Vec<[f64; 2]>,
    rotations: Vec<(usize, [f64; 3])>,
    /// XU⁻¹, as [`Unknown::separate`] leaves it.
    pub(super) separated: Vec<f64>,
    /// The states' scales and the size of X when δ was first determined.
    scales: Vec<f64>,
    first_size: Option<f64>,
}

impl Unknown {
    pub(super) fn new(model: &Model, series: usize) -> Self {
        let (size, prior) = (model.packed.size, &model.prior);
        let unit = |&state: &usize| Vec::from_iter((0..size).map(|i| f64::from(i == state)));
        let padded = |j: usize| {
            Vec::from_iter(
                prior.root.col_as_slice(j).iter().copied().chain(std::iter::repeat(0.0)).take(size),
            )
        };
        let known = (0..model.states()).filter(|&j| prior.root[(j, j)] != 0.0).map(padded);
        let columns: Vec<f64> = prior.diffuse.iter().map(unit).chain(known).flatten().collect();
        let count = columns.len() / size;
        Self {
            count,
            size,
            upper: vec![0.0; count * count],
            variances: (0..count)
                .map(|k| if k < prior.diffuse.len() { f64::INFINITY } else { 1.0 })
                .collect(),
            means: vec![0.0; series * count],
            row: vec![[0.0; 2]; count],
            rotations: Vec::with_capacity(count),
            separated: columns.clone(),
            columns,
            scales: vec![0.0; size],
            first_size: None,
            idle_steps: 0,
        }
    }

    /// Takes a cell with this loading, gain and variance given δ.
    pub(super) fn observe(&mut self, loading: &[f64], gain: &[f64], mut variance: f64) -> Worth {
        let Self { count, size, columns, upper, variances, row, rotations, .. } = self;
        for (column, entry) in columns.chunks_exact_mut(*size).zip(row.iter_mut()) {
            *entry = column
                .iter()
                .zip(loading)
                .fold([0.0; 2], |[sum, size], (x, c)| [sum + x * c, size + (x * c).abs()]);
            for (x, gain) in column.iter_mut().zip(gain) {
                let moved = *x - gain * entry[0];
                // Decayed entries go before they turn subnormal, and slow every product.
                *x = if moved.abs() <= 8.0 * f64::EPSILON * x.abs() + 1e-200 { 0.0 } else { moved };
            }
        }
        rotations.clear();
        for k in 0..*count {
            let ([lead, terms], own) = (row[k], variances[k]);
            if lead == 0.0
                || ((own.is_infinite() || variance == 0.0) && lead.abs() <= CANCELLED * terms)
            {
                continue;
            }
            let total = variance + own * lead * lead;
            let (keep, take) = match total {
                0.0 => (1.0, 0.0),
                f64::INFINITY => (0.0, lead.recip()),
                _ => (variance / total, own * lead / total),
            };
            rotations.push((k, [lead, keep, take]));
            for (entry, above) in row.iter_mut().zip(&mut upper[k * *count..]).skip(k + 1) {
                let old =
                    if entry[0].abs() <= 8.0 * f64::EPSILON * entry[1] { 0.0 } else { entry[0] };
                *entry = [old - lead * *above, entry[1] + (terms * *above).abs()];
                *above = keep * *above + take * old;
            }
            if own.is_infinite() {
                (variances[k], self.idle_steps) = (variance / (lead * lead), 0);
                return Worth::Diffuse(lead * lead);
            }
            (variances[k], variance) = (own * keep, total);
        }
        Worth::Variance(variance)
    }

    /// Takes one series' innovation at δ = 0 for the last cell. Returns the true innovation, and
    /// the size of the terms that it was made from.
    pub(super) fn correct(&mut self, series: usize, innovation: f64) -> (f64, f64) {
        let means = &mut self.means[series * self.count..];
        self.rotations.iter().fold(
            (innovation, 0.0),
            |(innovation, terms), &(k, [lead, keep, take])| {
                let explained = lead * means[k];
                means[k] = keep * means[k] + take * innovation;
                (innovation - explained, terms + explained.abs())
            },
        )
    }

    /// The entries of δ that the data have not determined.
    pub(super) fn undetermined(&self) -> impl Iterator<Item = usize> {
        (0..self.count).filter(|&k| self.variances[k].is_infinite())
    }

    /// Sets `separated` to XU⁻¹, the states' loadings on the independent entries.
    pub(super) fn separate(&mut self) {
        let Self { count, size, columns, upper, variances, separated, .. } = self;
        for (k, i) in (0..*count).flat_map(|k| (0..*size).map(move |i| (k, i))) {
            let terms = (0..k).map(|l| separated[l * *size + i] * upper[l * *count + k]);
            let (sum, terms) = terms.fold((columns[k * *size + i], 0.0), |(sum, size), term| {
                (sum - term, size + term.abs())
            });
            separated[k * *size + i] =
                if variances[k].is_infinite() && sum.abs() <= CANCELLED * terms {
                    0.0
                } else {
                    sum
                };
        }
    }

    /// Adds δ's part to a series' mean, after [`Unknown::separate`]. An undetermined state gets NaN.
    pub(super) fn add_mean(&self, series: usize, mean: &mut [f64]) {
        for (k, column) in self.separated.chunks_exact(self.size).enumerate() {
            let weight = if self.variances[k].is_infinite() {
                f64::NAN
            } else {
                self.means[series * self.count + k]
            };
            mean.iter_mut()
                .zip(column)
                .filter(|(_, x)| **x != 0.0)
                .for_each(|(entry, x)| *entry += weight * x);
        }
    }

    /// Adds δ's part to a covariance with the given side, likewise.
    pub(super) fn add_covariance(&self, covariance: &mut [f64], side: usize) {
        for (column, &variance) in self.separated.chunks_exact(self.size).zip(&self.variances) {
            for (row, &a) in covariance.chunks_exact_mut(side).zip(&column[..side]) {
                for (entry, &b) in row.iter_mut().zip(column) {
                    *entry += match variance.is_infinite() {
                        true if a != 0.0 || b != 0.0 => f64::NAN,
                        true => 0.0,
                        false => variance * (a * b),
                    };
                }
            }
        }
    }

    /// Scales `separated` so that the entries of δ have unit variance.
    pub(super) fn standardize(&mut self) {
        for (column, variance) in self.separated.chunks_exact_mut(self.size).zip(&self.variances) {
            column.iter_mut().for_each(|x| *x *= variance.sqrt());
        }
    }

    /// Whether δ can join the predicted covariance `p` without later rows cancelling its digits away.
    pub(super) fn can_fold(&mut self, p: &[f64]) -> bool {
        if self.undetermined().next().is_some() {
            return false;
        }
        self.separate();
        let Self { size: n, variances, separated, scales, first_size, .. } = self;
        let added = |i: usize| {
            variances
                .iter()
                .zip(separated.chunks_exact(*n))
                .map(|(variance, column)| variance * column[i].powi(2))
                .sum::<f64>()
        };
        if (0..*n).all(|i| added(i) <= SMALL_ENOUGH * p[i * *n + i]) {
            return true;
        } else if first_size.is_none() {
            scales
                .iter_mut()
                .enumerate()
                .for_each(|(i, scale)| *scale = (added(i) + p[i * *n + i]).sqrt());
        }
        let sizes = self
            .columns
            .iter()
            .zip(self.scales.iter().cycle())
            .filter(|(_, scale)| **scale > 0.0)
            .map(|(x, scale)| x.abs() / scale);
        let size = sizes.fold(0.0, f64::max);
        size > GROWN * *self.first_size.get_or_insert(size)
    }

    /// X = AX, given Aᵀ.
    pub(super) fn predict(&mut self, transposed: &[f64]) {
        let n = self.size;
        self.idle_steps += 1;
        for (column, variance) in self.columns.chunks_exact_mut(n).zip(&self.variances) {
            let next = &mut self.separated[..n];
            next.fill(0.0);
            column
                .iter()
                .zip(transposed.chunks_exact(n))
                .for_each(|(&x, row)| gauss_core::vector::add_scaled(next, x, row));
            // A season's sum can leave rounding, which a later cell would take for a loading.
            for (i, entry) in next.iter_mut().enumerate().filter(|_| variance.is_infinite()) {
                let terms = column.iter().zip(transposed[i..].iter().step_by(n));
                if *entry != 0.0
                    && entry.abs() <= CANCELLED * terms.map(|(x, a)| (x * a).abs()).sum::<f64>()
                {
                    *entry = 0.0;
                }
            }
            column.copy_from_slice(next);
        }
    }
}
