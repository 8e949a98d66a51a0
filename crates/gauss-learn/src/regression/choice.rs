//! Choosing each output's penalty.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Error, dense};

use super::held_out::HeldOut;
use super::spectrum::Spectrum;

/// A held-out error with fewer degrees of freedom than this can be tiny by luck.
const ENOUGH_FREEDOM: f64 = 20.0;

/// For each output, the place in the rising `grid` from which its held-out errors are believed.
///
/// With about as many inputs as rows, small penalties leave residuals in only a few directions.
/// Those are believed only down to the penalty with the greatest marginal likelihood.
pub(super) fn first_believed(spectrum: &Spectrum, held_out: &HeldOut, grid: &[f64]) -> Vec<usize> {
    let (projected, contrasts) = (&held_out.projected, (spectrum.left.nrows() - 1) as f64);
    let enough = ENOUGH_FREEDOM.min(contrasts / 2.0);
    let safe = grid.iter().take_while(|&&penalty| spectrum.freedom(penalty) < enough).count();
    if safe == 0 {
        return vec![0; projected.ncols()];
    }
    let shares = Vec::from_iter(grid.iter().map(|&penalty| spectrum.left_over(penalty)));
    let log_dets = Vec::from_iter(shares.iter().map(|row| row.iter().map(|x| x.ln()).sum::<f64>()));
    let inside = dense::product(
        Mat::from_fn(grid.len(), projected.nrows(), |at, i| shares[at][i]).as_ref(),
        Mat::from_fn(projected.nrows(), projected.ncols(), |i, j| projected[(i, j)].powi(2))
            .as_ref(),
    );
    let of_output = |j: usize| {
        let outside = held_out.outside.col(j).squared_norm_l2();
        let deviance = |at: usize| contrasts * (inside[(at, j)] + outside).ln() - log_dets[at];
        (0..grid.len()).min_by(|&a, &b| deviance(a).total_cmp(&deviance(b))).unwrap_or(0).min(safe)
    };
    (0..projected.ncols()).map(of_output).collect()
}

/// Each output's best penalty from its `first` on. Least squares alone needs no held-out error.
pub(super) fn best(
    tried: &[f64],
    first: &[usize],
    cv_error: MatRef<f64>,
) -> Result<Vec<f64>, Error> {
    let best = |j: usize| {
        let known = (first[j]..tried.len()).filter(|&at| !cv_error[(at, j)].is_nan());
        let best = known.min_by(|&a, &b| cv_error[(a, j)].total_cmp(&cv_error[(b, j)]));
        best.map(|at| tried[at]).or((tried == [0.0]).then_some(0.0)).ok_or_else(|| {
            Error::Invalid(
                "the penalty is too small to leave rows out: an input varies only within one row \
                 or group"
                    .into(),
            )
        })
    };
    (0..cv_error.ncols()).map(best).collect()
}
