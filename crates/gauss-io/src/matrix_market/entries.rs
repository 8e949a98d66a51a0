//! The entry lines, parsed in parallel.

use std::fs::File;
use std::io::Read;

use memchr::{memchr2, memrchr2};
use rayon::prelude::*;

use super::header::{Header, Symmetry};
use crate::Error;
use crate::text::{self, quoted};

pub(super) const PIECE_BYTES: usize = 1 << 18;

/// An entry, with indices from 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) row: u32,
    pub(super) column: u32,
    pub(super) value: f64,
}

/// The entries that start at the offset `body`.
pub(super) fn parse(text: &[u8], body: usize, header: &Header) -> Result<Vec<Vec<Entry>>, Error> {
    let mut cuts = vec![body];
    while let Some(&start) = cuts.last().filter(|&&start| start < text.len()) {
        let middle = text.len().min(start + PIECE_BYTES);
        cuts.push(
            memchr2(b'\n', b'\r', &text[middle..]).map_or(text.len(), |length| middle + length),
        );
    }
    let parse_piece = |cut: &[usize]| parse_piece(&text[..cut[1]], cut[0], header);
    let results: Vec<_> = match cuts.len() {
        0..=2 => cuts.windows(2).map(parse_piece).collect(),
        _ => cuts.par_windows(2).map(parse_piece).collect(),
    };
    let pieces: Result<Vec<_>, _> = results.into_iter().collect();
    let mut pieces = pieces.map_err(|(offset, message)| error_at(text, offset, message))?;

    let (found, declared) = (pieces.iter().map(Vec::len).sum::<usize>(), header.entries);
    if found < declared {
        return Err(Error::new(format!(
            "it is truncated: the header declares {declared} entries, but {found} follow"
        )));
    } else if found > declared {
        let message = format!("the header declares {declared} entries, but {found} follow");
        return Err(Error::at(line_of_entry(text, body, declared), message));
    }
    if header.is_array {
        place_by_columns(&mut pieces, header);
    }
    Ok(pieces)
}

/// The entries of a long file, of which `start` has been read from the first entry on. Threads take
/// turns to read a piece, so the text is never held whole. Any fault gives `None`.
pub(super) fn stream(start: &[u8], mut file: File, header: &Header) -> Option<Vec<Vec<Entry>>> {
    let mut unfinished = Some(start.to_vec());
    let texts = std::iter::from_fn(|| {
        let mut text = unfinished.take()?;
        text.reserve(PIECE_BYTES);
        Some(match file.by_ref().take(PIECE_BYTES as u64).read_to_end(&mut text) {
            Ok(PIECE_BYTES) => memrchr2(b'\n', b'\r', &text).map(|end| {
                unfinished = Some(text.split_off(end + 1));
                text
            }),
            read => read.ok().map(|_| text),
        })
    });
    let parse = |(index, text): (usize, Option<Vec<u8>>)| {
        Some((index, parse_piece(&text?, 0, header).ok()?))
    };
    let mut pieces: Vec<_> = texts.enumerate().par_bridge().map(parse).collect::<Option<_>>()?;
    pieces.sort_by_key(|piece| piece.0);
    let mut pieces = Vec::from_iter(pieces.into_iter().map(|piece| piece.1));
    if pieces.iter().map(Vec::len).sum::<usize>() != header.entries {
        return None;
    } else if header.is_array {
        place_by_columns(&mut pieces, header);
    }
    Some(pieces)
}

/// The entries from `start` on, or the offset of a fault and its message.
fn parse_piece(
    text: &[u8],
    mut start: usize,
    header: &Header,
) -> Result<Vec<Entry>, (usize, String)> {
    let mut entries = Vec::with_capacity((text.len() - start) / 24);
    loop {
        while let Some((entry, length)) = plain_entry(&text[start..], header) {
            entries.push(entry);
            start += length;
        }
        let Some((offset, line)) = lines(text, start).next() else { return Ok(entries) };
        entries.push(entry(line, header).map_err(|message| (offset, message))?);
        start = offset + line.len();
    }
}

