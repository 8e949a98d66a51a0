//! Reading the data that a model is learned from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Names, symmetric};
use gauss_io::{Table, TableReader};
use gauss_learn::{Accumulator, Data, Deviance, Missing, Moments, Source};

use crate::display;
use crate::report::Report;
use crate::table_input::{self, TableInput};

/// The rows of a long table that are kept, to judge whether neighbours are correlated.
const FIRST_ROWS: usize = 10_000;

#[derive(Args)]
pub(crate) struct DataInput {
    /// A table with one row per sample: CSV, TSV, .xlsx or .npy, or - for standard input
    data: PathBuf,
    /// The table is a covariance or correlation matrix
    #[arg(long, conflicts_with_all = ["missing", "ranks"])]
    pub(crate) from_covariance: bool,
    /// The number of rows that the covariance came from
    #[arg(long, value_name = "N", requires = "from_covariance")]
    pub(crate) samples: Option<usize>,
    /// How to treat missing cells [default: ml, or pairwise where that is singular]
    #[arg(long)]
    missing: Option<MissingName>,
    /// Use rank-based (nonparanormal) correlations, which resist heavy tails
    #[arg(long)]
    ranks: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum MissingName {
    /// Maximise the likelihood of the observed cells
    Ml,
    /// Take each correlation from that pair's complete rows
    Pairwise,
    /// Use only the complete rows
    Drop,
}

/// What a command needs of its data.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Rows,
    /// Complete rows may be summed as they are read, and forgotten.
    Moments,
}

/// What was read.
pub(crate) struct Input {
    pub(crate) names: Names,
    contents: Contents,
    missing: Option<Missing>,
}

enum Contents {
    Rows(Table),
    Scores(Mat<f64>),
    Covariance(Mat<f64>),
    /// The first rows of a long table, and the sums over all of them.
    Sums(Table, Accumulator),
}

impl Input {
    /// The rows, if they were kept.
    pub(crate) fn data(&self) -> Option<Data<'_>> {
        matches!(self.contents, Contents::Rows(_) | Contents::Scores(_)).then(|| self.rows())
    }

    fn rows(&self) -> Data<'_> {
        let rows = match &self.contents {
            Contents::Rows(table) | Contents::Sums(table, _) => table_input::cells(table),
            Contents::Scores(cells) | Contents::Covariance(cells) => cells.as_ref(),
        };
        Data { rows, names: self.names.clone(), missing: self.missing }
    }
}

impl DataInput {
    pub(crate) fn path(&self) -> &Path {
        &self.data
    }

    pub(crate) fn read(
        &self,
        table: &TableInput,
        need: Need,
        report: &mut Report,
    ) -> Result<Input> {
        let missing = self.missing.map(|name| match name {
            MissingName::Ml => Missing::MaximumLikelihood,
            MissingName::Pairwise => Missing::Pairwise,
            MissingName::Drop => Missing::Drop,
        });
        let file = self.data.display();
        if self.from_covariance {
            let (names, matrix, notes) = table_input::read_square(&self.data, &table.options())?;
            report.note(&self.data, &notes);
            report.say(format!(
                "Read {file}: the covariance of {}, with means taken as zero.",
                display::count(names.len(), "variable")
            ));
            return Ok(Input { names, contents: Contents::Covariance(matrix), missing });
        }
        // A missing cell calls for a second reading, which only a file allows.
        let may_stream = need == Need::Moments && !self.ranks && self.data.is_file();
        let open = || TableReader::open(&self.data, &table.options());
        let streamed = if may_stream { stream(open()?, report)? } else { None };
        let (table, sums) = match streamed {
            Some(streamed) => streamed,
            None => (open()?.read_all()?, None),
        };
        let rows = sums.as_ref().map_or(table.rows(), Accumulator::count);
        let (names, cells) = (Names::new(&table.names)?, table_input::cells(&table));
        let unnamed = if table.has_header { "" } else { " without names" };
        report.say(format!(
            "Read {file}: {} of {}{unnamed}.",
            display::count(rows, "row"),
            display::count(names.len(), "variable")
        ));
        report.note(&self.data, &table.notes);
        if table.rows() == names.len() && symmetric::checked(cells.to_owned()).is_ok() {
            report.warn(
                "the table is square and symmetric, but was read as rows of data; if it is a \
                 covariance, add --from-covariance",
            );
        }
        let contents = match sums {
            Some(sums) => Contents::Sums(table, sums),
            None => Contents::Rows(table),
        };
        Ok(Input { names, contents, missing })
    }

