//! Small tables with fixed columns of names and numbers, such as observations and edge lists.

use std::borrow::Cow;
use std::path::Path;

use super::lines::Lines;
use super::preview::{Preview, Sample};
use super::row_parser::DecimalMarks;
use super::{TableOptions, cells, source};
use crate::Error;
use crate::text::quoted;

/// Headings that other programs use for the same columns.
const SYNONYMS: [&[&str]; 4] = [
    &["from", "source", "node1", "var1"],
    &["to", "target", "node2", "var2"],
    &["name", "variable", "node"],
    &["value", "observed", "observation"],
];

/// One row of such a table.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedCells {
    /// Its line in the file.
    pub line: u64,
    /// The cells of the columns of names.
    pub names: Vec<String>,
    /// The cells of the columns of numbers, all finite.
    pub numbers: Vec<f64>,
}

/// Reads the columns with the given headings, in any order and case, and ignores any others. A
/// table of just that many columns may lack the header, and then has the names first.
///
/// Of the `options`, it uses `encoding`, `delimiter` and `sheet`.
pub fn read_named_cells(
    path: &Path,
    names: &[&str],
    numbers: &[&str],
    options: &TableOptions,
) -> Result<Vec<NamedCells>, Error> {
    source::open(path, options)
        .and_then(|(lines, _)| read(lines, &[names, numbers].concat(), names.len(), options))
        .map_err(|error| error.in_file(path))
}

/// Where the wanted columns are.
struct Layout {
    positions: Vec<usize>,
    width: usize,
    /// The rows above the data.
    above: usize,
}

impl Layout {
    fn find(preview: &Preview, headings: &[&str], names: usize) -> Result<Self, Error> {
        let under = |row: &Sample| {
            let positions = headings.iter().map(|heading| position(row, heading));
            let positions = positions.collect::<Option<_>>()?;
            Some(Self { positions, width: row.filled, above: row.position + 1 })
        };
        let first = preview.rows.first();
        let may_be_header = |(at, row): &(usize, &Sample)| *at == 0 || row.follows_gap;
        let mut rows = preview.rows.iter().enumerate().take(4).filter(may_be_header);
        if let Some(mut layout) = rows.find_map(|(_, row)| under(row)) {
            // R leaves its row names without a heading.
            let mut data = preview.rows.iter().filter(|row| row.position >= layout.above);
            if data.clone().count() > 1 && data.all(|row| row.filled == layout.width + 1) {
                layout.positions.iter_mut().for_each(|position| *position += 1);
                layout.width += 1;
            }
            return Ok(layout);
        }
        let width = headings.len();
        // R writes a named vector under one quoted name.
        if let Some(row) =
            first.filter(|row| names < width && row.filled == 1 && row.quoted_ends[0])
        {
            return Ok(Self { positions: (0..width).collect(), width, above: row.position + 1 });
        }
        let has_heading = |row: &Sample| headings.iter().any(|name| position(row, name).is_some());
        match first.filter(|row| row.filled == width) {
            // pandas writes a series under an empty corner and the series' name.
            Some(row) if names < width && row.is_blank(0) => {
                Ok(Self { positions: (0..width).collect(), width, above: row.position + 1 })
            }
            Some(row) if !has_heading(row) => {
                Ok(Self { positions: (0..width).collect(), width, above: row.position })
            }
            _ => Err(Error::at(
                first.map_or(1, |row| row.line),
                format!("the header must name each column once, as in \"{}\"", headings.join(",")),
            )),
        }
    }
}

/// The one column of `row` with this heading, or else with a synonym of it.
fn position(row: &Sample, heading: &str) -> Option<usize> {
    let only = |words: &[&str]| {
        let is_among =
            |cell: &[u8]| words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
        let mut found = (0..row.filled).filter(|&at| is_among(&row.cells[at]));
        found.next().filter(|_| found.next().is_none())
    };
    only(&[heading]).or_else(|| only(SYNONYMS.iter().find(|words| words[0] == heading)?))
}

fn read(
    mut lines: Lines,
    headings: &[&str],
    names: usize,
    options: &TableOptions,
) -> Result<Vec<NamedCells>, Error> {
    let preview = Preview::new(lines.block()?)?;
    let Layout { positions, width, above } = Layout::find(&preview, headings, names)?;
    if options.delimiter.is_none() {
        preview.check_points(|column| positions[names..].contains(&column))?;
    }
    let (has_decimal_commas, mut marks) = (preview.has_decimal_commas, DecimalMarks::default());
    lines.consume(above);
    let mut rows = Vec::new();
    loop {
        let block = lines.block()?;
        for row in block.rows.iter().filter(|row| !block.is_empty(row)) {
            let (mut rest, line) = (block.cells(row), row.line);
            let found: Vec<Cow<[u8]>> = rest.by_ref().take(width).collect();
            let count = found.len() + rest.filter(|cell| !cell.is_empty()).count();
            if count != width {
                return Err(Error::at(line, cells::ragged(count, width)));
            }
            let at = |column: usize, why| {
                Error::at(line, format!("in column {}, {why}", headings[column]))
            };
            let name = |column: usize| {
                cells::name(&found[positions[column]]).map_err(|why| at(column, why))
            };
            let number = |column: usize| {
                let cell = &found[positions[column]];
                marks.see(cell, line);
                let value =
                    cells::value(cell, has_decimal_commas).filter(|value| value.is_finite());
                value.ok_or_else(|| at(column, format!("{} is not a finite number", quoted(cell))))
            };
            rows.push(NamedCells {
                line,
                names: (0..names).map(name).collect::<Result<_, _>>()?,
                numbers: (names..headings.len()).map(number).collect::<Result<_, _>>()?,
            });
        }
        match block.rows.len() {
            0 => return marks.check().map(|()| rows),
            count => lines.consume(count),
        }
    }
}
