//! Noisy linear measurements.

use std::collections::BTreeMap;
use std::sync::Arc;

use gauss_core::faer::{Accum, Mat, MatRef};
use gauss_core::{Cholesky, Error, LN_TWO_PI, dense, vector};
use sprs::CsMatView;

use crate::constraints::equations;
use crate::equation::Equation;
use crate::{Model, Solver, ensure_memory, sparse};

/// The measurements z = Hx + noise, where the noise is N(0, R).
#[derive(Clone, Debug, PartialEq)]
pub struct Measurements {
    /// The rows of R^-½H, with R^-½z as their values.
    pub(crate) rows: Arc<[Equation]>,
    pub(crate) columns: usize,
    noise_log_det: f64,
}

impl Measurements {
    /// Independent measurements, with one noise variance for each or one for all, in O(entries).
    pub fn new(design: CsMatView<f64>, measured: &[f64], variances: &[f64]) -> Result<Self, Error> {
        let mut rows = equations("the design matrix", design, measured)?;
        if variances.len() != 1 {
            Error::check_size("the number of noise variances", rows.len(), variances.len())?;
        }
        let mut noise_log_det = 0.0;
        for (index, (row, &variance)) in rows.iter_mut().zip(variances.iter().cycle()).enumerate() {
            if !(variance > 0.0 && variance.is_finite()) {
                Error::check_positive(
                    &format!("the noise variance of row {}", index + 1),
                    variance,
                )?;
            }
            row.terms.iter_mut().for_each(|term| term.1 /= variance.sqrt());
            *row = Equation::new(std::mem::take(&mut row.terms), row.value / variance.sqrt());
            noise_log_det += variance.ln();
        }
        Ok(Self { rows: rows.into(), columns: design.cols(), noise_log_det })
    }

    /// Measurements in consecutive groups, each with a noise covariance. A group of b rows on m
    /// variables costs O(b²(b + m)).
    pub fn with_block_noise(
        design: CsMatView<f64>,
        measured: &[f64],
        covariances: &[Mat<f64>],
    ) -> Result<Self, Error> {
        let mut rows = equations("the design matrix", design, measured)?;
        let covered = covariances.iter().map(Mat::nrows).sum();
        Error::check_size("the total side of the noise covariances", rows.len(), covered)?;
        let (mut first, mut noise_log_det) = (0, 0.0);
        for covariance in covariances {
            let noise = factor_noise(covariance.as_ref(), first)?;
            whiten(&mut rows[first..first + covariance.nrows()], noise.lower());
            first += covariance.nrows();
            noise_log_det += noise.log_det();
        }
        Ok(Self { rows: rows.into(), columns: design.cols(), noise_log_det })
    }

    /// The number of rows of H.
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// The marginal likelihood log p(z), with every constant, for two solves.
    ///
    /// `prior` and `posterior` must be one model under the same observations and constraints,
    /// without and with these measurements. At the posterior mean μ, p(z) = p(z | μ) p(μ) / p(μ | z).
    /// An intrinsic prior therefore needs the constraints that make it a density.
    pub fn log_marginal_likelihood(
        &self,
        prior: &Solver,
        posterior: &Solver,
    ) -> Result<f64, Error> {
        let (before, after) = (prior.posterior, posterior.posterior);
        let free = |posterior: &crate::Posterior| {
            (posterior.model.variable_count(), posterior.constraints.len())
        };
        if free(before) != free(after)
            || before.measurements.is_some()
            || after.measurements.is_none()
        {
            return Err(Error::Invalid(
                "the prior must have the posterior's observations and constraints, and no measurements".into(),
            ));
        }
        Error::check_size(
            "the design's number of columns",
            after.prior.visible_count(),
            self.columns,
        )?;
        let mean = posterior.exact.mean()?;
        let mut shift = prior.exact.mean()?;
        vector::add_scaled(&mut shift, -1.0, &mean);
        let surprise = vector::dot(&shift, &before.model.multiply(&shift)?);
        let mean = after.restore_mean(mean);
        let misfit: f64 = self.rows.iter().map(|row| row.residual(&mean).powi(2)).sum();
        let constant = self.rows.len() as f64 * LN_TWO_PI + self.noise_log_det;
        Ok(-0.5 * (constant + misfit + surprise + posterior.log_det()? - prior.log_det()?))
    }
}

