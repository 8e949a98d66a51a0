//! Keeping an iteration on the subspace that a few constraints leave.

use gauss_core::{parallel, vector};

use crate::equation::Equation;

/// The x with Nx = b, for orthonormal rows N. The default is the whole space.
#[derive(Default)]
pub(crate) struct Subspace {
    /// Each row of N, and its entry of b.
    normals: Vec<(Vec<f64>, f64)>,
}

impl Subspace {
    /// The most constraints for which projecting costs about as much as the rest of a step.
    pub(crate) const MOST_CONSTRAINTS: usize = 16;

    /// The subspace of independent constraints, in units of `scale`.
    pub(crate) fn new(constraints: &[Equation], scale: &[f64]) -> Self {
        Self::orthonormal(constraints.iter().map(|row| {
            let mut normal = vec![0.0; scale.len()];
            row.terms.iter().for_each(|&(j, a)| normal[j] = a * scale[j]);
            (normal, row.value)
        }))
    }

    /// The same directions after the change of variables x = Ty, given the product with Tᵀ.
    pub(crate) fn transformed(&self, transposed: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        Self::orthonormal(self.normals.iter().map(|(normal, _)| (transposed(normal), 0.0)))
    }

    /// Gram-Schmidt, twice over.
    fn orthonormal(rows: impl Iterator<Item = (Vec<f64>, f64)>) -> Self {
        let mut normals: Vec<(Vec<f64>, f64)> = Vec::new();
        for (mut normal, mut value) in rows {
            for (earlier, its_value) in normals.iter().chain(&normals) {
                let overlap = vector::dot(earlier, &normal);
                vector::add_scaled(&mut normal, -overlap, earlier);
                value -= overlap * its_value;
            }
            let norm = vector::norm(&normal);
            parallel::update(&mut normal, |_, entry| *entry /= norm);
            normals.push((normal, value / norm));
        }
        Self { normals }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.normals.is_empty()
    }

    /// Moves x to the nearest point with Nx = `share` × b.
    pub(crate) fn project(&self, x: &mut [f64], share: f64) {
        for (normal, value) in &self.normals {
            let step = share * value - vector::dot(normal, x);
            parallel::update(x, |i, x| *x += step * normal[i]);
        }
    }
}
