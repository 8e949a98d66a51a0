//! The algebra of one step, on row-major blocks whose side is 1, 2, 6 or a multiple of 4.

use gauss_core::dense;
use gauss_core::faer::{Accum, MatMut, MatRef};
use gauss_core::kernel::Size;

/// The side of the largest fixed size.
pub(super) const LARGEST: usize = 12;
/// A cell whose noise is below this share of its variance needs the careful update.
pub(super) const PRECISE: f64 = 1e-3;
/// What is left of a variance after cancellation is rounding, up to this share.
const ROUNDING: f64 = 64.0 * f64::EPSILON;

#[inline(always)]
pub(super) fn dot(size: impl Size, a: &[f64], b: &[f64]) -> f64 {
    let n = size.get();
    let (a, b) = (&a[..n], &b[..n]);
    // −0 is the identity of addition, so the compiler drops the first sums.
    let mut sums = [-0.0; 4];
    for (a, b) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0) {
        sums = [
            sums[0] + a[0] * b[0],
            sums[1] + a[1] * b[1],
            sums[2] + a[2] * b[2],
            sums[3] + a[3] * b[3],
        ];
    }
    for i in n / 4 * 4..n {
        sums[i % 4] += a[i] * b[i];
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

/// y += αx.
#[inline(always)]
pub(super) fn add_scaled<S: Size>(size: S, y: &mut [f64], alpha: f64, x: &[f64]) {
    let n = size.get();
    let (y, x) = (&mut y[..n], &x[..n]);
    if S::FIXED.is_some() {
        // Reading everything first shows the compiler that the two cannot overlap.
        let mut sum = [0.0; LARGEST];
        for i in 0..n {
            sum[i] = y[i] + alpha * x[i];
        }
        return y.copy_from_slice(&sum[..n]);
    }
    for (y, x) in y.as_chunks_mut::<4>().0.iter_mut().zip(x.as_chunks::<4>().0) {
        *y = [y[0] + alpha * x[0], y[1] + alpha * x[1], y[2] + alpha * x[2], y[3] + alpha * x[3]];
    }
}

/// out = Mᵀx, as a combination of the rows of M.
#[inline(always)]
pub(super) fn combine<S: Size>(size: S, matrix: &[f64], x: &[f64], out: &mut [f64]) {
    let n = size.get();
    let (matrix, x, out) = (&matrix[..n * n], &x[..n], &mut out[..n]);
    if S::FIXED.is_some() {
        // Two sums halve the chain of dependent additions.
        let mut sums = [[-0.0; LARGEST]; 2];
        for k in 0..n / 2 {
            for j in 0..n {
                sums[0][j] += x[2 * k] * matrix[2 * k * n + j];
                sums[1][j] += x[2 * k + 1] * matrix[(2 * k + 1) * n + j];
            }
        }
        for j in 0..n {
            out[j] = if n == 1 { x[0] * matrix[0] } else { sums[0][j] + sums[1][j] };
        }
        return;
    }
    out.fill(0.0);
    for (rows, x) in matrix.chunks_exact(4 * n).zip(x.as_chunks::<4>().0) {
        let row = |k: usize| rows[k * n..(k + 1) * n].as_chunks::<4>().0;
        for ((((out, a), b), c), d) in
            out.as_chunks_mut::<4>().0.iter_mut().zip(row(0)).zip(row(1)).zip(row(2)).zip(row(3))
        {
            let lane =
                |j: usize| out[j] + ((x[0] * a[j] + x[1] * b[j]) + (x[2] * c[j] + x[3] * d[j]));
            *out = [lane(0), lane(1), lane(2), lane(3)];
        }
    }
}

/// x = Mᵀx.
#[inline(always)]
pub(super) fn transform(size: impl Size, matrix: &[f64], x: &mut [f64], work: &mut [f64]) {
    combine(size, matrix, x, work);
    x[..size.get()].copy_from_slice(&work[..size.get()]);
}

/// out = AB.
#[inline(always)]
pub(super) fn multiply<S: Size>(size: S, a: &[f64], b: &[f64], out: &mut [f64]) {
    let n = size.get();
    if S::FIXED.is_none() {
        // Read by columns, the same memory holds the transposes.
        let view = |entries| MatRef::from_column_major_slice(entries, n, n);
        return dense::multiply(
            MatMut::from_column_major_slice_mut(&mut out[..n * n], n, n),
            Accum::Replace,
            1.0,
            view(&b[..n * n]),
            view(&a[..n * n]),
        );
    }
    for i in 0..n {
        combine(size, b, &a[i * n..], &mut out[i * n..]);
    }
}

/// p = MpMᵀ, exactly symmetric, since an antisymmetric error would grow unchecked under an unstable M.
#[inline(always)]
pub(super) fn sandwich<S: Size>(
    size: S,
    matrix: &[f64],
    transposed: &[f64],
    p: &mut [f64],
    work: &mut [f64],
) {
    let n = size.get();
    multiply(size, matrix, p, work);
    if S::FIXED.is_some() {
        multiply(size, work, transposed, p);
    } else {
        let view = |entries| MatRef::from_column_major_slice(entries, n, n);
        let target = MatMut::from_column_major_slice_mut(&mut p[..n * n], n, n);
        dense::multiply_lower(
            target,
            Accum::Replace,
            1.0,
            view(&transposed[..n * n]),
            view(&work[..n * n]),
        );
    }
    mirror_upper(size, p);
}

#[inline(always)]
pub(super) fn mirror_upper(size: impl Size, p: &mut [f64]) {
    let n = size.get();
    let p = &mut p[..n * n];
    for i in 1..n {
        for j in 0..i {
            p[i * n + j] = p[j * n + i];
        }
    }
}

/// p += α abᵀ.
#[inline(always)]
pub(super) fn add_outer(size: impl Size, p: &mut [f64], alpha: f64, a: &[f64], b: &[f64]) {
    let n = size.get();
    let (p, a) = (&mut p[..n * n], &a[..n]);
    for i in 0..n {
        add_scaled(size, &mut p[i * n..], alpha * a[i], b);
    }
}

/// p −= abᵀ + baᵀ.
#[inline(always)]
pub(super) fn subtract_symmetric<S: Size>(size: S, p: &mut [f64], a: &[f64], b: &[f64]) {
    let n = size.get();
    let (p, a, b) = (&mut p[..n * n], &a[..n], &b[..n]);
    for i in 0..n {
        let (row, x, y) = (&mut p[i * n..(i + 1) * n], a[i], b[i]);
        if S::FIXED.is_some() {
            add_scaled(size, row, -x, b);
            add_scaled(size, row, -y, a);
            continue;
        }
        for ((row, a), b) in row
            .as_chunks_mut::<4>()
            .0
            .iter_mut()
            .zip(a.as_chunks::<4>().0)
            .zip(b.as_chunks::<4>().0)
        {
            let lane = |j: usize| row[j] - (x * b[j] + y * a[j]);
            *row = [lane(0), lane(1), lane(2), lane(3)];
        }
    }
}

/// One cell: its loading c, and the variance of its noise.
#[derive(Clone, Copy)]
pub(super) struct Sensor<'a> {
    pub(super) loading: &'a [f64],
    pub(super) noise: f64,
}

