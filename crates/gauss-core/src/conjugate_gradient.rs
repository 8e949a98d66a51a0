//! The conjugate-gradient iteration.

use crate::lanczos::Tridiagonal;
use crate::parallel::{self, GRAIN};
use crate::vector;

/// Conjugate gradients on Ax = b, one step at a time, so that callers own the stopping test.
///
/// ```
/// use gauss_core::ConjugateGradient;
///
/// let mut solver = ConjugateGradient::new(vec![2.0, 8.0]);
/// while solver.residual_norm() > 1e-12 {
///     solver.step(|x, y| y.copy_from_slice(&[2.0 * x[0], 4.0 * x[1]]));
/// }
/// assert!((solver.solution()[1] - 2.0).abs() < 1e-12);
/// assert!((solver.least_eigenvalue() - 2.0).abs() < 1e-12);
/// ```
#[derive(Clone, Debug)]
pub struct ConjugateGradient {
    solution: Vec<f64>,
    residual: Vec<f64>,
    direction: Vec<f64>,
    image: Vec<f64>,
    residual_squared: f64,
    /// What the last step contributes to the next row of the projection.
    carried: (f64, f64),
    projection: Tridiagonal,
}

impl ConjugateGradient {
    /// Starts from x = 0.
    pub fn new(b: Vec<f64>) -> Self {
        Self {
            solution: parallel::from_fn(b.len(), |_| 0.0),
            image: vec![0.0; b.len()],
            residual_squared: vector::dot(&b, &b),
            direction: parallel::from_fn(b.len(), |i| b[i]),
            residual: b,
            carried: (0.0, 0.0),
            projection: Tridiagonal::default(),
        }
    }

    /// Takes one step with one product, `apply(x, y)`: y = Ax. Returns `false`, and does not
    /// move, if A has no positive curvature along the search direction.
    pub fn step(&mut self, apply: impl FnOnce(&[f64], &mut [f64])) -> bool {
        let Self { solution, residual, direction, image, .. } = self;
        apply(direction, image);
        let curvature = vector::dot(direction, image);
        if curvature.is_nan() || curvature <= 0.0 {
            return false;
        }
        let alpha = self.residual_squared / curvature;
        let squares =
            parallel::map(residual.chunks_mut(GRAIN).zip(image.chunks(GRAIN)), |(r, q)| {
                vector::add_scaled(r, -alpha, q);
                vector::dot_serial(r, r)
            });
        let residual_squared: f64 = squares.iter().sum();
        let beta = residual_squared / self.residual_squared;
        let pieces = solution.chunks_mut(GRAIN).zip(direction.chunks_mut(GRAIN));
        parallel::map(pieces.zip(residual.chunks(GRAIN)), |((x, p), r)| {
            for ((x, p), r) in x.iter_mut().zip(p).zip(r) {
                (*x, *p) = (*x + alpha * *p, r + beta * *p);
            }
        });
        self.projection.push(1.0 / alpha + self.carried.0, self.carried.1);
        self.carried = (beta / alpha, beta / (alpha * alpha));
        self.residual_squared = residual_squared;
        true
    }

    /// The current x.
    pub fn solution(&self) -> &[f64] {
        &self.solution
    }

    /// The direction of the next step, or of the step that was refused.
    pub fn direction(&self) -> &[f64] {
        &self.direction
    }

    /// ‖b − Ax‖ by the recurrence, which rounding can take below the true value.
    pub fn residual_norm(&self) -> f64 {
        self.residual_squared.sqrt()
    }

    /// The least Ritz value, which falls to the least eigenvalue of A that b excites.
    pub fn least_eigenvalue(&self) -> f64 {
        self.projection.least_eigenvalue(1.0)
    }
}
