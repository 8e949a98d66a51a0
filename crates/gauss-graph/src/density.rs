//! A sparse Gaussian with a known mean, for scoring and completing rows of data.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::rows::{Prediction, checked_log_densities, missing_patterns};
use gauss_core::{Error, LN_TWO_PI, Names, parallel, vector};
use sprs::CsMatView;

use crate::{Factor, Model};

/// The density N(μ, J⁻¹) with a sparse J.
///
/// Its methods fail if J is not positive definite.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseGaussian {
    pub(crate) model: Model,
    pub(crate) mean: Vec<f64>,
}

/// One row with its missing cells at their conditional means.
struct Completed<'a> {
    row: usize,
    /// x − μ.
    deviation: &'a [f64],
    missing: &'a [usize],
    /// Of the missing variables given the others: their variances if wanted, and log det J.
    variance: &'a [f64],
    log_det: f64,
}

impl SparseGaussian {
    /// The density with this mean, and this symmetric precision with both triangles.
    pub fn new(mean: Vec<f64>, precision: CsMatView<f64>, names: Names) -> Result<Self, Error> {
        Error::check_size("the number of names", precision.rows(), names.len())?;
        let model = Model::from_sparse(precision, vec![0.0; precision.rows()])
            .map_err(|error| names.label(error))?;
        Self::from_model(model.with_names(names)?.with_mean(mean)?)
    }

    /// The density of a model, whose mean is solved for unless it was given.
    pub fn from_model(model: Model) -> Result<Self, Error> {
        let mean = model.mean.clone().map_or_else(|| Factor::new(&model)?.mean(), Ok)?;
        Ok(Self { model, mean })
    }

    /// The model N⁻¹(Jμ, J).
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The mean μ.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The log-density of each row's observed cells, with every constant. NaN is a missing cell.
    ///
    /// It costs one factorisation of J, one of the missing block per pattern of missing cells, and
    /// O(entries) per row.
    pub fn log_densities(&self, rows: MatRef<f64>) -> Result<Vec<f64>, Error> {
        let (log_det, n) = (Factor::new(&self.model)?.log_det(), self.mean.len());
        // p(observed) = p(observed, missing) / p(missing | observed), at the missing cells' means.
        let densities = self.complete(rows, false, |completed| {
            let Completed { deviation, missing, .. } = completed;
            let distance =
                vector::dot(deviation, &self.model.row_sums(|_, j, value| value * deviation[j]));
            (
                completed.row,
                0.5 * (log_det
                    - completed.log_det
                    - (n - missing.len()) as f64 * LN_TWO_PI
                    - distance),
            )
        })?;
        let mut ordered = vec![0.0; rows.nrows()];
        densities.into_iter().for_each(|(row, density)| ordered[row] = density);
        checked_log_densities(ordered)
    }

    /// The distribution of each NaN cell given the rest of its row.
    pub fn predict(&self, rows: MatRef<f64>) -> Result<Prediction, Error> {
        Factor::new(&self.model)?;
        let cells = self.complete(
            rows,
            true,
            |Completed { row, deviation, missing, variance, .. }| {
                Vec::from_iter(
                    missing
                        .iter()
                        .zip(variance)
                        .map(|(&j, &variance)| ((row, j), self.mean[j] + deviation[j], variance)),
                )
            },
        )?;
        let mut prediction =
            Prediction { mean: rows.to_owned(), variance: Mat::zeros(rows.nrows(), rows.ncols()) };
        for (cell, mean, variance) in cells.into_iter().flatten() {
            (prediction.mean[cell], prediction.variance[cell]) = (mean, variance);
        }
        Ok(prediction)
    }

    /// Applies `finish` to every row, in parallel and in no fixed order.
    fn complete<T: Send>(
        &self,
        rows: MatRef<f64>,
        variances: bool,
        finish: impl Fn(Completed) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        Error::check_size("the number of columns", self.mean.len(), rows.ncols())?;
        let patterns = missing_patterns(rows);
        let row_cost = self.model.diagonal.len() + self.model.couplings.len();
        let pieces = parallel::balanced(patterns.len(), |pattern| {
            1000 + row_cost * patterns[pattern].1.len()
        });
        let results = parallel::map(pieces, |piece| -> Result<Vec<T>, Error> {
            let mut results = Vec::new();
            for (missing, members) in &patterns[piece] {
                let observed = (0..rows.ncols()).filter(|&j| !rows[(members[0], j)].is_nan());
                let posterior = self.model.observe(observed.map(|j| (j, 0.0)))?;
                let factor = Factor::new(posterior.model())?;
                let variance =
                    if variances { factor.marginals()?.nodes.variance() } else { Vec::new() };
                let log_det = factor.log_det();
                let complete_row = |&row: &usize| {
                    let deviation = self.fill(rows.row(row).iter().copied(), missing, &factor)?;
                    Ok(finish(Completed {
                        row,
                        deviation: &deviation,
                        missing,
                        variance: &variance,
                        log_det,
                    }))
                };
                let groups = members.chunks(1 + parallel::GRAIN / row_cost.max(1));
                for group in parallel::map(groups, |group| {
                    group.iter().map(complete_row).collect::<Result<Vec<T>, Error>>()
                }) {
                    results.extend(group?);
                }
            }
            Ok(results)
        });
        Ok(results.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// A row's deviations from the mean, with −J_mm⁻¹J_mo x_o in the missing cells.
    fn fill(
        &self,
        cells: impl Iterator<Item = f64>,
        missing: &[usize],
        factor: &Factor,
    ) -> Result<Vec<f64>, Error> {
        let mut deviation: Vec<f64> = cells
            .zip(&self.mean)
            .map(|(cell, mean)| if cell.is_nan() { 0.0 } else { cell - mean })
            .collect();
        self.model.check_vector("a cell", &deviation)?;
        let pull = |&row: &usize| {
            let mut pull = 0.0;
            self.model.visit_row(row, |column, value| pull -= value * deviation[column]);
            pull
        };
        let expected = factor.solve(&Vec::from_iter(missing.iter().map(pull)))?;
        missing.iter().zip(expected).for_each(|(&j, value)| deviation[j] = value);
        Ok(deviation)
    }
}
