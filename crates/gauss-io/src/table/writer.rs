//! Writing CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::text;

/// A cell to be written.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    /// Text, which stays text in a spreadsheet.
    Text(Cow<'a, str>),
    /// A number, which reads back exactly. NaN is written as an empty cell.
    Number(f64),
}

/// Writes a header and `rows` rows, formatted in parallel from `cell(row, column)`.
///
/// Text that a spreadsheet would run as a formula gets a leading apostrophe, which this crate's
/// readers take off again.
pub fn write_csv<'a>(
    out: &mut dyn Write,
    header: &[impl AsRef<str>],
    rows: usize,
    cell: impl Fn(usize, usize) -> Cell<'a> + Sync,
) -> io::Result<()> {
    let width = header.len();
    let mut line = Vec::new();
    push_row(&mut line, header.iter().map(|name| Cell::Text(name.as_ref().into())));
    out.write_all(&line)?;
    text::write_lines(out, rows, width, |rows, text| {
        rows.for_each(|row| push_row(text, (0..width).map(|column| cell(row, column))));
    })
}

fn push_row<'a>(line: &mut Vec<u8>, cells: impl Iterator<Item = Cell<'a>>) {
    let start = line.len();
    for (column, cell) in cells.enumerate() {
        line.extend((column > 0).then_some(b','));
        match cell {
            Cell::Number(value) if value.is_nan() => {}
            Cell::Number(value) => text::push_number(line, value),
            Cell::Text(text) => {
                let guard = if needs_guard(&text) { "'" } else { "" };
                if text.contains([',', ';', '\t', '"', '\n', '\r']) || text.starts_with('#') {
                    line.extend_from_slice(
                        format!("\"{guard}{}\"", text.replace('"', "\"\"")).as_bytes(),
                    );
                } else {
                    line.extend(guard.bytes().chain(text.bytes()));
                }
            }
        }
    }
    // A lone empty cell is a row, which a blank line is not.
    line.extend_from_slice(if line.len() == start { b"\"\"\n" } else { b"\n" });
}

/// Whether `text` is a formula, or would be mistaken for a guarded one.
pub(super) fn needs_guard(text: &str) -> bool {
    let is_negative_number = text.starts_with('-') && text.parse().is_ok_and(f64::is_finite);
    text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
        && !is_negative_number
}
