//! How often each edge survives resampling.

use std::collections::HashMap;

use gauss_core::{Error, parallel, random};
use rand::RngExt;

use crate::lasso::{Rule, Solution, Solver};
use crate::{Data, Failure, GraphFit, GraphicalLasso, Penalty};

/// The resamples that are in memory at once.
const AT_ONCE: usize = 16;

/// The share of resamples in which each edge appears.
#[derive(Clone, Debug, PartialEq)]
pub struct Stability {
    counts: HashMap<(usize, usize), usize>,
    /// The resamples that were fitted. One in which a variable is constant, or that has no
    /// solution, is left out.
    pub resamples: usize,
}

impl Stability {
    /// The share for the edge between two variables.
    pub fn of(&self, a: usize, b: usize) -> f64 {
        self.counts
            .get(&(a.min(b), a.max(b)))
            .map_or(0.0, |&count| count as f64 / self.resamples as f64)
    }
}

impl GraphicalLasso {
    /// Draws the rows with replacement `count` times, and finds the graph of each resample at the
    /// penalty of `fit`, in parallel. The result depends on `seed`, and not on the threads.
    pub fn bootstrap(
        &self,
        data: &Data,
        fit: &GraphFit,
        count: usize,
        seed: u64,
    ) -> Result<Stability, Failure> {
        let rule = match (fit.penalty, &self.penalty) {
            (Some(penalty), _) => Rule::uniform(penalty)?,
            (None, Penalty::Matrix(matrix)) => Rule::matrix(matrix.as_ref(), &data.names)?,
            (None, _) => {
                return Err(Error::Invalid(
                    "the edges of a given graph cannot be resampled".into(),
                )
                .into());
            }
        };
        let (n, mut seeds) = (data.rows.nrows(), random::seeded(seed));
        let edges_of = |seed: u64| -> Result<Vec<(usize, usize)>, Failure> {
            let mut rng = random::seeded(seed);
            let moments =
                data.moments_of(&Vec::from_iter((0..n).map(|_| rng.random_range(0..n))))?;
            Ok(Solver::new(self, &moments)?.solve(&rule, &Solution::default())?.edges().collect())
        };
        let mut stability = Stability { counts: HashMap::new(), resamples: 0 };
        let mut refusal = Error::Invalid("at least one resample is needed".into());
        for round in parallel::ranges(0..count, AT_ONCE) {
            self.progress.report("resamples", round.start, count);
            for result in parallel::map(round.map(|_| seeds.random()), edges_of) {
                match result {
                    Ok(edges) => {
                        stability.resamples += 1;
                        edges
                            .into_iter()
                            .for_each(|edge| *stability.counts.entry(edge).or_default() += 1);
                    }
                    Err(Failure::Invalid(error)) if !matches!(error, Error::OutOfMemory { .. }) => {
                        refusal = error
                    }
                    Err(failure) => return Err(failure),
                }
            }
        }
        if stability.resamples > 0 { Ok(stability) } else { Err(refusal.into()) }
    }
}
