//! Reading the data that a model is learned from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use gauss_core::faer::Mat;
use gauss_core::{Names, symmetric};
use gauss_io::{Table, TableReader};
use gauss_learn::{Data, Missing, Moments};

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
        let rows = match &self.contents {
            Contents::Rows(table) => table_input::cells(table),
            Contents::Scores(scores) => scores.as_ref(),
            Contents::Covariance(_) => return None,
        };
        Some(Data { rows, names: self.names.clone(), missing: self.missing })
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
        if let Some(data) = input.data().filter(|_| self.ranks) {
            input.contents = Contents::Scores(gauss_learn::normal_scores(data.rows));
            report.say("The correlations are those of the normal scores of the ranks.");
        }
        let in_file = || self.data.display().to_string();
        let Some(data) = input.data() else {
            let Contents::Covariance(matrix) =
                std::mem::replace(&mut input.contents, Contents::Covariance(Mat::new()))
            else {
                unreachable!("what has no rows is a covariance");
            };
            let moments = Moments::from_covariance(matrix, self.samples)
                .map_err(|error| input.names.label(error));
            return Ok(moments.with_context(in_file)?.with_names(input.names.clone())?);
        };
        let moments = data.moments().with_context(in_file)?;
        if let Some(missing) = moments.missing() {
            let (key, words) = match missing {
                Missing::MaximumLikelihood => ("ml", "handled by maximum likelihood"),
                Missing::Pairwise if self.missing.is_none() => (
                    "pairwise",
                    "handled pairwise, since no maximum-likelihood covariance was found",
                ),
                Missing::Pairwise => ("pairwise", "handled pairwise"),
                Missing::Drop => ("drop", "dropped with their rows"),
            };
            report.set("missing", key);
            report.say(format!(
                "Missing cells were {words}; {} contributed.",
                display::count(moments.samples().unwrap_or(0), "row")
            ));
        }
        let serial = data.serial_correlation();
        if serial > 0.5_f64.max(2.0 / (data.rows.nrows() as f64).sqrt()) {
            report.warn(format!(
                "neighbouring rows are correlated ({serial:.2}); unless they are merely \
                 sorted, their number overstates the evidence"
            ));
        }
        Ok(moments)
    }
}
