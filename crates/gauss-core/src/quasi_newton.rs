//! The BFGS iteration.

use crate::vector::{add_scaled, dot_serial as dot};

/// A point with the objective's value and gradient there, and whatever else came with them.
#[derive(Clone, Debug)]
pub struct Point<Extra> {
    /// The variables.
    pub position: Vec<f64>,
    /// The objective.
    pub value: f64,
    /// Its gradient.
    pub gradient: Vec<f64>,
    /// The caller's own results.
    pub extra: Extra,
}

/// Maximises a smooth function by BFGS, one step at a time, so that callers own the stopping test.
///
/// The variables should be scaled to a curvature of about 1. A step costs O(n²), and the value never
/// falls. Where the objective has no value, it is taken to be out of bounds.
///
/// ```
/// use gauss_core::{Point, QuasiNewton};
///
/// let objective = |x: Vec<f64>| {
///     Some(Point { value: -(x[0] - 3.0).cosh(), gradient: vec![-(x[0] - 3.0).sinh()], position: x, extra: () })
/// };
/// let mut search = QuasiNewton::new(objective(vec![0.0]).unwrap());
/// while search.expected_gain() > 1e-14 && search.step(objective) {}
/// assert!((search.point.position[0] - 3.0).abs() < 1e-6);
/// ```
#[derive(Clone, Debug)]
pub struct QuasiNewton<Extra> {
    /// The best point so far.
    pub point: Point<Extra>,
    /// The estimate of minus the inverse Hessian.
    inverse: Vec<f64>,
}

impl<Extra> QuasiNewton<Extra> {
    /// Starts from `point`.
    pub fn new(point: Point<Extra>) -> Self {
        let n = point.position.len();
        Self { point, inverse: (0..n * n).map(|at| f64::from(at % (n + 1) == 0)).collect() }
    }

    fn apply(&self, vector: &[f64]) -> Vec<f64> {
        self.inverse.chunks_exact(vector.len().max(1)).map(|row| dot(row, vector)).collect()
    }

    /// What the quadratic model says is left to gain.
    pub fn expected_gain(&self) -> f64 {
        0.5 * dot(&self.apply(&self.point.gradient), &self.point.gradient)
    }

    /// Searches along one direction for the weak Wolfe conditions. Returns whether the value rose.
    pub fn step(&mut self, mut objective: impl FnMut(Vec<f64>) -> Option<Point<Extra>>) -> bool {
        let direction = self.apply(&self.point.gradient);
        let slope = dot(&direction, &self.point.gradient);
        let (mut low, mut high, mut length, mut best) = (0.0, f64::INFINITY, 1.0, None);
        for _ in 0..40 {
            let mut position = self.point.position.clone();
            add_scaled(&mut position, length, &direction);
            match objective(position)
                .filter(|point| point.value - self.point.value > 1e-4 * length * slope)
            {
                Some(point) if dot(&direction, &point.gradient) <= 0.7 * slope => {
                    best = Some(point);
                    break;
                }
                Some(point) => (low, best) = (length, Some(point)),
                None if length * slope <= f64::EPSILON * self.point.value.abs() => break,
                None => high = length,
            }
            length = if high.is_finite() {
                low + (high - low) * if low == 0.0 { 0.3 } else { 0.5 }
            } else {
                4.0 * length
            };
        }
        best.map(|point| self.move_to(point)).is_some()
    }

    fn move_to(&mut self, point: Point<Extra>) {
        let step = Vec::from_iter(
            point.position.iter().zip(&self.point.position).map(|(new, old)| new - old),
        );
        let turn = Vec::from_iter(
            point.gradient.iter().zip(&self.point.gradient).map(|(new, old)| old - new),
        );
        let (curvature, image) = (dot(&step, &turn), self.apply(&turn));
        if curvature > 0.0 {
            let weight = 1.0 + dot(&turn, &image) / curvature;
            for (i, row) in self.inverse.chunks_exact_mut(step.len()).enumerate() {
                add_scaled(row, (weight * step[i] - image[i]) / curvature, &step);
                add_scaled(row, -step[i] / curvature, &image);
            }
        }
        self.point = point;
    }
}
