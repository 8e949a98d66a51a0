//! Correlations from each pair's complete rows.

use gauss_core::faer::Mat;
use gauss_core::{Error, Names, dense};

use super::{Correlation, Moments, Standardized};

/// A function of each observed cell, and zero for a missing one.
fn observed(table: &Standardized, value: impl Fn(f64) -> f64) -> Mat<f64> {
    let cell = |i, j| Some(table.cells()[(i, j)]).filter(|cell: &f64| !cell.is_nan());
    Mat::from_fn(table.cells().nrows(), table.cells().ncols(), |i, j| {
        cell(i, j).map_or(0.0, &value)
    })
}

/// The rows in which each pair is observed. No method can estimate a pair that has too few.
pub(super) fn counts(table: &Standardized, names: &Names) -> Result<Mat<f64>, Error> {
    let counts = dense::gram(observed(table, |_| 1.0).as_ref());
    match (0..counts.nrows())
        .flat_map(|i| (0..i).map(move |j| (j, i)))
        .find(|&pair| counts[pair] < 3.0)
    {
        Some(pair) => Err(Error::Invalid(format!(
            "variables {} and {} are observed together in {} rows, and their correlation needs \
             at least 3",
            names.get(pair.0),
            names.get(pair.1),
            counts[pair]
        ))),
        None => Ok(counts),
    }
}

/// Each variable keeps the mean and deviation of all its own cells.
pub(super) fn estimate(
    table: Standardized,
    counts: &Mat<f64>,
    names: &Names,
) -> Result<Moments, Error> {
    let (mask, cells) = (observed(&table, |_| 1.0), observed(&table, |cell| cell));
    // Entry (i, j) sums over the cells of i in the rows where j is observed.
    let sums = dense::product(cells.transpose(), mask.as_ref());
    let squares = dense::product(observed(&table, |cell| cell * cell).transpose(), mask.as_ref());
    let spread = |i: usize, j: usize| {
        let spread = squares[(i, j)] - sums[(i, j)].powi(2) / counts[(i, j)];
        if spread > 4.0 * f64::EPSILON * counts[(i, j)] * squares[(i, j)] {
            return Ok(spread.sqrt());
        }
        let (constant, other) = (names.get(i), names.get(j));
        Err(Error::Invalid(format!(
            "variable {constant} is constant in the rows where {other} is observed"
        )))
    };
    let mut correlation = dense::gram(cells.as_ref());
    for j in 0..correlation.ncols() {
        correlation[(j, j)] = 1.0;
        for i in j + 1..correlation.nrows() {
            let centred = correlation[(i, j)] - sums[(i, j)] * sums[(j, i)] / counts[(i, j)];
            correlation[(i, j)] = centred / (spread(i, j)? * spread(j, i)?);
        }
    }
    dense::mirror_lower(correlation.as_mut());
    let moments = Moments::assemble(
        table.mean,
        table.deviation,
        Correlation::Matrix(correlation),
        Some(cells.nrows()),
    )?;
    Ok(Moments { is_semidefinite: false, ..moments })
}
