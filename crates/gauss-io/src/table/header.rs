//! Whether the first row holds names, and what the columns are called.

use std::collections::HashSet;

use super::TableOptions;
use super::labels::{holds_text, names_labels};
use super::preview::{Preview, Sample};
use crate::Error;

/// What the first row holds.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum FirstRow {
    Names,
    Data,
    /// 0, 1, 2... or 1, 2, 3..., which only the number of rows can settle.
    Counts,
}

pub(super) fn first_row(preview: &Preview, options: &TableOptions) -> Result<FirstRow, Error> {
    let (first, rest) =
        preview.rows.split_first().ok_or_else(|| Error::new("the table is empty"))?;
    let decided = |is_header| Ok(if is_header { FirstRow::Names } else { FirstRow::Data });
    if let Some(is_header) = options.header {
        return decided(is_header);
    }
    // A word above words shows nothing, so only the columns of numbers are heard.
    let is_labels = |column: usize| match rest {
        [] => column == 0 && first.is_word(0) && first.number(1).is_some(),
        _ => holds_text(rest, column),
    };
    let (labels, others): (Vec<usize>, Vec<usize>) = (0..first.filled).partition(|&c| is_labels(c));
    let words = others.iter().filter(|&&column| first.is_word(column)).count();
    let numbers = others.iter().filter(|&&c| first.number(c).is_some_and(f64::is_finite)).count();
    let counts_from = |start: usize| {
        let skipped = usize::from(others.first() == Some(&0) && first.number(0).is_none());
        let mut cells = others[skipped..].iter().zip(start..);
        numbers > 0 && cells.all(|(&column, n)| *first.cells[column] == *n.to_string().as_bytes())
    };
    let counts = counts_from(0) || counts_from(1);
    let is_labels_name = |&column: &usize| match str::from_utf8(&first.cells[column]) {
        Ok("") => column == 0,
        name => name.is_ok_and(names_labels),
    };
    let has_corner = first.number(0).is_none() && is_labels_name(&0);
    // pandas leaves a corner above its index, and R quotes names but not numbers.
    let is_index =
        |start| rest.iter().zip(start..).all(|(row, n)| row.number(0) == Some(f64::from(n)));
    let is_marked = rest.len() > 1
        && ((first.is_blank(0) && (is_index(0) || is_index(1)))
            || (first.quoted_ends == [true; 2] && rest.iter().all(|row| !row.quoted_ends[1])));

    if others.is_empty() || words > 1 || (words == 1 && numbers == 0) {
        Ok(FirstRow::Names)
    } else if words == 1 {
        // Either a header such as "id,2019,2020" or a slip in one cell.
        match first.is_word(0) && (counts || has_corner) {
            true => Ok(FirstRow::Names),
            false => Err(unclear(first.line, "one word among numbers")),
        }
    } else if labels.iter().any(is_labels_name) || (has_corner && counts) || is_marked {
        Ok(FirstRow::Names)
    } else if let Some(cells) = options.expected_cells {
        // The number of cells that are wanted shows whether the first row is among them.
        let is_above_all =
            (numbers == cells && rest.len() == 1) || (numbers == 1 && rest.len() == cells);
        decided(counts && is_above_all)
    } else if counts && (options.is_square || options.expected_rows.is_some()) {
        Ok(FirstRow::Counts)
    } else if counts || (numbers > 2 && (1800..2100).any(counts_from)) {
        Err(unclear(first.line, "consecutive whole numbers"))
    } else if !options.is_square && stands_apart(first, rest, &others) {
        Err(unclear(first.line, "rising numbers unlike those below"))
    } else {
        Ok(FirstRow::Data)
    }
}

/// Whether these cells of the `first` row rise, and each is far outside its column's range, as
/// wavelengths or years are above their measurements.
fn stands_apart(first: &Sample, rest: &[Sample], columns: &[usize]) -> bool {
    let cells = Vec::from_iter(columns.iter().filter_map(|&at| Some((at, first.number(at)?))));
    let is_outside = |&(column, value): &(usize, f64)| {
        let below = rest.iter().filter_map(|row| row.number(column));
        let (low, high) = (below.clone().fold(f64::NAN, f64::min), below.fold(f64::NAN, f64::max));
        value < low - (high - low) || value > high + (high - low)
    };
    let is_year = |cell: &(usize, f64)| cell.1.fract() == 0.0 && (1800.0..2100.0).contains(&cell.1);
    let is_telling = cells.iter().all(is_year) || (rest.len() > 2 && cells.len() * rest.len() > 8);
    cells.len() > 1
        && is_telling
        && cells.is_sorted_by(|a, b| a.1 < b.1)
        && cells.iter().all(is_outside)
}

fn unclear(line: u64, content: &str) -> Error {
    let message = format!(
        "the first row holds {content}, which may be names or data: say which with --header or \
         --no-header"
    );
    Error::at(line, message)
}

/// The names in the header, with an empty one for the row names that R leaves unnamed.
pub(super) fn names(preview: &Preview, options: &TableOptions) -> Result<Vec<String>, Error> {
    let (header, rows) = (&preview.rows[0], &preview.rows[1..]);
    let (mut names, width) = (header.names()?, header.filled);
    // NumPy writes its header as a comment.
    if header.is_comment && names[0].starts_with("# ") {
        names[0] = names[0][2..].trim().to_owned();
    } else if header.is_comment && names[0] == "#" && preview.delimiter == b' ' && width > 1 {
        return Ok(names.split_off(1));
    }
    // Under one name, "1,5" or "1 000" is more likely one number than a label and a value.
    let is_text = holds_text(rows, 0) || rows.iter().all(|row| row.quoted_ends == [true, false]);
    let is_serial = rows.iter().all(|row| row.number(0).is_none_or(|number| number.fract() == 0.0))
        && rows.iter().map(|row| &row.cells[0]).collect::<HashSet<_>>().len() == rows.len();
    let may_be_labelled =
        is_text || (is_serial && (width > 1 || !b", ".contains(&preview.delimiter)));
    let is_wider = rows.iter().all(|row| row.cells.len() > width)
        && rows.iter().any(|row| row.filled == width + 1);
    let repeats_name = |row: &Sample| row.is_word(0) && row.cells[0] == header.cells[0];
    let is_triangle = options.is_square && rows.first().is_some_and(repeats_name);
    if (may_be_labelled && is_wider && header.cells.len() == width) || is_triangle {
        names.insert(0, String::new());
    }
    Ok(names)
}

/// The names of a table without a header: numbers, except for the columns of text.
pub(super) fn numbered(preview: &Preview, options: &TableOptions) -> Vec<String> {
    let widest = preview.rows.iter().map(|row| row.filled).max().unwrap_or(1);
    let width = if options.is_square { widest } else { widest.min(preview.rows[0].cells.len()) };
    let mut count = 0;
    let name = |column: usize| {
        if width > 1 && holds_text(&preview.rows, column) {
            return String::new();
        }
        count += 1;
        count.to_string()
    };
    (0..width).map(name).collect()
}
