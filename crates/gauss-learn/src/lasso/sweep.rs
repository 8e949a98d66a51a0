//! One pass over the columns of W, in parallel but equal to a sequential pass.
//!
//! Updating column j changes only row and column j. So another column's lasso, solved from the old
//! W, is still right if it does not use variable j, and if their shared entry, recomputed, stays in
//! its box. A batch of columns is solved at once; any that fails this test goes again.

use std::collections::VecDeque;

use gauss_core::{kernel, parallel};

use super::column::{Regression, Workspace};
use super::problem::Problem;
use crate::square::Square;

/// The most columns in a batch.
const BATCH: usize = 64;
/// Smaller problems go one column at a time, on one thread.
pub(super) const PARALLEL_SIZE: usize = 200;

/// The state of the ascent.
#[derive(Clone, Debug)]
pub(super) struct Iterate {
    /// W, which stays positive definite.
    pub(super) covariance: Square,
    pub(super) regressions: Vec<Regression>,
}

#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// The violation that a column may be left with.
    pub(super) accuracy: f64,
    /// How far to move a column, where 1 is to its best value.
    pub(super) relaxation: f64,
    /// The least residual variance. Wⱼⱼ rises above 1 where that is needed to keep to it.
    pub(super) floor: f64,
}

/// A column that is being updated.
#[derive(Default)]
struct Candidate {
    variable: usize,
    regression: Regression,
    column: Vec<f64>,
    relaxation: f64,
    change: f64,
    workspace: Workspace,
}

pub(super) struct Sweeper {
    candidates: Vec<Candidate>,
    batch_size: usize,
    is_in_batch: Vec<bool>,
}

impl Sweeper {
    pub(super) fn new(size: usize) -> Self {
        let count = if size < PARALLEL_SIZE { 1 } else { BATCH };
        let candidates = (0..count)
            .map(|_| Candidate { column: vec![0.0; size], ..Candidate::default() })
            .collect();
        Self { candidates, batch_size: count.min(4), is_in_batch: vec![false; size] }
    }

    /// Returns the largest change in W, which is infinite if W has lost its definiteness.
    pub(super) fn sweep(
        &mut self,
        problem: &Problem,
        iterate: &mut Iterate,
        settings: Settings,
    ) -> f64 {
        let mut waiting: VecDeque<usize> = (0..problem.size()).collect();
        let mut change = 0.0_f64;
        while !waiting.is_empty() && change.is_finite() {
            let count = self.choose(&mut waiting, &mut iterate.regressions);
            let batch = &mut self.candidates[..count];
            match batch {
                [only] => only.solve(problem, &iterate.covariance, settings),
                _ => {
                    _ = parallel::map(batch.iter_mut(), |candidate| {
                        candidate.solve(problem, &iterate.covariance, settings)
                    })
                }
            }
            let accepted = self.accept(problem, count, settings.accuracy);
            write(&mut iterate.covariance, &self.candidates[..accepted]);
            for (at, candidate) in self.candidates[..count].iter_mut().enumerate() {
                iterate.regressions[candidate.variable] = std::mem::take(&mut candidate.regression);
                if at < accepted {
                    change = change.max(candidate.change);
                } else {
                    waiting.push_front(candidate.variable);
                }
            }
            let wanted =
                if 4 * accepted >= 3 * count { 2 * self.batch_size } else { accepted.max(2) };
            self.batch_size = wanted.min(self.candidates.len());
        }
        change
    }

    fn uses_batch(&self, regression: &Regression) -> bool {
        regression.terms.iter().any(|term| self.is_in_batch[term.0 as usize])
    }

    /// Takes waiting columns whose present regressions do not use each other.
    fn choose(&mut self, waiting: &mut VecDeque<usize>, regressions: &mut [Regression]) -> usize {
        let (mut count, mut at) = (0, 0);
        while count < self.batch_size && at < waiting.len().min(4 * BATCH) {
            let variable = waiting[at];
            if count > 0 && self.uses_batch(&regressions[variable]) {
                at += 1;
                continue;
            }
            waiting.remove(at);
            self.is_in_batch[variable] = true;
            self.candidates[count].variable = variable;
            self.candidates[count].regression = std::mem::take(&mut regressions[variable]);
            count += 1;
        }
        self.candidates[..count]
            .iter()
            .for_each(|candidate| self.is_in_batch[candidate.variable] = false);
        count
    }

