//! One sparse linear equation.

/// Σ aⱼxⱼ = value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Equation {
    /// Each variable, once, with its coefficient.
    pub(crate) terms: Vec<(usize, f64)>,
    pub(crate) value: f64,
    /// The largest term that went into `value`, which sets the size of its rounding.
    pub(crate) magnitude: f64,
}

impl Equation {
    pub(crate) fn new(terms: Vec<(usize, f64)>, value: f64) -> Self {
        Self { terms, value, magnitude: value.abs() }
    }

    /// Moves the terms of `observed` variables into the value.
    pub(crate) fn substitute(&mut self, observed: &[Option<f64>]) {
        if observed.is_empty() {
            return;
        }
        self.terms.retain(|&(variable, coefficient)| {
            let Some(x) = observed[variable] else { return true };
            self.value -= coefficient * x;
            self.magnitude = self.magnitude.max((coefficient * x).abs());
            false
        });
    }

    /// The value less the left-hand side at `x`.
    pub(crate) fn residual(&self, x: &[f64]) -> f64 {
        self.value - self.terms.iter().map(|&(j, a)| a * x[j]).sum::<f64>()
    }
}
