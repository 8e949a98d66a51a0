//! Factors of covariances that may be singular.

use gauss_core::faer::{Mat, MatRef};

/// A pivot this far below zero, relative to its variance, is more than rounding in a typed matrix.
const NEGATIVE: f64 = 1e-9;

/// Factors the `included` part of a covariance as LDLᵀ in its own order, without allocating. The
/// multipliers go below the diagonal of the row-major `lower`. A pivot at rounding level becomes
/// exactly zero. The factor is always completed; an error is the first variable that shows the
/// matrix to be indefinite.
pub(crate) fn factor(
    matrix: MatRef<f64>,
    included: impl Fn(usize) -> bool,
    lower: &mut [f64],
    pivots: &mut [f64],
) -> Result<(), usize> {
    let (n, mut verdict) = (pivots.len(), Ok(()));
    for i in (0..n).filter(|&i| included(i)) {
        let mut pivot = matrix[(i, i)];
        for j in 0..i {
            lower[i * n + j] = 0.0;
            if included(j) {
                let left = matrix[(i, j)]
                    - (0..j).map(|k| lower[i * n + k] * lower[j * n + k] * pivots[k]).sum::<f64>();
                if pivots[j] > 0.0 {
                    lower[i * n + j] = left / pivots[j];
                    pivot -= left * lower[i * n + j];
                } else if left.abs() > (NEGATIVE * matrix[(i, i)]).sqrt() * matrix[(j, j)].sqrt() {
                    verdict = verdict.and(Err(i));
                }
            }
        }
        if pivot < -NEGATIVE * matrix[(i, i)].abs() {
            verdict = verdict.and(Err(i));
        }
        pivots[i] =
            if pivot > gauss_core::definiteness::slack(matrix[(i, i)], n) { pivot } else { 0.0 };
    }
    verdict
}

/// A lower triangular R with RRᵀ equal to the covariance. Some of its columns may be zero.
pub(crate) fn root(matrix: MatRef<f64>) -> Result<Mat<f64>, usize> {
    let n = matrix.nrows();
    if is_diagonal(matrix) {
        let roots = || Mat::from_fn(n, n, |i, j| matrix[(i, j)].sqrt());
        return (0..n).find(|&i| matrix[(i, i)] < 0.0).map_or_else(|| Ok(roots()), Err);
    }
    let (mut lower, mut pivots) = (vec![0.0; n * n], vec![0.0; n]);
    factor(matrix, |_| true, &mut lower, &mut pivots)?;
    Ok(Mat::from_fn(n, n, |i, j| pivots[j].sqrt() * if i == j { 1.0 } else { lower[i * n + j] }))
}

pub(crate) fn is_diagonal(matrix: MatRef<f64>) -> bool {
    (0..matrix.ncols()).all(|j| (j + 1..matrix.nrows()).all(|i| matrix[(i, j)] == 0.0))
}

/// Overwrites B with M⁻B, for a generalised inverse of a covariance that was computed here.
pub(crate) fn solve(matrix: MatRef<f64>, b: &mut Mat<f64>) {
    let n = matrix.nrows();
    let (mut lower, mut pivots) = (vec![0.0; n * n], vec![0.0; n]);
    // Any negative pivot is rounding, and has become zero.
    let _ = factor(matrix, |_| true, &mut lower, &mut pivots);
    for j in 0..b.ncols() {
        let x = b.col_as_slice_mut(j);
        (0..n).for_each(|i| x[i] -= (0..i).map(|k| lower[i * n + k] * x[k]).sum::<f64>());
        x.iter_mut()
            .zip(&pivots)
            .for_each(|(x, &pivot)| *x = if pivot > 0.0 { *x / pivot } else { 0.0 });
        (0..n).rev().for_each(|i| x[i] -= (i + 1..n).map(|k| lower[k * n + i] * x[k]).sum::<f64>());
    }
}
