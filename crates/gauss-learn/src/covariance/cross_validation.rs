//! The choice of the sparse estimate's penalty.

use gauss_core::faer::Mat;
use gauss_core::{Cholesky, Error, Gaussian, dense, parallel};

use super::CovarianceEstimator;
use super::sparse::thresholded;
use crate::lasso::Rule;
use crate::screen::Screen;
use crate::{Data, Density, Folds, Form, GraphicalLasso, Moments};

/// A search ends after this many penalties in a row bring no gain.
const PATIENCE: usize = 4;

/// The penalty with the best held-out likelihood.
///
/// A penalty at which a fold needs the floor is of no use, since an eigenvalue that small predicts
/// new rows badly. Such penalties lie in the middle of the path, so it is searched from both ends.
pub(super) fn choose(
    options: &CovarianceEstimator,
    moments: &Moments,
    data: &Data,
    folds: Folds,
) -> Result<f64, Error> {
    let mut folds = Vec::from_iter(folds.split(data)?.into_iter().map(Fold::new));
    let mut penalties =
        Vec::from_iter(GraphicalLasso::default().penalties(moments).into_iter().step_by(2));
    // The first leaves every fold diagonal.
    penalties.insert(0, 1.0);
    let is_tall = folds.iter().all(|fold| fold.training.samples() > Some(moments.dimension()));
    if is_tall {
        penalties.push(0.0);
    }
    let (mut untried, mut winner) = (penalties.iter(), (f64::NEG_INFINITY, 1.0));
    for is_falling in [true, false].into_iter().filter(|&is_falling| is_falling || is_tall) {
        let (mut best, mut losses) = ((f64::NEG_INFINITY, 1.0), 0);
        // The folds' strongest chance correlations cost a little before the real ones gain.
        while losses < if best.1 < 1.0 { PATIENCE } else { 3 * PATIENCE }
            && let Some(&penalty) = if is_falling { untried.next() } else { untried.next_back() }
        {
            options.progress.report("penalties", penalties.len() - untried.len(), penalties.len());
            let scores = parallel::map(&mut folds, |fold| fold.score(penalty));
            let Some(score) = scores.into_iter().sum::<Result<Option<f64>, Error>>()? else {
                break;
            };
            (best, losses) =
                if score > best.0 { ((score, penalty), 0) } else { (best, losses + 1) };
        }
        winner = if best.0 > winner.0 { best } else { winner };
    }
    Ok(winner.1)
}

struct Fold {
    training: Moments,
    screen: Screen,
    /// The held-out rows on the training rows' correlation scale.
    held_out: Mat<f64>,
    /// The sum of squares of each of its columns.
    squares: Vec<f64>,
}

impl Fold {
    fn new((training, mut held_out): (Moments, Mat<f64>)) -> Self {
        let standardize = |j: usize| {
            let (mean, deviation) = (training.mean()[j], training.deviation()[j]);
            let cells = held_out.col_as_slice_mut(j);
            cells.iter_mut().for_each(|cell| *cell = (*cell - mean) / deviation);
            cells.iter().filter(|cell| !cell.is_nan()).map(|cell| cell * cell).sum()
        };
        let squares = (0..training.dimension()).map(standardize).collect();
        Self { training, screen: Screen::default(), held_out, squares }
    }

    /// The held-out log-likelihood, up to a constant, unless the estimate needs the floor.
    fn score(&mut self, penalty: f64) -> Result<Option<f64>, Error> {
        let components =
            self.screen.components(false, &self.training, &Rule::Uniform(penalty), true);
        components.iter().map(|variables| self.score_block(variables, penalty)).sum()
    }

    fn score_block(&self, variables: &[usize], penalty: f64) -> Result<Option<f64>, Error> {
        if let &[alone] = variables {
            return Ok(Some(-0.5 * self.squares[alone]));
        }
        gauss_graph::ensure_memory(
            "a block of the covariance",
            32.0 * (variables.len() as f64).powi(2),
        )?;
        let Some(block) = thresholded(self.training.correlation_of(variables).view(), penalty)
        else {
            return Ok(None);
        };
        let mut rows = dense::pick_rows(self.held_out.transpose(), variables);
        if dense::is_finite(rows.as_ref()) {
            let factor = Cholesky::from_lower(block)?;
            factor.solve_lower(rows.as_mut());
            return Ok(Some(
                -0.5 * (rows.ncols() as f64 * factor.log_det() + rows.squared_norm_l2()),
            ));
        }
        let gaussian = Gaussian::new(vec![0.0; variables.len()], block)?;
        let density = Density::new(self.training.names().select(variables), Form::Dense(gaussian))?;
        let cells =
            rows.col_iter().flat_map(|row| row.iter()).filter(|cell| !cell.is_nan()).count();
        let total: f64 = density.log_densities(rows.transpose())?.iter().sum();
        Ok(Some(total + 0.5 * cells as f64 * gauss_core::LN_TWO_PI))
    }
}
