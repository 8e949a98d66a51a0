//! The rows of an array.

use super::columns::{Columns, Role};
use super::labels::Content;
use super::{Table, TableOptions, check_column_count};
use crate::Error;
use crate::npy::NpyFile;

/// The cells that are held at once while columns are picked from them.
const STEP_CELLS: usize = 1 << 18;

pub(super) enum Storage {
    Memory(Vec<f64>),
    File(NpyFile),
}

pub(super) struct ArrayRows {
    storage: Storage,
    rows: usize,
    next: usize,
}

impl ArrayRows {
    pub(super) fn new(
        storage: Storage,
        shape: &[usize],
        options: &TableOptions,
    ) -> Result<(Self, Columns), Error> {
        let (rows, width) = match *shape {
            _ if shape.contains(&0) => return Err(Error::new("the table is empty")),
            [rows] => (rows, 1),
            [rows, width] => (rows, width),
            _ => {
                return Err(Error::new(format!(
                    "a table has one or two axes, but this array has the shape {shape:?}"
                )));
            }
        };
        if matches!(&storage, Storage::Memory(values) if Some(values.len()) != rows.checked_mul(width))
        {
            return Err(Error::new(format!("the values do not fill the shape {shape:?}")));
        }
        check_column_count(width)?;
        let names = Vec::from_iter((1..=width).map(|number| number.to_string()));
        let columns = Columns::choose(&names, &vec![Content::Data; width], options)?;
        Ok((Self { storage, rows, next: 0 }, columns))
    }

    /// Puts `wanted` rows into an empty `table`, or all that are left.
    pub(super) fn fill(
        &mut self,
        table: &mut Table,
        wanted: usize,
        columns: &Columns,
        options: &TableOptions,
    ) -> Result<(), Error> {
        let (first, roles, kept) = (self.next, &columns.roles, columns.names.len());
        let count = wanted.min(self.rows - first);
        if roles.iter().enumerate().all(|(at, &role)| role == Role::Number(at)) {
            self.read(count, roles.len(), &mut table.values)?;
        } else {
            table.values = crate::pages::zeros(count * kept)?;
            let (step, mut whole) = (STEP_CELLS.div_ceil(roles.len()), Vec::new());
            for picked in table.values.chunks_mut(step * kept) {
                self.read(picked.len() / kept, roles.len(), &mut whole)?;
                for (row, picked) in whole.chunks(roles.len()).zip(picked.chunks_mut(kept)) {
                    for (&value, role) in row.iter().zip(roles) {
                        match (role, &mut table.labels, &mut table.groups) {
                            (&Role::Number(place), ..) => picked[place] = value,
                            (Role::Label, Some(texts), _) | (Role::Group, _, Some(texts)) => {
                                texts.push(value.to_string());
                            }
                            _ => {}
                        }
                    }
                }
            }
        }
        // A fold has no early exit, so it is vectorised.
        let has_infinity = table.values.iter().fold(false, |any, value| any | value.is_infinite());
        if has_infinity && !options.allow_infinite {
            let at = table.values.iter().take_while(|value| !value.is_infinite()).count();
            let (row, name) = (first + at / kept + 1, &columns.names[at % kept]);
            let value = table.values[at];
            let message = format!("in row {row}, column {name}, {value} is not a finite number");
            return Err(Error::new(message));
        }
        Ok(())
    }

    /// Replaces `values` with the next `count` rows, whole.
    fn read(&mut self, count: usize, width: usize, values: &mut Vec<f64>) -> Result<(), Error> {
        let first = self.next;
        self.next += count;
        values.clear();
        match &mut self.storage {
            _ if count == 0 => {}
            Storage::Memory(all) if count == self.rows => *values = std::mem::take(all),
            Storage::Memory(all) => values.extend(&all[first * width..self.next * width]),
            Storage::File(file) => file.read_rows(first..self.next, values)?,
        }
        Ok(())
    }
}
