//! The smoothed covariance without N.
//!
//! A cell whose variance is a share ρ of the states' puts terms of 1/ρ into N, and P − PNP then has a
//! relative error of ε/ρ². Rauch's recursion, written as a sum of squares, has only the filter's ε/ρ.
//! It needs a solve per row, so it is kept for such series.
//!
//! The same befalls a trend at the end of a long gap, where the first cell is a share ρ as informative
//! as those after it. There the recursion is used from that cell back, and N is mended from it, until
//! P − PNP agrees again.

use gauss_core::dense::{product, sandwich};
use gauss_core::faer::{Mat, MatRef};

use super::Packed;
use super::steady::is_close;
use crate::semidefinite;

/// The ρ below which it is used, and that below which the filter itself cannot keep five digits.
pub(super) const NEEDED: f64 = 1e-4;
pub(super) const HOPELESS: f64 = 1e-11;

/// P⁻¹ may mend N where no state's variance is explained by the others to within this share.
const DISTINCT: f64 = 1e-6;

/// Whether the `direct` P − PNP is as good as the `careful` covariance, given the state's `noise`.
pub(super) fn confirms(size: usize, careful: &[f64], direct: &[f64], noise: &[f64]) -> bool {
    let variance = |i: usize| careful[i * size + i].abs() + NEEDED * noise[i * size + i];
    is_close(size, [careful, direct], 1e-10, variance)
}

/// Changes N so that P − PNP, now `direct`, becomes `careful`, unless P is nearly singular.
pub(super) fn mend(size: usize, information: &mut [f64], [filtered, direct, careful]: [&[f64]; 3]) {
    let p = MatRef::from_row_major_slice(&filtered[..size * size], size, size);
    let (mut lower, mut pivots) = (vec![0.0; size * size], vec![0.0; size]);
    if semidefinite::factor(p, |_| true, &mut lower, &mut pivots).is_err()
        || (0..size).any(|i| pivots[i] != 0.0 && pivots[i] < DISTINCT * p[(i, i)])
    {
        return;
    }
    let mut half = Mat::from_fn(size, size, |i, j| direct[i * size + j] - careful[i * size + j]);
    semidefinite::solve_factored(&lower, &pivots, &mut half);
    let mut change = half.transpose().to_owned();
    semidefinite::solve_factored(&lower, &pivots, &mut change);
    for (at, entry) in information[..size * size].iter_mut().enumerate() {
        *entry += 0.5 * (change[(at / size, at % size)] + change[(at % size, at / size)]);
    }
}

/// Overwrites `smoothed`, the covariance at row t + 1, with that at row t: with J = PAᵀ(APAᵀ + H)⁻,
/// (I − JA)P(I − JA)ᵀ + J(H + `smoothed`)Jᵀ.
pub(super) fn step_back(packed: &Packed, t: usize, filtered: &[f64], smoothed: &mut [f64]) {
    let n = packed.size;
    let view = |entries| MatRef::from_row_major_slice(entries, n, n);
    let (a, h, p) =
        (view(packed.transition.at(t)), view(packed.state_noise.at(t)), view(&filtered[..n * n]));
    let sum = |left: MatRef<f64>, right: MatRef<f64>| {
        Mat::from_fn(n, n, |i, j| left[(i, j)] + right[(i, j)])
    };

    let mut transposed_gain = product(a, p);
    semidefinite::solve(sum(sandwich(a, p).as_ref(), h).as_ref(), &mut transposed_gain);
    let explained = product(transposed_gain.transpose(), a);
    let left = Mat::from_fn(n, n, |i, j| f64::from(i == j) - explained[(i, j)]);
    let later = sum(h, MatRef::from_row_major_slice(smoothed, n, n));
    let result = sum(
        sandwich(left.as_ref(), p).as_ref(),
        sandwich(transposed_gain.transpose(), later.as_ref()).as_ref(),
    );
    smoothed.iter_mut().enumerate().for_each(|(at, entry)| *entry = result[(at / n, at % n)]);
}
