//! Dense algebra on faer's low level, which leaves faer's global thread setting alone.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{self as llt, LltError};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::{matmul, triangular_inverse};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, ColMut, ColRef, Mat, MatMut, MatRef, Par, unzip, zip};

use crate::parallel;

/// The multiplications in a product that repay threads.
const THREADED_WORK: f64 = 4e6;

/// All threads for a product of the given dimensions if it repays them, and otherwise one.
pub fn threads(rows: usize, columns: usize, depth: usize) -> Par {
    if (rows as f64) * (columns as f64) * (depth as f64) < THREADED_WORK {
        return Par::Seq;
    }
    match rayon::current_num_threads() {
        1 => Par::Seq,
        count => Par::rayon(count),
    }
}

/// target = α AB, or target += α AB.
pub fn multiply(
    target: MatMut<f64>,
    accumulate: Accum,
    alpha: f64,
    a: MatRef<f64>,
    b: MatRef<f64>,
) {
    matmul::matmul(target, accumulate, a, b, alpha, threads(a.nrows(), b.ncols(), a.ncols()));
}

/// As [`multiply`], for the lower triangle of a square target alone.
pub fn multiply_lower(
    target: MatMut<f64>,
    accumulate: Accum,
    alpha: f64,
    a: MatRef<f64>,
    b: MatRef<f64>,
) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let par = threads(a.nrows(), b.ncols() / 2, a.ncols());
    triangular::matmul(target, lower, accumulate, a, full, b, full, alpha, par);
}

/// The product AB.
pub fn product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut result = Mat::zeros(a.nrows(), b.ncols());
    multiply(result.as_mut(), Accum::Replace, 1.0, a, b);
    result
}

/// The product AB where the sums are much longer than the result is wide. Threads share the sums.
pub fn long_product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let (rows, columns, depth) = (a.nrows(), b.ncols(), a.ncols());
    let pieces = ((rows * columns) as f64 * depth as f64 / THREADED_WORK) as usize;
    let pieces = pieces.min(depth / (4 * rows.max(columns)).max(1)).min(16) / 2 * 2;
    if pieces == 0 {
        return product(a, b);
    }
    let parts = parallel::map(parallel::ranges(0..depth, depth.div_ceil(pieces)), |range| {
        let mut part = Mat::zeros(rows, columns);
        matmul::matmul(
            &mut part,
            Accum::Replace,
            a.get(.., range.clone()),
            b.get(range, ..),
            1.0,
            Par::Seq,
        );
        part
    });
    parts.into_iter().fold(Mat::zeros(rows, columns), |sum, part| sum + part)
}

/// The product ABAᵀ. Where B is symmetric, so is the result, up to rounding.
pub fn sandwich(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    product(product(a, b).as_ref(), a.transpose())
}

/// The product Ax.
pub fn apply(a: MatRef<f64>, x: &[f64]) -> Vec<f64> {
    product(a, ColRef::from_slice(x).as_mat()).col_as_slice(0).to_vec()
}

/// AᵀA, exactly symmetric.
pub fn gram(a: MatRef<f64>) -> Mat<f64> {
    sum_of_grams(a, |target, _, rows, par| add_gram(target, rows, par))
}

/// AᵀS²A for the diagonal matrix S of `scale`, exactly symmetric. It never copies A whole.
pub fn scaled_gram(a: MatRef<f64>, scale: &[f64]) -> Mat<f64> {
    sum_of_grams(a, |mut target, first, rows, par| {
        const STRIP: usize = 512;
        let mut buffer = vec![0.0; rows.nrows().min(STRIP) * a.ncols()];
        for range in parallel::ranges(0..rows.nrows(), STRIP) {
            let source = rows.subrows(range.start, range.len());
            let cells = &mut buffer[..range.len() * a.ncols()];
            // The copy keeps the layout of its source.
            let mut strip = match source.row_stride() {
                1 => MatMut::from_column_major_slice_mut(cells, range.len(), a.ncols()),
                _ => MatMut::from_row_major_slice_mut(cells, range.len(), a.ncols()),
            };
            let scale = ColRef::from_slice(&scale[first + range.start..first + range.end]);
            let scale = MatRef::from_repeated_col(scale, a.ncols());
            zip!(strip.rb_mut(), source, scale).for_each(|unzip!(to, from, by)| *to = from * by);
            add_gram(target.rb_mut(), strip.rb(), par);
        }
    })
}

fn add_gram(target: MatMut<f64>, a: MatRef<f64>, par: Par) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(target, lower, Accum::Add, a.transpose(), full, a, full, 1.0, par);
}

/// Runs `add(target, first row, rows, threads)` over the rows of A. A tall matrix is shared out by
/// rows, which threads do better than they share a small triangle.
fn sum_of_grams(
    a: MatRef<f64>,
    add: impl Fn(MatMut<f64>, usize, MatRef<f64>, Par) + Sync,
) -> Mat<f64> {
    let (m, n) = a.shape();
    let is_large = (m * n) as f64 * n as f64 >= THREADED_WORK;
    let pieces =
        if is_large && m >= 8 * n { (m / (8 * n)).next_power_of_two().clamp(2, 16) } else { 1 };
    let par = if pieces == 1 { threads(n, n / 2, m) } else { Par::Seq };
    let parts = parallel::map(parallel::ranges(0..m, m.div_ceil(pieces)), |range| {
        let mut part = Mat::zeros(n, n);
        add(part.as_mut(), range.start, a.subrows(range.start, range.len()), par);
        part
    });
    let mut sum =
        parts.into_iter().reduce(|sum, part| sum + part).unwrap_or_else(|| Mat::zeros(n, n));
    mirror_lower(sum.as_mut());
    sum
}

