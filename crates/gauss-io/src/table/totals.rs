//! Rows that sum up the others, as people add under a spreadsheet.

use super::labels::is_among;

/// How far above the end such a row can be, with more statistics or notes below it.
pub(super) const LAST_ROWS: usize = 8;

/// Whether a row with this label sums up the others. SD, Min and Max are also places and people.
pub(super) fn is_summary(label: &str) -> bool {
    let known = ["total", "totals", "grand total", "sum", "mean", "average", "median"];
    is_among(label.trim_end_matches(':'), &known)
}

/// Whether the last of these rows is the sum of the others in every column, beyond coincidence.
pub(super) fn ends_in_sums(values: &[f64], width: usize) -> bool {
    let (above, last) = values.split_at(values.len().saturating_sub(width));
    let is_sum = |(column, &total): (usize, &f64)| {
        let cells = above[column..].iter().step_by(width).filter(|cell| !cell.is_nan());
        cells.clone().filter(|&&cell| cell != 0.0).count() > 3
            && (cells.sum::<f64>() - total).abs() < 1e-9 * total.abs()
    };
    width > 1 && !above.is_empty() && last.iter().enumerate().all(is_sum)
}
