//! Anderson acceleration of the means.

use gauss_core::faer::Mat;
use gauss_core::parallel::{self, GRAIN};
use gauss_core::{Cholesky, vector};

use crate::cells::Cells;

/// The steps remembered. A sliding window does far better than restarts.
const WINDOW: usize = 10;

/// Replaces the messages by the combination of recent ones whose means have the least residual.
///
/// Both the means and their residual are affine in the messages' vectors, so the combination can be
/// chosen among the residuals, which are shorter and already free of units.
#[derive(Debug, Default)]
pub(crate) struct Anderson {
    last: Option<(Vec<f64>, Vec<f64>)>,
    /// The changes in the messages and in the residual, in a ring.
    message_steps: Vec<Vec<f64>>,
    residual_steps: Vec<Vec<f64>>,
    gram: [[f64; WINDOW]; WINDOW],
    count: usize,
}

impl Anderson {
    /// The bytes that a full window takes.
    pub(crate) fn bytes(messages: usize, variables: usize) -> f64 {
        8.0 * (WINDOW + 1) as f64 * (messages + variables) as f64
    }

    /// Takes the vectors that a sweep has just produced, with the residual of their means.
    pub(crate) fn extrapolate(&mut self, messages: &Cells, residual: &[f64]) {
        let Some((last_messages, last_residual)) = &mut self.last else {
            let mut copy = vec![0.0; messages.len()];
            messages.copy_to(&mut copy);
            self.last = Some((copy, residual.to_vec()));
            return;
        };
        let newest = self.count % WINDOW;
        self.count += 1;
        if self.count <= WINDOW {
            self.message_steps.push(vec![0.0; messages.len()]);
            self.residual_steps.push(vec![0.0; residual.len()]);
        }
        parallel::update(&mut self.residual_steps[newest], |i, step| {
            *step = residual[i] - last_residual[i]
        });
        last_residual.copy_from_slice(residual);
        let weights = least_squares(&self.residual_steps, newest, residual, &mut self.gram);

        let mut step = std::mem::take(&mut self.message_steps[newest]);
        let pieces = last_messages.chunks_mut(GRAIN / 8).zip(step.chunks_mut(GRAIN / 8));
        let extrapolate = |(piece, (last, step)): (usize, (&mut [f64], &mut [f64]))| {
            let start = piece * (GRAIN / 8);
            step.copy_from_slice(last);
            messages.view().read(start, last, |_, new| new);
            step.iter_mut().zip(&*last).for_each(|(step, new)| *step = new - *step);
            let mut combined = last.to_vec();
            for (index, weight) in weights.iter().enumerate() {
                let step =
                    if index == newest { &*step } else { &self.message_steps[index][start..] };
                vector::add_scaled(&mut combined, -weight, step);
            }
            messages.view().write(start, &combined);
        };
        if messages.len() <= GRAIN {
            pieces.enumerate().for_each(extrapolate);
        } else {
            parallel::map(pieces.enumerate(), extrapolate);
        }
        self.message_steps[newest] = step;
    }
}

/// The weights γ that minimise ‖residual − Σ γₖ stepₖ‖, or zeros if the steps are degenerate.
fn least_squares(
    steps: &[Vec<f64>],
    newest: usize,
    residual: &[f64],
    gram: &mut [[f64; WINDOW]; WINDOW],
) -> Vec<f64> {
    let count = steps.len();
    let partial = parallel::map(parallel::ranges(0..residual.len(), GRAIN), |range| {
        let dot = |a: &[f64], b: &[f64]| vector::dot_serial(&a[range.clone()], &b[range.clone()]);
        steps
            .iter()
            .map(|step| (dot(step, &steps[newest]), dot(step, residual)))
            .collect::<Vec<_>>()
    });
    let mut weights = vec![0.0; count];
    for k in 0..count {
        gram[k][newest] = partial.iter().map(|sums| sums[k].0).sum();
        gram[newest][k] = gram[k][newest];
        weights[k] = partial.iter().map(|sums| sums[k].1).sum();
    }
    // Steps become dependent near the answer. The ridge only tempers the choice among them: the
    // stopping test is on the true residual.
    let ridge = |i: usize, j: usize| if i == j { 1.0 + 1e-12 } else { 1.0 };
    match Cholesky::from_lower(Mat::from_fn(count, count, |i, j| gram[i][j] * ridge(i, j))) {
        Ok(factor) => factor.solve_vector(&mut weights),
        Err(_) => weights.fill(0.0),
    }
    weights
}
