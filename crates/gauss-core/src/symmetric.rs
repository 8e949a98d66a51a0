//! Checks and rescalings of symmetric matrices.

use faer::{Mat, MatRef};

use crate::{Error, Variable};

/// The relative asymmetry that is put down to rounding, as single precision leaves it.
pub const ROUNDING: f64 = 1e-6;

/// The mean of two mirrored entries, or an error if they differ by more than [`ROUNDING`] times
/// the larger of their own size and `scale`.
pub fn average(at: (usize, usize), value: f64, mirror: f64, scale: f64) -> Result<f64, Error> {
    if (value - mirror).abs() <= ROUNDING * scale.max(value.abs()).max(mirror.abs()) {
        return Ok(value.midpoint(mirror));
    }
    let (row, column) = (Variable::numbered(at.0), Variable::numbered(at.1));
    Err(Error::NotSymmetric { row, column, value, mirror })
}

/// Checks that `matrix` is square, finite and symmetric, and averages its rounding away.
pub fn checked(mut matrix: Mat<f64>) -> Result<Mat<f64>, Error> {
    let n = matrix.nrows();
    Error::check_size("the number of columns", n, matrix.ncols())?;
    (0..n).try_for_each(|j| Error::check_finite("the matrix", matrix.col_as_slice(j)))?;
    let roots: Vec<f64> = (0..n).map(|i| matrix[(i, i)].abs().sqrt()).collect();
    for j in 0..n {
        for i in j + 1..n {
            let (value, mirror) = (matrix[(i, j)], matrix[(j, i)]);
            if value != mirror {
                let mean = average((i, j), value, mirror, roots[i] * roots[j])?;
                (matrix[(i, j)], matrix[(j, i)]) = (mean, mean);
            }
        }
    }
    Ok(matrix)
}

/// The correlations Σᵢⱼ / √(ΣᵢᵢΣⱼⱼ) of a covariance matrix with a positive diagonal.
pub fn correlations(covariance: MatRef<f64>) -> Mat<f64> {
    unit_diagonal(covariance, 1.0)
}

/// The partial correlations −Jᵢⱼ / √(JᵢᵢJⱼⱼ) of a precision matrix, with 1 on the diagonal.
pub fn partial_correlations(precision: MatRef<f64>) -> Mat<f64> {
    unit_diagonal(precision, -1.0)
}

fn unit_diagonal(matrix: MatRef<f64>, sign: f64) -> Mat<f64> {
    let n = matrix.nrows();
    let roots: Vec<f64> = (0..n).map(|i| matrix[(i, i)].sqrt()).collect();
    // Adding zero turns −0 into 0.
    let entry = |i: usize, j: usize| sign * matrix[(i, j)] / (roots[i] * roots[j]) + 0.0;
    Mat::from_fn(n, n, |i, j| if i == j { 1.0 } else { entry(i, j) })
}

/// Whether every entry between the disjoint sets `a` and `b` is within `tolerance` of zero, on
/// the scale of a unit diagonal.
pub(crate) fn uncoupled(
    matrix: MatRef<f64>,
    a: &[usize],
    b: &[usize],
    tolerance: f64,
) -> Result<bool, Error> {
    crate::schur::complement(matrix.nrows(), &[a, b].concat())?;
    let scale = |i: usize, j: usize| matrix[(i, i)].sqrt() * matrix[(j, j)].sqrt();
    Ok(a.iter().all(|&i| b.iter().all(|&j| matrix[(i, j)].abs() <= tolerance * scale(i, j))))
}
