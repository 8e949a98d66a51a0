//! The updates of a whole row of cells on a large state, arranged as matrix products.
//!
//! Each cell still sees the matrix as the cells before it left it, but their changes are applied to
//! the one vector that it needs, and to the matrix only at the end.

use gauss_core::dense;
use gauss_core::faer::{Accum, MatMut, MatRef};
use gauss_core::kernel::{self, Dynamic};
use gauss_core::parallel::ranges;

use super::kernels::{self, PRECISE, add_scaled, dot};
use super::sensors::Bank;

/// The cells in one product. The work among them grows with its square.
const BLOCK: usize = 24;
/// Fewer cells than this are faster one at a time.
pub(super) const FEWEST: usize = 4;

/// Scratch space for a state of this size.
pub(super) fn scratch(size: usize) -> Vec<f64> {
    vec![0.0; if size > kernels::LARGEST { 3 * BLOCK * size } else { 0 }]
}

fn columns(entries: &[f64], n: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(entries, n, entries.len() / n)
}

/// out = M × each of the vectors, for a symmetric M.
fn apply(n: usize, matrix: &[f64], vectors: &[f64], out: &mut [f64]) {
    let out = MatMut::from_column_major_slice_mut(out, n, vectors.len() / n);
    dense::multiply(out, Accum::Replace, 1.0, columns(matrix, n), columns(vectors, n));
}

/// M −= Σ aᵢbᵢᵀ, where the sum is symmetric.
fn subtract(n: usize, matrix: &mut [f64], a: &[f64], b: &[f64]) {
    let target = MatMut::from_column_major_slice_mut(matrix, n, n);
    dense::multiply_lower(target, Accum::Add, -1.0, columns(a, n), columns(b, n).transpose());
    kernels::mirror_upper(Dynamic(n), matrix);
}

/// Does [`kernels::condition`] for the leading cells, up to any that needs its careful update, and
/// returns how many channels that covers. `keep` is told each cell's variance and its inverse.
pub(super) fn condition(
    n: usize,
    p: &mut [f64],
    bank: Bank,
    cells: &[f64],
    gains: &mut [f64],
    scratch: &mut [f64],
    keep: &mut dyn FnMut(usize, [f64; 2]),
) -> usize {
    let size = Dynamic(n);
    for block in ranges(0..cells.len(), BLOCK) {
        let (images, gains) =
            (&mut scratch[..block.len() * n], &mut gains[block.start * n..block.end * n]);
        apply(n, p, bank.loadings(n, block.clone()), images);
        let taken = kernel::vectorized(
            #[inline(always)]
            || {
                for (at, channel) in block.clone().enumerate() {
                    let ((earlier, image), (earlier_gains, gain)) =
                        (images.split_at_mut(at * n), gains.split_at_mut(at * n));
                    let sensor = bank.sensor(n, channel);
                    gain[..n].fill(0.0);
                    if cells[channel].is_nan() {
                        continue;
                    }
                    for (other, its_gain) in
                        earlier.chunks_exact(n).zip(earlier_gains.chunks_exact(n))
                    {
                        add_scaled(size, image, -dot(size, its_gain, sensor.loading), other);
                    }
                    let variance = dot(size, sensor.loading, image) + sensor.noise;
                    if sensor.noise <= PRECISE * variance || variance < sensor.noise {
                        return at;
                    }
                    add_scaled(size, gain, variance.recip(), image);
                    keep(channel, [variance, variance.recip()]);
                }
                block.len()
            },
        );
        subtract(n, p, &images[..taken * n], &gains[..taken * n]);
        if taken < block.len() {
            return block.start + taken;
        }
    }
    cells.len()
}

/// Takes the smoother's N back through a row's cells, last first. On entry `information` holds each
/// cell's inverse variance, and on return that plus gᵀNg.
pub(super) fn absorb(
    n: usize,
    matrix: &mut [f64],
    bank: Bank,
    cells: &[f64],
    gains: &[f64],
    scratch: &mut [f64],
    information: &mut [f64],
) {
    let size = Dynamic(n);
    for start in (0..cells.len()).step_by(BLOCK).rev() {
        let block = start..cells.len().min(start + BLOCK);
        let (length, loadings) = (block.len() * n, bank.loadings(n, block.clone()));
        // The images between two copies of the loadings give both halves of each update at once.
        let (before, rest) = scratch.split_at_mut(length);
        let (images, after) = rest.split_at_mut(length);
        before.copy_from_slice(loadings);
        after[..length].copy_from_slice(loadings);
        apply(n, matrix, &gains[start * n..][..length], images);
        kernel::vectorized(
            #[inline(always)]
            || {
                for (at, channel) in block.clone().enumerate().rev() {
                    let ((image, later), gain) =
                        (images[at * n..].split_at_mut(n), &gains[channel * n..][..n]);
                    if cells[channel].is_nan() {
                        image.fill(0.0);
                        continue;
                    }
                    for (other, loading) in
                        later.chunks_exact(n).zip(loadings[(at + 1) * n..].chunks_exact(n))
                    {
                        add_scaled(size, image, -dot(size, other, gain), loading);
                        add_scaled(size, image, -dot(size, loading, gain), other);
                    }
                    information[channel] += dot(size, gain, image);
                    add_scaled(size, image, -0.5 * information[channel], &loadings[at * n..]);
                }
            },
        );
        subtract(n, matrix, &scratch[..2 * length], &scratch[length..3 * length]);
    }
}
