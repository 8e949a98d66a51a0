//! Exact draws.

use gauss_core::faer::MatRef;
use gauss_core::{Error, parallel, random};

use crate::{Solver, ensure_memory};

/// The most draws that share one pass over the factor. Their fronts still fit in cache.
const BATCH: usize = 128;

/// Independent draws of a model's visible variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Draws {
    count: usize,
    variables: usize,
    /// All draws of the first variable, then of the second, and so on.
    values: Vec<f64>,
}

impl Draws {
    /// One row per draw, and one column per variable.
    pub fn matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.count, self.variables)
    }
}

impl Solver<'_> {
    /// `count` exact draws μ + L⁻ᵀz, moved onto any constraints, for half a solve each.
    ///
    /// The same `seed` and `count` give the same draws, to rounding, on any number of threads.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Draws, Error> {
        let (n, variables) =
            (self.posterior.prior.variable_count(), self.posterior.prior.visible_count());
        ensure_memory("this number of draws", 8.2 * count as f64 * n as f64)?;
        if count == 0 || n == 0 {
            return Ok(Draws { count, variables, values: Vec::new() });
        }
        let (mean, mut values) = (self.mean()?, vec![0.0; count * n]);
        let width = count.div_ceil(count.div_ceil(BATCH));
        let mut batches = Vec::from_iter((0..count.div_ceil(width)).map(|_| Vec::with_capacity(n)));
        for variable in values.chunks_exact_mut(count) {
            batches
                .iter_mut()
                .zip(variable.chunks_mut(width))
                .for_each(|(lanes, lane)| lanes.push(lane));
        }
        parallel::map(batches.into_iter().zip(0..), |(lanes, batch)| {
            self.exact.draw_lanes(self.free_lanes(lanes), &mut random::stream(seed, batch));
        });
        values.truncate(count * variables);
        let step = parallel::GRAIN.div_ceil(count);
        parallel::map(values.chunks_mut(step * count).zip(mean.chunks(step)), |(values, means)| {
            for (draws, mean) in values.chunks_exact_mut(count).zip(means) {
                draws.iter_mut().for_each(|draw| *draw += mean);
            }
        });
        Ok(Draws { count, variables, values })
    }
}
