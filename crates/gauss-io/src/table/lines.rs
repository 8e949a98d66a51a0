//! Text cut into rows, a block at a time.

use std::io::Read;
use std::ops::Range;

use memchr::{memchr, memchr2_iter, memchr3};

use super::cells::{Cells, closing_quote};
use super::delimiter;
use crate::Error;

/// The text that is held at once, unless rows are so long that it has too few for the threads.
const BLOCK_BYTES: usize = 1 << 21;
const BLOCK_ROWS: usize = 16;
const MAX_ROW_BYTES: usize = 1 << 27;

/// A row that is not a blank line.
#[derive(Clone, Debug)]
pub(super) struct Row {
    span: Range<usize>,
    /// The line on which it starts.
    pub(super) line: u64,
    pub(super) follows_blank: bool,
}

/// Rows that are in memory.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    text: &'a [u8],
    pub(super) rows: &'a [Row],
    pub(super) delimiter: u8,
}

impl<'a> Block<'a> {
    pub(super) fn text(&self, row: &Row) -> &'a [u8] {
        &self.text[row.span.clone()]
    }

    pub(super) fn cells(&self, row: &Row) -> Cells<'a> {
        Cells::new(self.text(row), self.delimiter)
    }

    /// Whether all the cells of `row` are empty.
    pub(super) fn is_empty(&self, row: &Row) -> bool {
        self.text(row).iter().all(|&byte| byte == self.delimiter || b" \t\"".contains(&byte))
    }
}

pub(super) struct Lines {
    source: Box<dyn Read>,
    has_ended: bool,
    delimiter: u8,
    text: Vec<u8>,
    /// How much of `text` has been cut into rows, and the line that starts there.
    cut: usize,
    line: u64,
    /// Whether the last line that was cut is blank.
    pub(super) follows_blank: bool,
    rows: Vec<Row>,
    consumed: usize,
}

impl Lines {
    pub(super) fn new(
        source: Box<dyn Read>,
        delimiter: Option<u8>,
        is_one_column: bool,
    ) -> Result<Self, Error> {
        let mut lines = Self {
            source,
            has_ended: false,
            delimiter: b',',
            text: Vec::new(),
            cut: 0,
            line: 1,
            follows_blank: false,
            rows: Vec::new(),
            consumed: 0,
        };
        lines.read_more()?;
        if memchr(0, &lines.text).is_some() {
            return Err(Error::new(
                "it holds zero bytes, so it is not UTF-8 text: unpack it if it is compressed, or \
                 give --encoding utf-16le if it is UTF-16",
            ));
        }
        lines.delimiter =
            delimiter.unwrap_or_else(|| delimiter::detect(&lines.text, is_one_column));
        Ok(lines)
    }

    /// The next rows, of which there are none only at the end of the text.
    pub(super) fn block(&mut self) -> Result<Block<'_>, Error> {
        if self.consumed == self.rows.len() {
            self.rows.clear();
            self.consumed = 0;
            self.refill()?;
        }
        Ok(Block { text: &self.text, rows: &self.rows[self.consumed..], delimiter: self.delimiter })
    }

    /// Moves past the first `count` rows of the block.
    pub(super) fn consume(&mut self, count: usize) {
        self.consumed += count;
    }

    fn refill(&mut self) -> Result<(), Error> {
        loop {
            self.cut_rows();
            let rest = &self.text[self.cut..];
            let is_enough = self.rows.len() >= BLOCK_ROWS || self.cut > MAX_ROW_BYTES / 2;
            if (self.has_ended && rest.is_empty()) || (is_enough && !self.rows.is_empty()) {
                return Ok(());
            } else if self.has_ended {
                return Err(Error::at(self.line, "a quote is never closed: close or remove it"));
            } else if rest.len() >= MAX_ROW_BYTES {
                let limit = MAX_ROW_BYTES >> 20;
                let message =
                    format!("the row is past the limit of {limit} MB, or a quote is never closed");
                return Err(Error::at(self.line, message));
            } else if self.rows.is_empty() {
                self.text.drain(..std::mem::take(&mut self.cut));
            }
            self.read_more()?;
        }
    }

    /// Doubles an unfinished row, so that looking for its end again costs linear time in all.
    fn read_more(&mut self) -> Result<(), Error> {
        let wanted = BLOCK_BYTES.max(self.text.len() - self.cut);
        let read = self.source.by_ref().take(wanted as u64).read_to_end(&mut self.text)?;
        self.has_ended = read < wanted;
        Ok(())
    }

    fn cut_rows(&mut self) {
        while let Some((end, lines)) = self.row_end() {
            let is_blank = self.text[self.cut..end].iter().all(|&byte| byte == b' ');
            if !is_blank {
                let (line, follows_blank) = (self.line, self.follows_blank);
                self.rows.push(Row { span: self.cut..end, line, follows_blank });
            }
            let ending = if self.text[end..].starts_with(b"\r\n") { 2 } else { 1 };
            self.cut = self.text.len().min(end + ending);
            self.line += lines;
            self.follows_blank = is_blank;
        }
    }

    /// Where the next row ends and how many lines it takes, if all of it has been read.
    fn row_end(&self) -> Option<(usize, u64)> {
        let text = &self.text[self.cut..];
        let (mut from, mut lines) = (0, 1);
        loop {
            let Some(at) = memchr3(b'\n', b'\r', b'"', &text[from..]).map(|at| from + at) else {
                return (self.has_ended && !text.is_empty()).then_some((self.text.len(), lines));
            };
            if text[at] != b'"' {
                // A return at the end of what has been read may be half of a line end.
                let is_sure = text[at] == b'\n' || at + 1 < text.len() || self.has_ended;
                return is_sure.then_some((self.cut + at, lines));
            }
            let before = text[..at].iter().rfind(|&&byte| byte != b' ' || self.delimiter == b' ');
            from = at + 1;
            if before.is_none_or(|&byte| byte == self.delimiter) {
                from = closing_quote(text, at)? + 1;
                let inside = &text[at..from];
                let breaks = memchr2_iter(b'\n', b'\r', inside);
                let breaks = breaks.filter(|&at| !inside[at..].starts_with(b"\r\n")).count();
                // A quote that opens a later cell does not close this one.
                let is_in_cell = |&next: &u8| next != self.delimiter && !next.is_ascii_whitespace();
                if breaks > 0 && text.get(from).is_some_and(is_in_cell) {
                    return None;
                }
                lines += breaks as u64;
            }
        }
    }
}
