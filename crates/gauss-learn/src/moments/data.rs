//! A table, and how to treat its missing cells.

use gauss_core::faer::{ColRef, Mat, MatRef};
use gauss_core::{Error, Names, dense};
use gauss_graph::ensure_memory;

use super::standardized::{center, observed_sum};
use super::{Accumulator, Moments, Standardized, check_rows, likelihood, pairwise};

/// With more variables than this and than rows, the correlation matrix is never formed whole.
const MOST_EXPLICIT: usize = 2048;

/// How to estimate moments from a table with missing cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// Maximise the likelihood of the observed cells, by EM. It is right when cells are missing at
    /// random.
    MaximumLikelihood,
    /// Take each correlation, with its means and deviations, from that pair's complete rows. The
    /// result can be indefinite.
    Pairwise,
    /// Use only the complete rows.
    Drop,
}

/// A table with one row per sample, where NaN is a missing cell.
#[derive(Clone, Debug)]
pub struct Data<'a> {
    /// The cells.
    pub rows: MatRef<'a, f64>,
    /// The name of each column.
    pub names: Names,
    /// By default maximum likelihood, or pairwise where that estimate is singular.
    pub missing: Option<Missing>,
}

impl<'a> Data<'a> {
    /// The table with numbered columns.
    pub fn new(rows: MatRef<'a, f64>) -> Self {
        Self { rows, names: Names::numbered(rows.ncols()), missing: None }
    }

    /// The moments. An error names a variable that is constant, or a pair that is never observed.
    pub fn moments(&self) -> Result<Moments, Error> {
        self.moments_keeping_rows_above(MOST_EXPLICIT)
    }

    /// The moments, which keep the rows if the variables are at least as many, and above `most`.
    pub(crate) fn moments_keeping_rows_above(&self, most: usize) -> Result<Moments, Error> {
        if let Some(moments) = self.wide_moments(most) {
            return Ok(moments);
        }
        Error::check_size("the number of names", self.rows.ncols(), self.names.len())?;
        let moments =
            if self.is_complete() { complete(self.rows, most) } else { self.incomplete(most) };
        moments.map_err(|error| self.names.label(error))?.with_names(self.names.clone())
    }

    /// The same for a wide table without gaps or faults, which one pass both shows and standardises.
    pub(crate) fn wide_moments(&self, most: usize) -> Option<Moments> {
        let (n, p) = self.rows.shape();
        let table = (p > most && p >= n).then(|| unit_columns(self.rows))?.ok();
        let moments = Moments::from_unit_columns(table.filter(|table| table.is_complete)?);
        moments.and_then(|moments| moments.with_names(self.names.clone())).ok()
    }

    /// Whether every cell is a finite number.
    pub(crate) fn is_complete(&self) -> bool {
        dense::is_finite(self.rows)
    }

    /// A copy of the rows that contribute: those with a value, or with every value under
    /// [`Missing::Drop`].
    pub(crate) fn usable_rows(&self) -> Result<Mat<f64>, Error> {
        for (j, column) in self.rows.col_iter().enumerate() {
            if column.iter().any(|cell| cell.is_infinite()) {
                return Err(Error::NotFinite { what: "a cell", variable: self.names.variable(j) });
            } else if column.iter().all(|cell| cell.is_nan()) {
                return Err(Error::NoValues { variable: self.names.variable(j) });
            }
        }
        let observed = |&i: &usize| self.rows.row(i).iter().filter(|cell| !cell.is_nan()).count();
        let least = if self.missing == Some(Missing::Drop) { self.rows.ncols() } else { 1 };
        let rows =
            self.pick(&Vec::from_iter((0..self.rows.nrows()).filter(|i| observed(i) >= least)));
        if rows.nrows() < 2 && self.missing == Some(Missing::Drop) {
            return Err(Error::Invalid(format!(
                "only {} of the {} rows are complete",
                rows.nrows(),
                self.rows.nrows()
            )));
        }
        Ok(rows)
    }

    fn incomplete(&self, most_explicit: usize) -> Result<Moments, Error> {
        let rows = self.usable_rows()?;
        let labelled = |moments: Moments, missing| Moments { missing: Some(missing), ..moments };
        if rows.is_all_finite() {
            return Ok(labelled(complete(rows.as_ref(), most_explicit)?, Missing::Drop));
        }
        ensure_memory(
            "the correlation matrix of a table with missing cells",
            48.0 * (rows.ncols() as f64).powi(2),
        )?;
        let table = Standardized::new(rows.as_ref())?;
        let counts = pairwise::counts(&table, &self.names)?;
        if self.missing != Some(Missing::Pairwise) {
            match likelihood::estimate(&table) {
                Ok(moments) => return Ok(labelled(moments, Missing::MaximumLikelihood)),
                Err(error) if self.missing.is_some() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(labelled(pairwise::estimate(table, &counts, &self.names)?, Missing::Pairwise))
    }

    /// A copy of the given rows.
    pub(crate) fn pick(&self, rows: &[usize]) -> Mat<f64> {
        dense::pick_rows(self.rows, rows)
    }

    /// The moments of the given rows.
    pub(crate) fn moments_of(&self, rows: &[usize]) -> Result<Moments, Error> {
        Data { rows: self.pick(rows).as_ref(), names: self.names.clone(), missing: self.missing }
            .moments()
    }

    /// The correlation of each row with the next, averaged over the variables. Where it is large,
    /// as in a time series, the rows hold less evidence than their number suggests.
    pub fn serial_correlation(&self) -> f64 {
        // Long or wide tables show it in their first rows and columns.
        let rows = self.rows.get(..self.rows.nrows().min(10_000), ..self.rows.ncols().min(1000));
        let of_column = |column: ColRef<f64>| {
            let mut cells = Vec::from_iter(column.iter().copied());
            let (_, variance, _) = center(&mut cells);
            mean(&Vec::from_iter(cells.array_windows().map(|[a, b]| a * b))) / variance
        };
        mean(&Vec::from_iter(rows.col_iter().map(of_column)))
    }
}

fn mean(cells: &[f64]) -> f64 {
    observed_sum(cells, |cell| cell) / observed_sum(cells, |_| 1.0).max(1.0)
}

fn complete(rows: MatRef<f64>, most_explicit: usize) -> Result<Moments, Error> {
    let (n, p) = rows.shape();
    check_rows(n)?;
    if p <= most_explicit || p < n {
        ensure_memory("the covariance matrix", 16.0 * (p as f64).powi(2))?;
        let mut accumulator = Accumulator::new(p);
        accumulator.push(rows)?;
        return accumulator.finish();
    }
    Moments::from_unit_columns(unit_columns(rows)?)
}

fn unit_columns(rows: MatRef<f64>) -> Result<Standardized, Error> {
    let root = (rows.nrows() as f64).sqrt();
    Standardized::divided(rows, |deviation| deviation * root)
}
