//! Rank-based correlations, for heavy tails and monotone distortions.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::parallel;
use statrs::distribution::{ContinuousCDF, Normal};

use super::standardized::center;

/// Replaces each column by its normal scores Φ⁻¹(rank / (n + 1)), in O(N log N) per column.
///
/// Their correlations are the nonparanormal ones, which no increasing transformation of a variable
/// changes. Ties share their mean rank, missing cells stay missing, and each column keeps its mean
/// and deviation, so that a model of the scores is still in the data's units.
pub fn normal_scores(rows: MatRef<f64>) -> Mat<f64> {
    let mut scores = rows.to_owned();
    let mut columns: Vec<_> =
        scores.col_iter_mut().map(|column| Vec::from_iter(column.iter_mut())).collect();
    parallel::map(columns.chunks_mut(1 + parallel::GRAIN / rows.nrows().max(1)), |columns| {
        columns.iter_mut().for_each(score_column);
    });
    scores
}

fn score_column(cells: &mut Vec<&mut f64>) {
    let moments = |cells: &[&mut f64]| center(&mut Vec::from_iter(cells.iter().map(|cell| **cell)));
    let (mean, variance, _) = moments(cells);
    // A constant or infinite column is left for the moments to name.
    if variance <= 0.0 || !variance.is_finite() {
        return;
    }
    cells.retain(|cell| !cell.is_nan());
    cells.sort_unstable_by(|a, b| a.total_cmp(b));
    let (count, mut below) = (cells.len(), 0);
    for ties in cells.chunk_by_mut(|a, b| a == b) {
        let rank = below as f64 + 0.5 * (ties.len() + 1) as f64;
        let score = Normal::standard().inverse_cdf(rank / (count + 1) as f64);
        ties.iter_mut().for_each(|cell| **cell = score);
        below += ties.len();
    }
    let (centre, spread, _) = moments(cells);
    cells
        .iter_mut()
        .for_each(|cell| **cell = mean + (**cell - centre) * (variance / spread).sqrt());
}
