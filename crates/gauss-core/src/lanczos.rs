//! Extreme eigenvalues of a symmetric operator, from its Krylov space.

use crate::{parallel, vector};

/// The tridiagonal projection of an operator. Its eigenvalues are the Ritz values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tridiagonal {
    /// Each row's diagonal entry, and the square of its coupling to the row before.
    rows: Vec<(f64, f64)>,
}

impl Tridiagonal {
    pub(crate) fn push(&mut self, diagonal: f64, coupling_squared: f64) {
        self.rows.push((diagonal, coupling_squared));
    }

    /// The least eigenvalue after multiplying the matrix by `sign`, by bisection on whether the
    /// shifted matrix has positive pivots.
    pub(crate) fn least_eigenvalue(&self, sign: f64) -> f64 {
        let is_below = |shift: f64| {
            let next = |pivot: f64, &(a, b2): &(f64, f64)| {
                Some(sign * a - shift - b2 / pivot).filter(|&pivot| pivot > 0.0)
            };
            self.rows.iter().try_fold(1.0, next).is_some()
        };
        let reach = self.rows.iter().map(|(a, b2)| a.abs() + b2.sqrt()).fold(0.0, f64::max);
        let (mut low, mut high) = (-2.0 * reach, 2.0 * reach);
        for _ in 0..64 {
            let middle = low.midpoint(high);
            *if is_below(middle) { &mut low } else { &mut high } = middle;
        }
        low
    }
}

/// The Lanczos iteration, for the largest eigenvalue of a symmetric operator.
#[derive(Clone, Debug)]
pub struct Lanczos {
    previous: Vec<f64>,
    current: Vec<f64>,
    image: Vec<f64>,
    coupling: f64,
    projection: Tridiagonal,
}

impl Lanczos {
    /// Starts from a vector that is not zero.
    pub fn new(mut start: Vec<f64>) -> Self {
        let norm = vector::norm(&start);
        parallel::update(&mut start, |_, x| *x /= norm);
        let (previous, image) = (vec![0.0; start.len()], vec![0.0; start.len()]);
        Self { previous, current: start, image, coupling: 0.0, projection: Tridiagonal::default() }
    }

    /// Grows the Krylov space by one product, `apply(x, y)`: y = Ax. Returns `false` once the
    /// space is invariant, after which no step may follow.
    pub fn step(&mut self, apply: impl FnOnce(&[f64], &mut [f64])) -> bool {
        let Self { previous, current, image, coupling, projection } = self;
        apply(current, image);
        let diagonal = vector::dot(current, image);
        projection.push(diagonal, *coupling * *coupling);
        parallel::update(previous, |i, x| *x = image[i] - diagonal * current[i] - *coupling * *x);
        let size = diagonal.abs() + *coupling;
        *coupling = vector::norm(previous);
        parallel::update(previous, |_, x| *x /= *coupling);
        std::mem::swap(previous, current);
        *coupling > 16.0 * f64::EPSILON * size
    }

    /// The most of the start's squared length that can lie on eigenvalues from `point` up, for a
    /// `point` above every Ritz value: Christoffel's function there.
    ///
    /// ```
    /// let mut lanczos = gauss_core::Lanczos::new(vec![1.0; 3]);
    /// (0..2).for_each(|_| _ = lanczos.step(|x, y| y.copy_from_slice(&[x[0], 2.0 * x[1], 3.0 * x[2]])));
    /// assert!((lanczos.weight_above(3.0) - 1.0 / 3.0).abs() < 1e-12);
    /// ```
    pub fn weight_above(&self, point: f64) -> f64 {
        let rows = &self.projection.rows;
        let onward = rows.iter().skip(1).map(|row| row.1).chain([self.coupling.powi(2)]);
        let (mut pivot, mut square, mut sum) = (1.0, 1.0, 1.0);
        for (&(diagonal, before), after) in rows.iter().zip(onward) {
            pivot = point - diagonal - before / pivot;
            square *= pivot * pivot / after;
            sum += square;
        }
        sum.recip()
    }

    /// The largest Ritz value, which rises to the largest eigenvalue.
    pub fn largest_eigenvalue(&self) -> f64 {
        -self.projection.least_eigenvalue(-1.0)
    }
}
