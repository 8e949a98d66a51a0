//! Solving one component: its closed-form part, an ascent on the rest, and the certificate of both.

use gauss_core::{Cholesky, Convergence, Error, Outcome, Progress, Variable, parallel};

use super::Rule;
use super::ascent::{Ascent, Stop};
use super::certificate::Certificate;
use super::peeling::{self, Peeled};
use super::problem::Problem;
use super::sweep::PARALLEL_SIZE;
use super::symmetric::Symmetric;
use crate::GraphicalLasso;

/// How many sweeps pass between attempts to show that a loss is out of reach.
const SWEEPS_PER_BOUND: usize = 50;

pub(super) struct Task<'a> {
    pub(super) problem: &'a Problem,
    pub(super) options: &'a GraphicalLasso,
    pub(super) progress: &'a Progress,
    pub(super) needs_gap: bool,
    /// A slow fit on a graph may be given up once its loss is sure to exceed this.
    pub(super) useless_above: f64,
}

/// Where the work on a component ended.
#[derive(Clone, Debug)]
pub(super) struct Solved {
    pub(super) precision: Symmetric,
    pub(super) certificate: Certificate,
    pub(super) convergence: Convergence,
    /// Whether it was given up. The certificate then holds only a lower bound on the loss.
    pub(super) is_abandoned: bool,
}

impl Task<'_> {
    /// Starts from the precision `warm`, if any. Errors number the variables within the component.
    pub(super) fn solve(
        &self,
        warm: impl FnOnce() -> Option<Symmetric> + Send,
    ) -> Result<Solved, Error> {
        let p = self.problem.size();
        let peeled = match &self.problem.penalty {
            _ if p == 1 => Peeled { core: Vec::new(), entries: vec![(0, 0, 1.0)], loss: 1.0 },
            Rule::Graph(neighbors) => peeling::peel(self.problem, neighbors)?,
            _ => Peeled { core: (0..p).collect(), entries: Vec::new(), loss: 0.0 },
        };
        if peeled.core.is_empty() {
            return Ok(self.certified(Symmetric::from_entries(p, peeled.entries.into_iter()), 0));
        }
        let reduced = (peeled.core.len() < p).then(|| self.problem.select(&peeled.core));
        let core = reduced.as_ref().unwrap_or(self.problem);
        let ascend = || {
            let start = warm().and_then(|precision| precision.to_iterate(&peeled.core));
            let solved = self.ascend(Ascent::new(core, start, true), &peeled)?;
            // Over-relaxation has no guarantee far from the solution. The plain ascent has.
            match solved.convergence.outcome {
                Outcome::NotPositiveDefinite => {
                    self.ascend(Ascent::new(core, None, false), &peeled)
                }
                _ => Ok(solved),
            }
        };
        let solved: Result<_, Error> =
            if p < PARALLEL_SIZE { ascend() } else { parallel::within_pool(ascend) };
        solved.map_err(|error| error.renamed(|local| Variable::numbered(peeled.core[local])))
    }

    fn certified(&self, precision: Symmetric, iterations: usize) -> Solved {
        let tolerance = self.options.tolerance;
        let certificate = Certificate::new(
            self.problem,
            &precision,
            if self.needs_gap { tolerance } else { -1.0 },
        );
        let outcome =
            if certificate.kkt <= tolerance { Outcome::Converged } else { Outcome::TooSlow };
        Solved {
            precision,
            certificate,
            convergence: Convergence { outcome, iterations, residual: certificate.kkt },
            is_abandoned: false,
        }
    }

    fn ascend(&self, mut ascent: Ascent, peeled: &Peeled) -> Result<Solved, Error> {
        let GraphicalLasso { tolerance, max_iterations, .. } = *self.options;
        let whole = |ascent: &Ascent| match ascent.precision() {
            precision if peeled.entries.is_empty() => precision,
            precision => {
                let on_core =
                    precision.lower().map(|(i, j, value)| (peeled.core[i], peeled.core[j], value));
                Symmetric::from_entries(
                    self.problem.size(),
                    on_core.chain(peeled.entries.iter().copied()),
                )
            }
        };
        // The KKT residual falls in step with the ascent's own estimate of its error.
        let mut certify_below = tolerance;
        for sweeps in 1..=max_iterations {
            self.progress.report("graphical lasso", sweeps, max_iterations);
            let (error, last_chance) = match ascent.sweep()? {
                Ok(error) => (error, false),
                Err(Stop::Exhausted) => (0.0, true),
                Err(Stop::Failed(outcome)) => {
                    let solved = self.certified(whole(&ascent), sweeps);
                    return Ok(Solved {
                        convergence: Convergence { outcome, ..solved.convergence },
                        ..solved
                    });
                }
            };
            if error <= certify_below {
                let solved = self.certified(whole(&ascent), sweeps);
                if solved.convergence.outcome == Outcome::Converged || last_chance {
                    return Ok(solved);
                }
                certify_below = error * (0.7 * tolerance / solved.certificate.kkt).max(0.01);
            } else if sweeps % SWEEPS_PER_BOUND == 0 && self.useless_above.is_finite() {
                let loss = peeled.loss + least_loss(&ascent);
                if loss > self.useless_above {
                    let convergence = Convergence {
                        outcome: Outcome::TooSlow,
                        iterations: sweeps,
                        residual: f64::NAN,
                    };
                    let certificate = Certificate { loss, ..Certificate::NONE };
                    return Ok(Solved {
                        precision: whole(&ascent),
                        certificate,
                        convergence,
                        is_abandoned: true,
                    });
                }
            }
        }
        Ok(self.certified(whole(&ascent), max_iterations))
    }
}

/// Any definite W that matches S on the graph shows that the loss is at least p + log det W.
fn least_loss(ascent: &Ascent) -> f64 {
    let Rule::Graph(neighbors) = &ascent.problem.penalty else { return f64::NEG_INFINITY };
    let mut feasible = ascent.iterate.covariance.view().to_owned();
    for (j, list) in neighbors.iter().enumerate() {
        list.iter()
            .map(|&i| i as usize)
            .chain([j])
            .for_each(|i| feasible[(i, j)] = ascent.problem.target[(i, j)]);
    }
    Cholesky::from_lower(feasible)
        .map_or(f64::NEG_INFINITY, |factor| neighbors.len() as f64 + factor.log_det())
}
