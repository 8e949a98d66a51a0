//! The leading eigenpairs of G = ZS²Zᵀ, for a fixed m × d matrix Z and a diagonal S that keeps changing.
//!
//! Block Davidson iteration starts from the last answer, which a small change of S leaves nearly
//! right. Once it has cost as much as forming and decomposing G would, that is done instead.

use gauss_core::faer::{Accum, Mat, MatRef};
use gauss_core::spectral::Eigen;
use gauss_core::{Error, dense, parallel, random, vector};

use super::climb::largest;

/// Vectors beyond the wanted ones, which speed up the last of those and show its gap.
const GUARDS: usize = 2;
/// The basis holds at most this many blocks, and then restarts from half as many.
const BLOCKS: usize = 4;

/// A rate below this shows a wide gap.
const QUICK: f64 = 0.1;

pub(super) struct Subspace<'a> {
    root: MatRef<'a, f64>,
    wanted: usize,
    /// An orthonormal V, and ZᵀV, which does not depend on S.
    basis: Mat<f64>,
    image: Mat<f64>,
    /// The factor by which the last measured step cut the residual.
    rate: f64,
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
        Self {
            root,
            wanted,
            basis: Mat::new(),
            image: Mat::new(),
            rate: 1.0,
            failures: 0,
            work: 0.0,
        }
    }

    /// The eigenpairs for the diagonal `scale`, each with a residual of at most `allowed` of its value.
    pub(super) fn leading(
        &mut self,
        scale: &[f64],
        allowed: impl Fn(f64) -> f64,
    ) -> Result<Leading, Error> {
        let (m, d) = self.root.shape();
        let width = self.width();
        let step = 3.0 * (m * d * width) as f64 + decomposition(3 * width, d);
        let steps = (decomposition(m, d) / step) as usize;
        if steps >= 3 && BLOCKS * width <= m && self.failures < 2 {
            // A cold start takes a few steps more, which the later ones repay.
            let steps = steps + if self.basis.ncols() == 0 { 4 } else { 1 };
            if let Some(values) = self.iterate(steps, scale, allowed)? {
                self.failures = 0;
                return Ok(self.answer(values));
            }
            self.failures += 1;
        }
        self.work += decomposition(m, d);
        let Eigen { mut values, vectors } =
            Eigen::new(dense::scaled_gram(self.root.transpose(), scale).as_ref())?;
        self.basis = vectors.subcols(0, width).to_owned();
        self.image = dense::product(self.root.transpose(), self.basis.as_ref());
        values.truncate(width);
        Ok(self.answer(values))
    }

    fn width(&self) -> usize {
        (self.wanted + GUARDS).min(self.root.nrows())
    }

    fn answer(&self, values: Vec<f64>) -> Leading {
        Leading { values, image: self.image.subcols(0, self.wanted).to_owned() }
    }

    /// Iterates for at most `steps`. If the Ritz pairs become good enough, it cuts the basis down to
    /// them and returns their values.
    fn iterate(
        &mut self,
        steps: usize,
        scale: &[f64],
        allowed: impl Fn(f64) -> f64,
    ) -> Result<Option<Vec<f64>>, Error> {
        let ((m, d), width) = (self.root.shape(), self.width());
        if self.basis.ncols() == 0 {
            let noise = random::standard_normal(&mut random::seeded(0), m * width);
            self.image = Mat::with_capacity(d, BLOCKS * width);
            self.extend(MatRef::from_column_major_slice(&noise, m, width));
        }
        // The largest residual as a multiple of what is allowed, before the last extension.
        let mut before = None;
        for _ in 0..steps {
            let Eigen { mut values, vectors } =
                Eigen::new(dense::scaled_gram(self.image.as_ref(), scale).as_ref())?;
            // A wide gap makes the gain of a step predictable, which saves the pass that would measure it.
            if before.is_none_or(|before| self.rate > QUICK || 2.0 * self.rate * before > 1.0) {
                let mut residuals = dense::product(self.basis.as_ref(), vectors.subcols(0, width));
                dense::scale_columns(residuals.as_mut(), &values);
                residuals -= self.apply(scale, vectors.subcols(0, width));
                let excess = |j: usize| {
                    let gap = (1.0 - values[self.wanted] / values[j]).max(1e-3);
                    residuals.col(j).norm_l2()
                        / (gap * allowed(values[j])).max(64.0 * f64::EPSILON * values[0])
                };
                let excess = largest((0..self.wanted).map(excess));
                self.rate = before.replace(excess).map_or(self.rate, |before| excess / before);
                if excess > 1.0 || excess.is_nan() {
                    if self.basis.ncols() + width > BLOCKS * width {
                        self.rotate(vectors.subcols(0, BLOCKS / 2 * width));
                    }
                    self.extend(residuals.as_ref());
                    continue;
                }
            }
            self.rotate(vectors.subcols(0, width));
            values.truncate(width);
            return Ok(Some(values));
        }
        Ok(None)
    }

    /// How many variables make a piece of work for one thread.
    fn strip(&self) -> usize {
        ((1 << 21) / (self.root.nrows() * self.width())).max(256)
    }

    /// GV times `combinations`.
    fn apply(&self, scale: &[f64], combinations: MatRef<f64>) -> Mat<f64> {
        let zeros = || Mat::zeros(self.root.nrows(), combinations.ncols());
        // A few columns at a time stream from memory without being packed, which a narrow block does not repay.
        let depth = if combinations.ncols() <= 16 { 16 } else { 256 };
        let parts = parallel::map(parallel::ranges(0..scale.len(), self.strip()), |strip| {
            let (mut part, mut weights) =
                (zeros(), dense::product(self.image.get(strip.clone(), ..), combinations));
            dense::scale_rows(
                weights.as_mut(),
                &Vec::from_iter(scale[strip.clone()].iter().map(|s| s * s)),
            );
            for columns in parallel::ranges(0..strip.len(), depth) {
                let root = self.root.subcols(strip.start + columns.start, columns.len());
                dense::multiply(part.as_mut(), Accum::Add, 1.0, root, weights.get(columns, ..));
            }
            part
        });
        parts.into_iter().fold(zeros(), |mut sum, part| {
            sum += part;
            sum
        })
    }

    /// Replaces the basis by some `combinations` of it.
    fn rotate(&mut self, combinations: MatRef<f64>) {
        self.basis = dense::product(self.basis.as_ref(), combinations);
        let height = self.strip();
        parallel::map(dense::strips(self.image.as_mut(), height), |(_, strip)| {
            let rotated = dense::product(strip.as_ref(), combinations);
            strip.subcols_mut(0, combinations.ncols()).copy_from(rotated);
        });
        self.image.truncate(self.root.ncols(), combinations.ncols());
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
        let (added, height) = (self.basis.get(.., old..).transpose().to_owned(), self.strip());
        // With the narrow matrix on the left, Z is read as it lies.
        parallel::map(
            dense::strips(self.image.get_mut(.., old..), height),
            |(first, mut strip)| {
                strip.copy_from(
                    dense::product(added.as_ref(), self.root.subcols(first, strip.nrows()))
                        .transpose(),
                );
            },
        );
        self.work += (d * added.nrows() * (2 * m + 4 * self.basis.ncols())) as f64
            + decomposition(self.basis.ncols(), 0);
    }
}

/// The multiplications that it takes to form and decompose an n × n Gram matrix, with the slow
/// ones counted several times.
fn decomposition(n: usize, length: usize) -> f64 {
    (n * n) as f64 * (0.5 * length as f64 + 8.0 * n as f64 + 600.0)
}