/// The factor of the noise covariance of the rows from `first` on.
pub(crate) fn factor_noise(covariance: MatRef<f64>, first: usize) -> Result<Cholesky, Error> {
    Cholesky::new(covariance).map_err(|error| {
        let last = first + covariance.nrows();
        Error::Invalid(format!("in the noise covariance of rows {} to {last}, {error}", first + 1))
    })
}

/// Multiplies the rows by the inverse of `lower`.
fn whiten(rows: &mut [Equation], lower: MatRef<f64>) {
    for i in 0..rows.len() {
        let (mut terms, mut value) = (BTreeMap::new(), 0.0);
        for (j, row) in rows[..=i].iter().enumerate() {
            let weight = if j == i { 1.0 } else { -lower[(i, j)] } / lower[(i, i)];
            row.terms.iter().for_each(|&(k, a)| *terms.entry(k).or_insert(0.0) += weight * a);
            value += weight * row.value;
        }
        rows[i] = Equation::new(terms.into_iter().filter(|term| term.1 != 0.0).collect(), value);
    }
}

impl Model {
    /// N⁻¹(h + Hᵀz, J + HᵀH) for rows with unit noise, in O(entries of J + Σ terms²).
    pub(crate) fn measured<'a>(
        &self,
        rows: impl IntoIterator<Item = &'a Equation>,
    ) -> Result<Self, Error> {
        let (rows, n) = (Vec::from_iter(rows), self.variable_count());
        let products: f64 = rows.iter().map(|row| (row.terms.len() as f64).powi(2)).sum();
        let entries = products.min((n as f64).powi(2)) + self.entry_count() as f64;
        ensure_memory("the precision matrix with the measurements", 28.0 * entries)?;
        let (mut potential, mut starts) = (self.potential.clone(), vec![0]);
        let (mut columns, mut values) = (Vec::new(), Vec::new());
        for row in &rows {
            row.terms.iter().for_each(|&(variable, a)| potential[variable] += a * row.value);
        }
        let (gram, rows) = gram_of_full_rows(rows, n);
        for row in &rows {
            let mut terms = row.terms.clone();
            terms.sort_by_key(|term| term.0);
            columns.extend(terms.iter().map(|term| term.0));
            values.extend(terms.iter().map(|term| term.1));
            starts.push(columns.len());
        }
        let by_variable = sprs::CsMat::new((rows.len(), n), starts, columns, values).into_csc();
        // An entry and its mirror image add the same terms in the same order.
        let mut sum = sparse::RowSum::new(n);
        let precision = sparse::compress(n, |variable, entries| {
            let mut add = |column, value| sum.add(entries, column, value);
            self.visit_row(variable, &mut add);
            for (column, &value) in
                gram.iter().flat_map(|gram| gram.col(variable).iter()).enumerate()
            {
                add(column, value);
            }
            for (row, own) in sparse::nonzeros(&by_variable.view(), variable) {
                rows[row].terms.iter().for_each(|&(column, other)| add(column, own * other));
            }
        });
        Self::from_sparse_blocks(precision.view(), potential, self.nodes.clone())
            .map_err(|error| self.names.label(error))?
            .with_names(self.names.clone())?
            .with_hidden(self.hidden)
    }
}

/// HᵀH of the rows that mention a large share of the `variables`, if there are enough of them to
/// repay a dense product, and the other rows.
fn gram_of_full_rows(rows: Vec<&Equation>, variables: usize) -> (Option<Mat<f64>>, Vec<&Equation>) {
    const STRIP: usize = 512;
    let is_full = |row: &&Equation| 4 * row.terms.len() >= variables.max(64);
    if rows.iter().copied().filter(is_full).count() < 32 {
        return (None, rows);
    }
    let (full, others): (Vec<_>, _) = rows.into_iter().partition(is_full);
    let mut gram = Mat::zeros(variables, variables);
    for rows in full.chunks(STRIP) {
        let mut strip = Mat::zeros(variables, rows.len());
        for (index, row) in rows.iter().enumerate() {
            row.terms.iter().for_each(|&(variable, a)| strip[(variable, index)] = a);
        }
        dense::multiply_lower(gram.as_mut(), Accum::Add, 1.0, strip.as_ref(), strip.transpose());
    }
    dense::mirror_lower(gram.as_mut());
    (Some(gram), others)
}
