//! Sweeping until the means converge.

use gauss_core::{Outcome, parallel, vector};
use gauss_graph::{Stopping, UnitDiagonal, ensure_memory};

use crate::anderson::Anderson;
use crate::{BeliefPropagation, Beliefs, Failure, Schedule};

/// Below this relative change in the precisions, the means iteration is linear enough to extrapolate.
const NEARLY_SETTLED: f64 = 1e-4;
/// Extrapolating costs several sweeps, so it waits for a sweep that leaves more than this share of
/// the residual.
const SLOW: f64 = 0.6;
/// A relative residual that no converging run passes through.
const BLOWN_UP: f64 = 1e12;

impl BeliefPropagation<'_> {
    /// Sweeps to convergence.
    ///
    /// The tree schedule takes one sweep. The others stop once the precisions have settled and the
    /// means pass the test of [`gauss_graph::Stopping`]. The error tells apart a model that is not
    /// positive definite, and a run that was too slow, diverged or met a bad pivot.
    pub fn run(&mut self) -> Result<Beliefs, Failure> {
        if self.schedule() == Schedule::Tree {
            self.sweep()?;
            return self.beliefs();
        }
        let mut set_aside = None;
        let mut result = self.iterate(&mut set_aside);
        // On a forest the fixed point is exact, and one more pass makes it so to the last digit.
        let has_loops = self.forest.is_none();
        let beliefs = if result.is_ok() && has_loops { Some(self.beliefs()) } else { None };
        if set_aside.is_some() {
            (self.cavities, self.gains) = (set_aside, None);
            result = result.and_then(|()| {
                self.sweep_synchronously(0.0).map_err(|pivot| self.bad_pivot(pivot))
            });
        }
        result?;
        beliefs.unwrap_or_else(|| {
            self.sweep_forest().map_err(|pivot| self.bad_pivot(pivot))?;
            self.beliefs()
        })
    }

    /// Runs exactly `count` plain sweeps, and notes the residual after each.
    pub(crate) fn run_for(&mut self, count: usize) -> Result<Beliefs, Failure> {
        let model = self.network.model;
        let unit = UnitDiagonal::new(model).or_else(|error| self.certify().and(Err(error)))?;
        let mut residual = unit.scaled(&self.network.potential);
        let potential_norm = vector::norm(&residual);
        for _ in 0..count {
            self.sweep()?;
            // Beliefs may be improper on the way, and only the last must not be.
            let norm = match self.update_estimates() {
                Ok(_) => {
                    unit.residual(&self.network.potential, &self.estimates.mean, &mut residual)
                }
                Err(Failure::NotConverged { .. }) => f64::NAN,
                Err(invalid) => return Err(invalid),
            };
            self.residuals.push(Stopping::relative(norm, potential_norm));
        }
        self.beliefs()
    }

    /// In the linear phase the two versions carry the same information, so the cavities of version
    /// 2 are `set_aside` there.
    fn iterate(&mut self, set_aside: &mut Option<crate::network::Messages>) -> Result<(), Failure> {
        let (certificate, stopping) = (self.certify()?, self.options.stopping.clone());
        let unit = UnitDiagonal::new(self.network.model)?;
        let mut residual = unit.scaled(&self.network.potential);
        let potential_norm = vector::norm(&residual);
        let mut anderson: Option<Anderson> = None;
        self.residuals.clear();
        for sweep in 1..=stopping.max_iterations {
            self.sweep()?;
            let change = self.update_estimates()? / (1.0 - self.options.damping);
            let norm = unit.residual(&self.network.potential, &self.estimates.mean, &mut residual);
            let (relative, passed) = stopping.test(&certificate, norm, potential_norm);
            let is_slow = self.residuals.last().is_some_and(|&before| relative > SLOW * before);
            self.residuals.push(relative);
            stopping.progress.report("belief propagation", sweep, stopping.max_iterations);
            if passed && change <= stopping.tolerance {
                return Ok(());
            }

            if relative.is_nan() || relative > BLOWN_UP {
                if !self.options.accelerate || (anderson.is_some() && self.gains.is_some()) {
                    return Err(self.failure(Outcome::Diverged, None));
                }
                // Extrapolation can still find the fixed point, once the precisions allow it.
                self.clear_vectors();
                anderson = anderson.map(|_| Anderson::default());
                continue;
            }
            let accelerates = self.options.accelerate
                && anderson.is_none()
                && is_slow
                && change <= NEARLY_SETTLED;
            let freezes = self.gains.is_none() && change <= 0.0;
            if (accelerates || freezes) && !self.hold_slots() {
                continue;
            }
            if accelerates || freezes {
                *set_aside = set_aside.take().or(self.cavities.take());
            }
            if freezes {
                self.freeze()?;
            }
            if accelerates {
                let bytes = Anderson::bytes(self.messages.vectors.len(), residual.len());
                ensure_memory("the history that acceleration keeps", bytes)?;
                anderson = Some(Anderson::default());
            }
            if let Some(anderson) = anderson.as_mut().filter(|_| potential_norm > 0.0) {
                parallel::update(&mut residual, |_, entry| *entry /= potential_norm);
                anderson.extrapolate(&self.messages.vectors, &residual);
            }
        }
        // A slow run can climb for long, but only a diverging one climbs geometrically.
        let history = &self.residuals;
        let is_growing =
            history.last().is_some_and(|&last| last > 10.0 * history[history.len() / 2].max(1.0));
        Err(self.failure(if is_growing { Outcome::Diverged } else { Outcome::TooSlow }, None))
    }
}
