//! Reading the data that a model is learned from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use gauss_core::faer::Mat;
use gauss_core::{Names, symmetric};
use gauss_io::{Table, TableReader};
use gauss_learn::{Data, Deviance, Missing, Moments, Source};

use crate::display;
use crate::report::Report;
use crate::table_input::{self, TableInput};

#[derive(Args)]
pub(crate) struct DataInput {
    /// A table with one row per sample: CSV, TSV or .npy, or - for standard input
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
}

impl Input {
    /// The rows, unless a covariance was read.
    pub(crate) fn data(&self) -> Option<Data<'_>> {
        (!matches!(self.contents, Contents::Covariance(_))).then(|| self.rows())
    }

    fn rows(&self) -> Data<'_> {
        let rows = match &self.contents {
            Contents::Rows(table) => table_input::cells(table),
            Contents::Scores(cells) | Contents::Covariance(cells) => cells.as_ref(),
        };
        Data { rows, names: self.names.clone(), missing: self.missing }
    }
}

impl DataInput {
    pub(crate) fn path(&self) -> &Path {
        &self.data
    }

    pub(crate) fn read(&self, table: &TableInput, report: &mut Report) -> Result<Input> {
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
        let table = TableReader::open(&self.data, &table.options())?.read_all()?;
        let (names, cells) = (Names::new(&table.names)?, table_input::cells(&table));
        let unnamed = if table.has_header { "" } else { " without names" };
        report.say(format!(
            "Read {file}: {} of {}{unnamed}.",
            display::count(table.rows(), "row"),
            display::count(names.len(), "variable")
        ));
        report.note(&self.data, &table.notes);
        if table.rows() == names.len() && symmetric::checked(cells.to_owned()).is_ok() {
            report.warn(
                "the table is square and symmetric, but was read as rows of data; if it is a \
                 covariance, add --from-covariance",
            );
        }
        Ok(Input { names, contents: Contents::Rows(table), missing })
    }

    /// The moments, with a word on how they were estimated and how far to trust them.
    pub(crate) fn moments(&self, input: &mut Input, report: &mut Report) -> Result<Moments> {
        let moments = match self.prepare(input, report)? {
            Some(moments) => moments,
            None => input.rows().moments().with_context(|| self.data.display().to_string())?,
        };
        self.describe_missing(moments.missing(), moments.samples(), report);
        let serial = input.data().map(|data| (data.serial_correlation(), data.rows.nrows() as f64));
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
    }

    /// Ranks the rows if that was asked for, or checks the covariance and returns its moments.
    fn prepare(&self, input: &mut Input, report: &mut Report) -> Result<Option<Moments>> {
        if let Contents::Covariance(matrix) = &mut input.contents {
            let moments =
                Moments::from_covariance(std::mem::replace(matrix, Mat::new()), self.samples);
            let moments = moments
                .map_err(|error| input.names.label(error))
                .with_context(|| self.data.display().to_string())?;
            return Ok(Some(moments.with_names(input.names.clone())?));
        } else if self.ranks {
            input.contents = Contents::Scores(gauss_learn::normal_scores(input.rows().rows));
            report.say("The correlations are those of the normal scores of the ranks.");
        }
        Ok(None)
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

/// The edges in a table with the columns from,to.
pub(crate) fn read_graph(path: &Path, names: &Names) -> Result<Vec<(usize, usize)>> {
    let rows = gauss_io::read_named_cells(path, &["from", "to"], &[])?;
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
