//! NumPy's `.npy` format.

mod element;
mod header;

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::Error;
use crate::pages::zeros;
use element::Element;
use header::Header;

/// The entries that are converted or transposed at once, which stay in cache.
const TILE: usize = 1 << 16;
/// The entries that one thread reads. Most of the time goes on mapping the pages that they fill.
const PIECE: usize = 1 << 20;

/// A dense array of any real type, order and byte order, as `f64` with the last index fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The entries.
    pub values: Vec<f64>,
}

impl Array {
    /// Reads a `.npy` file, in one pass and in no more memory than the result.
    pub fn read(path: &Path) -> Result<Self, Error> {
        NpyFile::open(path).and_then(NpyFile::read_all).map_err(|error| error.in_file(path))
    }

    /// Reads the bytes of a `.npy` file.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        NpyFile::new(Cursor::new(bytes))?.read_all()
    }
}

/// An array whose header has been read, and found to agree with the length of its file.
pub(crate) struct NpyFile<Source = File> {
    source: Source,
    /// Where other threads can open it.
    path: Option<PathBuf>,
    header: Header,
    start: u64,
}

impl NpyFile {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self { path: Some(path.to_owned()), ..Self::new(File::open(path)?)? })
    }
}

impl<Source: Read + Seek> NpyFile<Source> {
    fn new(mut source: Source) -> Result<Self, Error> {
        let header = Header::read(&mut source)?;
        let (start, shape) = (source.stream_position()?, &header.shape);
        let found = source.seek(SeekFrom::End(0))?.saturating_sub(start);
        let needed = shape.iter().fold(header.element.size as u64, |all, &n| all * n as u64);
        if found < needed {
            return Err(Error::new(format!(
                "it is truncated: the shape {shape:?} needs {needed} bytes"
            )));
        } else if found > needed {
            return Err(Error::new(format!(
                "more follows its array of shape {shape:?}: save one array to a file"
            )));
        }
        Ok(Self { source, path: None, header, start })
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    fn read_all(mut self) -> Result<Array, Error> {
        let mut values = Vec::new();
        self.read_rows(0..self.shape().first().map_or(1, |&rows| rows), &mut values)?;
        Ok(Array { shape: self.header.shape, values })
    }

    /// Replaces `values` with the entries whose first index is in `rows`.
    pub(crate) fn read_rows(
        &mut self,
        rows: Range<usize>,
        values: &mut Vec<f64>,
    ) -> Result<(), Error> {
        let width: usize = self.shape().iter().skip(1).product();
        match rows.len() * width {
            count if count <= values.capacity() => values.resize(count, 0.0),
            count => *values = zeros(count)?,
        }
        match self.header.is_fortran && width > 1 && !values.is_empty() {
            true => self.transpose(rows, width, values),
            false => self.read_run(rows.start * width, values),
        }
    }

    /// Reads a file whose first index is fastest, a tile at a time.
    fn transpose(
        &mut self,
        rows: Range<usize>,
        width: usize,
        values: &mut [f64],
    ) -> Result<(), Error> {
        let (shape, height) = (self.shape().to_vec(), rows.len().min(TILE / 32));
        let place = |mut column: usize| {
            shape[1..].iter().fold(0, |place, &length| {
                let coordinate = column % length;
                column /= length;
                place * length + coordinate
            })
        };
        let mut tile = vec![0.0; TILE.min(values.len())];
        for (band, top) in values.chunks_mut(height * width).zip(rows.step_by(height)) {
            let height = band.len() / width;
            for left in (0..width).step_by(TILE / height) {
                let places = Vec::from_iter((left..width.min(left + TILE / height)).map(place));
                // Whole columns follow each other in the file.
                let run = if height == shape[0] { height * places.len() } else { height };
                for (part, column) in tile[..height * places.len()].chunks_mut(run).zip(left..) {
                    self.read_run(column * shape[0] + top, part)?;
                }
                for (i, row) in band.chunks_mut(width).enumerate() {
                    places.iter().enumerate().for_each(|(j, &at)| row[at] = tile[j * height + i]);
                }
            }
        }
        Ok(())
    }

    /// Reads consecutive entries of the file.
    fn read_run(&mut self, first: usize, values: &mut [f64]) -> Result<(), Error> {
        let (element, start) = (self.header.element, self.start);
        let offset = |entry: usize| start + entry as u64 * element.size as u64;
        let Some(path) = self.path.as_ref().filter(|_| values.len() > PIECE) else {
            return Ok(read_at(&mut self.source, offset(first), element, values)?);
        };
        let read = |(piece, values)| {
            read_at(&mut File::open(path)?, offset(first + piece * PIECE), element, values)
        };
        Ok(values.par_chunks_mut(PIECE).enumerate().try_for_each(read)?)
    }
}

fn read_at(
    source: &mut (impl Read + Seek),
    offset: u64,
    element: Element,
    values: &mut [f64],
) -> io::Result<()> {
    source.seek(SeekFrom::Start(offset))?;
    if element.is_native {
        return source.read_exact(bytemuck::cast_slice_mut(values));
    }
    let mut bytes = Vec::new();
    for values in values.chunks_mut(TILE) {
        bytes.resize(values.len() * element.size, 0);
        source.read_exact(&mut bytes)?;
        element.convert(&bytes, values);
    }
    Ok(())
}

/// Writes `values`, last index fastest, as an array of `f64` with the given shape.
pub fn write_npy(
    out: &mut dyn Write,
    shape: &[usize],
    values: impl IntoIterator<Item = f64>,
) -> io::Result<()> {
    header::write(out, shape)?;
    let (mut values, mut bytes, mut count) = (values.into_iter(), Vec::new(), 0);
    loop {
        bytes.clear();
        bytes.extend(values.by_ref().take(TILE).map(f64::to_le_bytes));
        out.write_all(bytes.as_flattened())?;
        count += bytes.len();
        if bytes.len() < TILE {
            break;
        }
    }
    match count == shape.iter().product::<usize>() {
        true => Ok(()),
        false => Err(io::Error::other(format!("{count} values do not fill the shape {shape:?}"))),
    }
}
