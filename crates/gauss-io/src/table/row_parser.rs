//! One row of text as numbers and labels.

use super::cells::{self, Cells};
use super::columns::{Columns, Role};
use crate::Error;
use crate::text::quoted;

/// What a run of rows gave, apart from its numbers.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) labels: Vec<String>,
    pub(super) groups: Vec<String>,
    pub(super) marks: DecimalMarks,
}

/// The first number with a decimal point and the first with a comma, and their lines.
#[derive(Default)]
pub(super) struct DecimalMarks([Option<(u64, String)>; 2]);

impl DecimalMarks {
    pub(super) fn see(&mut self, cell: &[u8], line: u64) {
        for (seen, mark) in self.0.iter_mut().zip(b".,") {
            if seen.is_none() && cell.contains(mark) {
                *seen = Some((line, quoted(cell)));
            }
        }
    }

    /// Adds the marks of later rows, and checks them.
    pub(super) fn merge(&mut self, later: Self) -> Result<(), Error> {
        for (seen, later) in self.0.iter_mut().zip(later.0) {
            *seen = seen.take().or(later);
        }
        self.check()
    }

    /// With both marks in one file, one of them separates thousands.
    pub(super) fn check(&self) -> Result<(), Error> {
        let [Some((first, point)), Some((second, comma))] = &self.0 else { return Ok(()) };
        let message = format!(
            "the file holds both {point} and {comma}, so its decimal mark is unclear: save it \
             without thousands separators"
        );
        Err(Error::at(*first.max(second), message))
    }
}

pub(super) struct RowParser<'a> {
    pub(super) columns: &'a Columns,
    /// See [`Columns::runs`].
    pub(super) runs: Vec<usize>,
    pub(super) has_decimal_commas: bool,
    pub(super) allow_infinite: bool,
    pub(super) keeps_labels: bool,
}

impl RowParser<'_> {
    /// Fills `values` from a row, which may stop once it has given `least` numbers.
    pub(super) fn parse(
        &self,
        mut cells: Cells,
        line: u64,
        least: usize,
        values: &mut [f64],
        findings: &mut Findings,
    ) -> Result<(), Error> {
        let Columns { roles, names, .. } = self.columns;
        let mut next = 0;
        while let Some(&role) = roles.get(next) {
            if let Role::Number(place) = role
                && !self.has_decimal_commas
                && let count @ 1.. =
                    cells.take_plain_numbers(&mut values[place..][..self.runs[next]])
            {
                next += count;
                continue;
            }
            let at = next;
            next += 1;
            let in_column = |why: String| {
                let name =
                    if let Role::Number(at) = role { &names[at] } else { &(at + 1).to_string() };
                Error::at(line, format!("in column {name}, {why}"))
            };
            let cell = match (cells.next(), role) {
                (Some(cell), _) => cell,
                (None, Role::Number(place)) if place >= least => Default::default(),
                (None, _) => return Err(Error::at(line, cells::ragged(at, roles.len()))),
            };
            match role {
                Role::Number(place) => {
                    values[place] = self.number(&cell).map_err(in_column)?;
                    if self.has_decimal_commas && !values[place].is_nan() {
                        findings.marks.see(&cell, line);
                    }
                }
                Role::Label if self.keeps_labels => {
                    findings.labels.push(cells::name(&cell).map_err(in_column)?);
                }
                Role::Group => findings.groups.push(cells::name(&cell).map_err(in_column)?),
                Role::Empty if !cell.is_empty() => {
                    return Err(in_column(
                        "there is a value but no name: name or delete it".into(),
                    ));
                }
                Role::Label | Role::Ignored | Role::Empty => {}
            }
        }
        match cells.enumerate().filter(|(_, cell)| !cell.is_empty()).last() {
            Some((extra, _)) => {
                Err(Error::at(line, cells::ragged(roles.len() + extra + 1, roles.len())))
            }
            None => Ok(()),
        }
    }

    fn number(&self, cell: &[u8]) -> Result<f64, String> {
        let value =
            cells::value(cell, self.has_decimal_commas).ok_or_else(|| cells::not_a_number(cell))?;
        match value.is_infinite() && !self.allow_infinite {
            true => {
                Err(format!("{} is not a finite number: correct it, or write NA", quoted(cell)))
            }
            false => Ok(value),
        }
    }
}
