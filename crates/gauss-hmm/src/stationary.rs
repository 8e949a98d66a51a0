//! The stationary moments of a stable linear system.

use std::ops::{Add, Mul};

use gauss_core::faer::{Mat, MatRef, fx128};

/// A root that takes more than about 2⁴² steps to die away cannot be told from a unit root.
const MAX_DOUBLINGS: usize = 48;
/// Each squaring can double the error, so slow roots are summed in twice the precision.
const PLAIN_DOUBLINGS: usize = 10;

/// The mean Σ Aᵏa and the covariance Σ AᵏHAᵏᵀ, unless A is not stable.
pub(crate) fn moments(
    a: MatRef<f64>,
    intercept: MatRef<f64>,
    noise: MatRef<f64>,
) -> Option<(Mat<f64>, Mat<f64>)> {
    by_doubling(a, intercept, noise, PLAIN_DOUBLINGS, |x| x, |x| x)
        .or_else(|| by_doubling(a, intercept, noise, MAX_DOUBLINGS, fx128::from_f64, |x| x.0))
}

/// Sums 2ᵏ terms from the first half of them and A to that power.
fn by_doubling<T: Copy + Add<Output = T> + Mul<Output = T>>(
    a: MatRef<f64>,
    intercept: MatRef<f64>,
    noise: MatRef<f64>,
    doublings: usize,
    widen: impl Fn(f64) -> T,
    narrow: impl Fn(T) -> f64,
) -> Option<(Mat<f64>, Mat<f64>)> {
    let n = a.nrows();
    let wide = |matrix: MatRef<f64>| Mat::from_fn(n, matrix.ncols(), |i, j| widen(matrix[(i, j)]));
    let product = |start: Option<&Mat<T>>, left: &Mat<T>, right: MatRef<T>| {
        let mut sum =
            start.cloned().unwrap_or_else(|| Mat::from_fn(n, right.ncols(), |_, _| widen(0.0)));
        for (j, k) in (0..right.ncols()).flat_map(|j| (0..n).map(move |k| (j, k))) {
            let terms = sum.col_as_slice_mut(j).iter_mut().zip(left.col_as_slice(k));
            terms.for_each(|(sum, &entry)| *sum = *sum + entry * right[(k, j)]);
        }
        sum
    };
    let (mut power, mut mean, mut covariance) = (wide(a), wide(intercept), wide(noise));
    for _ in 0..doublings {
        mean = product(Some(&mean), &power, mean.as_ref());
        covariance = product(
            Some(&covariance),
            &product(None, &power, covariance.as_ref()),
            power.transpose(),
        );
        power = product(None, &power, power.as_ref());
        // The terms left out are of the order of this power squared, in any sane units.
        if (0..n * n).all(|at| narrow(power[(at / n, at % n)]).abs() < 1e-30) {
            let entry = |i: usize, j: usize| narrow(covariance[(i.max(j), i.min(j))]);
            return Some((
                Mat::from_fn(n, 1, |i, _| narrow(mean[(i, 0)])),
                Mat::from_fn(n, n, entry),
            ));
        }
    }
    None
}
