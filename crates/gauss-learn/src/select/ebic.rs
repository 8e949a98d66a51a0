//! Selection by the extended Bayesian information criterion.

use std::sync::atomic::{AtomicUsize, Ordering};

use gauss_core::{Cholesky, Error, parallel};

use super::{PathEnd, PathPoint, Selection};
use crate::lasso::{Rule, Solution, Solver};
use crate::{Failure, GraphFit, GraphicalLasso, Moments};

/// Problems of these sizes are too small for threads inside a fit, but repay them across the path.
const SPLIT_PATH: std::ops::Range<usize> = 16..200;

pub(crate) struct Ebic<'a> {
    options: &'a GraphicalLasso,
    moments: &'a Moments,
    samples: usize,
    cost_of_edge: f64,
    penalties: Vec<f64>,
}

impl<'a> Ebic<'a> {
    pub(crate) fn new(
        options: &'a GraphicalLasso,
        moments: &'a Moments,
        gamma: f64,
    ) -> Result<Self, Error> {
        let samples = moments.samples().ok_or_else(|| {
            Error::Invalid("EBIC needs the number of rows behind the covariance".into())
        })?;
        if !(gamma >= 0.0 && gamma.is_finite()) {
            return Err(Error::Invalid(format!("gamma must be a number from 0 up, not {gamma}")));
        }
        let cost_of_edge = (samples as f64).ln() + 4.0 * gamma * (moments.dimension() as f64).ln();
        Ok(Self { options, moments, samples, cost_of_edge, penalties: options.penalties(moments) })
    }

    fn point(
        &self,
        solver: &Solver,
        penalty: f64,
        edge_count: usize,
        scored: &Solution,
    ) -> PathPoint {
        let score =
            self.samples as f64 * solver.loss(scored) + self.cost_of_edge * edge_count as f64;
        PathPoint { penalty, edge_count, score, is_bound: scored.is_abandoned() }
    }

    /// Scores each graph on the path by its maximum likelihood.
    pub(crate) fn of_refits(self) -> Result<GraphFit, Failure> {
        let (p, mut solver, mut selection) =
            (self.moments.dimension(), Solver::new(self.options, self.moments)?, Selection::new());
        let (mut penalized, mut refit, mut graph) =
            (Solution::default(), Solution::default(), Rule::Graph(Vec::new()));
        let mut best = (graph.clone(), Solution::default());
        for (step, &penalty) in self.penalties.iter().enumerate() {
            self.options.progress.report("penalties", step, self.penalties.len());
            if selection.ends_before(&mut solver, penalty) {
                break;
            }
            let mut advance = || -> Result<Option<PathPoint>, Failure> {
                penalized = solver.solve(&Rule::Uniform(penalty), &penalized)?;
                if std::mem::replace(&mut graph, penalized.graph(p)) == graph {
                    return Ok(None);
                }
                let (edge_count, to_beat) = (
                    penalized.edges().count(),
                    selection.path.get(selection.chosen).map_or(f64::INFINITY, |best| best.score),
                );
                let limit = (to_beat - self.cost_of_edge * edge_count as f64) / self.samples as f64;
                refit = solver.solve_unless_above(limit, &graph, &refit)?;
                Ok(Some(self.point(&solver, penalty, edge_count, &refit)))
            };
            let point = match advance() {
                Ok(Some(point)) => point,
                Ok(None) => continue,
                Err(failure) => {
                    selection.end_at(failure)?;
                    break;
                }
            };
            if selection.consider(point) {
                best = (graph.clone(), refit.clone());
            }
            // With too few rows, denser graphs approach those whose likelihood is unbounded. Once
            // one with more edges than variables scores worse than no edges at all, any later gain
            // would be that artefact, and ever slower to find.
            let is_hopeless =
                self.samples <= p && point.edge_count > p && point.score > selection.path[0].score;
            if is_hopeless || selection.has_stalled(self.cost_of_edge) {
                selection.end = PathEnd::NoGain;
                break;
            }
        }
        let has_run_away = matches!(selection.end, PathEnd::NoSolution(_))
            && selection.is_still_gaining()
            && selection.best().edge_count > 2 * p;
        if has_run_away
            && !self.moments.is_semidefinite
            && matches!(
                Cholesky::new(self.moments.correlation().as_ref()),
                Err(Error::NotPositiveDefinite { .. })
            )
        {
            let message = "EBIC has no minimum, because the correlations are indefinite and denser \
                 refits only exploit that; choose by cross-validation, a penalty or a number \
                 of edges";
            return Err(Error::Invalid(message.into()).into());
        }
        Ok(selection.attach(solver.finish(&best.0, &best.1, false)?))
    }

    /// Scores the penalised fit at every penalty.
    pub(crate) fn of_penalized_fits(self) -> Result<GraphFit, Failure> {
        let (count, done) = (self.penalties.len(), AtomicUsize::new(0));
        let length =
            if SPLIT_PATH.contains(&self.moments.dimension()) { count / 10 } else { count };
        let segments = parallel::map(self.penalties.chunks(length), |penalties| {
            let (mut last, mut best, mut segment) =
                (Solution::default(), Solution::default(), Selection::new());
            let outcome = Solver::new(self.options, self.moments).map_err(Failure::from).and_then(
                |mut solver| {
                    for &penalty in penalties {
                        if segment.ends_before(&mut solver, penalty) {
                            break;
                        }
                        self.options.progress.report(
                            "penalties",
                            done.fetch_add(1, Ordering::Relaxed),
                            count,
                        );
                        last = solver.solve(&Rule::Uniform(penalty), &last)?;
                        if segment.consider(self.point(
                            &solver,
                            penalty,
                            last.edges().count(),
                            &last,
                        )) {
                            best.clone_from(&last);
                        }
                    }
                    Ok(())
                },
            );
            (segment, best, outcome)
        });
        let (mut selection, mut best) = (Selection::new(), Solution::default());
        for (Selection { path, end, .. }, best_of_segment, outcome) in segments {
            selection.end = end;
            if path.into_iter().filter(|&point| selection.consider(point)).count() > 0 {
                best = best_of_segment;
            }
            if let Err(failure) = outcome {
                selection.end_at(failure)?;
                break;
            }
        }
        let rule = Rule::Uniform(selection.best().penalty);
        Ok(selection.attach(Solver::new(self.options, self.moments)?.finish(
            &rule,
            &best,
            self.options.refit,
        )?))
    }
}