/// Conditions the covariance `p` on one cell, sets `gain` to Pc / F, and returns F = cᵀPc + w and
/// its inverse. All three are zero for a cell that is already determined, as judged against the
/// `variances` whose rounding P carries: the states' before this row, which it keeps up to date.
#[inline(always)]
pub(super) fn condition(
    size: impl Size,
    p: &mut [f64],
    sensor: Sensor,
    variances: &mut [f64],
    gain: &mut [f64],
    work: &mut [f64],
) -> [f64; 2] {
    let (n, Sensor { loading, noise }) = (size.get(), sensor);
    let (gain, k) = (&mut gain[..n], &mut work[..n]);
    combine(size, p, loading, k);
    let variance = dot(size, loading, k) + noise;
    let is_precise = noise <= PRECISE * variance;
    if is_precise || variance < noise {
        let rounding = || ROUNDING * reach(size, loading, variances);
        if variance < noise || (noise == 0.0 && variance <= rounding()) {
            gain.fill(0.0);
            return [noise, if noise > 0.0 { noise.recip() } else { 0.0 }];
        }
    }
    let inverse = variance.recip();
    for i in 0..n {
        gain[i] = k[i] * inverse;
    }
    add_outer(size, p, -1.0, k, gain);
    if is_precise {
        // Joseph's form: restore Pc = w·gain, which the subtraction has lost to cancellation.
        mirror_upper(size, p);
        combine(size, p, loading, k);
        add_scaled(size, k, -noise, gain);
        let half = -0.5 * dot(size, loading, k);
        add_scaled(size, k, half, gain);
        subtract_symmetric(size, p, gain, k);
        for i in 0..n {
            if noise == 0.0 && p[i * n + i] <= ROUNDING * variances[i] {
                (0..n).for_each(|j| (p[i * n + j], p[j * n + i]) = (0.0, 0.0));
            }
            // A reading of one state alone leaves its variance with all its digits.
            if loading[i] != 0.0 && (0..n).all(|j| j == i || loading[j] == 0.0) {
                variances[i] = p[i * n + i];
            }
        }
    }
    [variance, inverse]
}

