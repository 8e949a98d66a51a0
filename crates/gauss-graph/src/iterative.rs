//! Means by iteration, for models whose factor would not fit.

use gauss_core::{ConjugateGradient, Convergence, Error, Failure, Outcome, Progress, vector};

use crate::{Certificate, Model, UnitDiagonal};

/// When an iteration for the means stops.
#[derive(Clone, Debug)]
pub struct Stopping {
    /// The bound on ‖D^-½(Jμ − h)‖ / ‖D^-½h‖, where D = diag J. The default is 1e-10.
    pub tolerance: f64,
    /// The most iterations. The default is 10,000.
    pub max_iterations: usize,
    /// Told of each iteration.
    pub progress: Progress,
}

impl Default for Stopping {
    fn default() -> Self {
        Self { tolerance: 1e-10, max_iterations: 10_000, progress: Progress::default() }
    }
}

impl Stopping {
    /// The error allowed in any mean, in its standard deviations. One stiff anchor can make the
    /// relative residual tiny while other means are far off, so both tests must pass.
    pub const MEAN_ERROR: f64 = 1e-3;

    /// The ratio of the norms of D^-½(h − Jμ) and D^-½h, which is zero if both are.
    pub fn relative(residual: f64, potential: f64) -> f64 {
        if residual == 0.0 { 0.0 } else { residual / potential }
    }

    /// The relative residual, and whether it passes, given the norms of D^-½(h − Jμ) and D^-½h.
    pub fn test(&self, certificate: &Certificate, residual: f64, potential: f64) -> (f64, bool) {
        let relative = Self::relative(residual, potential);
        (
            relative,
            relative <= self.tolerance && certificate.error_of_means(residual) <= Self::MEAN_ERROR,
        )
    }
}

impl Model {
    /// The means by conjugate gradients with Jacobi scaling, in memory linear in the variables.
    /// It first checks that J is positive definite.
    pub fn iterate_mean(
        &self,
        stopping: &Stopping,
    ) -> Result<(Vec<f64>, Convergence), Failure<Vec<f64>>> {
        Error::check_positive("the tolerance", stopping.tolerance)?;
        let certificate = self.certify()?;
        let unit = UnitDiagonal::new(self)?;
        let mut mean = vec![0.0; self.variable_count()];
        let mut residual = unit.scaled(&self.potential);
        let potential_norm = vector::norm(&residual);
        let test = |norm: f64| stopping.test(&certificate, norm, potential_norm);
        let mut iterations = 0;
        // The recurrence drifts from the true residual, so each round restarts from the true one.
        loop {
            let norm = unit.residual(&self.potential, &mean, &mut residual);
            let (residual_ratio, passed) = test(norm);
            let report = |outcome| Convergence { outcome, iterations, residual: residual_ratio };
            if passed {
                return Ok((mean, report(Outcome::Converged)));
            } else if iterations >= stopping.max_iterations {
                let (method, convergence) =
                    ("conjugate gradients".into(), report(Outcome::TooSlow));
                return Err(Failure::NotConverged { method, convergence, last: Box::new(mean) });
            }
            let mut solver = ConjugateGradient::new(residual.iter().map(|r| r / norm).collect());
            while iterations < stopping.max_iterations {
                iterations += 1;
                stopping.progress.report(
                    "conjugate gradients",
                    iterations,
                    stopping.max_iterations,
                );
                if !solver.step(|x, y| unit.apply(x, y)) || test(norm * solver.residual_norm()).1 {
                    break;
                }
            }
            vector::add_scaled(&mut mean, norm, &unit.scaled(solver.solution()));
        }
    }
}
