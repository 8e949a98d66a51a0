//! Small tables with fixed columns of names and numbers, such as observations and edge lists.

use std::path::Path;

use csv::ByteRecord;

use super::records::{self, Records, filled_width};
use crate::Error;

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

/// Reads the columns with the given headings, in any order and case, and ignores any others.
pub fn read_named_cells(
    path: &Path,
    names: &[&str],
    numbers: &[&str],
) -> Result<Vec<NamedCells>, Error> {
    records::open(path)
        .and_then(|source| Records::new(source, false))
        .and_then(|records| read(records, names, numbers))
        .map_err(|error| error.in_file(path))
}

fn read(mut records: Records, names: &[&str], numbers: &[&str]) -> Result<Vec<NamedCells>, Error> {
    let mut record = ByteRecord::new();
    records.next(&mut record)?;
    let header = (0..filled_width(&record))
        .map(|at| records::name(&record, at))
        .collect::<Result<Vec<_>, _>>()?;
    let position = |wanted: &&str| {
        let mut found = (0..header.len()).filter(|&at| header[at].eq_ignore_ascii_case(wanted));
        found.next().filter(|_| found.next().is_none()).ok_or_else(|| {
            let headings = [names, numbers].concat().join(",");
            Error::at(
                records::line(&record).max(1),
                format!("the header must name the column {wanted} once, as in \"{headings}\""),
            )
        })
    };
    let name_cells = names.iter().map(position).collect::<Result<Vec<_>, _>>()?;
    let number_cells = numbers.iter().map(position).collect::<Result<Vec<_>, _>>()?;

    let mut rows = Vec::new();
    while records.next(&mut record)? {
        let line = records::line(&record);
        records::check_width(&record, header.len())?;
        let mut number = |at: usize| {
            let finite = |value: f64| {
                value
                    .is_finite()
                    .then_some(value)
                    .ok_or("the number is missing or not finite".into())
            };
            records
                .number(&record[at])
                .and_then(finite)
                .map_err(|why| Error::at(line, format!("in column {}, {why}", header[at])))
        };
        let numbers = number_cells.iter().map(|&at| number(at)).collect::<Result<_, _>>()?;
        let names =
            name_cells.iter().map(|&at| records::name(&record, at)).collect::<Result<_, _>>()?;
        rows.push(NamedCells { line, names, numbers });
    }
    Ok(rows)
}