    /// The moments, with a word on how they were estimated and how far to trust them.
    pub(crate) fn moments(&self, input: &mut Input, report: &mut Report) -> Result<Moments> {
        let moments = match self.prepare(input, report)? {
            Some(moments) => moments,
            None => input.rows().moments().with_context(|| self.data.display().to_string())?,
        };
        self.describe_missing(moments.missing(), moments.samples(), report);
        let rows = (!self.from_covariance).then(|| input.rows());
        let serial = rows.map(|data| (data.serial_correlation(), data.rows.nrows() as f64));
        if let Some((serial, _)) =
            serial.filter(|(serial, rows)| *serial > 0.5_f64.max(2.0 / rows.sqrt()))
        {
            report.warn(format!(
                "neighbouring rows are correlated ({serial:.2}); unless they are merely \
                 sorted, their number overstates the evidence"
            ));
        }
        Ok(moments)
    }

    /// What `fit` makes of the rows, or of the covariance.
    pub(crate) fn learn<T>(
        &self,
        input: &mut Input,
        report: &mut Report,
        fit: impl FnOnce(Source) -> Result<T>,
    ) -> Result<T> {
        match self.prepare(input, report)? {
            Some(moments) => fit(Source::Moments(&moments)),
            None => fit(Source::Rows(&input.rows())),
        }
        .with_context(|| self.data.display().to_string())
    }

    /// The moments, unless they are to come from the rows, which are ranked if that was asked for.
    fn prepare(&self, input: &mut Input, report: &mut Report) -> Result<Option<Moments>> {
        let moments = match &mut input.contents {
            Contents::Covariance(matrix) => {
                Moments::from_covariance(std::mem::replace(matrix, Mat::new()), self.samples)
            }
            Contents::Sums(_, sums) => std::mem::replace(sums, Accumulator::new(0)).finish(),
            _ if self.ranks => {
                input.contents = Contents::Scores(gauss_learn::normal_scores(input.rows().rows));
                report.say("The correlations are those of the normal scores of the ranks.");
                return Ok(None);
            }
            _ => return Ok(None),
        };
        let moments = moments
            .map_err(|error| input.names.label(error))
            .with_context(|| self.data.display().to_string())?;
        Ok(Some(moments.with_names(input.names.clone())?))
    }

    pub(crate) fn describe_missing(
        &self,
        missing: Option<Missing>,
        samples: Option<usize>,
        report: &mut Report,
    ) {
        let (key, words) = match missing {
            None => return,
            Some(Missing::MaximumLikelihood) => ("ml", "handled by maximum likelihood"),
            Some(Missing::Pairwise) if self.missing.is_none() => {
                ("pairwise", "handled pairwise, since no maximum-likelihood covariance was found")
            }
            Some(Missing::Pairwise) => ("pairwise", "handled pairwise"),
            Some(Missing::Drop) => ("drop", "dropped with their rows"),
        };
        report.set("missing", key);
        report.say(format!(
            "Missing cells were {words}; {} contributed.",
            display::count(samples.unwrap_or(0), "row")
        ));
    }
}

/// The first rows and, if more follow, the sums over all. It gives up on those at a missing cell.
fn stream(
    mut reader: TableReader,
    report: &mut Report,
) -> Result<Option<(Table, Option<Accumulator>)>> {
    let width = reader.names().len();
    let kept = FIRST_ROWS.max(width + 1);
    let Some(mut first) = reader.next_batch(kept)? else { return Ok(None) };
    if first.rows() < kept {
        return Ok(Some((first, None)));
    }
    gauss_graph::ensure_memory("the covariance matrix", 16.0 * (width as f64).powi(2))?;
    let (mut sums, mut block) = (Accumulator::new(width), Some(first.values.as_slice()));
    while let Some(cells) = block {
        let rows = MatRef::from_row_major_slice(cells, cells.len() / width, width);
        if report.computing(|| sums.push(rows)).is_err() {
            return Ok(None);
        }
        block = reader.next_block()?;
    }
    first.notes = reader.notes();
    Ok(Some((first, Some(sums))))
}

/// The edges in a table with the columns from,to.
pub(crate) fn read_graph(
    path: &Path,
    names: &Names,
    table: &TableInput,
) -> Result<Vec<(usize, usize)>> {
    let rows = gauss_io::read_named_cells(path, &["from", "to"], &[], &table.side_options())?;
    let end = |column| crate::model_input::find_listed(names, path, &rows, column);
    Ok(end(0)?.into_iter().zip(end(1)?).collect())
}

/// Reports a likelihood-ratio test, with its statistic under `key` and after `words`.
pub(crate) fn describe_test(report: &mut Report, key: &str, words: &str, test: Deviance) {
    report.set(key, test.statistic);
    report.set("df", test.degrees_of_freedom);
    let tail = test.p_value.map(|p_value| {
        report.set("p_value", p_value);
        format!(
            ", p = {}",
            if p_value < 1e-3 { format!("{p_value:.1e}") } else { format!("{p_value:.3}") }
        )
    });
    let freedom = display::count(test.degrees_of_freedom, "degree");
    report.say(format!(
        "{words} {:.2} on {freedom} of freedom{}.",
        test.statistic,
        tail.unwrap_or_default()
    ));
}
