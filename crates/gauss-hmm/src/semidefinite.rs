//! Factors of covariances that may be singular.

use gauss_core::definiteness;
use gauss_core::faer::{Mat, MatRef};
use gauss_core::vector::add_scaled;

/// A pivot this far below zero, relative to its variance, is more than rounding in a typed matrix.
const NEGATIVE: f64 = 1e-9;

/// Factors the `included` part of a covariance as LDLᵀ in its own order, without allocating. The
/// multipliers go below the diagonal of the column-major `lower`, where other variables' rows are
/// meaningless. A pivot at rounding level becomes exactly zero. The factor is always completed; an
/// error is the first variable that shows the matrix to be indefinite.
#[inline(always)]
pub(crate) fn factor(
    matrix: MatRef<f64>,
    included: impl Fn(usize) -> bool,
    lower: &mut [f64],
    pivots: &mut [f64],
) -> Result<(), usize> {
    let (n, mut culprit) = (pivots.len(), usize::MAX);
    for j in (0..n).filter(|&j| included(j)) {
        let (done, rest) = lower.split_at_mut(j * n);
        let (column, variance) = (&mut rest[j..n], matrix[(j, j)]);
        column.iter_mut().zip(j..).for_each(|(entry, i)| *entry = matrix[(i, j)]);
        for k in (0..j).filter(|&k| included(k)) {
            add_scaled(column, -done[k * n + j] * pivots[k], &done[k * n + j..]);
        }
        if column[0] < -NEGATIVE * variance.abs() {
            culprit = culprit.min(j);
        }
        let pivot = if column[0] > definiteness::slack(variance, n) { column[0] } else { 0.0 };
        pivots[j] = pivot;
        if pivot > 0.0 {
            column.iter_mut().for_each(|entry| *entry /= pivot);
            continue;
        }
        let is_large =
            |&i: &usize| column[i - j].abs() > (NEGATIVE * matrix[(i, i)]).sqrt() * variance.sqrt();
        culprit =
            (j + 1..n).filter(|&i| included(i)).find(is_large).map_or(culprit, |i| culprit.min(i));
        column.fill(0.0);
    }
    if culprit == usize::MAX { Ok(()) } else { Err(culprit) }
}

/// Turns the factor of a whole positive definite matrix into that of its `included` part, in O(n²)
/// for each other variable, whose column is merged into the later ones as a change of rank one.
#[inline(always)]
pub(crate) fn leave_out(included: &[bool], lower: &mut [f64], pivots: &mut [f64]) {
    let n = pivots.len();
    for gone in (0..n).filter(|&j| !included[j]) {
        let mut weight = pivots[gone];
        for j in (gone + 1..n).filter(|&j| included[j]) {
            let (before, after) = lower.split_at_mut(j * n);
            let (extra, column) = (&mut before[gone * n..][j..n], &mut after[j..n]);
            let (lead, pivot) = (extra[0], pivots[j] + weight * extra[0] * extra[0]);
            let (kept, taken) = (pivots[j] / pivot, weight * lead / pivot);
            for (extra, entry) in extra.iter_mut().zip(column) {
                (*extra, *entry) = (*extra - lead * *entry, kept * *entry + taken * *extra);
            }
            (pivots[j], weight) = (pivot, weight * kept);
        }
    }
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
    Ok(Mat::from_fn(n, n, |i, j| pivots[j].sqrt() * if i == j { 1.0 } else { lower[j * n + i] }))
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
    solve_factored(&lower, &pivots, b);
}

/// As [`solve`], with the L and D that [`factor`] gave.
pub(crate) fn solve_factored(lower: &[f64], pivots: &[f64], b: &mut Mat<f64>) {
    let n = pivots.len();
    for j in 0..b.ncols() {
        let x = b.col_as_slice_mut(j);
        (0..n).for_each(|i| x[i] -= (0..i).map(|k| lower[k * n + i] * x[k]).sum::<f64>());
        x.iter_mut()
            .zip(pivots)
            .for_each(|(x, &pivot)| *x = if pivot > 0.0 { *x / pivot } else { 0.0 });
        (0..n).rev().for_each(|i| x[i] -= (i + 1..n).map(|k| lower[i * n + k] * x[k]).sum::<f64>());
    }
}
