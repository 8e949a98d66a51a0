//! Means by iteration, for models whose factor is too dear or would not fit.

use std::sync::LazyLock;

use gauss_core::{
    ConjugateGradient, Convergence, Error, Failure, Outcome, Progress, parallel, vector,
};

use crate::splitting::Splitting;
use crate::subspace::Subspace;
use crate::{Certificate, Model, Posterior, UnitDiagonal};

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

// Costs are in multiplications inside a dense kernel.
/// What one step of an iteration costs for each entry of J.
const STEP_PER_ENTRY: f64 = 15.0;
/// What ordering, analysing and assembling a factor cost for each entry of J.
const FACTOR_PER_ENTRY: f64 = 1500.0;
/// A factor this cheap takes some milliseconds, and gives log det J too.
const CHEAP_FACTOR: f64 = 3e8;

type Iterated = Result<(Vec<f64>, Convergence), Failure<Vec<f64>>>;

impl Model {
    /// The means by conjugate gradients with an incomplete Cholesky preconditioner, in parallel
    /// and in memory linear in J. It first checks that J is positive definite.
    pub fn iterate_mean(&self, stopping: &Stopping) -> Iterated {
        Error::check_positive("the tolerance", stopping.tolerance)?;
        let certificate = self.certify()?;
        UnitDiagonal::new(self)?.iterate(&Subspace::default(), &certificate, stopping, |_, _| true)
    }
}

impl Posterior<'_> {
    /// The means as by [`Model::iterate_mean`], also under a few constraints, or `None` where
    /// [`Posterior::solver`] is the better way.
    ///
    /// That is where the factor is predicted to be cheap, or cheaper than the steps that seem to be
    /// left. The prediction needs no ordering.
    pub fn iterate_mean_if_cheaper(
        &self,
        stopping: &Stopping,
    ) -> Result<Option<(Vec<f64>, Convergence)>, Error> {
        Error::check_positive("the tolerance", stopping.tolerance)?;
        if self.constraints.len() > Subspace::MOST_CONSTRAINTS || !self.long_measurements.is_empty()
        {
            return Ok(None);
        }
        let entries = self.model.entry_count() as f64;
        let dense_work = LazyLock::new(|| (self.model.widest_level() as f64).powi(3));
        let factor_exceeds = |cost: f64| {
            cost < FACTOR_PER_ENTRY * entries || cost < FACTOR_PER_ENTRY * entries + *dense_work
        };
        let (true, Ok(unit)) = (factor_exceeds(CHEAP_FACTOR), UnitDiagonal::new(&self.model))
        else {
            return Ok(None);
        };
        let (subspace, mut spent) = (Subspace::new(&self.constraints, &unit.scale), 0.0);
        let step = STEP_PER_ENTRY * entries;
        // The first steps say little of the rate, and a rate that keeps slipping is not believed.
        let mut may_step = |steps: usize, left: f64| {
            spent += step;
            steps < stopping.max_iterations
                && factor_exceeds((left * step).max(0.5 * spent).min(4.0 * spent))
        };
        let certified = unit.certify(&subspace, |steps| may_step(steps, steps as f64))?;
        let Some(certificate) = certified else { return Ok(None) };
        match parallel::within_pool(|| unit.iterate(&subspace, &certificate, stopping, may_step)) {
            Ok((mean, convergence)) => {
                // Only the factor can win back digits that h has lost.
                let lost = self.lost_deviations(&mean, || certificate.rounding_error());
                Ok((lost <= Stopping::MEAN_ERROR).then(|| (self.restore_mean(mean), convergence)))
            }
            Err(Failure::Invalid(error)) => Err(error),
            Err(Failure::NotConverged { .. }) => Ok(None),
        }
    }
}

impl UnitDiagonal<'_> {
    /// `may_step` is told the steps so far, and how many more their rate suggests.
    fn iterate(
        &self,
        subspace: &Subspace,
        certificate: &Certificate,
        stopping: &Stopping,
        mut may_step: impl FnMut(usize, f64) -> bool,
    ) -> Iterated {
        const METHOD: &str = "conjugate gradients";
        let (potential, mut splitting) = (self.model.potential(), Splitting::new(self)?);
        let (mut mean, mut residual) =
            (parallel::from_fn(potential.len(), |_| 0.0), self.scaled(potential));
        let find_residual = |mean: &[f64], residual: &mut [f64]| {
            self.residual(potential, mean, residual);
            // What the constraints absorb can be far larger than what is left.
            (0..2).for_each(|_| subspace.project(residual, 0.0));
            vector::norm(residual)
        };
        let mut norm = vector::norm(&residual);
        let mut potential_norm = norm;
        if !subspace.is_whole() {
            subspace.project(&mut mean, 1.0);
            mean = self.scaled(&mean);
            norm = find_residual(&mean, &mut residual);
            potential_norm = potential_norm.max(norm);
        }
        let directions = subspace.transformed(|normal| splitting.precondition(normal));
        let (mut iterations, mut is_spent, mut left, first_norm) = (0, false, 0.0, norm);
        // The recurrence follows the preconditioned residual, and drifts even from that, so each
        // round restarts from the true one.
        loop {
            let (relative, passed) = stopping.test(certificate, norm, potential_norm);
            let report = |outcome| Convergence { outcome, iterations, residual: relative };
            if passed {
                self.model.check_vector("the mean", &mean)?;
                return Ok((mean, report(Outcome::Converged)));
            } else if is_spent {
                let (method, convergence) = (METHOD.into(), report(Outcome::TooSlow));
                return Err(Failure::NotConverged { method, convergence, last: Box::new(mean) });
            }
            parallel::update(&mut residual, |_, entry| *entry /= norm);
            let mut start = splitting.precondition(&residual);
            directions.project(&mut start, 0.0);
            let mut solver = ConjugateGradient::new(start);
            // The two residuals fall at about the same rate. The margin usually saves a round.
            let to_true_norm = 2.0 * norm / solver.residual_norm();
            loop {
                is_spent = iterations >= stopping.max_iterations || !may_step(iterations, left);
                if is_spent {
                    break;
                }
                iterations += 1;
                stopping.progress.report(METHOD, iterations, stopping.max_iterations);
                let moved = solver.step(|x, y| {
                    splitting.apply(x, y);
                    directions.project(y, 0.0);
                });
                let estimate = to_true_norm * solver.residual_norm();
                let gained = (2.0 * first_norm / estimate).ln().max(0.0);
                left = iterations as f64 * (estimate / (stopping.tolerance * potential_norm)).ln()
                    / gained;
                if !moved || stopping.test(certificate, estimate, potential_norm).1 {
                    break;
                }
            }
            splitting.recover(solver.solution(), &mut residual);
            parallel::update(&mut mean, |i, mean| *mean += norm * self.scale[i] * residual[i]);
            norm = find_residual(&mean, &mut residual);
        }
    }
}
