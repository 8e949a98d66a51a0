//! Telling the columns that label the rows from those that hold data.

use super::TableOptions;
use super::cells::is_formatted_number;
use super::preview::Sample;

const DATES: [&str; 3] = ["date", "datetime", "timestamp"];
/// Names of labels if their numbers are whole and rise.
const SERIALS: [&str; 11] = [
    "index",
    "row",
    "rownames",
    "obs",
    "no",
    "nr",
    "subject",
    "participant",
    "patient",
    "student",
    "sample",
];
/// Names of labels in a series, if their numbers mostly rise.
const CLOCKS: [&str; 9] =
    ["time", "t", "step", "period", "year", "quarter", "month", "week", "day"];

/// What a column seems to hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Data,
    /// Text, or anything in a first column without a name.
    Text,
    /// Numbers that its name shows to be ids or dates.
    Serials,
    /// No name and no cells.
    Nothing,
}

pub(super) fn content(
    rows: &[Sample],
    column: usize,
    name: &str,
    options: &TableOptions,
) -> Content {
    let is_index = name.starts_with("Unnamed: 0") || name == "...1";
    if name.is_empty() && rows.iter().all(|row| row.is_blank(column)) {
        Content::Nothing
    } else if is_index || (name.is_empty() && column == 0) || holds_text(rows, column) {
        Content::Text
    } else if !options.is_square && holds_serials(rows, column, name, options.is_series) {
        Content::Serials
    } else {
        Content::Data
    }
}

/// Whether a column holds text such as names or dates, and nothing that is nearly a number.
pub(super) fn holds_text(rows: &[Sample], column: usize) -> bool {
    let is_numeric = |row: &Sample| {
        row.number(column).is_some()
            || (row.is_word(column) && is_formatted_number(&row.cells[column]))
    };
    rows.iter().any(|row| row.is_word(column)) && !rows.iter().any(is_numeric)
}

/// Whether a column of this name holds labels, as `id`, `patient_id`, `StudentID` and `date` do.
pub(super) fn names_labels(name: &str) -> bool {
    is_among(name, &DATES) || names_ids(name)
}

/// Whether a column of this name would tell the time in a series.
pub(super) fn names_times(name: &str) -> bool {
    is_among(name, &DATES) || is_among(name, &CLOCKS)
}

fn names_ids(name: &str) -> bool {
    match name.as_bytes() {
        [.., b'a'..=b'z', b'I', b'D' | b'd'] => true,
        [i, d] | [.., b' ' | b'_' | b'.' | b'-', i, d] => [*i, *d].eq_ignore_ascii_case(b"id"),
        _ => false,
    }
}

pub(super) fn is_among(name: &str, known: &[&str]) -> bool {
    known.iter().any(|known| name.trim_end_matches('.').eq_ignore_ascii_case(known))
}

fn holds_serials(rows: &[Sample], column: usize, name: &str, is_series: bool) -> bool {
    let numbers = || rows.iter().filter_map(|row| row.number(column));
    let steps = || numbers().zip(numbers().skip(1)).map(|(before, after)| after - before);
    let is_whole = || numbers().all(|number| number.fract() == 0.0);
    if is_among(name, &DATES) {
        true
    } else if names_ids(name) {
        is_whole()
    } else if is_among(name, &SERIALS) {
        is_whole() && steps().count() > 0 && steps().all(|step| step > 0.0)
    } else if is_series && is_among(name, &CLOCKS) {
        // It falls back where a new series or a new year starts, or always if the newest is first.
        let falls = steps().filter(|&step| step < 0.0).count();
        3 * falls < numbers().count() || (falls > 1 && falls == steps().count())
    } else {
        false
    }
}

/// Whether a column goes up by one from row to row, as data hardly does.
pub(super) fn counts_rows(rows: &[Sample], column: usize) -> bool {
    let follows = |pair: &[Sample]| {
        pair[0].number(column).zip(pair[1].number(column)).is_some_and(|(a, b)| b == a + 1.0)
    };
    rows.len() >= 5 && rows.windows(2).all(follows)
}
