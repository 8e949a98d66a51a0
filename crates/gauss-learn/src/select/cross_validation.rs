//! Selection by held-out likelihood.

use gauss_core::{Error, parallel};
use gauss_graph::SparseGaussian;

use super::{Folds, PathEnd, PathPoint, Selection};
use crate::lasso::{Rule, Solution, Solver};
use crate::{Data, Failure, GraphFit, GraphicalLasso};

impl GraphicalLasso {
    /// Fits at the penalty whose fits best predict held-out rows, in place of
    /// [`GraphicalLasso::penalty`]. Each fold is standardised by its training rows alone.
    pub fn cross_validate(&self, data: &Data, folds: Folds) -> Result<GraphFit, Failure> {
        let (moments, splits) = (data.moments()?, folds.split(data)?);
        let states = splits
            .iter()
            .map(|(training, _)| Ok((Solver::new(self, training)?, Solution::default())));
        let mut states = states.collect::<Result<Vec<_>, Error>>()?;

        let (mut selection, penalties) = (Selection::new(), self.penalties(&moments));
        for (step, &penalty) in penalties.iter().enumerate() {
            self.progress.report("penalties", step, penalties.len());
            if states.iter_mut().any(|(solver, _)| selection.ends_before(solver, penalty)) {
                break;
            }
            let results = parallel::map(
                states.iter_mut().zip(&splits),
                |((solver, last), (training, held_out))| {
                    *last = solver.solve(&Rule::Uniform(penalty), last)?;
                    let precision = last.precision(training.deviation());
                    let gaussian = SparseGaussian::new(
                        training.mean().to_vec(),
                        precision.view(),
                        training.names().clone(),
                    )?;
                    Ok((
                        gaussian.log_densities(held_out.as_ref())?.iter().sum::<f64>(),
                        last.edges().count(),
                    ))
                },
            );
            let (likelihoods, edges): (Vec<f64>, Vec<usize>) = match results.into_iter().collect() {
                Ok(scores) => scores,
                Err(failure) => {
                    selection.end_at(failure)?;
                    break;
                }
            };
            let edge_count = edges.iter().sum::<usize>() / folds.count;
            selection.consider(PathPoint {
                penalty,
                edge_count,
                score: -2.0 * likelihoods.iter().sum::<f64>(),
                is_bound: false,
            });
            if selection.has_stalled(0.0) {
                selection.end = PathEnd::NoGain;
                break;
            }
        }
        drop(states);
        let fit = Solver::new(self, &moments)?.finish(
            &Rule::Uniform(selection.best().penalty),
            &Solution::default(),
            self.refit,
        )?;
        Ok(selection.attach(fit))
    }
}
