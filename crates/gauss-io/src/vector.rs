//! A vector from whichever form holds it.

use std::path::Path;

use crate::{Error, MatrixMarket, Table, TableOptions, TableReader, has_extension};

/// Reads `length` finite numbers, as one column or one row of a `.mtx` file or a table.
///
/// The result has one column. Its labels are the table's, or the header above its single row.
pub fn read_vector(path: &Path, length: usize, options: &TableOptions) -> Result<Table, Error> {
    let check_shape = |rows: usize, columns: usize| {
        if (rows, columns) == (length, 1) || (rows, columns) == (1, length) {
            return Ok(());
        }
        Err(Error::new(format!(
            "it holds {rows} by {columns} numbers, but one column or row of {length} is needed"
        )))
    };
    let read = || {
        let names = vec!["value".to_owned()];
        if has_extension(path, "mtx") {
            let matrix = MatrixMarket::read(path)?;
            check_shape(matrix.rows(), matrix.columns())?;
            return Ok(Table { names, values: matrix.to_dense()?, ..Table::default() });
        }
        let options = TableOptions { expected_cells: Some(length), ..options.clone() };
        let table = TableReader::open(path, &options)?.read_all()?;
        check_shape(table.rows(), table.names.len())?;
        if let Some(index) = table.values.iter().position(|value| value.is_nan()) {
            return Err(Error::new(format!("entry {} is missing", index + 1)));
        }
        let labels = if table.names.len() > 1 {
            table.has_header.then_some(table.names)
        } else {
            table.labels
        };
        Ok(Table { names, labels, ..table })
    };
    read().map_err(|error| error.in_file(path))
}
