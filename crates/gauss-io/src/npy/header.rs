//! The header of a `.npy` file: a Python dictionary with three fixed keys.

use std::io::{self, Read, Write};

use super::element::Element;
use crate::Error;

const SIGNATURE: &[u8] = b"\x93NUMPY";
/// The most that version 1 of the format can hold. Only record types need more.
const MAX_BYTES: u32 = 65_535;

pub(super) struct Header {
    pub(super) element: Element,
    pub(super) is_fortran: bool,
    pub(super) shape: Vec<usize>,
}

impl Header {
    pub(super) fn read(source: &mut dyn Read) -> Result<Self, Error> {
        let mut start = [0; 8];
        if source.read_exact(&mut start).is_err() || !start.starts_with(SIGNATURE) {
            return Err(Error::new("not a .npy file: it does not start with NumPy's signature"));
        }
        let truncated = |_| Error::new("it is truncated inside its header");
        let mut length = [0; 4];
        source.read_exact(&mut length[..if start[6] == 1 { 2 } else { 4 }]).map_err(truncated)?;
        let mut text = vec![0; u32::from_le_bytes(length).min(MAX_BYTES) as usize];
        source.read_exact(&mut text).map_err(truncated)?;
        if u32::from_le_bytes(length) > MAX_BYTES {
            return Err(Error::new(format!("its header is past the limit of {MAX_BYTES} bytes")));
        }
        Self::parse(&String::from_utf8_lossy(&text).replace('"', "'").replace(' ', ""))
    }

    fn parse(text: &str) -> Result<Self, Error> {
        let value = |key: &str, open: &str, close: &[char]| {
            let (_, rest) = text.split_once(&format!("'{key}':{open}"))?;
            Some(rest.split_once(close)?.0)
        };
        let invalid =
            |key: &str| Error::new(format!("not a valid .npy file: its {key} is unreadable"));
        if text.contains("'descr':[") {
            return Err(Error::new("its type is a record: save a plain array of float64"));
        }
        let description = value("descr", "'", &['\'']).ok_or_else(|| invalid("type"))?;
        let element = Element::parse(description).ok_or_else(|| {
            let shown = crate::text::quoted(description.as_bytes());
            Error::new(format!("its type {shown} is not read: save it as float64"))
        })?;
        let is_fortran = match value("fortran_order", "", &[',', '}']) {
            Some("True") => true,
            Some("False") => false,
            _ => return Err(invalid("order")),
        };
        // Python 2 wrote an L after each length.
        let lengths = value("shape", "(", &[')']).ok_or_else(|| invalid("shape"))?;
        let shape =
            lengths.split_terminator(',').map(|length| length.trim_end_matches('L').parse());
        let shape: Vec<usize> = shape.collect::<Result<_, _>>().map_err(|_| invalid("shape"))?;
        if shape.iter().map(|&length| length.max(1) as f64).product::<f64>() > 1e17 {
            return Err(Error::new("its header claims an impossible shape"));
        }
        Ok(Self { element, is_fortran, shape })
    }
}

/// Writes the header of an array of little-endian `f64` with the last index fastest.
pub(super) fn write(out: &mut dyn Write, shape: &[usize]) -> io::Result<()> {
    let lengths: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let text = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({lengths}), }}");
    // The data starts at a multiple of 64 bytes.
    let length = (text.len() + 11).next_multiple_of(64) - 10;
    let length_bytes = u16::try_from(length).map_err(io::Error::other)?.to_le_bytes();
    out.write_all(&[SIGNATURE, &[1, 0], &length_bytes].concat())?;
    writeln!(out, "{text:0$}", length - 1)
}
