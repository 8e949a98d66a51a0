//! A step of EM, written in terms of the gradient.
//!
//! With slope G, EM moves a covariance Σ by (2/n) ΣGΣ, and a matrix of coefficients by ΣG(Σ E[xxᵀ])⁻¹.
//! Fixed entries are left as they are, which is exact for whole blocks and rows. The caller keeps
//! the step only if the likelihood rises.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Cholesky, dense};

use super::free::Mask;
use super::gradient::Gradient;
use crate::model::state_noise;
use crate::{Key, Model, Parameters};

pub(super) fn step(model: &Model, gradient: &Gradient, mask: &Mask) -> Parameters {
    let (old, mut new) = (&model.parameters, model.parameters.clone());
    let mut apply = |key: Key, change: &dyn Fn(usize, usize) -> f64| {
        let mut matrix = old.get(key)[0].clone();
        mask.of(key).iter().for_each(|&(i, j)| matrix[(i, j)] += change(i, j));
        if key.is_covariance() {
            dense::mirror_lower(matrix.as_mut());
        }
        new.set(key, matrix);
    };
    for (key, count) in [
        (Key::ProcessNoise, gradient.rows - gradient.series),
        (Key::ObservationNoise, gradient.rows),
    ] {
        if mask.has(key) {
            let (noise, half) =
                (&old.get(key)[0], dense::product(gradient.slope(key), old.get(key)[0].as_ref()));
            apply(key, &|i, j| {
                2.0 / count
                    * gauss_core::vector::dot_serial(noise.col_as_slice(i), half.col_as_slice(j))
            });
        }
    }
    for (key, noise) in [
        (Key::Transition, state_noise(old, 0)),
        (Key::Observation, old.observation_noise.at(0).to_owned()),
    ] {
        if mask.has(key) {
            let change = regress(
                dense::product(noise.as_ref(), gradient.slope(key)),
                gradient.second_moment.as_ref(),
                key,
                mask,
            );
            apply(key, &|i, j| change[(i, j)]);
        }
    }
    new
}

/// Divides each row's free entries by the second moments of their states.
fn regress(mut moments: Mat<f64>, second_moment: MatRef<f64>, key: Key, mask: &Mask) -> Mat<f64> {
    for i in 0..moments.nrows() {
        let free = Vec::from_iter(mask.of(key).range((i, 0)..(i + 1, 0)).map(|&(_, j)| j));
        let mut row = Vec::from_iter(free.iter().map(|&j| moments[(i, j)]));
        match Cholesky::from_lower(dense::submatrix(second_moment, &free, &free)) {
            Ok(factor) => factor.solve_vector(&mut row),
            Err(_) => row.fill(0.0),
        }
        free.into_iter().zip(row).for_each(|(j, change)| moments[(i, j)] = change);
    }
    moments
}
