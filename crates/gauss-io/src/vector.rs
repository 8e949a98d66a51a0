//! A vector from whichever form holds it.

use std::path::Path;

use crate::{Error, MatrixMarket, TableOptions, TableReader, has_extension};

/// Reads `length` finite numbers, as one column or one row of a `.mtx` file or a table.
pub fn read_vector(path: &Path, length: usize) -> Result<Vec<f64>, Error> {
    let fail = |message: String| Err(Error::new(message).in_file(path));
    let misfit = |rows: usize, columns: usize| {
        let fits = (rows, columns) == (length, 1) || (rows, columns) == (1, length);
        (!fits).then(|| {
            format!(
                "it holds {rows} by {columns} numbers, but one column or row of {length} is needed"
            )
        })
    };
    if has_extension(path, "mtx") {
        let matrix = MatrixMarket::read(path)?;
        return match misfit(matrix.rows(), matrix.columns()) {
            Some(message) => fail(message),
            None => matrix.to_dense().map_err(|error| error.in_file(path)),
        };
    }
    let options = TableOptions { expected_cells: Some(length), ..TableOptions::default() };
    let table = TableReader::open(path, &options)?.read_all()?;
    if let Some(message) = misfit(table.rows(), table.names.len()) {
        return fail(message);
    } else if let Some(index) = table.values.iter().position(|value| !value.is_finite()) {
        return fail(format!("entry {} is missing or not a finite number", index + 1));
    }
    Ok(table.values)
}
