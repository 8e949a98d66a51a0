//! Means, deviations and correlations: all that a Gaussian model needs of the data.

mod accumulator;
mod data;
mod likelihood;
mod pairwise;
mod ranks;
mod source;
mod standardized;

use gauss_core::faer::{Accum, Mat, MatMut, MatRef};
use gauss_core::{Error, Names, dense, parallel, symmetric};

use crate::square::Square;
pub use accumulator::Accumulator;
pub use data::{Data, Missing};
pub use ranks::normal_scores;
pub use source::Source;
pub(crate) use standardized::Standardized;
use standardized::deviations;

/// The means, deviations (with the divisor N) and correlations of some variables.
///
/// With thousands of variables and fewer rows, it keeps the standardised rows, and never forms the
/// whole matrix.
#[derive(Clone, Debug)]
pub struct Moments {
    names: Names,
    samples: Option<usize>,
    mean: Vec<f64>,
    deviation: Vec<f64>,
    correlation: Correlation,
    /// Whether the correlations come from one set of rows, and so have no negative eigenvalue.
    pub(crate) is_semidefinite: bool,
    missing: Option<Missing>,
}

#[derive(Clone, Debug)]
enum Correlation {
    Matrix(Mat<f64>),
    /// Centred columns of unit length.
    Rows(Standardized),
}

impl Moments {
    /// The moments of a table with one row per sample, where NaN is a missing cell. It costs
    /// O(Np²). [`Data`] has the choices.
    pub fn from_rows(rows: MatRef<f64>) -> Result<Self, Error> {
        Data::new(rows).moments()
    }

    /// A covariance or correlation matrix as given, with the number of rows behind it if that is
    /// known. The means are zero. The matrix need not be positive definite.
    pub fn from_covariance(covariance: Mat<f64>, samples: Option<usize>) -> Result<Self, Error> {
        let mean = vec![0.0; covariance.nrows()];
        let moments = Self::from_parts(mean, symmetric::checked(covariance)?, samples)?;
        Ok(Self { is_semidefinite: false, ..moments })
    }

    fn from_parts(
        mean: Vec<f64>,
        mut covariance: Mat<f64>,
        samples: Option<usize>,
    ) -> Result<Self, Error> {
        let variances: Vec<f64> = (0..mean.len()).map(|i| covariance[(i, i)]).collect();
        let deviation = deviations(&mean, &variances)?;
        for (j, column) in covariance.col_iter_mut().enumerate() {
            column
                .iter_mut()
                .zip(&deviation)
                .for_each(|(entry, other)| *entry /= other * deviation[j]);
        }
        covariance.diagonal_mut().fill(1.0);
        Self::assemble(mean, deviation, Correlation::Matrix(covariance), samples)
    }

    /// The moments of complete columns of unit length.
    fn from_unit_columns(table: Standardized) -> Result<Self, Error> {
        let (mean, deviation) = (table.mean.clone(), table.deviation.clone());
        let (n, p) = table.cells().shape();
        let correlation = if n <= p {
            Correlation::Rows(table)
        } else {
            let mut matrix = dense::gram(table.cells());
            matrix.diagonal_mut().fill(1.0);
            Correlation::Matrix(matrix)
        };
        Self::assemble(mean, deviation, correlation, Some(n))
    }

    /// The moments of complete rows whose means are known to be zero.
    pub(crate) fn about_zero(rows: MatRef<f64>) -> Result<Self, Error> {
        Self::from_unit_columns(Standardized::about_zero(rows)?)
    }

    fn assemble(
        mean: Vec<f64>,
        deviation: Vec<f64>,
        correlation: Correlation,
        samples: Option<usize>,
    ) -> Result<Self, Error> {
        if mean.is_empty() {
            return Err(Error::Invalid("there are no variables".into()));
        }
        samples.map_or(Ok(()), check_rows)?;
        let names = Names::numbered(mean.len());
        Ok(Self {
            names,
            samples,
            mean,
            deviation,
            correlation,
            is_semidefinite: true,
            missing: None,
        })
    }

    /// Names the variables.
    pub fn with_names(mut self, names: Names) -> Result<Self, Error> {
        Error::check_size("the number of names", self.dimension(), names.len())?;
        self.names = names;
        Ok(self)
    }

