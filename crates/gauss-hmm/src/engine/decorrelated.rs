//! The factor W = LDLᵀ of the observed channels' noise, kept up to date as the gaps change.

use gauss_core::kernel::vectorized;
use gauss_core::vector::add_scaled;

use crate::{Model, semidefinite};

#[derive(Default)]
pub(super) struct Decorrelated {
    /// L⁻¹C, row-major.
    pub(super) loading: Vec<f64>,
    /// D.
    pub(super) noise: Vec<f64>,
    /// L, column-major.
    lower: Vec<f64>,
    /// The channels that these were made for.
    observed: Vec<bool>,
    /// L and D of all channels, if W is constant and far from singular.
    whole: Option<(Vec<f64>, Vec<f64>)>,
    /// One column of L⁻¹C, and the sizes of the terms that made it.
    column: Vec<f64>,
    sizes: Vec<f64>,
}

impl Decorrelated {
    pub(super) fn new(model: &Model) -> Self {
        if !model.packed.is_correlated {
            return Self::default();
        }
        let (m, matrices) = (model.channels(), &model.parameters.observation_noise);
        let (mut lower, mut noise, matrix) = (vec![0.0; m * m], vec![0.0; m], matrices.at(0));
        let is_steady = matrices.0.len() == 1
            && semidefinite::factor(matrix, |_| true, &mut lower, &mut noise).is_ok()
            && (0..m).all(|i| noise[i] > 1e-6 * matrix[(i, i)]);
        Self {
            loading: vec![0.0; m * model.packed.size],
            whole: is_steady.then(|| (lower.clone(), noise.clone())),
            noise,
            lower,
            observed: vec![false; m],
            column: vec![0.0; m],
            sizes: vec![0.0; m],
        }
    }

    /// Makes ready for the `cells` of row t.
    pub(super) fn prepare(&mut self, model: &Model, cells: &[f64], t: usize) {
        let has_same_gaps =
            self.observed.iter().zip(cells).all(|(&seen, cell)| seen != cell.is_nan());
        if has_same_gaps && model.packed.is_invariant {
            return;
        }
        self.observed.iter_mut().zip(cells).for_each(|(seen, cell)| *seen = !cell.is_nan());
        vectorized(
            #[inline(always)]
            || {
                if !has_same_gaps || model.parameters.observation_noise.0.len() > 1 {
                    self.factor(model, t);
                }
                self.transform_loading(model.packed.loading.at(t), model.packed.size);
            },
        );
    }

    #[inline(always)]
    fn factor(&mut self, model: &Model, t: usize) {
        let Self { noise, lower, observed, whole, .. } = self;
        let gaps = observed.iter().filter(|&&seen| !seen).count();
        if let Some(whole) = whole.as_ref().filter(|_| 4 * gaps < observed.len()) {
            lower.copy_from_slice(&whole.0);
            noise.copy_from_slice(&whole.1);
            return semidefinite::leave_out(observed, lower, noise);
        }
        // The model has checked the whole matrix, so every part of it is semidefinite.
        let _ = semidefinite::factor(
            model.parameters.observation_noise.at(t),
            |i| observed[i],
            lower,
            noise,
        );
    }

    /// An entry that cancels to rounding becomes exactly zero, so that it determines no state.
    #[inline(always)]
    fn transform_loading(&mut self, given: &[f64], size: usize) {
        let Self { loading, lower, observed, column, sizes, .. } = self;
        let m = observed.len();
        for state in 0..size {
            column
                .iter_mut()
                .zip(given[state..].iter().step_by(size))
                .for_each(|(to, from)| *to = *from);
            sizes.fill(0.0);
            for j in (0..m).filter(|&j| observed[j]) {
                let entry =
                    if column[j].abs() <= 16.0 * f64::EPSILON * sizes[j] { 0.0 } else { column[j] };
                loading[j * size + state] = entry;
                if entry != 0.0 {
                    let below = column[j + 1..].iter_mut().zip(&mut sizes[j + 1..]);
                    for ((sum, size), multiplier) in below.zip(&lower[j * m + j + 1..]) {
                        *sum -= multiplier * entry;
                        *size += (multiplier * entry).abs();
                    }
                }
            }
        }
    }

    /// Overwrites the observed cells y with L⁻¹y. The others stay NaN.
    pub(super) fn apply(&self, values: &mut [f64]) {
        let m = values.len();
        vectorized(
            #[inline(always)]
            || {
                for j in (0..m).filter(|&j| self.observed[j]) {
                    let (done, rest) = values.split_at_mut(j + 1);
                    add_scaled(rest, -done[j], &self.lower[j * m + j + 1..]);
                }
            },
        );
    }
}
