//! Tables with one row per sample.
//!
//! `source` gives the text, which for a workbook comes from `workbook`. `lines` cuts it into rows,
//! and `cells` cuts a row into cells. From a `preview` of the first rows, `header` and `labels`
//! decide what the `columns` mean. `text_rows` and `array_rows` then give the `reader` numbers.

mod array_rows;
mod cells;
mod columns;
mod delimiter;
mod groups;
mod header;
mod labels;
mod lines;
mod named_cells;
mod preview;
mod reader;
mod row_parser;
mod source;
mod text_rows;
mod totals;
#[cfg(feature = "xlsx")]
mod workbook;
mod writer;

pub use groups::read_groups;
pub use named_cells::{NamedCells, read_named_cells};
pub use reader::TableReader;
pub use writer::{Cell, write_csv};

/// Which parts of a table to read. Names match whatever their case and outer spaces, where that is
/// unambiguous, and the columns of a table without a header are called `1`, `2`, ...
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// The columns to read, in this order. By default, all that are not labels.
    pub columns: Vec<String>,
    /// Columns to leave out.
    pub exclude: Vec<String>,
    /// The column of row labels. By default it is the first that holds text, dates or ids.
    pub index: Option<String>,
    /// A column that says which group each row belongs to.
    pub group: Option<String>,
    /// Whether the first row holds names. By default it does unless it is all numbers.
    pub header: Option<bool>,
    /// The name of a workbook's sheet, or its number from 1. By default, the first with numbers.
    pub sheet: Option<String>,
    /// The WHATWG label of the text's encoding, such as `windows-1252`. By default it is UTF-8. A
    /// byte order mark overrides both.
    pub encoding: Option<String>,
    /// What separates the cells. By default, the tab, semicolon, comma or space that most lines hold.
    pub delimiter: Option<u8>,
    /// Whether rows are steps in time. A row of empty cells is then kept, and a blank line inside a
    /// table of one column is refused, since it may or may not be a step.
    pub is_series: bool,
    /// Whether the table is a square matrix. Its rows may then stop at the diagonal, and their
    /// number settles whether a first row of 0, 1, 2... is a header.
    pub is_square: bool,
    /// Whether `inf` is a value, as in a matrix of penalties, and not an error.
    pub allow_infinite: bool,
    /// How many numbers the table should hold, which settles whether a single row is a header.
    pub expected_cells: Option<usize>,
    /// How many rows it should have, which settles that a first row of 0, 1, 2... is data.
    pub expected_rows: Option<usize>,
    /// How many columns of data it should have, which settles whether one called `time` is data.
    pub expected_columns: Option<usize>,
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
    /// For each empty row that was skipped so far, the rows above it and its line. A blank line
    /// counts in a table of one column.
    pub empty_rows: Vec<(usize, u64)>,
    /// What was skipped or taken as labels without being asked, for the user to see.
    pub notes: Vec<String>,
}

impl Table {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.names.len()).unwrap_or(0)
    }
}

/// The most columns.
const MAX_COLUMNS: usize = 2_000_000;

fn check_column_count(count: usize) -> Result<(), crate::Error> {
    match count {
        ..=MAX_COLUMNS => Ok(()),
        _ => Err(crate::Error::new(format!("it is past the limit of {MAX_COLUMNS} columns"))),
    }
}
