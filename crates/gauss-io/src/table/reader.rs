//! Reading a table's numbers in batches of rows.

use std::io::Read;
use std::path::{Path, PathBuf};

use csv::ByteRecord;

use super::columns::{self, Columns};
use super::records::{self, Records};
use super::{Table, TableOptions};
use crate::{Array, Error, has_extension};

/// A table that is being read. Text is streamed, so memory need not grow with the rows.
pub struct TableReader {
    path: Option<PathBuf>,
    columns: Columns,
    source: Source,
    options: TableOptions,
    /// The line of the last row read.
    line: Option<u64>,
}

enum Source {
    Text(Box<Records>),
    Array { values: Vec<f64>, next_row: usize },
}

impl TableReader {
    /// Opens a `.npy` file, any other file as delimited text, or standard input for `-`.
    pub fn open(path: &Path, options: &TableOptions) -> Result<Self, Error> {
        let reader = match has_extension(path, "npy") {
            true => Array::read(path).and_then(|array| Self::from_array(array, options)),
            false => records::open(path).and_then(|source| Self::from_text(source, options)),
        };
        Ok(Self { path: Some(path.to_owned()), ..reader.map_err(|error| error.in_file(path))? })
    }

    /// Reads text whose cells are separated by commas, semicolons, tabs or spaces.
    pub fn from_text(source: impl Read + 'static, options: &TableOptions) -> Result<Self, Error> {
        let mut records = Records::new(source, options.is_series)?;
        let columns = Columns::of_text(&mut records, options)?;
        Ok(Self {
            path: None,
            columns,
            source: Source::Text(Box::new(records)),
            options: options.clone(),
            line: None,
        })
    }

    /// Reads an array of one or two axes.
    pub fn from_array(
        Array { shape, values }: Array,
        options: &TableOptions,
    ) -> Result<Self, Error> {
        let width = match shape[..] {
            _ if values.is_empty() => return Err(Error::new("the table is empty")),
            [_] => 1,
            [_, width] => width,
            _ => {
                return Err(Error::new(format!(
                    "a table has one or two axes, but this array has the shape {shape:?}"
                )));
            }
        };
        let columns =
            Columns::choose(&columns::numbered(width).collect::<Vec<_>>(), None, options)?;
        Ok(Self {
            path: None,
            columns,
            source: Source::Array { values, next_row: 0 },
            options: options.clone(),
            line: None,
        })
    }

    /// The names of the columns that are read.
    pub fn names(&self) -> &[String] {
        &self.columns.names
    }

    /// Whether the file gave those names.
    pub fn has_header(&self) -> bool {
        self.columns.has_header
    }

    /// The name of the column of row labels, if there is one.
    pub fn index_name(&self) -> Option<&str> {
        self.columns.index_name.as_deref()
    }

    /// Reads only the columns at these positions of [`TableReader::names`] from now on.
    pub fn keep(&mut self, positions: &[usize]) {
        let Columns { chosen, names, .. } = &mut self.columns;
        (*chosen, *names) =
            positions.iter().filter_map(|&at| Some((*chosen.get(at)?, names[at].clone()))).unzip();
    }

    /// The next rows, at most `rows` of them, or `None` at the end.
    pub fn next_batch(&mut self, rows: usize) -> Result<Option<Table>, Error> {
        let Columns { names, has_header, notes, index, group, .. } = &self.columns;
        let (names, notes, labels) = (names.clone(), notes.clone(), index.map(|_| Vec::new()));
        let mut table = Table {
            names,
            has_header: *has_header,
            values: Vec::new(),
            labels,
            groups: group.map(|_| Vec::new()),
            notes,
        };
        self.fill(&mut table, rows.max(1))
            .map_err(|error| Error { path: self.path.clone(), ..error })?;
        Ok(Some(table).filter(|table| table.rows() > 0))
    }

    /// All remaining rows, of which there must be at least one.
    pub fn read_all(mut self) -> Result<Table, Error> {
        self.next_batch(usize::MAX)?
            .ok_or_else(|| Error { path: self.path, ..Error::new("the table has no rows") })
    }

    fn fill(&mut self, table: &mut Table, rows: usize) -> Result<(), Error> {
        let Columns { width, chosen, names, index, group, .. } = &self.columns;
        let checked = |value: f64| match value.is_infinite() && !self.options.allow_infinite {
            true => Err(format!("{value} is not a finite number")),
            false => Ok(value),
        };
        match &mut self.source {
            Source::Text(records) => {
                let mut record = ByteRecord::new();
                while table.values.len() < rows.saturating_mul(chosen.len())
                    && records.next(&mut record)?
                {
                    let line = records::line(&record);
                    if let Some(blank) = self
                        .line
                        .replace(line)
                        .or(self.columns.header_line)
                        .map(|last| last + 1)
                        .filter(|&next| next < line && *width == 1 && self.options.is_series)
                    {
                        return Err(Error::at(
                            blank,
                            "a blank line may or may not be a step: write NA for a missing \
                             value, or delete the line",
                        ));
                    }
                    records::check_width(&record, *width)?;
                    for (&at, name) in chosen.iter().zip(names) {
                        let value = records.number(&record[at]).and_then(checked);
                        table.values.push(
                            value.map_err(|why| {
                                Error::at(line, format!("in column {name}, {why}"))
                            })?,
                        );
                    }
                    for (texts, at) in [(&mut table.labels, index), (&mut table.groups, group)] {
                        if let (Some(texts), &Some(at)) = (texts, at) {
                            texts.push(records::name(&record, at)?);
                        }
                    }
                }
                let has_ended = table.values.len() < rows.saturating_mul(chosen.len());
                if has_ended
                    && self.options.is_series
                    && *width == 1
                    && self.line.is_some_and(|line| line < records.last_line())
                {
                    table.notes.push("the blank lines at the end were not taken as steps".into());
                }
                match std::mem::take(&mut records.empty_rows) {
                    0 => {}
                    1 => table.notes.push("a row of empty cells was skipped".into()),
                    count => table.notes.push(format!("{count} rows of empty cells were skipped")),
                }
            }
            Source::Array { values, next_row } => {
                for row in values.chunks_exact(*width).skip(*next_row).take(rows) {
                    *next_row += 1;
                    for (&at, name) in chosen.iter().zip(names) {
                        let value = checked(row[at]).map_err(|why| {
                            Error::new(format!("in row {next_row}, column {name}, {why}"))
                        });
                        table.values.push(value?);
                    }
                    for (texts, at) in [(&mut table.labels, index), (&mut table.groups, group)] {
                        texts
                            .iter_mut()
                            .zip(at)
                            .for_each(|(texts, &at)| texts.push(row[at].to_string()));
                    }
                }
            }
        }
        Ok(())
    }
}
