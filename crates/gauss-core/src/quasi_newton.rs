//! The BFGS iteration, with lower bounds and limited memory.

use std::collections::VecDeque;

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
/// The variables should be scaled, or preconditioned, to a curvature of about 1. A step costs O(n)
/// for each earlier one that is remembered. Where the objective has no value, it is taken to be out
/// of bounds.
///
/// ```
/// use gauss_core::{Point, QuasiNewton};
///
/// let objective = |x: Vec<f64>| {
///     let value = -(x[0] - 3.0).cosh() - (x[1] + 1.0).powi(2);
///     let gradient = vec![-(x[0] - 3.0).sinh(), -2.0 * (x[1] + 1.0)];
///     Some(Point { value, gradient, position: x, extra: () })
/// };
/// let mut search = QuasiNewton::new(objective(vec![0.0, 4.0]).unwrap());
/// search.lower_bounds = vec![0.0, 0.0];
/// while search.expected_gain() > 1e-14 && search.step(objective) {}
/// assert!((search.point.position[0] - 3.0).abs() < 1e-6 && search.point.position[1] == 0.0);
/// ```
#[derive(Clone, Debug)]
pub struct QuasiNewton<Extra> {
    /// The best point so far.
    pub point: Point<Extra>,
    /// The least value of each of the first variables. By default there are none.
    pub lower_bounds: Vec<f64>,
    /// How many steps to remember; by default all. With a limit, the newest also sets the scale.
    pub memory: Option<usize>,
    /// The error of the objective's value. A step that changes it by less is judged by its slope
    /// alone. With the default of 0, the value never falls.
    pub rounding: f64,
    history: VecDeque<Secant>,
}

#[derive(Clone, Debug)]
struct Secant {
    step: Vec<f64>,
    /// The fall of the gradient along the step.
    turn: Vec<f64>,
    curvature: f64,
}

impl<Extra> QuasiNewton<Extra> {
    /// Starts from `point`, which must be within any bounds.
    pub fn new(point: Point<Extra>) -> Self {
        let (lower_bounds, history) = Default::default();
        Self { point, lower_bounds, memory: None, rounding: 0.0, history }
    }

    /// The gradient, with zero for each variable that it presses against its bound.
    pub fn projected_gradient(&self) -> Vec<f64> {
        let mut gradient = self.point.gradient.clone();
        self.hold(&mut gradient);
        gradient
    }

    /// What the quadratic model says is left to gain.
    pub fn expected_gain(&self) -> f64 {
        0.5 * dot(&self.direction(|_, _| {}), &self.point.gradient)
    }

    /// Drops the curvature learned so far, and returns whether there was any.
    pub fn forget(&mut self) -> bool {
        !std::mem::take(&mut self.history).is_empty()
    }

    /// Searches along one direction for the weak Wolfe conditions. Returns whether it moved.
    pub fn step(&mut self, objective: impl FnMut(Vec<f64>) -> Option<Point<Extra>>) -> bool {
        self.preconditioned_step(|_, _| {}, objective)
    }

