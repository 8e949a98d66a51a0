//! A copy of a table with centred and rescaled columns.

use gauss_core::faer::{MatMut, MatRef};
use gauss_core::{Buffer, Error, Variable, kernel, parallel};

/// Columns with their observed means taken off. NaN stays NaN.
#[derive(Clone, Debug)]
pub(crate) struct Standardized {
    /// Column-major.
    cells: Buffer,
    height: usize,
    pub(crate) mean: Vec<f64>,
    pub(crate) deviation: Vec<f64>,
    /// Whether no cell is NaN.
    pub(super) is_complete: bool,
}

impl Standardized {
    /// Each column is divided by its observed deviation.
    pub(crate) fn new(rows: MatRef<f64>) -> Result<Self, Error> {
        Self::divided(rows, |deviation| deviation)
    }

    /// Each column is divided by `divisor` of its deviation. An error names a constant one.
    pub(crate) fn divided(
        rows: MatRef<f64>,
        divisor: impl Fn(f64) -> f64 + Sync,
    ) -> Result<Self, Error> {
        const TILE: usize = 256;
        let (height, p) = rows.shape();
        super::check_rows(height)?;
        let (mut cells, width) = (Buffer::zeros(height * p), (parallel::GRAIN / height).max(8));
        let strips = parallel::map(cells.chunks_mut(width * height).enumerate(), |(at, strip)| {
            let source = rows.subcols(at * width, strip.len() / height);
            let mut target = MatMut::from_column_major_slice_mut(strip, height, source.ncols());
            for tile in parallel::ranges(0..height, TILE) {
                let (first, count) = (tile.start, tile.len());
                target.as_mut().subrows_mut(first, count).copy_from(source.subrows(first, count));
            }
            let mut found = Vec::with_capacity(source.ncols());
            kernel::vectorized(
                #[inline(always)]
                || {
                    for column in strip.chunks_exact_mut(height) {
                        let (mean, variance, count) = center(column);
                        let scale = divisor(variance.sqrt()).recip();
                        column.iter_mut().for_each(|cell| *cell *= scale);
                        found.push(((mean, variance), count == height as f64));
                    }
                },
            );
            found
        });
        let is_complete = strips.iter().flatten().all(|column| column.1);
        let (mean, variances): (Vec<_>, Vec<_>) =
            strips.iter().flatten().map(|column| column.0).unzip();
        Ok(Self { deviation: deviations(&mean, &variances)?, cells, height, mean, is_complete })
    }

    /// Complete columns scaled to unit length, with their means taken to be zero.
    pub(crate) fn about_zero(rows: MatRef<f64>) -> Result<Self, Error> {
        let (height, mean) = (rows.nrows(), vec![0.0; rows.ncols()]);
        let variances =
            Vec::from_iter(rows.col_iter().map(|c| c.squared_norm_l2() / height as f64));
        let deviation = deviations(&mean, &variances)?;
        let columns = rows.col_iter().zip(&deviation).flat_map(|(column, deviation)| {
            column.iter().map(move |cell| cell / (deviation * (height as f64).sqrt()))
        });
        let mut cells = Buffer::zeros(height * mean.len());
        cells.iter_mut().zip(columns).for_each(|(target, cell)| *target = cell);
        Ok(Self { cells, height, mean, deviation, is_complete: true })
    }

    pub(crate) fn cells(&self) -> MatRef<'_, f64> {
        self.cells.columns(self.height)
    }
}

/// Takes the mean of the cells that are not NaN off them, and returns it with their variance and
/// their number.
#[inline(always)]
pub(super) fn center(column: &mut [f64]) -> (f64, f64, f64) {
    let origin = column.iter().copied().find(|cell| !cell.is_nan()).unwrap_or(0.0);
    let count = observed_sum(column, |_| 1.0).max(1.0);
    let offset = observed_sum(column, |cell| cell - origin) / count;
    column.iter_mut().for_each(|cell| *cell = *cell - origin - offset);
    (origin + offset, observed_sum(column, |cell| cell * cell) / count, count)
}

/// The sum of `term` over the cells that are not NaN, in lanes that the compiler vectorises.
#[inline(always)]
pub(super) fn observed_sum(cells: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let term = |cell: f64| if cell.is_nan() { 0.0 } else { term(cell) };
    let ((chunks, rest), mut sums) = (cells.as_chunks::<8>(), [0.0; 8]);
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, &cell)| *sum += term(cell));
    }
    sums.into_iter().chain(rest.iter().map(|&cell| term(cell))).sum()
}

/// The square roots of the variances, each of which must be more than the rounding of its mean.
pub(super) fn deviations(mean: &[f64], variances: &[f64]) -> Result<Vec<f64>, Error> {
    Error::check_finite("the variance", variances)?;
    Error::check_finite("the mean", mean)?;
    let deviation = |(index, (&variance, mean)): (usize, (&f64, &f64))| match variance.sqrt() {
        deviation if deviation > f64::EPSILON * mean.abs() => Ok(deviation),
        _ => Err(Error::NoVariance {
            variable: Variable::numbered(index),
            variance: variance.min(0.0),
        }),
    };
    variances.iter().zip(mean).enumerate().map(deviation).collect()
}
