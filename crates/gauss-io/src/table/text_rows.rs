//! The rows of a table of text, parsed in parallel.

use rayon::prelude::*;

use super::columns::{Columns, Role};
use super::header::{self, FirstRow};
use super::labels::{self, Content};
use super::lines::{Lines, Row};
use super::preview::{Preview, Sample};
use super::row_parser::{DecimalMarks, Findings, RowParser};
use super::{Table, TableOptions, cells, totals};
use crate::Error;

/// The cells that one thread parses at a time, and that room is made for before they are seen.
const PIECE_CELLS: usize = 1 << 13;
const STEP_CELLS: usize = 1 << 22;

pub(super) struct TextRows {
    lines: Lines,
    pub(super) first_row: FirstRow,
    first_line: u64,
    has_decimal_commas: bool,
    marks: DecimalMarks,
    count: usize,
    /// See [`Table::empty_rows`].
    pub(super) empty_rows: Vec<(usize, u64)>,
    last_line: u64,
    /// The place, line and label of the last row that may sum up the others.
    summary: Option<(usize, u64, String)>,
    has_categories: bool,
    sums: totals::Sums,
    ends_in_blanks: bool,
}

impl TextRows {
    /// Reads as far as the first row of data.
    pub(super) fn new(mut lines: Lines, options: &TableOptions) -> Result<(Self, Columns), Error> {
        let preview = Preview::new(lines.block()?)?;
        let first_row = header::first_row(&preview, options)?;
        let (first, has_header) = (&preview.rows[0], first_row == FirstRow::Names);
        let (names, rows, above) = match has_header {
            true => (header::names(&preview, options)?, &preview.rows[1..], first.position + 1),
            false => (header::numbered(&preview, options), &preview.rows[..], preview.title_rows()),
        };
        let contents: Vec<Content> = (names.iter().enumerate())
            .map(|(column, name)| labels::content(rows, column, name, options))
            .collect();
        let mut columns = Columns::choose(&names, &contents, options)
            .map_err(|error| Error { line: has_header.then_some(first.line), ..error })?;
        if options.delimiter.is_none() {
            preview.check_points(|at| matches!(columns.roles.get(at), Some(Role::Number(_))))?;
        }
        columns.notes.splice(..0, preview.note());
        // Dashes under the names may be meant as units.
        let is_dashes = |row: &&Sample| row.cells.iter().all(|cell| matches!(**cell, [] | [b'-']));
        if let Some(row) = rows.first().filter(is_dashes) {
            columns.notes.push(format!("line {} was taken as a row of missing cells", row.line));
        }
        if let Some(first) = columns.position(Role::Number(0))
            && columns.names.len() > 1
            && options.columns.is_empty()
            && labels::counts_rows(rows, first)
        {
            let name = &names[first];
            columns.notes.push(format!(
                "the column {name} counts the rows but was read as data; --index {name} makes it labels"
            ));
        }
        let (first_line, has_decimal_commas) = (first.line, preview.has_decimal_commas);
        let label = |row: &Sample| cells::name(row.cells.get(columns.position(Role::Label)?)?).ok();
        let has_categories = totals::are_categories(rows.iter().filter_map(label));
        lines.consume(above);
        let rows = Self {
            lines,
            first_row,
            first_line,
            has_decimal_commas,
            marks: DecimalMarks::default(),
            count: 0,
            empty_rows: Vec::new(),
            last_line: first_line,
            summary: None,
            has_categories,
            sums: Default::default(),
            ends_in_blanks: false,
        };
        Ok((rows, columns))
    }

    /// Adds `wanted` rows to `table`, or all that are left. Labels are kept if it has room for them.
    pub(super) fn fill(
        &mut self,
        table: &mut Table,
        wanted: usize,
        columns: &Columns,
        options: &TableOptions,
    ) -> Result<(), Error> {
        let parser = RowParser {
            columns,
            runs: columns.runs(),
            has_decimal_commas: self.has_decimal_commas,
            allow_infinite: options.allow_infinite,
            keeps_labels: table.labels.is_some(),
        };
        let end = self.count.saturating_add(wanted);
        while self.count < end {
            if self.lines.block()?.rows.is_empty() {
                return self.finish(columns, options);
            }
            let most = (end - self.count).min((STEP_CELLS / columns.roles.len()).max(2));
            self.parse_block(table, most, &parser, options)?;
        }
        Ok(())
    }

