//! Moments in one pass.

use gauss_core::faer::{Accum, Mat, MatRef};
use gauss_core::{Error, dense, parallel};

use super::Moments;

/// Rows are centred and multiplied this many at a time, which keeps them in cache.
const BLOCK_ROWS: usize = 1024;

/// The count, means and scatter of complete rows so far, in O(p²) memory.
///
/// Each block of rows is centred on its own mean and merged by Chan's formula, so a large offset
/// costs no digits.
///
/// ```
/// use gauss_learn::gauss_core::faer::mat;
/// use gauss_learn::Accumulator;
///
/// let (mut here, mut there) = (Accumulator::new(1), Accumulator::new(1));
/// here.push(mat![[1e9 + 1.0], [1e9 + 3.0]].as_ref())?;
/// there.push(mat![[1e9 + 5.0], [1e9 + 7.0]].as_ref())?;
/// here.merge(&there)?;
/// assert!((here.finish()?.covariance()[(0, 0)] - 5.0).abs() < 1e-14);
/// # Ok::<(), gauss_learn::gauss_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Accumulator {
    count: usize,
    /// The first row. Means are held relative to it, where they keep all their digits.
    origin: Vec<f64>,
    offset: Vec<f64>,
    /// The lower triangle of Σ (x − mean)(x − mean)ᵀ, column-major.
    scatter: Vec<f64>,
}

impl Accumulator {
    /// No rows yet, of `dimension` variables.
    pub fn new(dimension: usize) -> Self {
        let zeros = vec![0.0; dimension];
        Self {
            count: 0,
            origin: zeros.clone(),
            offset: zeros,
            scatter: vec![0.0; dimension * dimension],
        }
    }

    /// The number of rows so far.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Adds rows of finite numbers, in parallel, in O(p²) each. After an error nothing is added.
    pub fn push(&mut self, rows: MatRef<f64>) -> Result<(), Error> {
        let p = self.dimension()?;
        Error::check_size("the number of columns", p, rows.ncols())?;
        if !dense::is_finite(rows) {
            let sums: Vec<f64> =
                rows.col_iter().map(|column| column.iter().map(|cell| 0.0 * cell).sum()).collect();
            return Error::check_finite("a cell", &sums);
        }
        // Narrow tables are split by rows. Wide ones leave the threads to the matrix product.
        let share =
            if p <= 256 { rows.nrows().div_ceil(32).max(8 * BLOCK_ROWS) } else { usize::MAX };
        if rows.nrows() <= share {
            self.push_blocks(rows);
            return Ok(());
        }
        let parts = parallel::map(parallel::ranges(0..rows.nrows(), share), |range| {
            let mut part = Self::new(p);
            part.push_blocks(rows.subrows(range.start, range.len()));
            part
        });
        parts.iter().try_for_each(|part| self.merge(part))
    }

    fn push_blocks(&mut self, rows: MatRef<f64>) {
        let p = rows.ncols();
        for range in parallel::ranges(0..rows.nrows(), BLOCK_ROWS) {
            let mut block = rows.subrows(range.start, range.len()).to_owned();
            if self.count == 0 {
                self.origin = block.row(0).iter().copied().collect();
            }
            let mut centre = |j: usize| {
                let column = block.col_as_slice_mut(j);
                let offset = column.iter().map(|cell| cell - self.origin[j]).sum::<f64>()
                    / column.len() as f64;
                column.iter_mut().for_each(|cell| *cell = *cell - self.origin[j] - offset);
                offset
            };
            let offsets: Vec<f64> = (0..p).map(&mut centre).collect();
            let scatter =
                gauss_core::faer::MatMut::from_column_major_slice_mut(&mut self.scatter, p, p);
            dense::multiply_lower(scatter, Accum::Add, 1.0, block.transpose(), block.as_ref());
            self.shift(range.len(), &offsets);
        }
    }

    /// Adds the rows that `other` has seen.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        Error::check_size(
            "the other accumulator's dimension",
            self.dimension()?,
            other.dimension()?,
        )?;
        if self.count == 0 {
            self.clone_from(other);
        } else if other.count > 0 {
            gauss_core::vector::add_scaled(&mut self.scatter, 1.0, &other.scatter);
            let offsets = (0..self.origin.len())
                .map(|j| (other.origin[j] - self.origin[j]) + other.offset[j]);
            self.shift(other.count, &offsets.collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Accounts for `count` more rows whose mean is at `offsets`.
    fn shift(&mut self, count: usize, offsets: &[f64]) {
        let share = count as f64 / (self.count + count) as f64;
        let step: Vec<f64> = offsets.iter().zip(&self.offset).map(|(new, old)| new - old).collect();
        if self.count > 0 {
            for (j, column) in self.scatter.chunks_exact_mut(step.len().max(1)).enumerate() {
                gauss_core::vector::add_scaled(
                    &mut column[j..],
                    self.count as f64 * share * step[j],
                    &step[j..],
                );
            }
        }
        gauss_core::vector::add_scaled(&mut self.offset, share, &step);
        self.count += count;
    }

    /// Checked, because the fields may have been deserialised.
    fn dimension(&self) -> Result<usize, Error> {
        let p = self.origin.len();
        Error::check_size("the length of the means", p, self.offset.len())?;
        Error::check_size("the length of the scatter", p * p, self.scatter.len()).map(|()| p)
    }

    /// The moments. It fails on fewer than two rows, or names a constant variable.
    pub fn finish(self) -> Result<Moments, Error> {
        let p = self.dimension()?;
        super::check_rows(self.count)?;
        let mut covariance = Mat::from_fn(p, p, |i, j| self.scatter[j * p + i] / self.count as f64);
        dense::mirror_lower(covariance.as_mut());
        let mean =
            self.origin.iter().zip(&self.offset).map(|(origin, offset)| origin + offset).collect();
        Moments::from_parts(mean, covariance, Some(self.count))
    }
}
