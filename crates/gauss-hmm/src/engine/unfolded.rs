//! The smoother's extra terms in the rows before δ was folded in.
//!
//! There δ is rescaled to have mean 0 and variance I given the rows up to the fold. The columns of X
//! get an r of their own, and B = NX carries the later rows' effect on the covariance of δ with the
//! states.

use gauss_core::kernel::Size;

use super::backward::{Backward, Local};
use super::kernels::{add_outer, add_scaled, combine, dot};
use super::record::Record;

impl Backward<'_> {
    /// Sets the columns of X at row t for the rescaled δ, and moves each mean to δ's posterior mean.
    pub(super) fn load_unknown(&mut self, columns: &mut [f64], t: usize, record: &Record) {
        let (n, unknown) = (self.model.packed.size, &mut self.shared.unknown);
        let (length, (means, own)) =
            (unknown.count * n, columns.split_at_mut(self.series.len() * n));
        while let Some(operation) =
            record.rebasings[..self.rebasings].last().filter(|operation| operation.row > t)
        {
            operation.prepend(&mut self.basis, unknown.count);
            self.rebasings -= 1;
        }
        unknown.columns.fill(0.0);
        for (kept, weights) in record.unknown[t * length..][..length]
            .chunks_exact(n)
            .zip(self.basis.chunks_exact(unknown.count))
        {
            for (column, &weight) in unknown
                .columns
                .chunks_exact_mut(n)
                .zip(weights)
                .filter(|(_, weight)| **weight != 0.0)
            {
                gauss_core::vector::add_scaled(column, weight, kept);
            }
        }
        unknown.separate();
        means
            .chunks_exact_mut(n)
            .enumerate()
            .for_each(|(series, mean)| unknown.add_mean(series, mean));
        unknown.standardize();
        own[..length].copy_from_slice(&unknown.separated);
        for (mean, delta) in means.chunks_exact_mut(n).zip(self.delta.chunks_exact(unknown.count)) {
            delta
                .iter()
                .zip(own.chunks_exact(n))
                .for_each(|(&weight, column)| gauss_core::vector::add_scaled(mean, weight, column));
        }
    }

    /// At the fold: the posterior of δ is N(Xᵀr, I − XᵀNX), and B starts as NX.
    #[inline(always)]
    pub(super) fn unfold(&mut self, size: impl Size, local: &mut Local, record: &Record) {
        let (n, q, count) = (size.get(), self.shared.unknown.count, self.series.len());
        self.load_unknown(local.columns, self.apart, record);
        let (own, (scores, carried)) =
            (&local.columns[count * n..], local.scores.split_at_mut((count + q) * n));
        for k in 0..q {
            combine(size, local.information, &own[k * n..], &mut carried[k * n..]);
            (0..count).for_each(|series| {
                self.delta[series * q + k] = dot(size, &own[k * n..], &scores[series * n..])
            });
            (0..q).for_each(|l| {
                self.delta_covariance[k * q + l] -= dot(size, &own[l * n..], &carried[k * n..])
            });
        }
    }
}

/// Adds `sign` times δ's share of the covariance of two quantities, G₁ΣG₂ᵀ − K₁G₂ᵀ − G₁K₂ᵀ. Each
/// is given by its columns G, its loadings on δ, and then K, its image of B.
#[inline(always)]
pub(super) fn add_delta_terms(
    size: impl Size,
    target: &mut [f64],
    sign: f64,
    (left, right): (&[f64], &[f64]),
    covariance: &[f64],
    work: &mut [f64],
) {
    let (n, q) = (size.get(), covariance.len().isqrt());
    for k in 0..q {
        work.iter_mut().zip(&left[(q + k) * n..]).for_each(|(entry, image)| *entry = -image);
        for l in 0..q {
            add_scaled(size, work, covariance[k * q + l], &left[l * n..]);
        }
        add_outer(size, target, sign, work, &right[k * n..]);
        add_outer(size, target, -sign, &left[k * n..], &right[(q + k) * n..]);
    }
}
