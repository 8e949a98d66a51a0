//! Two tables whose rows go together: a regression's inputs and outputs.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::Args;
use gauss_io::{Table, TableOptions, TableReader, has_extension};

use crate::report::Report;
use crate::table_input::TableInput;

/// How to read the outputs, where that differs from the inputs.
#[derive(Args)]
pub(super) struct OutputsInput {
    /// The sheet that holds the outputs [default: that of --sheet]
    #[arg(long, value_name = "NAME")]
    outputs_sheet: Option<String>,
}

impl OutputsInput {
    /// The options that choose columns are the inputs'. The outputs share the index if they have it.
    pub(super) fn open(
        &self,
        path: &Path,
        table: &TableInput,
        columns: &[String],
    ) -> Result<TableReader> {
        let shared = table.options();
        let is_workbook = has_extension(path, "xlsx") || has_extension(path, "xlsm");
        let sheet = self.outputs_sheet.clone().or(shared.sheet.clone().filter(|_| is_workbook));
        let options =
            TableOptions { columns: columns.to_vec(), exclude: Vec::new(), sheet, ..shared };
        Ok(match TableReader::open(path, &options) {
            Err(_) if options.index.is_some() && path.is_file() => {
                TableReader::open(path, &TableOptions { index: None, ..options })?
            }
            opened => opened?,
        })
    }
}

/// Rows pair by position, so their numbers must agree and their labels must not contradict that.
pub(super) fn check_rows(tables: [(&Path, &Table); 2], report: &mut Report) -> Result<()> {
    let [(x_file, x), (y_file, y)] = tables.map(|(path, table)| (path.display(), table));
    let [x_gaps, y_gaps] = [&x.empty_rows, &y.empty_rows];
    let shift =
        (0..x_gaps.len().max(y_gaps.len())).find_map(|at| match (x_gaps.get(at), y_gaps.get(at)) {
            (Some(left), Some(right)) if left.0 == right.0 => None,
            (Some(left), right) if right.is_none_or(|right| left.0 < right.0) => {
                Some((&x_file, left.1))
            }
            (_, right) => Some((&y_file, right?.1)),
        });
    if let Some((file, line)) = shift
        && x.rows() + x_gaps.len() == y.rows() + y_gaps.len()
        && (x.labels.is_none() || x.labels != y.labels)
    {
        bail!(
            "{file}, line {line}: the row is empty here but not in the other table, so it may or \
             may not be a sample: write NA if its values are missing, or delete the line"
        );
    }
    ensure!(x.rows() == y.rows(), "{x_file} has {} rows but {y_file} has {}", x.rows(), y.rows());
    let (Some(left), Some(right)) = (&x.labels, &y.labels) else { return Ok(()) };
    if let Some(row) = (0..left.len()).find(|&row| left[row] != right[row]) {
        let clash =
            format!("row {} is {} in {x_file} but {} in {y_file}", row + 1, left[row], right[row]);
        let [left, right] = [left, right].map(std::collections::BTreeSet::from_iter);
        ensure!(left != right, "{clash}: put the rows in the same order");
        report.warn(format!("{clash}; rows are paired by position"));
    }
    Ok(())
}