    /// As [`QuasiNewton::step`], where `precondition` multiplies a vector by a positive definite
    /// guess at minus the inverse Hessian at a point. It must not couple a bounded variable to others.
    pub fn preconditioned_step(
        &mut self,
        precondition: impl Fn(&Point<Extra>, &mut [f64]),
        mut objective: impl FnMut(Vec<f64>) -> Option<Point<Extra>>,
    ) -> bool {
        let direction = self.direction(precondition);
        let (mut low, mut high, mut length, mut best) = (0.0, f64::INFINITY, 1.0, None);
        let mut met_bound = false;
        for _ in 0..40 {
            let (position, step, is_clipped) = self.advance(&direction, length);
            let slope = dot(&step, &self.point.gradient);
            let is_gain = |point: &Point<Extra>| match point.value - self.point.value {
                rise if rise.abs() < self.rounding => dot(&step, &point.gradient) >= -0.8 * slope,
                rise => rise > 1e-4 * slope,
            };
            met_bound |= is_clipped;
            match (slope > 0.0).then(|| objective(position)).flatten().filter(is_gain) {
                Some(point) if is_clipped || dot(&step, &point.gradient) <= 0.7 * slope => {
                    best = Some(point);
                    break;
                }
                Some(point) => (low, best) = (length, Some(point)),
                None if !is_clipped && slope <= self.least_slope() => break,
                None => high = length,
            }
            length = if high.is_finite() {
                low + (high - low) * if low == 0.0 { 0.3 } else { 0.5 }
            } else {
                4.0 * length
            };
        }
        let has_moved = best.map(|point| self.move_to(point)).is_some();
        // A learned direction that a bound has bent out of use would be cut short again and again.
        if met_bound && high.is_finite() {
            self.forget();
        }
        has_moved
    }

    fn least_slope(&self) -> f64 {
        f64::EPSILON * if self.rounding > 0.0 { self.rounding } else { self.point.value.abs() }
    }

    /// The position `length` along `direction`, the step to it, and whether a bound cut it short.
    fn advance(&self, direction: &[f64], length: f64) -> (Vec<f64>, Vec<f64>, bool) {
        let (mut position, mut is_clipped) = (self.point.position.clone(), false);
        let mut step = Vec::from_iter(direction.iter().map(|entry| length * entry));
        add_scaled(&mut position, 1.0, &step);
        for (i, &bound) in self.lower_bounds.iter().enumerate() {
            if position[i] < bound {
                (position[i], step[i]) = (bound, bound - self.point.position[i]);
                is_clipped |= step[i] != 0.0;
            }
        }
        (position, step, is_clipped)
    }

    /// Zeroes the entries of the variables that are held at their bounds.
    fn hold(&self, vector: &mut [f64]) {
        let Point { position, gradient, .. } = &self.point;
        for (i, &bound) in self.lower_bounds.iter().enumerate() {
            if position[i] <= bound && gradient[i] <= 0.0 {
                vector[i] = 0.0;
            }
        }
    }

    /// Nocedal's two loops, which apply the estimate of minus the inverse Hessian to the gradient.
    fn direction(&self, precondition: impl Fn(&Point<Extra>, &mut [f64])) -> Vec<f64> {
        let mut direction = self.projected_gradient();
        let weights = Vec::from_iter(self.history.iter().rev().map(|secant| {
            let weight = dot(&secant.step, &direction) / secant.curvature;
            add_scaled(&mut direction, -weight, &secant.turn);
            weight
        }));
        precondition(&self.point, &mut direction);
        if let Some(newest) = self.history.back().filter(|_| self.memory.is_some()) {
            let mut image = newest.turn.clone();
            precondition(&self.point, &mut image);
            let scale = newest.curvature / dot(&newest.turn, &image);
            direction.iter_mut().for_each(|entry| *entry *= scale);
        }
        for (secant, weight) in self.history.iter().zip(weights.into_iter().rev()) {
            let excess = weight - dot(&secant.turn, &direction) / secant.curvature;
            add_scaled(&mut direction, excess, &secant.step);
        }
        self.hold(&mut direction);
        direction
    }

    fn move_to(&mut self, point: Point<Extra>) {
        let old = std::mem::replace(&mut self.point, point);
        let (mut step, mut turn) = (self.point.position.clone(), old.gradient);
        add_scaled(&mut step, -1.0, &old.position);
        add_scaled(&mut turn, -1.0, &self.point.gradient);
        self.hold(&mut step);
        self.hold(&mut turn);
        let curvature = dot(&step, &turn);
        if curvature > 0.0 {
            self.history.push_back(Secant { step, turn, curvature });
        }
        if self.memory.is_some_and(|memory| self.history.len() > memory) {
            self.history.pop_front();
        }
    }
}
