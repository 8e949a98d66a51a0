//! Text, and numbers in text.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use crate::Error;

/// Applies `parse` to the text of a whole file, and names the file in any error.
pub(crate) fn parse_file<T>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, Error>,
) -> Result<T, Error> {
    let bytes = std::fs::read(path).map_err(Error::from);
    bytes
        .and_then(|bytes| parse(&encoding_rs::UTF_8.decode(&bytes).0))
        .map_err(|error| error.in_file(path))
}

/// Reads a number, also with Fortran's D exponent or a typographic minus.
#[inline]
pub(crate) fn number(word: &[u8]) -> Option<f64> {
    fast_float2::parse(word).ok().or_else(|| {
        let plain = str::from_utf8(word).ok()?.replace(['D', 'd'], "e").replace('−', "-");
        fast_float2::parse(plain).ok()
    })
}

/// The start of `text`, in quotes, for a message.
pub(crate) fn quoted(text: &[u8]) -> String {
    let shown: String =
        String::from_utf8_lossy(&text[..text.len().min(200)]).chars().take(40).collect();
    format!("{shown:?}")
}

/// Appends the shortest digits that read back as `value`.
pub(crate) fn push_number(text: &mut Vec<u8>, value: f64) {
    text.extend_from_slice(ryu::Buffer::new().format(value).as_bytes());
}

/// Writes `count` lines of about `width` numbers each, which `format` produces in parallel.
pub(crate) fn write_lines(
    out: &mut dyn Write,
    count: usize,
    width: usize,
    format: impl Fn(Range<usize>, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    const PIECES_AT_ONCE: usize = 64;
    let step = (16_384 / width.max(1)).max(1);
    let piece = |start: usize| {
        let mut text = Vec::new();
        format(start..count.min(start + step), &mut text);
        text
    };
    if count <= step {
        return out.write_all(&piece(0));
    }
    let starts: Vec<usize> = (0..count).step_by(step).collect();
    starts.chunks(PIECES_AT_ONCE).try_for_each(|starts| {
        let texts: Vec<_> = starts.par_iter().map(|&start| piece(start)).collect();
        texts.iter().try_for_each(|text| out.write_all(text))
    })
}
