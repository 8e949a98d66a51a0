//! Operations on long vectors.

use crate::parallel::{self, GRAIN};

/// The inner product on the calling thread, with independent sums that the compiler vectorises.
#[inline(always)]
pub fn dot_serial(a: &[f64], b: &[f64]) -> f64 {
    let ((a_lanes, a_rest), (b_lanes, b_rest)) =
        (a.as_chunks::<8>(), b[..a.len()].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7])) + rest
}

/// y += αx on the calling thread.
#[inline(always)]
pub fn add_scaled(y: &mut [f64], alpha: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += alpha * x);
}

/// The inner product, in parallel when the vectors are long.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    parallel::map(a.chunks(GRAIN).zip(b.chunks(GRAIN)), |(a, b)| dot_serial(a, b)).iter().sum()
}

/// The Euclidean norm, also where the squares of the entries overflow or vanish.
pub fn norm(x: &[f64]) -> f64 {
    let squares = dot(x, x);
    if squares.is_finite() && squares > f64::MIN_POSITIVE.sqrt() {
        return squares.sqrt();
    }
    faer::ColRef::from_slice(x).norm_l2()
}
