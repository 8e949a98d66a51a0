//! A dense Gaussian on rows with missing cells.
//!
//! Each pattern of gaps needs one factor: of Σ on the observed cells, or of Σ⁻¹ on the missing
//! ones if those are fewer.

use faer::{Mat, MatRef};

use crate::rows::{Prediction, checked_log_densities, missing_patterns};
use crate::{Cholesky, Error, Gaussian, LN_TWO_PI, Variable, dense, parallel};

/// The missing columns, and the rows that lack just those.
type Pattern = (Vec<usize>, Vec<usize>);

/// The rows of one pattern.
struct Group<'a> {
    observed: Vec<usize>,
    missing: &'a [usize],
    /// x − μ on the observed cells, with one column per row.
    deviations: Mat<f64>,
    /// Σ⁻¹, if the missing cells are the fewer.
    precision: Option<MatRef<'a, f64>>,
}

impl Gaussian {
    /// The distribution of each NaN cell given the rest of its row.
    ///
    /// A pattern with k observed or k missing cells, whichever is less, costs O(k²n). Those with
    /// few missing cells also share one inverse of Σ.
    pub fn predict(&self, rows: MatRef<f64>) -> Result<Prediction, Error> {
        let mut prediction =
            Prediction { mean: rows.to_owned(), variance: Mat::zeros(rows.nrows(), rows.ncols()) };
        let results = self.by_pattern(rows, |group| group.predict(self))?;
        for ((missing, members), (shifts, variances)) in results {
            for (&row, shifts) in members.iter().zip(shifts.col_iter()) {
                for ((&j, shift), &variance) in missing.iter().zip(shifts.iter()).zip(&variances) {
                    prediction.mean[(row, j)] = self.mean()[j] + shift;
                    prediction.variance[(row, j)] = variance;
                }
            }
        }
        Ok(prediction)
    }

    pub(crate) fn log_densities_with_gaps(&self, rows: MatRef<f64>) -> Result<Vec<f64>, Error> {
        let mut ordered = vec![0.0; rows.nrows()];
        for ((_, members), densities) in self.by_pattern(rows, |group| group.score(self))? {
            members.iter().zip(densities).for_each(|(&row, density)| ordered[row] = density);
        }
        checked_log_densities(ordered)
    }

    /// Each pattern, with the result of `work` on it.
    fn by_pattern<T: Send>(
        &self,
        rows: MatRef<f64>,
        work: impl Fn(Group) -> Result<T, Error> + Sync,
    ) -> Result<impl Iterator<Item = (Pattern, T)>, Error> {
        let n = self.dimension();
        Error::check_size("the number of columns", n, rows.ncols())?;
        if let Some(j) = rows.col_iter().position(|cells| cells.iter().any(|x| x.is_infinite())) {
            return Err(Error::NotFinite { what: "a cell", variable: Variable::numbered(j) });
        }
        let patterns = missing_patterns(rows);
        let needs_precision = |missing: &[usize]| 2 * missing.len() < n;
        let precision = patterns.iter().any(|(missing, _)| needs_precision(missing));
        let precision = precision.then(|| self.factor.inverse());
        let run = |(missing, members): &Pattern| {
            let observed = Vec::from_iter((0..n).filter(|&j| !rows[(members[0], j)].is_nan()));
            let deviations = Mat::from_fn(observed.len(), members.len(), |i, k| {
                rows[(members[k], observed[i])] - self.mean()[observed[i]]
            });
            let precision =
                precision.as_ref().filter(|_| needs_precision(missing)).map(Mat::as_ref);
            work(Group { observed, missing, deviations, precision })
        };
        let pieces = parallel::balanced(patterns.len(), |at| 1000 + n * n * patterns[at].1.len());
        let results =
            parallel::map(pieces, |piece| Vec::from_iter(patterns[piece].iter().map(run)));
        let results = results.into_iter().flatten().collect::<Result<Vec<T>, _>>()?;
        Ok(patterns.into_iter().zip(results))
    }
}

impl Group<'_> {
    fn score(mut self, gaussian: &Gaussian) -> Result<Vec<f64>, Error> {
        let (log_det, whitened) = match self.precision {
            None => {
                let factor = factor_on(gaussian.covariance(), &self.observed)?;
                factor.solve_lower(self.deviations.as_mut());
                (factor.log_det(), self.deviations)
            }
            // p(observed) = p(observed, missing) / p(missing | observed), at the missing cells' means.
            Some(precision) => {
                let (factor, shifts) = self.regress(precision)?;
                let mut whole = Mat::zeros(gaussian.dimension(), shifts.ncols());
                for (cells, values) in
                    [(&self.observed[..], self.deviations), (self.missing, shifts)]
                {
                    cells
                        .iter()
                        .zip(values.row_iter())
                        .for_each(|(&j, row)| whole.row_mut(j).copy_from(row));
                }
                gaussian.factor.solve_lower(whole.as_mut());
                (gaussian.factor.log_det() + factor.log_det(), whole)
            }
        };
        let constant = self.observed.len() as f64 * LN_TWO_PI + log_det;
        Ok(whitened.col_iter().map(|row| 0.0 - 0.5 * (constant + row.squared_norm_l2())).collect())
    }

    /// The missing cells' conditional means less μ, with one column per row, and their variances.
    fn predict(mut self, gaussian: &Gaussian) -> Result<(Mat<f64>, Vec<f64>), Error> {
        if let Some(precision) = self.precision {
            let (factor, shifts) = self.regress(precision)?;
            return Ok((shifts, factor.inverse_diagonal()));
        }
        let covariance = gaussian.covariance();
        let factor = factor_on(covariance, &self.observed)?;
        let mut loadings = dense::submatrix(covariance, &self.observed, self.missing);
        factor.solve_lower(loadings.as_mut());
        factor.solve_lower(self.deviations.as_mut());
        let explained = loadings.col_iter().map(|loading| loading.squared_norm_l2());
        let variances =
            self.missing.iter().zip(explained).map(|(&j, part)| covariance[(j, j)] - part);
        Ok((dense::product(loadings.transpose(), self.deviations.as_ref()), variances.collect()))
    }

    /// The factor of J_mm, and −J_mm⁻¹J_mo(x − μ).
    fn regress(&self, precision: MatRef<f64>) -> Result<(Cholesky, Mat<f64>), Error> {
        let factor = factor_on(precision, self.missing)?;
        let coupling = dense::submatrix(precision, &self.observed, self.missing);
        let mut shifts = -dense::product(coupling.transpose(), self.deviations.as_ref());
        factor.solve(shifts.as_mut());
        Ok((factor, shifts))
    }
}

fn factor_on(matrix: MatRef<f64>, variables: &[usize]) -> Result<Cholesky, Error> {
    Cholesky::from_lower(dense::submatrix(matrix, variables, variables))
        .map_err(|error| error.renamed(|local| Variable::numbered(variables[local])))
}
