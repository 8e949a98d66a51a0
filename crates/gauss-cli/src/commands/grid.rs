//! A matrix with named rows and columns, on the screen and in a file.

use std::io::{self, Write};

use gauss_core::Names;
use gauss_io::Cell;

use crate::display;
use crate::output::{self, Form};

/// The columns that fit on a screen.
const SCREEN_COLUMNS: usize = 7;

/// Its first rows and columns.
pub(super) fn show(
    corner: &str,
    columns: &[String],
    rows: usize,
    label: impl Fn(usize) -> String,
    cell: impl Fn(usize, usize) -> String,
) -> String {
    let shown = columns.len().min(SCREEN_COLUMNS);
    let header =
        Vec::from_iter([corner].into_iter().chain(columns[..shown].iter().map(String::as_str)));
    let line =
        |row: usize| [label(row)].into_iter().chain((0..shown).map(|j| cell(row, j))).collect();
    let table = display::table(&header, 1, (0..rows).map(line));
    match columns.len() - shown {
        0 => table,
        hidden => format!(
            "{table}\n... and {}; -o FILE.csv gives them all",
            display::count(hidden, "more column")
        ),
    }
}

/// All of it. The corner is empty, as R and pandas write row labels.
pub(super) fn write(
    form: Form,
    out: &mut dyn Write,
    rows: &Names,
    columns: &[String],
    value: impl Fn(usize, usize) -> f64 + Sync,
) -> io::Result<()> {
    let header = Vec::from_iter([""].into_iter().chain(columns.iter().map(String::as_str)));
    output::table(form, out, &header, rows.len(), |row| Cell::Text(rows.get(row)), value)
}