/// The next entry and its length, in one pass, if it is valid and written in the usual way.
/// Anything else is left to [`entry`].
#[inline(always)]
fn plain_entry(text: &[u8], header: &Header) -> Option<(Entry, usize)> {
    let mut rest = text.trim_ascii_start();
    let mut index = |count: usize| {
        let (mut number, mut digits) = (0_u64, 0);
        while let Some(digit @ b'0'..=b'9') = rest.get(digits).filter(|_| digits < 16) {
            (number, digits) = (10 * number + u64::from(digit - b'0'), digits + 1);
        }
        let gap = rest[digits..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        rest = &rest[digits + gap..];
        (gap > 0 && (1..=count as u64).contains(&number)).then(|| number as u32 - 1)
    };
    let (row, column) =
        if header.is_array { (1, 0) } else { (index(header.rows)?, index(header.columns)?) };
    let (value, length) = text::leading_number(rest)?;
    let is_valid = matches!(rest.get(length), None | Some(b'\n' | b'\r'))
        && value.is_finite()
        && (header.symmetry != Symmetry::Skew || row != column);
    is_valid.then(|| (Entry { row, column, value }, text.len() - rest.len() + length))
}

fn entry(line: &[u8], header: &Header) -> Result<Entry, String> {
    let malformed = || match header.is_array {
        true => format!("expected one number, not {}", quoted(line)),
        false => format!("expected a row, a column and a number, not {}", quoted(line)),
    };
    let mut rest = line;
    let mut index = |what: &str, count: usize| {
        let digits =
            rest.iter().position(|byte| byte.is_ascii_whitespace()).ok_or_else(malformed)?;
        let index = whole_number(&rest[..digits]).ok_or_else(malformed)?;
        rest = rest[digits..].trim_ascii_start();
        match index {
            0 => Err(format!("{what} 0 does not exist: Matrix Market counts from 1")),
            _ if index > count => Err(format!(
                "{what} {index} is outside the {count} {what}s that the header declares"
            )),
            _ => Ok(index as u32 - 1),
        }
    };
    let (row, column) = if header.is_array {
        (1, 0)
    } else {
        (index("row", header.rows)?, index("column", header.columns)?)
    };
    let value = text::number(rest).ok_or_else(malformed)?;
    if !value.is_finite() {
        return Err(format!("{} is not a finite number", quoted(rest)));
    } else if header.symmetry == Symmetry::Skew && row == column && value != 0.0 {
        return Err("a skew-symmetric matrix has zeros on its diagonal".into());
    }
    Ok(Entry { row, column, value })
}

/// Gives the values of an array file their places: down each column, from its first stored row.
fn place_by_columns(pieces: &mut [Vec<Entry>], header: &Header) {
    let first_row = |column: u32| match header.symmetry {
        Symmetry::General => 0,
        Symmetry::Symmetric => column,
        Symmetry::Skew => column + 1,
    };
    let (mut row, mut column) = (first_row(0), 0);
    for entry in pieces.iter_mut().flatten() {
        (entry.row, entry.column) = (row, column);
        row += 1;
        if row as usize == header.rows {
            column += 1;
            row = first_row(column);
        }
    }
}

/// The trimmed lines from `start` on that are neither blank nor comments, with their offsets.
#[inline]
pub(super) fn lines(text: &[u8], mut start: usize) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        loop {
            let rest = text[start..].trim_ascii_start();
            let line = &rest[..memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
            let offset = text.len() - rest.len();
            start = offset + line.len();
            if *line.first()? != b'%' {
                return Some((offset, line.trim_ascii_end()));
            }
        }
    })
}

pub(super) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Reads a count or an index, also as `savetxt` and R write them: `3.0e+00`, `1e+05`.
#[inline]
pub(super) fn whole_number(word: &[u8]) -> Option<usize> {
    if word.len() < 16 && word.iter().all(u8::is_ascii_digit) {
        return Some(word.iter().fold(0, |number, digit| 10 * number + usize::from(digit - b'0')));
    }
    text::number(word)
        .filter(|&number| number >= 0.0 && number.fract() == 0.0)
        .map(|number| number as usize)
}

pub(super) fn line_of_entry(text: &[u8], body: usize, index: usize) -> u64 {
    line_at(text, lines(text, body).nth(index).map_or(text.len(), |(offset, _)| offset))
}

pub(super) fn error_at(text: &[u8], offset: usize, message: String) -> Error {
    Error::at(line_at(text, offset), message)
}

fn line_at(text: &[u8], offset: usize) -> u64 {
    let ends = |&at: &usize| text[at] == b'\n' || text.get(at + 1) != Some(&b'\n');
    1 + memchr::memchr2_iter(b'\n', b'\r', &text[..offset]).filter(ends).count() as u64
}
