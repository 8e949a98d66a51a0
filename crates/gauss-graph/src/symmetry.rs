//! Checking that a sparse matrix is symmetric, and averaging away what is only rounding.

use std::ops::Range;

use gauss_core::{Error, Variable, parallel, symmetric};
use sprs::{CsMat, CsMatView};

use crate::sparse::nonzeros;

/// Whether the two triangles have the same checksum, and every number is finite.
///
/// Looking up each mirror image would miss the cache at every entry of a graph without locality.
/// The checksum reads the matrix once, in order. It never misses one changed entry, and misses
/// several once in 2⁶⁴.
pub(crate) fn is_exactly_symmetric(matrix: CsMatView<f64>) -> bool {
    let of_rows = |rows: Range<usize>| {
        let (mut sum, mut is_finite) = (0_u64, true);
        for row in rows {
            for (column, value) in nonzeros(&matrix, row) {
                let place = (row.max(column) as u64) << 32 | row.min(column) as u64;
                let hash = scramble(scramble(place) ^ value.to_bits());
                sum = sum.wrapping_add(hash.wrapping_mul(row.cmp(&column) as u64));
                is_finite &= value.is_finite();
            }
        }
        is_finite.then_some(sum)
    };
    let height = 4 * parallel::GRAIN * matrix.rows() / matrix.nnz().max(1);
    let sums = parallel::map(parallel::ranges(0..matrix.rows(), height), of_rows);
    sums.into_iter().try_fold(0, |total: u64, sum| Some(total.wrapping_add(sum?))) == Some(0)
}

/// The one-to-one mixing function of SplitMix64.
#[inline(always)]
fn scramble(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

pub(crate) fn symmetrized(matrix: CsMatView<f64>) -> Result<CsMat<f64>, Error> {
    if let Some(entry) = matrix.data().iter().position(|value| !value.is_finite()) {
        let variable = Variable::numbered(matrix.indices()[entry]);
        return Err(Error::NotFinite { what: "the precision matrix", variable });
    }
    let entry = |row: usize, column: usize| matrix.get(row, column).copied().unwrap_or(0.0);
    let roots: Vec<f64> = (0..matrix.rows()).map(|i| entry(i, i).abs().sqrt()).collect();
    for (&value, (row, column)) in matrix.iter() {
        // An entry that is nothing but cancellation is excused. Beside one stiff anchor a real
        // coupling is as small, so the lesser diagonal entry caps the excuse.
        let scale =
            (1e-9 * roots[row] * roots[column]).min(1e-3 * roots[row].min(roots[column]).powi(2));
        symmetric::average((row, column), value, entry(column, row), scale)?;
    }
    let half = matrix.map(|value| 0.5 * value);
    Ok(&half + &half.transpose_view().to_other_storage())
}
