//! Reading a table's numbers, whole or in blocks of rows.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::array_rows::{ArrayRows, Storage};
use super::columns::{Columns, Role};
use super::header::FirstRow;
use super::lines::Lines;
use super::text_rows::TextRows;
use super::{Table, TableOptions, source};
use crate::npy::NpyFile;
use crate::{Array, Error, has_extension};

/// A table that is being read, in time linear in its size. Text and `.npy` files are streamed, so
/// memory need not grow with the rows, and long text is parsed in parallel.
///
/// ```
/// use gauss_io::{TableOptions, TableReader};
///
/// let text = "day;rain;sun\n2024-05-01;0,5;7\n2024-05-02;2;1\n";
/// let mut reader = TableReader::from_text(text.as_bytes(), &TableOptions::default())?;
/// assert_eq!(reader.names(), ["rain", "sun"]);
/// while let Some(block) = reader.next_block()? {
///     assert_eq!(block, [0.5, 7.0, 2.0, 1.0]);
/// }
/// assert_eq!(reader.notes(), ["the column day was taken as row labels"]);
/// # Ok::<(), gauss_io::Error>(())
/// ```
pub struct TableReader {
    path: Option<PathBuf>,
    columns: Columns,
    rows: Rows,
    options: TableOptions,
    block: Vec<f64>,
}

enum Rows {
    Text(Box<TextRows>),
    Array(ArrayRows),
}

impl TableReader {
    /// Opens a `.npy` file, an `.xlsx` workbook (with the feature `xlsx`), any other file as
    /// delimited text, or standard input for `-`.
    pub fn open(path: &Path, options: &TableOptions) -> Result<Self, Error> {
        let open = || {
            if has_extension(path, "npy") && options.sheet.is_none() {
                let file = NpyFile::open(path)?;
                let shape = file.shape().to_vec();
                return Self::of_array(Storage::File(file), &shape, options);
            }
            let (lines, note) = source::open(path, options)?;
            let mut reader = Self::of_lines(lines, options)?;
            reader.columns.notes.splice(..0, note);
            Ok(reader)
        };
        Ok(Self { path: Some(path.to_owned()), ..open().map_err(|error| error.in_file(path))? })
    }

    /// Reads text whose cells are separated by commas, semicolons, tabs or spaces.
    pub fn from_text(source: impl Read + 'static, options: &TableOptions) -> Result<Self, Error> {
        Self::of_lines(source::decode(source, options)?, options)
    }

    /// Reads an array of one or two axes.
    pub fn from_array(array: Array, options: &TableOptions) -> Result<Self, Error> {
        Self::of_array(Storage::Memory(array.values), &array.shape, options)
    }

    fn of_lines(lines: Lines, options: &TableOptions) -> Result<Self, Error> {
        let (rows, columns) = TextRows::new(lines, options)?;
        Ok(Self::new(Rows::Text(Box::new(rows)), columns, options))
    }

    fn of_array(storage: Storage, shape: &[usize], options: &TableOptions) -> Result<Self, Error> {
        let (rows, columns) = ArrayRows::new(storage, shape, options)?;
        Ok(Self::new(Rows::Array(rows), columns, options))
    }

    fn new(rows: Rows, columns: Columns, options: &TableOptions) -> Self {
        Self { path: None, columns, rows, options: options.clone(), block: Vec::new() }
    }

    /// The names of the columns that are read.
    pub fn names(&self) -> &[String] {
        &self.columns.names
    }

    /// Whether the file gave those names.
    pub fn has_header(&self) -> bool {
        self.first_row() == &FirstRow::Names
    }

    fn first_row(&self) -> &FirstRow {
        if let Rows::Text(rows) = &self.rows { &rows.first_row } else { &FirstRow::Data }
    }

    /// The name of the column of row labels, if there is one.
    pub fn index_name(&self) -> Option<&str> {
        self.columns.index_name.as_deref()
    }

    /// What has been skipped or taken as labels so far, for the user to see.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.columns.notes.clone();
        if let Rows::Text(rows) = &self.rows {
            notes.extend(rows.notes());
        }
        notes
    }

    /// Reads only the columns at these distinct positions of [`TableReader::names`] from now on.
    pub fn keep(&mut self, positions: &[usize]) {
        self.columns.keep(positions);
    }

    /// The cells of the next rows, row by row with NaN for a missing one, or `None` at the end.
    ///
    /// Labels are passed over, and one buffer serves every call. A block has enough rows to repay
    /// a parallel matrix product: at most 32 MB of them, or 256 rows of a wider table. Its size
    /// does not depend on the number of threads.
    pub fn next_block(&mut self) -> Result<Option<&[f64]>, Error> {
        let rows = ((1 << 22) / self.names().len().max(1)).clamp(256, 1 << 15);
        let mut table = Table { values: std::mem::take(&mut self.block), ..Table::default() };
        table.values.clear();
        self.fill(&mut table, rows)?;
        self.block = table.values;
        Ok(Some(self.block.as_slice()).filter(|block| !block.is_empty()))
    }

    /// The next rows with their labels, at most `rows` of them, or `None` at the end.
    pub fn next_batch(&mut self, rows: usize) -> Result<Option<Table>, Error> {
        let room_for = |role| self.columns.position(role).map(|_| Vec::new());
        let mut table = Table {
            names: self.names().to_vec(),
            has_header: self.has_header(),
            labels: room_for(Role::Label),
            groups: room_for(Role::Group),
            ..Table::default()
        };
        self.fill(&mut table, rows.max(1))?;
        table.notes = self.notes();
        if let Rows::Text(rows) = &self.rows {
            table.empty_rows.clone_from(&rows.empty_rows);
        }
        Ok(Some(table).filter(|table| table.rows() > 0))
    }

    /// All remaining rows, of which there must be at least one.
    pub fn read_all(mut self) -> Result<Table, Error> {
        let Some(mut table) = self.next_batch(usize::MAX)? else {
            return Err(Error { path: self.path, ..Error::new("the table has no rows") });
        };
        let width = table.names.len();
        if self.first_row() == &FirstRow::Counts
            && self.options.is_square
            && table.rows() == width + 1
        {
            table.names = table.values.drain(..width).map(|number| number.to_string()).collect();
            table.labels.iter_mut().for_each(|labels| drop(labels.remove(0)));
            table.has_header = true;
        }
        table.values.shrink_to_fit();
        Ok(table)
    }

    fn fill(&mut self, table: &mut Table, rows: usize) -> Result<(), Error> {
        let Self { columns, options, .. } = self;
        let filled = match &mut self.rows {
            _ if columns.names.is_empty() => Err(Error::new("no column is left to read")),
            Rows::Text(source) => source.fill(table, rows, columns, options),
            Rows::Array(source) => source.fill(table, rows, columns, options),
        };
        filled.map_err(|error| Error { path: self.path.clone(), ..error })
    }
}
