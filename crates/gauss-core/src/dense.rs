//! Dense algebra on faer's low level, which leaves faer's global thread setting alone.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{self as llt, LltError};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::{matmul, triangular_inverse};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, ColRef, Mat, MatMut, MatRef, Par};

/// All threads for a product of the given dimensions if it repays them, and otherwise one.
pub fn threads(rows: usize, columns: usize, depth: usize) -> Par {
    const MULTIPLICATIONS: f64 = 4e6;
    if (rows as f64) * (columns as f64) * (depth as f64) < MULTIPLICATIONS {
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
    let mut result = Mat::zeros(a.ncols(), a.ncols());
    multiply_lower(result.as_mut(), Accum::Replace, 1.0, a.transpose(), a);
    mirror_lower(result.as_mut());
    result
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
