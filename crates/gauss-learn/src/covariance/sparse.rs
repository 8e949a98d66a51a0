//! The sparse positive definite estimate.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::spectral::Eigen;
use gauss_core::{Cholesky, Convergence, Error, Failure, Outcome, dense};

use super::{Covariance, CovarianceEstimator, by_blocks};
use crate::Moments;
use crate::lasso::Rule;
use crate::screen::Screen;

/// The least eigenvalue, on the correlation scale.
const FLOOR: f64 = 1e-4;
/// The largest block that is lifted to the floor, at an eigendecomposition for each step.
const MOST_LIFTED: usize = 4000;

pub(super) fn fit(
    options: &CovarianceEstimator,
    moments: &Moments,
    penalty: f64,
) -> Result<Covariance, Failure<Covariance>> {
    let components = Screen::default().components(false, moments, &Rule::uniform(penalty)?, false);
    let mut estimate = by_blocks("the sparse covariance", moments, components, |variables| {
        let correlation = moments.correlation_of(variables);
        match thresholded(correlation.view(), penalty) {
            Some(block) => Ok((block, DIRECT)),
            None => lift(options, correlation.view(), penalty),
        }
    })?;
    estimate.penalty = Some(penalty);
    Ok(estimate)
}

const DIRECT: Convergence =
    Convergence { outcome: Outcome::Converged, iterations: 0, residual: 0.0 };

/// The minimiser of ½‖Σ − A‖² + λ Σ_{i≠j} |Σᵢⱼ|.
fn soft_threshold(matrix: MatRef<f64>, penalty: f64) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| match matrix[(i, j)] {
        entry if i == j => entry,
        entry => entry - entry.clamp(-penalty, penalty),
    })
}

fn less_floor(mut matrix: Mat<f64>) -> Mat<f64> {
    (0..matrix.nrows()).for_each(|i| matrix[(i, i)] -= FLOOR);
    matrix
}

/// The estimate, if thresholding alone leaves it above the floor.
pub(super) fn thresholded(correlation: MatRef<f64>, penalty: f64) -> Option<Mat<f64>> {
    let block = soft_threshold(correlation, penalty);
    Cholesky::from_lower(less_floor(block.clone())).is_ok().then_some(block)
}

/// Accelerated ascent, with restarts, on the multiplier Y ⪰ 0 of the floor. The estimate for each Y is
/// R + Y thresholded, so its zeros are exact, and Y's step bounds how far it is below the floor.
fn lift(
    options: &CovarianceEstimator,
    correlation: MatRef<f64>,
    penalty: f64,
) -> Result<(Mat<f64>, Convergence), Error> {
    let size = correlation.nrows();
    if size > MOST_LIFTED {
        return Err(Error::Invalid(format!(
            "at the penalty {penalty}, thresholding leaves a block of {size} variables that is not \
             positive definite, and at most {MOST_LIFTED} can be repaired: use a larger penalty"
        )));
    }
    let (mut multiplier, mut ahead, mut run) =
        (Mat::<f64>::zeros(size, size), Mat::<f64>::zeros(size, size), 0.0);
    let mut iterations = 0;
    loop {
        let estimate = soft_threshold((correlation + &ahead).as_ref(), penalty);
        let Eigen { values, vectors } =
            Eigen::new((&ahead - less_floor(estimate.clone())).as_ref())?;
        let roots = Vec::from_iter(
            values.iter().take_while(|&&value| value > 0.0).map(|value| value.sqrt()),
        );
        let next = dense::scaled_gram(vectors.subcols(0, roots.len()).transpose(), &roots);
        let (pull, step) = (&next - &ahead, &next - &multiplier);
        iterations += 1;
        options.progress.report("sparse covariance", iterations, options.max_iterations);

        let residual = pull.norm_l2() / (size as f64).sqrt();
        let is_done = residual <= options.tolerance && pull.norm_l2() <= 0.5 * FLOOR;
        if is_done || iterations >= options.max_iterations {
            let outcome = if is_done { Outcome::Converged } else { Outcome::TooSlow };
            return Ok((estimate, Convergence { outcome, iterations, residual }));
        }
        let agreement: f64 = (0..size)
            .map(|j| gauss_core::vector::dot_serial(pull.col_as_slice(j), step.col_as_slice(j)))
            .sum();
        run = if agreement > 0.0 { run + 1.0 } else { 0.0 };
        ahead = &next + step * (run / (run + 3.0));
        multiplier = next;
    }
}
