//! Tables with one row per sample.
//!
//! `records` cuts text into cells, `columns` decides what the first rows mean, and `reader` turns
//! the rest into numbers.

mod columns;
mod named_cells;
mod reader;
mod records;
mod writer;

pub use named_cells::{NamedCells, read_named_cells};
pub use reader::TableReader;
pub use writer::{Cell, write_csv};

/// Which parts of a table to read. Names match whatever their case and outer spaces, where that is
/// unambiguous, and the columns of a table without a header are called `1`, `2`, ...
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// The columns to read, in this order. By default, all.
    pub columns: Vec<String>,
    /// Columns to leave out.
    pub exclude: Vec<String>,
    /// The column of row labels. By default it is the first, if that has no name or holds no numbers.
    pub index: Option<String>,
    /// A column that says which group each row belongs to.
    pub group: Option<String>,
    /// Whether rows are steps in time. A row of empty cells is then kept, and a blank line inside a
    /// table of one column is refused, since it may or may not be a step.
    pub is_series: bool,
    /// Whether the first row holds names. By default it does unless it is all numbers.
    pub header: Option<bool>,
    /// Whether `inf` is a value, as in a matrix of penalties, and not an error.
    pub allow_infinite: bool,
    /// How many numbers the table should hold, which settles whether a single row is a header.
    pub expected_cells: Option<usize>,
}

/// Rows of numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The name of each column.
    pub names: Vec<String>,
    /// Whether the file gave those names.
    pub has_header: bool,
    /// The cells, row by row. A missing cell is NaN.
    pub values: Vec<f64>,
    /// The label of each row, if a column held them.
    pub labels: Option<Vec<String>>,
    /// The group of each row, if that was asked for.
    pub groups: Option<Vec<String>>,
    /// What was skipped or taken as labels without being asked, for the user to see.
    pub notes: Vec<String>,
}

impl Table {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.names.len()).unwrap_or(0)
    }
}
