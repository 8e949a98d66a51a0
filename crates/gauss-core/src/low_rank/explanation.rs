//! The factors given rows of data: the one conditioning step behind every low-rank method.

use faer::{Accum, Mat, MatRef};

use super::LowRankGaussian;
use crate::{Cholesky, Error, LN_TWO_PI, Variable, dense, parallel, rows, schur, vector};

/// What a block of consecutive rows says about the factors. Its matrices have a column for each row.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The index of the block's first row.
    pub first_row: usize,
    /// The factors' means m = (I + ΛᵀΨ⁻¹Λ)⁻¹ΛᵀΨ⁻¹(x − μ), over the observed cells.
    pub factors: Mat<f64>,
    /// Ψ^-½(x − μ − Λm), with zero for a missing cell.
    pub residuals: Mat<f64>,
    /// The log-density of each row's observed cells.
    pub log_densities: Vec<f64>,
    /// The rows, grouped by the cells that they lack.
    pub patterns: Vec<MissingPattern>,
}

/// Rows that lack the same cells.
#[derive(Clone, Debug)]
pub struct MissingPattern {
    /// The variables that they lack.
    pub missing: Vec<usize>,
    /// The rows, counted within the block.
    pub rows: Vec<usize>,
    /// The factors' precision I + ΛᵀΨ⁻¹Λ, over the other variables.
    pub precision: Cholesky,
}

/// What all rows share.
struct Whitened<'a> {
    gaussian: &'a LowRankGaussian,
    /// Ψ^-½.
    scale: Vec<f64>,
    /// ΛᵀΨ⁻¹Λ.
    information: Mat<f64>,
    /// log det 2πΨ.
    constant: f64,
}

impl LowRankGaussian {
    /// Conditions the factors on each row, in which NaN is a missing cell, and hands the results to
    /// `finish` a block at a time, in parallel. It returns what that gives, in order.
    ///
    /// It costs O(dk²) once, O(dk) for each row, and O(mk² + k³) for each pattern of m missing cells.
    pub fn explain<T: Send>(
        &self,
        rows: MatRef<f64>,
        finish: impl Fn(Explanation) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        Error::check_size("the number of columns", self.dimension(), rows.ncols())?;
        let whitened = Whitened {
            gaussian: self,
            information: self.factor_information(),
            constant: self.noise.iter().map(|variance| LN_TWO_PI + variance.ln()).sum(),
            scale: self.whitening(),
        };
        let height = (parallel::GRAIN / self.dimension().max(1)).max(48);
        let blocks = parallel::map(parallel::ranges(0..rows.nrows(), height), |block| {
            whitened.explain(block.start, rows.subrows(block.start, block.len())).map(&finish)
        });
        blocks.into_iter().collect()
    }
}

impl Whitened<'_> {
    fn explain(&self, first_row: usize, rows: MatRef<f64>) -> Result<Explanation, Error> {
        let LowRankGaussian { mean, noise, loadings } = self.gaussian;
        let mut cells = rows.transpose().to_owned();
        let groups = rows::missing_patterns(cells.transpose());
        for row in 0..rows.nrows() {
            let column = cells.col_as_slice_mut(row);
            if let Some(j) = column.iter().position(|cell| cell.is_infinite()) {
                return Err(Error::NotFinite { what: "a cell", variable: Variable::numbered(j) });
            }
            for ((cell, mean), noise) in column.iter_mut().zip(mean).zip(noise) {
                *cell = if cell.is_nan() { 0.0 } else { (*cell - mean) / noise };
            }
        }
        let mut factors = dense::product(loadings.transpose(), cells.as_ref());
        let mut patterns = Vec::with_capacity(groups.len());
        for (missing, rows) in groups {
            let precision = self.precision(&missing)?;
            let mut pulls =
                Mat::from_fn(factors.nrows(), rows.len(), |i, at| factors[(i, rows[at])]);
            precision.solve(pulls.as_mut());
            rows.iter()
                .zip(pulls.col_iter())
                .for_each(|(&row, mean)| factors.col_mut(row).copy_from(mean));
            patterns.push(MissingPattern { missing, rows, precision });
        }

        // Woodbury's xᵀΨ⁻¹x − mᵀ(I + ΛᵀΨ⁻¹Λ)m would cancel where the noise is small.
        dense::scale_rows(cells.as_mut(), noise);
        dense::multiply(cells.as_mut(), Accum::Add, -1.0, loadings.as_ref(), factors.as_ref());
        dense::scale_rows(cells.as_mut(), &self.scale);
        let mut log_densities = vec![0.0; rows.nrows()];
        for MissingPattern { missing, rows, precision } in &patterns {
            let unseen: f64 = missing.iter().map(|&j| LN_TWO_PI + noise[j].ln()).sum();
            let constant = self.constant - unseen + precision.log_det();
            for &row in rows {
                missing.iter().for_each(|&j| cells[(j, row)] = 0.0);
                let [residuals, factors] = [&cells, &factors].map(|part| part.col_as_slice(row));
                let distance =
                    vector::dot_serial(residuals, residuals) + vector::dot_serial(factors, factors);
                log_densities[row] = -0.5 * (constant + distance);
            }
        }
        Ok(Explanation { first_row, factors, residuals: cells, log_densities, patterns })
    }

    /// I + ΛᵀΨ⁻¹Λ without the `missing` variables.
    fn precision(&self, missing: &[usize]) -> Result<Cholesky, Error> {
        let information_of = |variables: &[usize]| {
            let loadings = dense::pick_rows(self.gaussian.loadings(), variables);
            dense::scaled_gram(loadings.as_ref(), &schur::pick(&self.scale, variables))
        };
        // Taking the missing variables out is cheaper, and as accurate unless they hold nearly all.
        let lost = (2 * missing.len() < self.scale.len()).then(|| information_of(missing));
        let is_minor = |lost: &Mat<f64>| {
            (0..lost.nrows()).all(|i| lost[(i, i)] <= 0.99 * self.information[(i, i)])
        };
        let mut precision = match lost.filter(is_minor) {
            Some(lost) => &self.information - lost,
            None => information_of(&schur::complement(self.scale.len(), missing)?),
        };
        (0..precision.nrows()).for_each(|i| precision[(i, i)] += 1.0);
        Cholesky::from_lower(precision).map_err(|_| {
            Error::Invalid(
                "the noise is too small beside the loadings to tell from rounding".into(),
            )
        })
    }
}
