//! The slopes in the observation's parameters, where its noises are correlated.
//!
//! By Fisher's identity they are the expected slopes of the density of y given x. Rows with the same
//! gaps share one inverse of W, so they are gathered and passed on together.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Cholesky, Error, dense, vector};

use crate::engine::Detail;
use crate::{Key, Model, Series};

/// The rows that are gathered at most, which still fit in cache.
const MOST_ROWS: usize = 512;

#[derive(Clone, Debug, Default)]
pub(super) struct Batch {
    /// The observed channels, and a row whose matrices all share.
    seen: Vec<usize>,
    t: usize,
    rows: usize,
    /// For each row, y less its smoothed mean, and what multiplies C, the intercept and the inputs.
    residuals: Vec<f64>,
    regressors: Vec<f64>,
    /// The sum of the smoothed covariances, padded.
    spread: Vec<f64>,
    cells: Vec<f64>,
}

fn observed(cells: &[f64]) -> impl Iterator<Item = usize> {
    (0..cells.len()).filter(|&j| !cells[j].is_nan())
}

impl Batch {
    /// Whether a row with these cells may join those so far.
    pub(super) fn admits(&self, model: &Model, cells: &[f64]) -> bool {
        let is_constant = |key| model.parameters.get(key).len() == 1;
        self.rows < MOST_ROWS
            && is_constant(Key::Observation)
            && is_constant(Key::ObservationNoise)
            && observed(cells).eq(self.seen.iter().copied())
    }

    pub(super) fn push(&mut self, model: &Model, group: &[Series], detail: &Detail) {
        let (n, d, t) = (model.packed.size, model.states(), detail.t);
        if self.rows == 0 {
            (self.seen, self.t) = (observed(group[0].row(t)).collect(), t);
            self.spread = vec![0.0; n * n];
        }
        let loading = model.parameters.observation.at(t);
        for (one, mean) in group.iter().zip(detail.means.chunks_exact(n)) {
            let input = model.input(one.inputs, t);
            one.row(t).clone_into(&mut self.cells);
            model.add_offset(false, t, input, -1.0, &mut self.cells);
            let fitted = |j: usize| (0..d).map(|k| loading[(j, k)] * mean[k]).sum::<f64>();
            self.residuals.extend(self.seen.iter().map(|&j| self.cells[j] - fitted(j)));
            self.regressors.extend(mean[..d].iter().chain(&[1.0]).chain(input));
        }
        vector::add_scaled(&mut self.spread, group.len() as f64, detail.covariance);
        self.rows += group.len();
    }

    /// Adds to the `slopes`, by key, and to each channel's `information`, and empties the batch. It
    /// fails where the noise is singular.
    pub(super) fn pass_on(
        &mut self,
        model: &Model,
        slopes: &mut [Mat<f64>],
        information: &mut [f64],
    ) -> Result<(), Error> {
        let Self { seen, t, rows, residuals, regressors, spread, .. } = std::mem::take(self);
        if rows == 0 {
            return Ok(());
        }
        let (n, d, parameters) = (model.packed.size, model.states(), &model.parameters);
        let noise = dense::submatrix(parameters.observation_noise.at(t), &seen, &seen);
        let precision = Cholesky::from_lower(noise)?.inverse();
        let residuals = MatRef::from_column_major_slice(&residuals, seen.len(), rows);
        let scores = dense::product(precision.as_ref(), residuals);
        let regressors = MatRef::from_row_major_slice(&regressors, rows, regressors.len() / rows);
        let mut pulls = dense::product(scores.as_ref(), regressors);

        let loading = dense::pick_rows(parameters.observation.at(t), &seen);
        let weighted = dense::product(precision.as_ref(), loading.as_ref());
        let spread = MatRef::from_row_major_slice(&spread, n, n).submatrix(0, 0, d, d);
        let spread = dense::product(weighted.as_ref(), spread);
        let mut of_loading = pulls.subcols_mut(0, d);
        of_loading -= &spread;
        let own = precision * rows as f64 - dense::product(spread.as_ref(), weighted.transpose());
        let squares = dense::gram(scores.transpose());
        for (a, &j) in seen.iter().enumerate() {
            information[j] += own[(a, a)];
            let of_noise = slopes[Key::ObservationNoise as usize].col_as_slice_mut(j);
            seen.iter()
                .enumerate()
                .for_each(|(b, &k)| of_noise[k] += 0.5 * (squares[(b, a)] - own[(b, a)]));
            let mut pulls = pulls.row(a).iter();
            for key in [Key::Observation, Key::ObservationIntercept, Key::ObservationInput] {
                let row = slopes[key as usize].row_mut(j).iter_mut();
                row.zip(&mut pulls).for_each(|(slope, pull)| *slope += pull);
            }
        }
        Ok(())
    }
}
