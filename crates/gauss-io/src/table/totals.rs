//! Rows that sum up the others, as people add under a spreadsheet.

use super::labels::is_among;

/// How far above the end such a row can be, with more statistics or notes below it.
pub(super) const LAST_ROWS: usize = 8;

/// The columns whose sums are followed. So many cannot all match by coincidence.
const COLUMNS: usize = 4;

const SUMS: [&str; 4] = ["total", "totals", "grand total", "sum"];
const MIDDLES: [&str; 3] = ["mean", "average", "median"];

/// Whether a row with this label sums up the others. SD, Min and Max are also places and people.
pub(super) fn is_summary(label: &str) -> bool {
    let label = label.trim_end_matches(':');
    is_among(label, &SUMS) || is_among(label, &MIDDLES)
}

/// Whether these labels are categories, such as good, average and poor.
pub(super) fn are_categories(labels: impl Iterator<Item = String>) -> bool {
    let mut middles = Vec::from_iter(labels.filter(|label| is_among(label, &MIDDLES)));
    middles.sort();
    middles.windows(2).any(|pair| pair[0] == pair[1])
}

/// For each of the first columns: the sum and the number of its cells that are not zero, short of
/// the last, and that last cell.
#[derive(Default)]
pub(super) struct Sums(Vec<(f64, usize, f64)>);

impl Sums {
    pub(super) fn add(&mut self, values: &[f64], width: usize) {
        self.0.resize(width.min(COLUMNS), Default::default());
        for row in values.chunks_exact(width) {
            for ((sum, count, last), &cell) in self.0.iter_mut().zip(row) {
                if last.abs() > 0.0 {
                    (*sum, *count) = (*sum + *last, *count + 1);
                }
                *last = cell;
            }
        }
    }

    /// Whether the last row is the sum of those above it.
    pub(super) fn match_last_row(&self) -> bool {
        let is_sum = |&(sum, count, last): &(f64, usize, f64)| {
            count > 3 && (sum - last).abs() < 1e-9 * last.abs()
        };
        self.0.len() > 1 && self.0.iter().all(is_sum)
    }
}
