//! Selection by held-out likelihood.

use gauss_core::{Error, parallel, random};
use gauss_graph::SparseGaussian;
use rand::seq::SliceRandom;

use super::{PathEnd, PathPoint, Selection};
use crate::lasso::{Rule, Solution, Solver};
use crate::{Data, Failure, Fit, GraphicalLasso};

/// How rows are divided for cross-validation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Folds {
    /// The number of folds; 5 by default.
    pub count: usize,
    /// A seed with which to shuffle the rows first. By default folds are contiguous, so that
    /// neighbouring rows of a series do not leak into each other.
    pub shuffle: Option<u64>,
}

impl Default for Folds {
    fn default() -> Self {
        Self { count: 5, shuffle: None }
    }
}

impl GraphicalLasso {
    /// Fits at the penalty whose fits best predict held-out rows, in place of
    /// [`GraphicalLasso::penalty`]. Each fold is standardised by its training rows alone.
    pub fn cross_validate(&self, data: &Data, folds: Folds) -> Result<Fit, Failure> {
        let (moments, n) = (data.moments()?, data.rows.nrows());
        if !(2..=n).contains(&folds.count) {
            return Err(Error::Invalid(format!(
                "the folds must number from 2 to the {n} rows, not {}",
                folds.count
            ))
            .into());
        }
        let mut order = Vec::from_iter(0..n);
        folds.shuffle.into_iter().for_each(|seed| order.shuffle(&mut random::seeded(seed)));
        let split = |fold: usize| {
            let (start, end) = (fold * n / folds.count, (fold + 1) * n / folds.count);
            let training = data.moments_of(&[&order[..start], &order[end..]].concat());
            let in_fold =
                |error| Error::Invalid(format!("without the rows of fold {}, {error}", fold + 1));
            Ok((training.map_err(in_fold)?, data.pick(&order[start..end])))
        };
        let splits = (0..folds.count).map(split).collect::<Result<Vec<_>, Error>>()?;
        let states = splits
            .iter()
            .map(|(training, _)| Ok((Solver::new(self, training)?, Solution::default())));
        let mut states = states.collect::<Result<Vec<_>, Error>>()?;

        let (mut selection, penalties) = (Selection::new(), self.penalties(&moments));
        for (step, &penalty) in penalties.iter().enumerate() {
            self.progress.report("penalties", step, penalties.len());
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
