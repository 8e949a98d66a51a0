//! The banner and the size line.

use super::entries::{self, lines, words};
use crate::Error;
use crate::text::quoted;

/// The most rows or columns.
const MAX_SIDE: usize = i32::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
}

impl Symmetry {
    pub(super) fn mirror_sign(self) -> Option<f64> {
        match self {
            Self::General => None,
            Self::Symmetric => Some(1.0),
            Self::Skew => Some(-1.0),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) is_array: bool,
    pub(super) symmetry: Symmetry,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) entries: usize,
}

impl Header {
    /// The header, and the offset at which the entries start.
    pub(super) fn parse(text: &[u8]) -> Result<(Self, usize), Error> {
        let start = text.len() - text.trim_ascii_start().len();
        let banner =
            text[start..].split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let (is_array, symmetry) =
            parse_banner(banner).map_err(|message| entries::error_at(text, start, message))?;

        let (offset, line) = lines(text, start)
            .next()
            .ok_or_else(|| Error::new("it is truncated before its size line"))?;
        let fail = |message: String| Err(entries::error_at(text, offset, message));
        let sizes: Option<Vec<usize>> = words(line).take(4).map(entries::whole_number).collect();
        let (rows, columns, listed) = match (sizes.as_deref(), is_array) {
            (Some(&[rows, columns]), true) => (rows, columns, None),
            (Some(&[rows, columns, entries]), false) => (rows, columns, Some(entries)),
            (_, true) => {
                return fail(format!(
                    "expected the numbers of rows and columns, not {}",
                    quoted(line)
                ));
            }
            (_, false) => {
                return fail(format!(
                    "expected the numbers of rows, columns and entries, not {}",
                    quoted(line)
                ));
            }
        };
        if rows.max(columns) > MAX_SIDE {
            return fail(format!(
                "a size of {rows} by {columns} is past the limit of {MAX_SIDE} rows and columns"
            ));
        } else if symmetry != Symmetry::General && rows != columns {
            return fail(format!("a symmetric matrix must be square, not {rows} by {columns}"));
        }
        let entries = listed.unwrap_or(match symmetry {
            Symmetry::General => rows * columns,
            Symmetry::Symmetric => rows * (rows + 1) / 2,
            Symmetry::Skew => rows * rows.saturating_sub(1) / 2,
        });
        Ok((Self { is_array, symmetry, rows, columns, entries }, offset + line.len()))
    }
}

fn parse_banner(banner: &[u8]) -> Result<(bool, Symmetry), String> {
    let lower = banner[..banner.len().min(200)].to_ascii_lowercase();
    let found: Vec<&[u8]> = words(&lower).collect();
    let [b"%%matrixmarket" | b"%matrixmarket", b"matrix", format, field, symmetry] = found[..]
    else {
        return Err(format!(
            "expected a Matrix Market banner such as \"%%MatrixMarket matrix coordinate real \
             symmetric\", not {}",
            quoted(banner)
        ));
    };
    let is_array = match format {
        b"array" => true,
        b"coordinate" => false,
        _ => return Err(format!("the format must be coordinate or array, not {}", quoted(format))),
    };
    if !matches!(field, b"real" | b"double" | b"integer" | b"unsigned-integer") {
        return Err(format!("the entries must be real or integer, not {}", quoted(field)));
    }
    match symmetry {
        b"general" => Ok((is_array, Symmetry::General)),
        b"symmetric" | b"hermitian" => Ok((is_array, Symmetry::Symmetric)),
        b"skew-symmetric" => Ok((is_array, Symmetry::Skew)),
        _ => Err(format!(
            "the symmetry must be general, symmetric or skew-symmetric, not {}",
            quoted(symmetry)
        )),
    }
}