    fn parse_block(
        &mut self,
        table: &mut Table,
        most: usize,
        parser: &RowParser,
        options: &TableOptions,
    ) -> Result<(), Error> {
        let (block, columns) = (self.lines.block()?, parser.columns);
        let taken = &block.rows[..most.min(block.rows.len())];
        let mut rows = Vec::with_capacity(taken.len());
        for row in taken {
            let above = self.count + rows.len();
            if columns.roles.len() == 1 && row.follows_blank && row.line > self.first_line {
                if options.is_series {
                    let message = "a blank line may or may not be a step: write NA for a missing \
                                   value, or delete the line";
                    return Err(Error::at(row.line - 1, message));
                }
                self.empty_rows.push((above, row.line - 1));
            }
            if options.is_series || !block.is_empty(row) {
                rows.push(row);
            } else {
                self.empty_rows.push((above, row.line));
            }
        }

        let (width, start) = (columns.names.len(), table.values.len());
        table.values.try_reserve(rows.len() * width).map_err(|_| Error::out_of_memory())?;
        table.values.resize(start + rows.len() * width, 0.0);
        let step = PIECE_CELLS.div_ceil(columns.roles.len());
        let parse = |(piece, (rows, values)): (usize, (&[&Row], &mut [f64]))| {
            let mut findings = Findings::default();
            let numbered = rows.iter().zip(self.count + piece * step..);
            for ((row, index), values) in numbered.zip(values.chunks_exact_mut(width)) {
                let least = if options.is_square { index } else { width };
                parser.parse(block.cells(row), row.line, least, values, &mut findings)?;
            }
            Ok(findings)
        };
        let values = &mut table.values[start..];
        let pieces: Vec<Result<Findings, Error>> = if rows.len() <= 4 * step && step > 1 {
            rows.chunks(step).zip(values.chunks_mut(step * width)).enumerate().map(parse).collect()
        } else {
            let pieces = rows.par_chunks(step).zip(values.par_chunks_mut(step * width));
            pieces.enumerate().map(parse).collect()
        };
        for findings in pieces {
            let Findings { labels, groups, marks } = findings?;
            self.marks.merge(marks)?;
            table.labels.iter_mut().zip([labels]).for_each(|(all, more)| all.extend(more));
            table.groups.iter_mut().zip([groups]).for_each(|(all, more)| all.extend(more));
        }

        for (at, row) in rows.iter().enumerate().skip(rows.len().saturating_sub(totals::LAST_ROWS))
        {
            let cell =
                columns.position(Role::Label).and_then(|column| block.cells(row).nth(column));
            let label = cell.and_then(|cell| cells::name(&cell).ok());
            if let Some(label) = label.filter(|label| totals::is_summary(label)) {
                self.summary = Some((self.count + at, row.line, label));
            }
            self.last_line = row.line;
        }
        self.sums.add(&table.values[start..], width);
        self.count += rows.len();
        let consumed = taken.len();
        self.lines.consume(consumed);
        Ok(())
    }

    /// The checks that need the whole table.
    fn finish(&mut self, columns: &Columns, options: &TableOptions) -> Result<(), Error> {
        self.ends_in_blanks =
            options.is_series && columns.roles.len() == 1 && self.lines.follows_blank;
        let names_variables = options.is_square || options.expected_cells.is_some();
        if let Some((above, line, label)) = &self.summary
            && *above >= self.count.saturating_sub(totals::LAST_ROWS).max(2)
            && !names_variables
            && !self.has_categories
            && !columns.names.contains(label)
        {
            let message = format!(
                "this row is called {label}, so it seems to sum up the others: delete it, or \
                 if it is data, --exclude the column of labels"
            );
            return Err(Error::at(*line, message));
        } else if !names_variables && self.sums.match_last_row() {
            let message =
                "the last row is the sum of the others: delete it, or move it up if it is data";
            return Err(Error::at(self.last_line, message));
        }
        if self.first_row == FirstRow::Counts
            && options.expected_rows.is_some_and(|rows| rows != self.count)
        {
            let message = "the first row holds consecutive whole numbers, which may be names or \
                           data: put a row of words above the numbers";
            return Err(Error::at(self.first_line, message));
        }
        Ok(())
    }

    /// What has been skipped so far.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let empty = match self.empty_rows.len() {
            0 => None,
            1 => Some("a row of empty cells was skipped".into()),
            count => Some(format!("{count} rows of empty cells were skipped")),
        };
        let blanks = "the blank lines at the end were not taken as steps";
        empty.into_iter().chain(self.ends_in_blanks.then(|| blanks.into()))
    }
}
