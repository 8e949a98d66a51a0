//! The Matrix Market exchange format.

mod entries;
mod header;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use sprs::{CsMat, CsMatView};

use crate::{Error, text};
use entries::Entry;
use header::{Header, Symmetry};

/// The rows or entries that a conversion may allocate beyond those that the file lists.
const MAX_UNLISTED: usize = 10_000_000;

/// A real or integer matrix, in coordinate or array form, with any symmetry.
///
/// Repeated entries add up. A symmetric file may list either triangle, but not both (i, j) and
/// (j, i), since mirroring those would double them.
#[derive(Clone, Debug)]
pub struct MatrixMarket {
    header: Header,
    /// In file order, as the threads parsed them.
    pieces: Vec<Vec<Entry>>,
}

impl MatrixMarket {
    /// Reads a file, in parallel when it is large.
    pub fn read(path: &Path) -> Result<Self, Error> {
        // Naming the line of a fault takes the whole text.
        let whole = || Self::parse(&text::decode(&std::fs::read(path)?));
        Self::stream(path).map_or_else(whole, Ok).map_err(|error| error.in_file(path))
    }

    /// Reads a long, valid file without holding its text.
    fn stream(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(|found| found.len() > 2 * entries::PIECE_BYTES as u64)?;
        let (mut file, mut start) = (File::open(path).ok()?, vec![0; 1 << 16]);
        file.read_exact(&mut start).ok()?;
        let (header, body) = Header::parse(&start).ok().filter(|found| found.1 < start.len())?;
        let matrix = Self { header, pieces: entries::stream(&start[body..], file, &header)? };
        matrix.first_mirror_image().is_none().then_some(matrix)
    }

    /// Reads the text of a file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.as_bytes();
        let (header, body) = Header::parse(text)?;
        let matrix = Self { header, pieces: entries::parse(text, body, &header)? };
        if let Some((index, entry)) = matrix.first_mirror_image() {
            let (row, column) = (entry.row + 1, entry.column + 1);
            return Err(Error::at(
                entries::line_of_entry(text, body, index),
                format!(
                    "a symmetric file lists both ({row}, {column}) and ({column}, {row}); \
                     list one triangle, or declare the file general"
                ),
            ));
        }
        Ok(matrix)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.header.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.header.columns
    }

    fn first_mirror_image(&self) -> Option<(usize, &Entry)> {
        let listed = || self.pieces.iter().flatten();
        let one_triangle =
            || listed().all(|e| e.row >= e.column) || listed().all(|e| e.row <= e.column);
        if self.header.symmetry == Symmetry::General || one_triangle() {
            return None;
        }
        let mut seen = HashSet::new();
        listed().enumerate().filter(|(_, e)| e.row != e.column).find(|(_, e)| {
            seen.insert((e.row, e.column));
            seen.contains(&(e.column, e.row))
        })
    }

    /// Visits the listed entries and their mirror images.
    fn visit(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let sign = self.header.symmetry.mirror_sign();
        for entry in self.pieces.iter().flatten() {
            let (row, column) = (entry.row as usize, entry.column as usize);
            visit(row, column, entry.value);
            if let Some(sign) = sign.filter(|_| row != column) {
                visit(column, row, sign * entry.value);
            }
        }
    }

    /// Keeps a short file with a huge header from taking all memory.
    fn check_mostly_listed(&self, allocated: usize) -> Result<(), Error> {
        let Header { rows, columns, entries, .. } = self.header;
        if allocated <= 2 * entries + MAX_UNLISTED {
            return Ok(());
        }
        Err(Error::new(format!(
            "a size of {rows} by {columns} is past the limit for a file of {entries} entries"
        )))
    }

    /// The whole matrix in compressed rows.
    pub fn to_sparse(&self) -> Result<CsMat<f64>, Error> {
        self.check_mostly_listed(self.rows())?;
        let mut next = vec![0; self.rows() + 1];
        self.visit(|row, _, _| next[row + 1] += 1);
        (0..self.rows()).for_each(|row| next[row + 1] += next[row]);
        let (mut columns, mut values) = (vec![0; next[self.rows()]], vec![0.0; next[self.rows()]]);
        self.visit(|row, column, value| {
            (columns[next[row]], values[next[row]]) = (column, value);
            next[row] += 1;
        });

        // Files are mostly written in order, and then so is every row.
        next.rotate_right(1);
        next[0] = 0;
        let shape = (self.rows(), self.columns());
        let (next, mut columns, mut values) = match CsMat::try_new(shape, next, columns, values) {
            Ok(matrix) => return Ok(matrix),
            Err((starts, columns, values, _)) => (starts, columns, values),
        };

        // The sort is stable, so an entry and its mirror image add up in the same order.
        let (mut starts, mut begin, mut kept) = (vec![0], 0, 0);
        let mut row = Vec::new();
        for &end in &next[1..] {
            row.clear();
            row.extend(columns[begin..end].iter().copied().zip(values[begin..end].iter().copied()));
            row.sort_by_key(|&(column, _)| column);
            for repeats in row.chunk_by(|a, b| a.0 == b.0) {
                (columns[kept], values[kept]) =
                    (repeats[0].0, repeats.iter().map(|entry| entry.1).sum());
                kept += 1;
            }
            starts.push(kept);
            begin = end;
        }
        columns.truncate(kept);
        values.truncate(kept);
        Ok(CsMat::new(shape, starts, columns, values))
    }

    /// The whole matrix, row by row.
    pub fn to_dense(&self) -> Result<Vec<f64>, Error> {
        self.check_mostly_listed(self.rows() * self.columns())?;
        let mut values = vec![0.0; self.rows() * self.columns()];
        self.visit(|row, column, value| values[row * self.columns() + column] += value);
        Ok(values)
    }
}

/// Writes a matrix in coordinate form: as its lower triangle if it is exactly symmetric. Every
/// number reads back exactly.
pub fn write_matrix_market(out: &mut dyn Write, matrix: CsMatView<f64>) -> io::Result<()> {
    let is_symmetric = sprs::is_symmetric(&matrix);
    let entries: Vec<_> =
        matrix.iter().filter(|(_, (row, column))| !is_symmetric || row >= column).collect();
    writeln!(
        out,
        "%%MatrixMarket matrix coordinate real {}",
        if is_symmetric { "symmetric" } else { "general" }
    )?;
    writeln!(out, "{} {} {}", matrix.rows(), matrix.cols(), entries.len())?;
    text::write_lines(out, entries.len(), 3, |range, text| {
        for &(&value, (row, column)) in &entries[range] {
            // Writing to a vector cannot fail.
            let _ = write!(text, "{} {} ", row + 1, column + 1);
            text::push_number(text, value);
            text.push(b'\n');
        }
    })
}
