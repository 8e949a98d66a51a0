//! NumPy's `.npy` format.

use std::io::{self, Write};
use std::path::Path;

use npyz::{DType, Deserialize, NpyFile, Order, TypeChar, WriterBuilder};

use crate::Error;

/// A dense array of any real type, order and byte order, as `f64` with the last index fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The entries.
    pub values: Vec<f64>,
}

impl Array {
    /// Reads a `.npy` file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = std::fs::read(path).map_err(Error::from);
        bytes.and_then(|bytes| Self::parse(&bytes)).map_err(|error| error.in_file(path))
    }

    /// Reads the bytes of a `.npy` file.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        check_header(bytes)?;
        let file = NpyFile::new(bytes)
            .map_err(|error| Error::new(format!("not a valid .npy file: {error}")))?;
        let shape: Vec<usize> = file.shape().iter().map(|&length| length as usize).collect();
        let unsupported = || {
            Error::new(format!("its type {} is not read: save it as float64", file.dtype().descr()))
        };
        let DType::Plain(kind) = file.dtype() else { return Err(unsupported()) };
        let needed =
            shape.iter().map(|&length| length as f64).product::<f64>() * kind.size_field() as f64;
        if needed > bytes.len() as f64 {
            return Err(Error::new(format!(
                "it is truncated: the shape {shape:?} needs {needed} bytes"
            )));
        }
        let order = file.order();
        let values = match (kind.type_char(), kind.size_field()) {
            (TypeChar::Float, 8) => convert(file, |x: f64| x),
            (TypeChar::Float, 4) => convert(file, |x: f32| x.into()),
            (TypeChar::Int, 8) => convert(file, |x: i64| x as f64),
            (TypeChar::Int, 4) => convert(file, |x: i32| x.into()),
            (TypeChar::Int, 2) => convert(file, |x: i16| x.into()),
            (TypeChar::Int, 1) => convert(file, |x: i8| x.into()),
            (TypeChar::Uint, 8) => convert(file, |x: u64| x as f64),
            (TypeChar::Uint, 4) => convert(file, |x: u32| x.into()),
            (TypeChar::Uint, 2) => convert(file, |x: u16| x.into()),
            (TypeChar::Uint, 1) => convert(file, |x: u8| x.into()),
            (TypeChar::Bool, 1) => convert(file, |x: bool| x.into()),
            _ => return Err(unsupported()),
        }?;
        let values =
            if order == Order::Fortran { last_index_fastest(&shape, &values) } else { values };
        Ok(Self { shape, values })
    }
}

/// npyz allocates the header's claimed length, parses it by recursion and multiplies its
/// lengths, so those are bounded first.
fn check_header(bytes: &[u8]) -> Result<(), Error> {
    let header = match *bytes {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, ref rest @ ..] => {
            rest.get(..u16::from_le_bytes([a, b]).into())
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d, ref rest @ ..] => {
            rest.get(..u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => return Err(Error::new("not a .npy file: it does not start with NumPy's signature")),
    };
    let header = header.ok_or_else(|| Error::new("it is truncated inside its header"))?;
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > 2 {
        return Err(Error::new("its type is a record, not a real number type"));
    }
    let numbers = header.split(|byte| !byte.is_ascii_digit()).filter_map(crate::text::number);
    if numbers.map(|length| length.max(1.0)).product::<f64>() > 1e18 {
        return Err(Error::new("its header claims an impossible shape"));
    }
    Ok(())
}

fn convert<T: Deserialize>(
    file: NpyFile<&[u8]>,
    widen: impl Fn(T) -> f64,
) -> Result<Vec<f64>, Error> {
    let mut values = Vec::with_capacity(file.len() as usize);
    for entry in file.data::<T>().map_err(Error::new)? {
        values.push(widen(
            entry.map_err(|error| Error::new(format!("it is truncated or damaged: {error}")))?,
        ));
    }
    Ok(values)
}

fn last_index_fastest(shape: &[usize], first_fastest: &[f64]) -> Vec<f64> {
    let source = |mut index: usize| {
        shape.iter().rev().fold(0, |position, &length| {
            let coordinate = index % length;
            index /= length;
            position * length + coordinate
        })
    };
    (0..first_fastest.len()).map(|index| first_fastest[source(index)]).collect()
}

/// Writes `values`, last index fastest, as an array of `f64` with the given shape.
pub fn write_npy(
    out: &mut dyn Write,
    shape: &[usize],
    values: impl IntoIterator<Item = f64>,
) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    let mut writer =
        npyz::WriteOptions::new().default_dtype().shape(&shape).writer(out).begin_nd()?;
    writer.extend(values)?;
    writer.finish()
}
