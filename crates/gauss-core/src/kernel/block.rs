//! The kernels. A *factored* block holds A = LDLᵀ: the unit triangular L below its diagonal, and
//! D⁻¹ on it. That form needs no square roots, and one division per row.

use super::Size;
use crate::vector::add_scaled;

/// Factors a symmetric block in place, or returns the row whose pivot is not positive.
#[inline(always)]
pub fn factor(size: impl Size, a: &mut [f64]) -> Result<(), usize> {
    let n = size.get();
    let a = &mut a[..n * n];
    for k in 0..n {
        let pivot = a[k * n + k];
        if pivot.is_nan() || pivot <= 0.0 {
            return Err(k);
        }
        let inverse = 1.0 / pivot;
        a[k * n + k] = inverse;
        for i in k + 1..n {
            // The unscaled column waits in the unused upper triangle, where it is contiguous.
            a[k * n + i] = a[i * n + k];
            let multiplier = a[i * n + k] * inverse;
            a[i * n + k] = multiplier;
            let (above, row) = a.split_at_mut(i * n);
            add_scaled(&mut row[k + 1..=i], -multiplier, &above[k * n + k + 1..=k * n + i]);
        }
    }
    Ok(())
}

/// log det A of a factored block.
#[inline(always)]
pub fn log_det(size: impl Size, factored: &[f64]) -> f64 {
    let n = size.get();
    (0..n).map(|k| -factored[k * n + k].ln()).sum()
}

#[inline(always)]
fn solve_lower(n: usize, factored: &[f64], b: &mut [f64]) {
    for i in 1..n {
        for k in 0..i {
            b[i] -= factored[i * n + k] * b[k];
        }
    }
}

/// Overwrites b with A⁻¹b, for a factored block.
#[inline(always)]
pub fn solve(size: impl Size, factored: &[f64], b: &mut [f64]) {
    let n = size.get();
    let (factored, b) = (&factored[..n * n], &mut b[..n]);
    solve_lower(n, factored, b);
    for k in 0..n {
        b[k] *= factored[k * n + k];
    }
    for i in (1..n).rev() {
        let solved = b[i];
        add_scaled(&mut b[..i], -solved, &factored[i * n..i * n + i]);
    }
}

/// Writes A⁻¹, exactly symmetric, for a factored block.
#[inline(always)]
pub fn invert(size: impl Size, factored: &[f64], inverse: &mut [f64]) {
    let n = size.get();
    for i in 0..n {
        let row = &mut inverse[i * n..(i + 1) * n];
        row.fill(0.0);
        row[i] = 1.0;
        solve(size, factored, row);
        for j in 0..i {
            inverse[j * n + i] = inverse[i * n + j];
        }
    }
}

/// y += Ax, for a block of `rows` by `columns`.
#[inline(always)]
pub fn multiply_add<S: Size>(rows: S, columns: S, a: &[f64], x: &[f64], y: &mut [f64]) {
    let (n, m) = (rows.get(), columns.get());
    let (a, x, y) = (&a[..n * m], &x[..m], &mut y[..n]);
    for i in 0..n {
        for j in 0..m {
            y[i] += a[i * m + j] * x[j];
        }
    }
}

/// Integrates a potential (p, P) on one node across its coupling C to another, and writes the
/// resulting potential (−CᵀP⁻¹p, −CᵀP⁻¹C) into `message`.
///
/// `sender` is p and the factored P, of side `from`; `coupling` is `from` by `to`. Both p and
/// `coupling` are overwritten.
#[inline(always)]
pub fn transmit<S: Size>(
    from: S,
    to: S,
    sender: (&mut [f64], &[f64]),
    coupling: &mut [f64],
    message: (&mut [f64], &mut [f64]),
) {
    let (n, m) = (from.get(), to.get());
    let (p, factored, y) = (&mut sender.0[..n], &sender.1[..n * n], &mut coupling[..n * m]);
    let (vector, precision) = (&mut message.0[..m], &mut message.1[..m * m]);
    // −0 is the identity of addition, so the compiler drops the first sum.
    vector.fill(-0.0);
    precision.fill(-0.0);
    solve_lower(n, factored, p);
    for k in 0..n {
        let (done, rest) = y.split_at_mut(k * m);
        let row = &mut rest[..m];
        for l in 0..k {
            add_scaled(row, -factored[k * n + l], &done[l * m..(l + 1) * m]);
        }
        for j in 0..m {
            let gain = -factored[k * n + k] * row[j];
            vector[j] += gain * p[k];
            add_scaled(&mut precision[j * m..(j + 1) * m], gain, row);
        }
    }
}
