//! The options that say how to read a table.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use gauss_core::Names;
use gauss_core::faer::{Mat, MatRef};
use gauss_io::{Table, TableOptions, TableReader};

#[derive(Args)]
#[command(next_help_heading = "Reading the table")]
pub(crate) struct TableInput {
    /// Use only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// Leave these columns out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    exclude: Vec<String>,
    /// The column that holds row labels
    #[arg(long, value_name = "NAME")]
    index: Option<String>,
    /// The first row holds names, whatever it looks like
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row holds data, whatever it looks like
    #[arg(long)]
    no_header: bool,
}

impl TableInput {
    pub(crate) fn options(&self) -> TableOptions {
        TableOptions {
            columns: self.columns.clone(),
            exclude: self.exclude.clone(),
            index: self.index.clone(),
            header: (self.header || self.no_header).then_some(self.header),
            ..TableOptions::default()
        }
    }
}

/// The cells of a table, by rows.
pub(crate) fn cells(table: &Table) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(&table.values, table.rows(), table.names.len())
}

/// A square table, with its rows in the order of its columns. Labels that are the columns' names
/// say which row is which; otherwise the rows are taken to be in order.
pub(crate) fn read_square(
    path: &Path,
    options: &TableOptions,
) -> Result<(Names, Mat<f64>, Vec<String>)> {
    let whole = TableOptions { columns: Vec::new(), exclude: Vec::new(), ..options.clone() };
    let table = TableReader::open(path, &whole)?.read_all()?;
    let (names, size) = (Names::new(&table.names)?, table.names.len());
    let in_file = || path.display().to_string();
    ensure!(
        table.rows() == size,
        "{}: the matrix must be square, not {} by {size}",
        in_file(),
        table.rows()
    );

    let mut row_of = Vec::from_iter(0..size);
    if let Some(labels) = &table.labels {
        let columns: Vec<usize> = names.matches(labels).into_iter().flatten().collect();
        let is_word = |label: &String| label.parse::<f64>().is_err();
        if columns.len() == size || (!columns.is_empty() && labels.iter().any(is_word)) {
            names.find_all(labels).with_context(|| format!("{}: a row label", in_file()))?;
            row_of.sort_by_key(|&row| columns[row]);
            ensure!(
                (0..size).all(|at| columns[row_of[at]] == at),
                "{}: two rows have the same name",
                in_file()
            );
        }
    }
    let excluded = names.find_all(&options.exclude).with_context(in_file)?;
    let mut chosen = if options.columns.is_empty() {
        Vec::from_iter(0..size)
    } else {
        names.find_all(&options.columns).with_context(in_file)?
    };
    chosen.retain(|column| !excluded.contains(column));
    let matrix = Mat::from_fn(chosen.len(), chosen.len(), |i, j| {
        cells(&table)[(row_of[chosen[i]], chosen[j])]
    });
    let names = Names::new(names.select(&chosen).iter())?;
    if let Some((i, j)) = (0..chosen.len())
        .find_map(|j| Some((matrix.col(j).iter().position(|entry| entry.is_nan())?, j)))
    {
        bail!(
            "{}: the entry in row {} and column {} is missing",
            in_file(),
            names.get(i),
            names.get(j)
        );
    }
    Ok((names, matrix, table.notes))
}
