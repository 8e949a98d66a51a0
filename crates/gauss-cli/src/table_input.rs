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
    /// The sheet of an .xlsx workbook, by name or number [default: the first with numbers]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The encoding of the text, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// What separates the cells: one character, tab or space [default: told from the file]
    #[arg(long, value_name = "X", value_parser = delimiter)]
    delimiter: Option<u8>,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" | b"\t" => Ok(b'\t'),
        b"space" | b" " => Ok(b' '),
        &[mark] if mark.is_ascii_punctuation() && !b"\".+-".contains(&mark) => Ok(mark),
        _ => Err("it must be tab, space, or one mark such as ; or |"),
    }
}

impl TableInput {
    pub(crate) fn options(&self) -> TableOptions {
        TableOptions {
            columns: self.columns.clone(),
            exclude: self.exclude.clone(),
            index: self.index.clone(),
            header: (self.header || self.no_header).then_some(self.header),
            sheet: self.sheet.clone(),
            delimiter: self.delimiter,
            ..self.side_options()
        }
    }

    /// The options for a second file, such as a list of edges, which shares only the encoding.
    pub(crate) fn side_options(&self) -> TableOptions {
        TableOptions { encoding: self.encoding.clone(), ..TableOptions::default() }
    }
}

/// The cells of a table, by rows.
pub(crate) fn cells(table: &Table) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(&table.values, table.rows(), table.names.len())
}

/// A square table, with its rows in the order of its columns. Labels that are the columns' names
/// say which row is which; otherwise the rows are taken to be in order. A triangle that is left
/// wholly empty mirrors the other.
pub(crate) fn read_square(
    path: &Path,
    options: &TableOptions,
) -> Result<(Names, Mat<f64>, Vec<String>)> {
    let whole = TableOptions {
        columns: Vec::new(),
        exclude: Vec::new(),
        is_square: true,
        ..options.clone()
    };
    let mut table = TableReader::open(path, &whole)?.read_all()?;
    let (in_file, size) = (|| path.display().to_string(), table.names.len());
    let given = table.labels.as_ref().filter(|_| !table.has_header && options.index.is_none());
    let names = Names::new(given.unwrap_or(&table.names)).with_context(in_file)?;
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
    let is_empty = |i: usize, j: usize| cells(&table)[(row_of[i], j)].is_nan();
    let is_upper_empty = size > 1 && (0..size).all(|i| (0..i).all(|j| is_empty(j, i)));
    let is_lower_empty = size > 1 && (0..size).all(|i| (0..i).all(|j| is_empty(i, j)));
    if is_upper_empty || is_lower_empty {
        table.notes.push("the empty triangle was filled from the other".into());
    }
    let excluded = names.find_all(&options.exclude).with_context(in_file)?;
    let mut chosen = if options.columns.is_empty() {
        Vec::from_iter(0..size)
    } else {
        names.find_all(&options.columns).with_context(in_file)?
    };
    chosen.retain(|column| !excluded.contains(column));
    let matrix = Mat::from_fn(chosen.len(), chosen.len(), |i, j| {
        let (i, j) = (chosen[i], chosen[j]);
        let is_mirrored = if i < j { is_upper_empty } else { is_lower_empty };
        cells(&table)[if is_mirrored { (row_of[j], i) } else { (row_of[i], j) }]
    });
    let names = Names::new(names.select(&chosen).iter())?;
    if let Some((i, j)) = (0..chosen.len())
        .find_map(|j| Some((matrix.col(j).iter().position(|entry| entry.is_nan())?, j)))
    {
        bail!(
            "{}: the entry in row {} and column {} is missing; fill it in, or leave a whole triangle empty",
            in_file(),
            names.get(i),
            names.get(j)
        );
    }
    Ok((names, matrix, table.notes))
}
