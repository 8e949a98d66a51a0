//! Two tables whose rows go together: a regression's inputs and outputs.

use std::path::Path;

use anyhow::{Result, ensure};
use gauss_io::{Table, TableOptions, TableReader};

use crate::report::Report;
use crate::table_input::TableInput;

/// The options that choose columns are the inputs'. The outputs share the index if they have it.
pub(super) fn open_outputs(
    path: &Path,
    table: &TableInput,
    columns: &[String],
) -> Result<TableReader> {
    let options =
        TableOptions { columns: columns.to_vec(), exclude: Vec::new(), ..table.options() };
    Ok(match TableReader::open(path, &options) {
        Err(_) if options.index.is_some() && path.is_file() => {
            TableReader::open(path, &TableOptions { index: None, ..options })?
        }
        opened => opened?,
    })
}

/// Rows pair by position, so their numbers must agree and their labels must not contradict that.
pub(super) fn check_rows(tables: [(&Path, &Table); 2], report: &mut Report) -> Result<()> {
    let [(x_file, x), (y_file, y)] = tables.map(|(path, table)| (path.display(), table));
    ensure!(x.rows() == y.rows(), "{x_file} has {} rows but {y_file} has {}", x.rows(), y.rows());
    let (Some(left), Some(right)) = (&x.labels, &y.labels) else { return Ok(()) };
    if let Some(row) = (0..left.len()).find(|&row| left[row] != right[row]) {
        let clash =
            format!("row {} is {} in {x_file} but {} in {y_file}", row + 1, left[row], right[row]);
        let [left, right] =
            [left, right].map(|labels| std::collections::BTreeSet::from_iter(labels));
        ensure!(left != right, "{clash}: put the rows in the same order");
        report.warn(format!("{clash}; rows are paired by position"));
    }
    Ok(())
}