    /// The number of variables.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// The names of the variables.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The number of rows that contributed, if it is known.
    pub fn samples(&self) -> Option<usize> {
        self.samples
    }

    /// The mean of each variable.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The standard deviation of each variable.
    pub fn deviation(&self) -> &[f64] {
        &self.deviation
    }

    /// How missing cells were treated, if there were any.
    pub fn missing(&self) -> Option<Missing> {
        self.missing
    }

    /// The whole correlation matrix.
    pub fn correlation(&self) -> Mat<f64> {
        if let Correlation::Matrix(matrix) = &self.correlation {
            return matrix.clone();
        }
        let mut matrix =
            self.correlation_of(&Vec::from_iter(0..self.dimension())).view().to_owned();
        dense::mirror_lower(matrix.as_mut());
        matrix
    }

    /// The whole covariance matrix.
    pub fn covariance(&self) -> Mat<f64> {
        let (correlation, deviation) = (self.correlation(), &self.deviation);
        Mat::from_fn(deviation.len(), deviation.len(), |i, j| {
            correlation[(i, j)] * (deviation[i] * deviation[j])
        })
    }

    /// The correlations of some variables, symmetric to rounding.
    pub(crate) fn correlation_of(&self, variables: &[usize]) -> Square {
        let size = variables.len();
        match &self.correlation {
            Correlation::Matrix(matrix) => {
                Square::from_fn(size, |i, j| matrix.col_as_slice(variables[j])[variables[i]])
            }
            Correlation::Rows(_) if size == 1 => Square::from_fn(1, |_, _| 1.0),
            Correlation::Rows(rows) => {
                let rows = rows.cells();
                let columns = Mat::from_fn(rows.nrows(), size, |i, j| rows[(i, variables[j])]);
                let mut square = Square::from_strips(size, |first, strip| {
                    let width = strip.len() / size;
                    let strip = MatMut::from_column_major_slice_mut(strip, size, width);
                    dense::multiply(
                        strip,
                        Accum::Replace,
                        1.0,
                        columns.transpose(),
                        columns.subcols(first, width),
                    );
                });
                square.view_mut().diagonal_mut().fill(1.0);
                square
            }
        }
    }

    /// The Z with correlations ZᵀZ, if those are held only in that form.
    pub(crate) fn kept_rows(&self) -> Option<MatRef<'_, f64>> {
        match &self.correlation {
            Correlation::Matrix(_) => None,
            Correlation::Rows(rows) => Some(rows.cells()),
        }
    }

    /// Folds each strip of columns in parallel: `visit(state, j, entries)` gets the correlations of
    /// variable j with all later ones.
    pub(crate) fn fold_strips<State, T: Send>(
        &self,
        start: impl Fn() -> State + Sync,
        visit: impl Fn(&mut State, usize, &[f64]) + Sync,
        finish: impl Fn(State) -> T + Sync,
    ) -> Vec<T> {
        const WIDTH: usize = 96;
        let p = self.dimension();
        parallel::map(parallel::ranges(0..p, WIDTH * (p / (16 * WIDTH)).clamp(2, 4)), |strip| {
            let (mut state, mut buffer) = (start(), Vec::new());
            match &self.correlation {
                Correlation::Matrix(matrix) => {
                    strip.for_each(|j| visit(&mut state, j, &matrix.col_as_slice(j)[j + 1..]))
                }
                Correlation::Rows(rows) => {
                    let rows = rows.cells();
                    for columns in parallel::ranges(strip, WIDTH) {
                        let (first, height) = (columns.start, p - columns.start);
                        buffer.resize(height * columns.len(), 0.0);
                        let block =
                            MatMut::from_column_major_slice_mut(&mut buffer, height, columns.len());
                        dense::multiply(
                            block,
                            Accum::Replace,
                            1.0,
                            rows.subcols(first, height).transpose(),
                            rows.subcols(first, columns.len()),
                        );
                        columns
                            .zip(buffer.chunks(height))
                            .for_each(|(j, column)| visit(&mut state, j, &column[j + 1 - first..]));
                    }
                }
            }
            finish(state)
        })
    }
}

fn check_rows(count: usize) -> Result<(), Error> {
    if count >= 2 {
        Ok(())
    } else {
        Err(Error::Invalid(format!("at least 2 rows are needed, not {count}")))
    }
}
