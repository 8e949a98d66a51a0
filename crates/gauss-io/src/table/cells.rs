//! The cells of a row of text, and what they hold.

use std::borrow::Cow;

use memchr::memchr;

use crate::text::{self, quoted};

const MISSING: [&str; 16] = [
    "", "na", "n/a", "#n/a", "#na", "<na>", "n.a.", "nan", "-nan", "null", "none", "missing", ".",
    "?", "-", "\\n",
];

/// The cells of a row, without their quotes and outer spaces.
pub(super) struct Cells<'a> {
    rest: Option<&'a [u8]>,
    delimiter: u8,
}

impl<'a> Cells<'a> {
    pub(super) fn new(row: &'a [u8], delimiter: u8) -> Self {
        Self { rest: Some(if delimiter == b' ' { row.trim_ascii() } else { row }), delimiter }
    }

    /// Takes cells into `values` for as long as they are finite numbers and nothing else, in one
    /// pass over their bytes, and returns how many there were.
    pub(super) fn take_plain_numbers(&mut self, values: &mut [f64]) -> usize {
        let mut cells = Self { ..*self };
        let mut take = |slot: &mut f64| {
            let rest = cells.rest?;
            let (value, length) = text::leading_number(rest)?;
            let is_whole = rest.get(length).is_none_or(|&next| next == cells.delimiter);
            (is_whole && value.is_finite()).then(|| {
                *slot = value;
                cells.advance(rest, length);
            })
        };
        let count = values.iter_mut().map_while(&mut take).count();
        *self = cells;
        count
    }

    #[inline(always)]
    fn advance(&mut self, rest: &'a [u8], end: usize) {
        let after = rest.get(end + 1..);
        self.rest =
            if self.delimiter == b' ' { after.map(<[u8]>::trim_ascii_start) } else { after };
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Cow<'a, [u8]>;

    fn next(&mut self) -> Option<Self::Item> {
        let rest = self.rest?;
        let start = rest.iter().take_while(|&&byte| byte == b' ').count();
        let close = (rest.get(start) == Some(&b'"')).then(|| closing_quote(rest, start)).flatten();
        let from = close.unwrap_or(start);
        let end = memchr(self.delimiter, &rest[from..]).map_or(rest.len(), |length| from + length);
        self.advance(rest, end);
        let cell = rest[start..end].trim_ascii();
        let Some(close) = close.filter(|&close| close + 1 - start == cell.len()) else {
            return Some(cell.into());
        };
        let inside = rest[start + 1..close].trim_ascii();
        if !inside.contains(&b'"') {
            return Some(inside.into());
        }
        let mut is_second = false;
        let is_kept = |&byte: &u8| {
            is_second = byte == b'"' && !is_second;
            !is_second
        };
        Some(inside.iter().copied().filter(is_kept).collect())
    }
}

/// The quote that closes the one at `open`. A doubled quote stands for itself.
pub(super) fn closing_quote(text: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let at = from + memchr(b'"', &text[from..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        from = at + 2;
    }
}

/// The number in `cell`, NaN if it is missing, or `None` for a word.
pub(super) fn value(cell: &[u8], has_decimal_commas: bool) -> Option<f64> {
    let mut copy = [0; 64];
    let cell = match (cell.iter().position(|&byte| byte == b','), copy.get_mut(..cell.len())) {
        (Some(comma), Some(copy)) if has_decimal_commas => {
            copy.copy_from_slice(cell);
            copy[comma] = b'.';
            copy
        }
        _ => cell,
    };
    fast_float2::parse(cell).ok().or_else(|| {
        let text = str::from_utf8(cell).ok()?.trim();
        let is_missing = MISSING.iter().any(|spelling| text.eq_ignore_ascii_case(spelling));
        if is_missing { Some(f64::NAN) } else { text::number(text.as_bytes()) }
    })
}

/// Whether `cell` is a number with a comma that cannot be a thousands separator.
pub(super) fn has_decimal_comma(cell: &[u8]) -> bool {
    cell.contains(&b',') && !may_separate_thousands(cell, b',') && value(cell, true).is_some()
}

/// Whether `mark` has one to three digits before it, not a lone zero, and three after.
pub(super) fn may_separate_thousands(cell: &[u8], mark: u8) -> bool {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    memchr(mark, digits).is_some_and(|at| at <= 3 && digits.len() == at + 4)
        && matches!(digits[0], b'1'..=b'9')
        && digits.iter().all(|&byte| byte == mark || byte.is_ascii_digit())
}

/// Whether `cell` is a number but for a spreadsheet's formatting.
pub(super) fn is_formatted_number(cell: &[u8]) -> bool {
    let digits: String = String::from_utf8_lossy(cell)
        .chars()
        .filter(|c| !"%$€£¥,'() \u{a0}\u{202f}".contains(*c))
        .collect();
    text::number(digits.trim_end_matches('-').as_bytes()).is_some_and(f64::is_finite)
}

/// Why `cell` has no [`value`], and what to do about it.
pub(super) fn not_a_number(cell: &[u8]) -> String {
    let remedy = match str::from_utf8(cell) {
        Err(_) => return not_text(cell),
        _ if is_formatted_number(cell) => {
            "save it as a plain number, without thousands separators, brackets or units"
        }
        _ => "correct it, write NA if it is missing, or leave the column out with --exclude",
    };
    format!("{} is not a number: {remedy}", quoted(cell))
}

/// A name or label as it was before [`super::write_csv`] guarded it.
pub(super) fn name(cell: &[u8]) -> Result<String, String> {
    let text = str::from_utf8(cell).map_err(|_| not_text(cell))?.trim();
    let unguarded = text.strip_prefix('\'').filter(|rest| super::writer::needs_guard(rest));
    Ok(unguarded.unwrap_or(text).to_owned())
}

fn not_text(cell: &[u8]) -> String {
    format!(
        "{} is not UTF-8: save the file as UTF-8, or give its --encoding, such as windows-1252",
        quoted(cell)
    )
}

/// The message for a row of `found` cells.
pub(super) fn ragged(found: usize, width: usize) -> String {
    let remedy = match (found, width) {
        (2, 1) => "for decimal commas give --delimiter ';', and otherwise name both columns".into(),
        _ if found < width => format!(
            "column {} is absent; write NA there, or quote any name that holds the delimiter",
            found + 1
        ),
        _ => format!(
            "column {found} is extra; name or delete it, or quote any text that holds the delimiter"
        ),
    };
    format!("the row has {found} cells, but the table has {width} columns: {remedy}")
}
