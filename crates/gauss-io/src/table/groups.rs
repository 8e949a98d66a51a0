//! A list that puts each row of another table in a group.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::lines::Lines;
use super::{TableOptions, cells, source};
use crate::{Error, has_extension, read_vector};

/// Reads a label, word or number, for each of `rows` rows, and numbers the groups from 0 in the
/// order in which they appear.
///
/// The labels are one row or column, or the column beside R's or pandas' row names, or the one
/// called `group`. Their number settles whether there is a header.
pub fn read_groups(path: &Path, rows: usize, options: &TableOptions) -> Result<Vec<usize>, Error> {
    let labels = if has_extension(path, "npy") || has_extension(path, "mtx") {
        read_vector(path, rows, options)?.values.iter().map(f64::to_string).collect()
    } else {
        source::open(path, &TableOptions { expected_cells: Some(rows), ..options.clone() })
            .and_then(|(lines, _)| without_header(column(read_rows(lines)?)?, rows))
            .map_err(|error| error.in_file(path))?
    };
    let mut groups = HashMap::new();
    let number = |label| {
        let next = groups.len();
        *groups.entry(label).or_insert(next)
    };
    Ok(labels.into_iter().map(number).collect())
}

/// The line and the cells of each row that is not empty. Spaces that may be part of a label, as in
/// `run 1`, do not separate cells.
fn read_rows(mut lines: Lines) -> Result<Vec<(u64, Vec<String>)>, Error> {
    let (mut rows, mut is_spaced) = (Vec::new(), true);
    loop {
        let block = lines.block()?;
        for row in block.rows.iter().filter(|row| !block.is_empty(row)) {
            is_spaced &= block.delimiter == b' ' && !block.text(row).contains(&b'"');
            let names: Result<Vec<_>, _> =
                block.cells(row).map(|cell| cells::name(&cell)).collect();
            rows.push((row.line, names.map_err(|why| Error::at(row.line, why))?));
        }
        match block.rows.len() {
            0 => break,
            count => lines.consume(count),
        }
    }
    // Rows that start with their own names would all differ.
    let is_header = |first: &(u64, Vec<String>)| {
        first.1.iter().any(|cell| cell.eq_ignore_ascii_case("group"))
            && rows[1..]
                .iter()
                .all(|row| !row.1.iter().any(|cell| cell.eq_ignore_ascii_case("group")))
            && first.1.len() > 1
    };
    if is_spaced
        && !rows.first().is_some_and(is_header)
        && rows.iter().map(|row| &row.1).collect::<HashSet<_>>().len() < rows.len()
    {
        rows.iter_mut().for_each(|(_, cells)| *cells = vec![cells.join(" ")]);
    }
    Ok(rows)
}

/// The labels with their lines, after any header.
fn column(rows: Vec<(u64, Vec<String>)>) -> Result<Vec<(u64, String)>, Error> {
    let filled =
        |cells: &[String]| cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |at| at + 1);
    let width = rows.iter().map(|(_, cells)| filled(cells)).max().unwrap_or(0);
    let Some((line, first)) = rows.first() else { return Ok(Vec::new()) };
    let named = first.iter().position(|cell| cell.eq_ignore_ascii_case("group"));
    let at = match (width, named) {
        _ if rows.len() == 1 => {
            return Ok(first[..width].iter().map(|label| (*line, label.clone())).collect());
        }
        (1, _) => 0,
        (_, Some(at)) if filled(first) == width => at,
        (2, _) if first[0].is_empty() || filled(first) == 1 => 1,
        _ => {
            let message = format!("it has {width} columns: keep one, or call the one to use group");
            return Err(Error::at(*line, message));
        }
    };
    let label = |(row, (line, cells)): (usize, &(u64, Vec<String>))| {
        // R leaves its row names without a heading.
        let at = if row == 0 { at.min(filled(cells) - 1) } else { at };
        (*line, cells.get(at).cloned().unwrap_or_default())
    };
    Ok(rows.iter().enumerate().map(label).collect())
}

/// The `rows` labels, with each number in one spelling.
fn without_header(cells: Vec<(u64, String)>, rows: usize) -> Result<Vec<String>, Error> {
    let value = |label: &str| cells::value(label.as_bytes(), false);
    let mut counts = HashMap::<&str, usize>::new();
    cells.iter().for_each(|(_, label)| *counts.entry(label).or_default() += 1);
    let first = cells.first().map_or("", |(_, label)| label);
    let is_unique = counts.get(first) == Some(&1);
    let mut others = counts.iter().filter(|(label, _)| **label != first);
    let stands_out = is_unique
        && value(first).is_none()
        && (others.clone().all(|(label, _)| value(label).is_some())
            || others.all(|(_, &count)| count > 1));
    // pandas calls a column without a name 0.
    let has_header = cells.len() == rows + 1 && (is_unique || first == "0");
    if !has_header && (cells.len() != rows || stands_out) {
        let (count, place) = match stands_out {
            true => (cells.len() - 1, format!(" under what looks like the header {first}")),
            false => (cells.len(), String::new()),
        };
        return Err(Error::new(format!("it has {count} labels{place}, but there are {rows} rows")));
    }
    let spell = |(line, label): (u64, String)| match value(&label) {
        Some(number) if number.is_nan() => Err(Error::at(line, "the group is missing")),
        // Long serial numbers differ beyond the digits of a float.
        Some(number) if number.abs() < 1e15 => Ok((number + 0.0).to_string()),
        _ => Ok(label),
    };
    cells.into_iter().skip(usize::from(has_header)).map(spell).collect()
}
