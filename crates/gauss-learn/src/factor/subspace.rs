//! The leading eigenpairs of G = ZS²Zᵀ, for a fixed m × d matrix Z and a diagonal S that keeps changing.
//!
//! Block Davidson iteration starts from the last answer, which a small change of S leaves nearly
//! right. Once it has cost as much as forming and decomposing G would, that is done instead.

use gauss_core::faer::{Accum, Mat, MatRef};
use gauss_core::spectral::Eigen;
use gauss_core::{Error, dense, random, vector};

/// Vectors beyond the wanted ones, which speed up the last of those and show its gap.
const GUARDS: usize = 2;
/// The basis holds at most this many blocks, and then restarts from half as many.
const BLOCKS: usize = 4;

pub(super) struct Subspace<'a> {
    root: MatRef<'a, f64>,
    wanted: usize,
    /// An orthonormal V, and ZᵀV, which does not depend on S.
    basis: Mat<f64>,
    image: Mat<f64>,
    /// How many times in a row the iteration has been given up.
    failures: usize,
    /// The multiplications spent so far, roughly.
    pub(super) work: f64,
}

pub(super) struct Leading {
    /// The wanted eigenvalues, falling, then lower bounds on any that follow.
    pub(super) values: Vec<f64>,
    /// ZᵀV for the wanted eigenvectors V.
    pub(super) image: Mat<f64>,
}

impl<'a> Subspace<'a> {
    /// `wanted` must be at most m.
    pub(super) fn new(root: MatRef<'a, f64>, wanted: usize) -> Self {
        Self { root, wanted, basis: Mat::new(), image: Mat::new(), failures: 0, work: 0.0 }
    }

    /// The eigenpairs for the diagonal `scale`, each with a residual of at most `allowed` of its value.
    pub(super) fn leading(
        &mut self,
        scale: &[f64],
        allowed: impl Fn(f64) -> f64,
    ) -> Result<Leading, Error> {
        let (m, d) = self.root.shape();
        let width = (self.wanted + GUARDS).min(m);
        let decomposition = |n: usize| (n * n) as f64 * (0.5 * d as f64 + 8.0 * n as f64 + 600.0);
        let step = 2.0 * (m * d * width) as f64 + decomposition(3 * width);
        let steps = (decomposition(m) / step) as usize;
        if steps >= 4 && BLOCKS * width <= m && self.failures < 2 {
            for _ in 0..steps {
                self.work += step;
                if let Some(values) = self.iterate(width, scale, &allowed)? {
                    self.failures = 0;
                    return Ok(self.answer(values));
                }
            }
            self.failures += 1;
        }
        self.work += decomposition(m);
        let Eigen { mut values, vectors } =
            Eigen::new(dense::scaled_gram(self.root.transpose(), scale).as_ref())?;
        self.basis = vectors.subcols(0, width).to_owned();
        self.image = dense::product(self.root.transpose(), self.basis.as_ref());
        values.truncate(width);
        Ok(self.answer(values))
    }

    fn answer(&self, values: Vec<f64>) -> Leading {
        Leading { values, image: self.image.subcols(0, self.wanted).to_owned() }
    }

    /// One step. If the Ritz pairs are good enough, it cuts the basis down to them and returns their values.
    fn iterate(
        &mut self,
        width: usize,
        scale: &[f64],
        allowed: impl Fn(f64) -> f64,
    ) -> Result<Option<Vec<f64>>, Error> {
        let (m, d) = self.root.shape();
        if self.basis.ncols() == 0 {
            let noise = random::standard_normal(&mut random::seeded(0), m * width);
            self.basis = Mat::with_capacity(m, BLOCKS * width);
            self.image = Mat::with_capacity(d, BLOCKS * width);
            self.extend(MatRef::from_column_major_slice(&noise, m, width));
        }
        let Eigen { mut values, vectors } =
            Eigen::new(dense::scaled_gram(self.image.as_ref(), scale).as_ref())?;
        let rotated = |count: usize| {
            [&self.basis, &self.image]
                .map(|part| dense::product(part.as_ref(), vectors.subcols(0, count)))
        };
        let [basis, image] = rotated(width);
        let mut weighted = image.clone();
        dense::scale_rows(weighted.as_mut(), &Vec::from_iter(scale.iter().map(|s| s * s)));
        let mut residuals = basis.clone();
        dense::scale_columns(residuals.as_mut(), &values);
        residuals -= dense::long_product(self.root, weighted.as_ref());

        let is_settled = |j: usize| {
            let gap = (1.0 - values[self.wanted] / values[j]).max(1e-3);
            residuals.col(j).norm_l2()
                <= (gap * allowed(values[j])).max(64.0 * f64::EPSILON * values[0])
        };
        if (0..self.wanted).all(is_settled) {
            self.replace([basis, image]);
            values.truncate(width);
            return Ok(Some(values));
        } else if self.basis.ncols() + width > BLOCKS * width {
            self.replace(rotated(BLOCKS / 2 * width));
        }
        self.extend(residuals.as_ref());
        Ok(None)
    }

    /// Keeps the allocations, whose pages are already mapped.
    fn replace(&mut self, parts: [Mat<f64>; 2]) {
        for (target, part) in [&mut self.basis, &mut self.image].into_iter().zip(parts) {
            target.truncate(part.nrows(), part.ncols());
            target.copy_from(part);
        }
    }

    /// Adds the part of each direction that is new, by Gram and Schmidt's method run twice.
    fn extend(&mut self, directions: MatRef<f64>) {
        let ((m, d), old) = (self.root.shape(), self.basis.ncols());
        for direction in directions.col_iter() {
            let mut new = Vec::from_iter(direction.iter().copied());
            for j in (0..self.basis.ncols()).chain(0..self.basis.ncols()) {
                let known = self.basis.col_as_slice(j);
                let overlap = vector::dot_serial(known, &new);
                vector::add_scaled(&mut new, -overlap, known);
            }
            let norm = vector::norm(&new);
            if norm > 1e-8 * direction.norm_l2() {
                self.basis.resize_with(m, self.basis.ncols() + 1, |i, _| new[i] / norm);
            }
        }
        self.image.resize_with(d, self.basis.ncols(), |_, _| 0.0);
        let (target, added) = (self.image.get_mut(.., old..), self.basis.get(.., old..));
        dense::multiply(target, Accum::Replace, 1.0, self.root.transpose(), added);
    }
}