    /// Moves the candidates that hold in sequence to the front, and returns their number.
    fn accept(&mut self, problem: &Problem, count: usize, accuracy: f64) -> usize {
        let (mut accepted, mut shared) = (0, [0.0; BATCH]);
        for at in 0..count {
            let (earlier, candidate) = (&self.candidates[..accepted], &self.candidates[at]);
            let j = candidate.variable;
            let holds = !self.uses_batch(&candidate.regression)
                && earlier.iter().zip(&mut shared).all(|(other, shared)| {
                    let (i, best) = (other.variable, candidate.regression.predict(&other.column));
                    *shared = other.column[j] + candidate.relaxation * (best - other.column[j]);
                    (best - problem.target[(i, j)]).abs() <= problem.penalty(i, j) + accuracy
                });
            if holds {
                self.candidates.swap(accepted, at);
                let (earlier, rest) = self.candidates.split_at_mut(accepted);
                for (other, &shared) in earlier.iter_mut().zip(&shared) {
                    (other.column[j], rest[0].column[other.variable]) = (shared, shared);
                }
                self.is_in_batch[j] = true;
                accepted += 1;
            }
        }
        self.candidates[..accepted]
            .iter()
            .for_each(|candidate| self.is_in_batch[candidate.variable] = false);
        accepted
    }
}

impl Candidate {
    fn solve(
        &mut self,
        problem: &Problem,
        w: &Square,
        Settings { accuracy, relaxation, floor }: Settings,
    ) {
        let Self { variable: j, regression, column, workspace, .. } = self;
        workspace.solve(problem, w, *j, accuracy, regression, column);
        let (old, explained) = (w.column(*j), regression.predict(column));
        regression.residual_variance = floor.max(1.0 - explained);
        let diagonal = if 1.0 - explained >= floor { 1.0 } else { explained + floor };
        column[*j] = diagonal;
        // Overshooting is safe from a column that was feasible.
        let relaxation = if diagonal == 1.0 && old[*j] == 1.0 { relaxation } else { 1.0 };
        let change = kernel::vectorized(
            #[inline(always)]
            || relax(column, old, relaxation),
        );
        self.relaxation = relaxation;
        self.change =
            if explained >= 0.0 && explained.is_finite() { change } else { f64::INFINITY };
    }
}

/// Moves `column` to `relaxation` times its distance from `old`, and returns the largest distance.
#[inline(always)]
fn relax(column: &mut [f64], old: &[f64], relaxation: f64) -> f64 {
    // The bits of positive numbers order as they do, and an integer maximum vectorises.
    let mut largest = 0;
    for (entry, old) in column.iter_mut().zip(old) {
        let step = *entry - old;
        largest = largest.max(step.abs().to_bits() as i64);
        *entry += (relaxation - 1.0) * step;
    }
    f64::from_bits(largest as u64)
}

/// Writes the columns, and the rows that mirror them.
fn write(w: &mut Square, accepted: &[Candidate]) {
    let size = w.size();
    let write_strip = |(first, strip): (usize, &mut [f64])| {
        for (target, j) in strip.chunks_exact_mut(size).zip(first..) {
            accepted.iter().for_each(|candidate| target[candidate.variable] = candidate.column[j]);
        }
        for candidate in accepted {
            let start = candidate.variable.checked_sub(first).map(|local| local * size);
            start
                .and_then(|start| strip.get_mut(start..start + size))
                .into_iter()
                .for_each(|target| target.copy_from_slice(&candidate.column));
        }
    };
    if accepted.len() * size < 4096 {
        w.strips().for_each(write_strip)
    } else {
        _ = parallel::map(w.strips(), write_strip)
    }
}
