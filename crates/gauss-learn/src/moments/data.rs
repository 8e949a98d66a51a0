//! A table, and how to treat its missing cells.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Error, Names, Variable, dense};
use gauss_graph::ensure_memory;

use super::{
    Accumulator, Correlation, Moments, Standardized, check_rows, column_moments, likelihood,
    pairwise,
};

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
        Error::check_size("the number of names", self.rows.ncols(), self.names.len())?;
        let moments =
            if self.rows.is_all_finite() { complete(self.rows) } else { self.incomplete() };
        moments.map_err(|error| self.names.label(error))?.with_names(self.names.clone())
    }

    fn incomplete(&self) -> Result<Moments, Error> {
        for (j, column) in self.rows.col_iter().enumerate() {
            if column.iter().any(|cell| cell.is_infinite()) {
                return Err(Error::NotFinite { what: "a cell", variable: Variable::numbered(j) });
            } else if column.iter().all(|cell| cell.is_nan()) {
                return Err(Error::Invalid(format!(
                    "variable {} has no values",
                    self.names.get(j)
                )));
            }
        }
        let observed = |&i: &usize| self.rows.row(i).iter().filter(|cell| !cell.is_nan()).count();
        let least = if self.missing == Some(Missing::Drop) { self.rows.ncols() } else { 1 };
        let rows =
            self.pick(&Vec::from_iter((0..self.rows.nrows()).filter(|i| observed(i) >= least)));
        let labelled = |moments: Moments, missing| Moments { missing: Some(missing), ..moments };
        if rows.nrows() < 2 && self.missing == Some(Missing::Drop) {
            return Err(Error::Invalid(format!(
                "only {} of the {} rows are complete",
                rows.nrows(),
                self.rows.nrows()
            )));
        } else if rows.is_all_finite() {
            return Ok(labelled(complete(rows.as_ref())?, Missing::Drop));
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
        dense::submatrix(self.rows, rows, &Vec::from_iter(0..self.rows.ncols()))
    }

    /// The moments of the given rows.
    pub(crate) fn moments_of(&self, rows: &[usize]) -> Result<Moments, Error> {
        Data { rows: self.pick(rows).as_ref(), names: self.names.clone(), missing: self.missing }
            .moments()
    }

    /// The correlation of each row with the next, averaged over the variables. Where it is large,
    /// as in a time series, the rows hold less evidence than their number suggests.
    pub fn serial_correlation(&self) -> f64 {
        // Long tables show it in their first rows.
        let rows = self.rows.subrows(0, self.rows.nrows().min(10_000));
        let of_column = |j: usize| {
            let cells = (0..rows.nrows()).map(|i| rows[(i, j)]);
            let (mean, variance, _) = column_moments(cells.clone());
            let products = cells.clone().zip(cells.skip(1)).map(|(a, b)| (a - mean) * (b - mean));
            column_moments(products).0 / variance
        };
        column_moments((0..rows.ncols()).map(of_column).collect::<Vec<_>>().into_iter()).0
    }
}

fn complete(rows: MatRef<f64>) -> Result<Moments, Error> {
    let (n, p) = rows.shape();
    check_rows(n)?;
    if p <= MOST_EXPLICIT.max(n) {
        ensure_memory("the covariance matrix", 16.0 * (p as f64).powi(2))?;
        let mut accumulator = Accumulator::new(p);
        accumulator.push(rows)?;
        return accumulator.finish();
    }
    let Standardized { mut cells, mean, deviation } = Standardized::new(rows)?;
    cells
        .col_iter_mut()
        .flat_map(|column| column.iter_mut())
        .for_each(|cell| *cell /= (n as f64).sqrt());
    Moments::assemble(mean, deviation, Correlation::Rows(cells), Some(n))
}
