//! The first rows of a table, from which its layout is told.

use std::borrow::Cow;

use super::lines::Block;
use super::{MAX_COLUMNS, cells, check_column_count};
use crate::Error;

/// The preview ends at this many rows, or once it has the least rows and this many cells.
const MOST_ROWS: usize = 256;
const LEAST_ROWS: usize = 6;
const ENOUGH_CELLS: usize = 50_000;

/// A row with at least one cell that is not empty.
pub(super) struct Sample<'a> {
    /// Its place among the rows of the block.
    pub(super) position: usize,
    pub(super) line: u64,
    pub(super) cells: Vec<Cow<'a, [u8]>>,
    /// For each cell its number, NaN if it is missing, or `None` for a word.
    pub(super) values: Vec<Option<f64>>,
    /// The cells up to the last that is not empty.
    pub(super) filled: usize,
    pub(super) is_comment: bool,
    /// Whether its first cell, and its last, are in quotes.
    pub(super) quoted_ends: [bool; 2],
    /// Whether a blank line or an empty row is just above.
    pub(super) follows_gap: bool,
}

impl Sample<'_> {
    pub(super) fn is_word(&self, column: usize) -> bool {
        self.values.get(column) == Some(&None)
    }

    pub(super) fn number(&self, column: usize) -> Option<f64> {
        (*self.values.get(column)?).filter(|value| !value.is_nan())
    }

    pub(super) fn is_blank(&self, column: usize) -> bool {
        self.cells.get(column).is_none_or(|cell| cell.is_empty())
    }

    pub(super) fn names(&self) -> Result<Vec<String>, Error> {
        let name = |(at, cell): (usize, &Cow<[u8]>)| {
            cells::name(cell)
                .map_err(|why| Error::at(self.line, format!("in column {}, {why}", at + 1)))
        };
        self.cells[..self.filled].iter().enumerate().map(name).collect()
    }

    fn has_numbers(&self) -> bool {
        (0..self.filled).any(|column| self.number(column).is_some_and(f64::is_finite))
    }
}

pub(super) struct Preview<'a> {
    /// The rows below any title.
    pub(super) rows: Vec<Sample<'a>>,
    pub(super) titles: Vec<Sample<'a>>,
    pub(super) delimiter: u8,
    pub(super) has_decimal_commas: bool,
}

impl<'a> Preview<'a> {
    pub(super) fn new(block: Block<'a>) -> Result<Self, Error> {
        let (mut rows, mut cell_count) = (Vec::<Sample>::new(), 0);
        for (position, row) in block.rows.iter().enumerate() {
            if rows.len() == MOST_ROWS || (rows.len() >= LEAST_ROWS && cell_count > ENOUGH_CELLS) {
                break;
            }
            let cells: Vec<_> = block.cells(row).take(MAX_COLUMNS + 1).collect();
            check_column_count(cells.len()).map_err(|error| Error::at(row.line, error.message))?;
            let Some(last) = cells.iter().rposition(|cell| !cell.is_empty()) else { continue };
            cell_count += cells.len();
            let text = block.text(row).trim_ascii();
            rows.push(Sample {
                position,
                line: row.line,
                cells,
                values: Vec::new(),
                filled: last + 1,
                is_comment: block.text(row).starts_with(b"#"),
                quoted_ends: [text.starts_with(b"\""), text.ends_with(b"\"")],
                follows_gap: row.follows_blank
                    || rows.last().is_some_and(|above| above.position + 1 < position),
            });
        }
        let has_decimal_commas = block.delimiter == b';'
            || rows.iter().flat_map(|row| &row.cells).any(|cell| cells::has_decimal_comma(cell));
        for row in &mut rows {
            row.values =
                row.cells.iter().map(|cell| cells::value(cell, has_decimal_commas)).collect();
        }
        let titles = rows.drain(..title_count(&rows, block.delimiter)).collect();
        Ok(Self { rows, titles, delimiter: block.delimiter, has_decimal_commas })
    }

    /// The rows of the block down to the last title.
    pub(super) fn title_rows(&self) -> usize {
        self.titles.last().map_or(0, |title| title.position + 1)
    }

    /// Where semicolons are usual, 1.120 is a whole number. Any other point shows that it is not.
    pub(super) fn check_points(&self, is_data: impl Fn(usize) -> bool) -> Result<(), Error> {
        let numbers = self.rows.iter().flat_map(|row| {
            let columns =
                (0..row.filled).filter(|&column| is_data(column) && row.number(column).is_some());
            columns.map(|column| (row.line, &row.cells[column]))
        });
        let mut pointed = numbers.filter(|(_, cell)| cell.contains(&b'.')).peekable();
        let Some(&(line, cell)) = pointed.peek().filter(|_| self.delimiter == b';') else {
            return Ok(());
        };
        if !pointed.all(|(_, cell)| cells::may_separate_thousands(cell, b'.')) {
            return Ok(());
        }
        let message = format!(
            "the decimal mark is unclear, since the point in {} may separate thousands: save the \
             file without such separators, or if it is a decimal point give --delimiter ';'",
            crate::text::quoted(cell)
        );
        Err(Error::at(line, message))
    }

    pub(super) fn note(&self) -> Option<String> {
        Some(match &self.titles[..] {
            [] => return None,
            [title] => format!("line {} was skipped as a title", title.line),
            [first, .., last] => {
                format!("lines {} to {} were skipped as a title", first.line, last.line)
            }
        })
    }
}

fn title_count(rows: &[Sample], delimiter: u8) -> usize {
    let width = rows[rows.len() / 2..].iter().map(|row| row.filled).max().unwrap_or(0);
    // R's header lacks the name of the first column.
    let fits = |row: &Sample| row.filled == width || (row.filled + 1 == width && width > 2);
    let heads_numbers = |pair: &[Sample]| {
        let (row, below) = (&pair[0], &pair[1]);
        // NumPy writes its header as a comment, whose mark is a cell of its own among spaces.
        let names = row.filled - usize::from(delimiter == b' ' && *row.cells[0] == *b"#");
        let most = if row.is_comment { names } else { names + 1 };
        below.has_numbers() && (names..=most).contains(&below.filled)
    };

    // Above a plain header, a title is whatever has another width or is set apart by a gap.
    let is_header =
        |pair: &[Sample]| fits(&pair[0]) && !pair[0].has_numbers() && pair[1].has_numbers();
    if let Some(header) = rows.windows(2).position(is_header).filter(|&header| header > 0) {
        let is_title = |row: &Sample| {
            let is_set_apart = rows[header].follows_gap && !row.has_numbers();
            let is_text = (0..row.filled).any(|column| row.is_word(column));
            is_text && (row.is_comment || row.filled != width || is_set_apart)
        };
        if rows[..header].iter().all(is_title) {
            return header;
        }
    }
    let is_lone_or_comment = |pair: &&[Sample]| {
        let row = &pair[0];
        let is_alone = row.cells.iter().filter(|cell| !cell.is_empty()).count() == 1;
        row.is_word(0) && !heads_numbers(pair) && (row.is_comment || (is_alone && width > 1))
    };
    rows.windows(2).take_while(is_lone_or_comment).count()
}
