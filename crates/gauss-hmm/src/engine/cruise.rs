//! The rows of one series over which no covariance moves, so that only the mean is left to do.

use gauss_core::kernel::Size;

use super::kernels::{add_scaled, combine, copy_vector, correct, dot, transform};
use super::record::{Keep, Record};
use super::sensors::Bank;
use crate::{Model, Series};

/// The settled gains, for a model with constant matrices, independent noises and no offsets.
#[derive(Clone, Copy)]
pub(super) struct Cruise<'a, S> {
    pub(super) size: S,
    pub(super) model: &'a Model,
    pub(super) series: Series<'a>,
    pub(super) gains: &'a [f64],
}

impl<S: Size> Cruise<'_, S> {
    /// Filters from row `first` for as long as the gaps stay those of the row before. Returns the
    /// rows that it took, and their sum of squared standardised innovations.
    #[inline(always)]
    pub(super) fn forward(
        self,
        first: usize,
        variances: &[[f64; 2]],
        mean: &mut [f64],
        work: &mut [f64],
        record: &mut Record,
    ) -> (usize, f64) {
        let Self { size, model, series, gains } = self;
        let (n, m, states, keep) = (size.get(), variances.len(), model.packed.states, record.keep);
        let (transposed, loadings) =
            (&model.packed.transposed.at(0)[..n * n], Bank::of(model, 0).loadings(n, 0..m));
        let (kept, innovations) = (&mut record.means[0][..], &mut record.innovations[0][..]);
        let (mut t, mut squares) = (first, 0.0);
        for cells in series.values[first * m..].chunks_exact(m) {
            if cells.iter().zip(variances).fold(false, |differs, (cell, known)| {
                differs | (cell.is_nan() != known[0].is_nan())
            }) {
                break;
            }
            transform(size, transposed, mean, work);
            if keep == Keep::ForSmoother {
                copy_vector(size, states, mean, &mut kept[t * states..]);
            }
            let sensors = loadings.chunks_exact(n).zip(gains.chunks_exact(n)).zip(variances);
            for ((&cell, ((loading, gain), &[_, inverse])), channel) in
                cells.iter().zip(sensors).zip(0..)
            {
                if !cell.is_nan() {
                    let innovation = correct(size, mean, loading, cell, gain);
                    squares += innovation * (innovation * inverse);
                    if keep == Keep::Innovations {
                        innovations[t * m + channel] = innovation * inverse.sqrt();
                    }
                }
            }
            if keep == Keep::Filtered {
                copy_vector(size, states, mean, &mut kept[t * states..]);
            }
            t += 1;
        }
        if keep.has_moments() {
            let home = record.covariances.home[first - 1];
            record.covariances.home[first..t].fill(home);
        }
        (t - first, squares)
    }

    /// Smooths the `rows`, last first, given the filtered covariance and each cell's inverse variance.
    #[inline(always)]
    pub(super) fn backward(
        self,
        rows: std::ops::Range<usize>,
        (covariance, inverses): (&[f64], &[f64]),
        [score, mean, work]: [&mut [f64]; 3],
        innovations: &mut [f64],
        record: &mut Record,
    ) {
        let Self { size, model, series, gains } = self;
        let (n, m, states) = (size.get(), inverses.len(), model.packed.states);
        let (transition, loadings) =
            (&model.packed.transition.at(0)[..n * n], Bank::of(model, 0).loadings(n, 0..m));
        let sensors = loadings.chunks_exact(n).zip(gains.chunks_exact(n));
        let kept = record.means[0][rows.start * states..rows.end * states].chunks_exact_mut(states);
        for (cells, kept) in
            series.values[rows.start * m..rows.end * m].chunks_exact(m).zip(kept).rev()
        {
            copy_vector(size, states, kept, mean);
            for ((&cell, (loading, gain)), innovation) in
                cells.iter().zip(sensors.clone()).zip(&mut *innovations)
            {
                if !cell.is_nan() {
                    *innovation = correct(size, mean, loading, cell, gain);
                }
            }
            transform(size, transition, score, work);
            combine(size, covariance, score, work);
            add_scaled(size, work, 1.0, mean);
            copy_vector(size, states, work, kept);
            for channel in (0..m).rev().filter(|&channel| !cells[channel].is_nan()) {
                let weight = innovations[channel] * inverses[channel]
                    - dot(size, &gains[channel * n..], score);
                add_scaled(size, score, weight, &loadings[channel * n..]);
            }
        }
        let home = record.covariances.home[rows.end];
        record.covariances.home[rows].fill(home);
    }
}