/// The variance that a cell would have from independent states with these `variances`.
#[inline(always)]
pub(super) fn reach(size: impl Size, loading: &[f64], variances: &[f64]) -> f64 {
    let n = size.get();
    let (loading, variances, mut sums) = (&loading[..n], &variances[..n], [-0.0; 4]);
    for (c, v) in loading.as_chunks::<4>().0.iter().zip(variances.as_chunks::<4>().0) {
        let lane = |j: usize| sums[j] + c[j] * c[j] * v[j];
        sums = [lane(0), lane(1), lane(2), lane(3)];
    }
    for i in n / 4 * 4..n {
        sums[i % 4] += loading[i] * loading[i] * variances[i];
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

/// Moves a mean toward the cell's `value`, and returns the innovation.
#[inline(always)]
pub(super) fn correct(
    size: impl Size,
    mean: &mut [f64],
    loading: &[f64],
    value: f64,
    gain: &[f64],
) -> f64 {
    let innovation = value - dot(size, loading, mean);
    add_scaled(size, mean, innovation, gain);
    innovation
}

/// Copies the `states` by `states` corner of one block into another; the sides are `from` and `to`.
#[inline(always)]
pub(super) fn copy_corner(
    size: impl Size,
    states: usize,
    (source, from): (&[f64], usize),
    (target, to): (&mut [f64], usize),
) {
    let n = size.get();
    if states == n {
        return target[..n * n].copy_from_slice(&source[..n * n]);
    }
    for i in 0..states {
        copy_vector(size, states, &source[i * from..], &mut target[i * to..]);
    }
}

/// Copies the first `states` entries, without a call even though their number is not fixed.
#[inline(always)]
pub(super) fn copy_vector<S: Size>(size: S, states: usize, source: &[f64], target: &mut [f64]) {
    if S::FIXED.is_none() || states == size.get() {
        let count = if S::FIXED.is_none() { states } else { size.get() };
        return target[..count].copy_from_slice(&source[..count]);
    }
    for i in 0..size.get() {
        if i < states {
            target[i] = source[i];
        }
    }
}

/// Makes a covariance exactly symmetric, and lifts any variance that rounding took below zero.
#[inline(always)]
pub(super) fn tidy(size: impl Size, p: &mut [f64]) {
    mirror_upper(size, p);
    for i in (0..size.get()).map(|i| i * (size.get() + 1)) {
        p[i] = if p[i] < 0.0 { 0.0 } else { p[i] };
    }
}
