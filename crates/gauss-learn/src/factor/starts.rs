//! Several starts, where rival maxima are likely and trying them is cheap.

use std::sync::atomic::{AtomicUsize, Ordering};

use gauss_core::{Error, Outcome, parallel, random};
use rand::RngExt;

use super::{FactorAnalysis, Solution};

/// The most starts that are chosen unasked.
const MOST: usize = 100;
/// Starts that cost less than this in all, in multiplications, stay on the calling thread.
const SERIAL_WORK: f64 = 5e7;

/// The multiplications that further starts may take. It is not a time, so that results repeat.
#[derive(Clone, Copy)]
pub(super) enum Effort {
    /// For one of many candidates.
    Candidate,
    /// For the result.
    Answer,
}

pub(super) struct Starts<'a> {
    options: &'a FactorAnalysis,
    /// Jöreskog's start.
    usual: Vec<f64>,
}

impl<'a> Starts<'a> {
    pub(super) fn new(options: &'a FactorAnalysis, ceiling: &[f64], factors: usize) -> Self {
        let share = 1.0 - 0.5 * factors as f64 / ceiling.len() as f64;
        Self { options, usual: ceiling.iter().map(|ceiling| share * ceiling).collect() }
    }

    /// The uniquenesses of a start. A factor that is one too many tends to settle on a single
    /// variable, so every other start offers it the next.
    fn get(&self, index: usize) -> Vec<f64> {
        let mut noise = self.usual.clone();
        if index % 2 == 1 && noise.len() <= MOST / 2 && index / 2 < noise.len() {
            noise[index / 2] *= 0.01;
        } else if index > 0 {
            let mut rng = random::seeded(self.options.seed.wrapping_add(index as u64));
            noise.iter_mut().for_each(|noise| *noise *= rng.random_range(0.1..1.0_f64).powi(2));
        }
        noise.into_iter().map(|noise| noise.max(self.options.floor)).collect()
    }

    /// The best of what `solve` finds from each start.
    pub(super) fn search(
        &self,
        effort: Effort,
        solve: impl Fn(Vec<f64>) -> Option<Solution> + Sync,
    ) -> Result<Solution, Error> {
        let first = solve(self.get(0)).ok_or_else(|| {
            Error::Invalid(
                "the likelihood cannot be computed: the floor is too small for these data".into(),
            )
        })?;
        let (budget, most) = match effort {
            _ if first.loadings.ncols() == 0 => (0.0, 0),
            _ if first.is_clear => (2e7, 2),
            Effort::Candidate => (2e8, 8),
            Effort::Answer => (8e9, MOST.min(4 * self.usual.len())),
        };
        let affordable = 1 + ((budget / first.work) as usize).min(most);
        let count = self.options.starts.map_or(affordable, usize::from);
        let share =
            if first.work * count as f64 <= SERIAL_WORK { count } else { count.div_ceil(MOST) };
        let done = AtomicUsize::new(1);
        let bests = parallel::map(parallel::ranges(1..count, share), |indices| {
            let run = |index| {
                self.options.progress.report("starts", done.fetch_add(1, Ordering::Relaxed), count);
                solve(self.get(index))
            };
            indices.filter_map(run).reduce(better)
        });
        Ok(bests.into_iter().flatten().fold(first, better))
    }
}

/// The earlier of two solutions wins a tie, unless only the later has converged.
fn better(earlier: Solution, later: Solution) -> Solution {
    let has_converged = |solution: &Solution| solution.convergence.outcome == Outcome::Converged;
    let margin = 1e-9 * earlier.noise.len() as f64;
    let handicap = match (has_converged(&earlier), has_converged(&later)) {
        (false, true) => -100.0 * margin,
        (true, false) => 100.0 * margin,
        _ => margin,
    };
    if later.log_likelihood > earlier.log_likelihood + handicap { later } else { earlier }
}