/// Cuts a matrix into strips of at most `height` rows, each with the index of its first.
pub fn strips(
    matrix: MatMut<'_, f64>,
    height: usize,
) -> impl Iterator<Item = (usize, MatMut<'_, f64>)> {
    let (ranges, mut rest) = (parallel::ranges(0..matrix.nrows(), height), Some(matrix));
    ranges.map_while(move |range| {
        let (strip, below) = rest.take()?.split_at_row_mut(range.len());
        rest = Some(below);
        Some((range.start, strip))
    })
}

/// Multiplies each row by its entry of `scale`.
pub fn scale_rows(matrix: MatMut<f64>, scale: &[f64]) {
    let scale = MatRef::from_repeated_col(ColRef::from_slice(scale), matrix.ncols());
    zip!(matrix, scale).for_each(|unzip!(entry, by)| *entry *= by);
}

/// Multiplies each column by its entry of `scale`.
pub fn scale_columns(matrix: MatMut<f64>, scale: &[f64]) {
    for (column, by) in matrix.col_iter_mut().zip(scale) {
        zip!(column).for_each(|unzip!(entry)| *entry *= by);
    }
}

/// The sum of squares of each row.
pub fn squared_row_norms(matrix: MatRef<f64>) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    for column in matrix.col_iter() {
        zip!(ColMut::from_slice_mut(&mut sums), column).for_each(|unzip!(sum, x)| *sum += x * x);
    }
    sums
}

/// Whether every entry is finite, checked in parallel.
pub fn is_finite(matrix: MatRef<f64>) -> bool {
    let matrix = if matrix.row_stride() == 1 { matrix } else { matrix.transpose() };
    let strips = parallel::ranges(0..matrix.ncols(), 8 * parallel::GRAIN / matrix.nrows().max(1));
    let verdicts = parallel::map(strips, |strip| {
        matrix.subcols(strip.start, strip.len()).col_iter().all(|column| {
            match column.try_as_col_major() {
                // Without an early exit the loop vectorises.
                Some(cells) => {
                    cells.as_slice().iter().fold(true, |all, cell| all & cell.is_finite())
                }
                None => column.is_all_finite(),
            }
        })
    });
    !verdicts.contains(&false)
}

/// A copy of the given rows.
pub fn pick_rows(matrix: MatRef<f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), matrix.ncols(), |i, j| matrix[(rows[i], j)])
}

/// The entries of `matrix` in the given rows and columns.
pub fn submatrix(matrix: MatRef<f64>, rows: &[usize], columns: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), columns.len(), |i, j| matrix[(rows[i], columns[j])])
}

/// Copies the lower triangle of a square matrix onto the upper.
pub fn mirror_lower(mut matrix: MatMut<f64>) {
    // Tiles keep both the rows and the columns in cache.
    const TILE: usize = 32;
    let n = matrix.nrows();
    for first_column in (0..n).step_by(TILE) {
        for i in first_column..n {
            for j in first_column..i.min(first_column + TILE) {
                matrix[(j, i)] = matrix[(i, j)];
            }
        }
    }
}

/// Overwrites the lower triangle with its Cholesky factor, or returns the index of the first
/// pivot that is not positive. It does not test for singularity; [`crate::Cholesky`] does.
pub fn factor_in_place(matrix: MatMut<f64>) -> Result<(), usize> {
    let n = matrix.nrows();
    let par = threads(n, n, n / 6);
    let mut scratch =
        MemBuffer::new(llt::cholesky_in_place_scratch::<f64>(n, par, Default::default()));
    let stack = MemStack::new(&mut scratch);
    match llt::cholesky_in_place(matrix, Default::default(), par, stack, Default::default()) {
        Ok(_) => Ok(()),
        Err(LltError::NonPositivePivot { index }) => Err(index),
    }
}

/// Below this side, faer multiplies a triangle faster as a square with zeros.
const SMALL_TRIANGLE: usize = 64;

/// target = AL, for a lower triangular L that has zeros above its diagonal.
pub fn multiply_by_lower(target: MatMut<f64>, a: MatRef<f64>, lower: MatRef<f64>) {
    use BlockStructure::{Rectangular as Full, TriangularLower as Lower};
    let n = lower.nrows();
    let shape = if n < SMALL_TRIANGLE { Full } else { Lower };
    triangular::matmul(
        target,
        Full,
        Accum::Replace,
        a,
        Full,
        lower,
        shape,
        1.0,
        threads(a.nrows(), n, n / 2),
    );
}

/// Sets `inverse` to L⁻¹ for a lower triangular L, and the lower triangle of `target` to that of
/// (LLᵀ)⁻¹.
pub fn invert_factored(target: MatMut<f64>, mut inverse: MatMut<f64>, lower: MatRef<f64>) {
    use BlockStructure::{Rectangular as Full, TriangularLower as Lower, TriangularUpper as Upper};
    let n = lower.nrows();
    let par = threads(n, n, n / 6);
    inverse.fill(0.0);
    triangular_inverse::invert_lower_triangular(inverse.rb_mut(), lower, par);
    let (left, right) = if n < SMALL_TRIANGLE { (Full, Full) } else { (Upper, Lower) };
    triangular::matmul(
        target,
        Lower,
        Accum::Replace,
        inverse.rb().transpose(),
        left,
        inverse.rb(),
        right,
        1.0,
        par,
    );
}
