//! The sample covariance, shrunk toward a diagonal target.
//!
//! Each variable has a *unit*, in which the mean variance is 1 and the target is the identity.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{dense, parallel, vector};

use super::{Block, Covariance, Entries};
use crate::{Missing, Moments};

/// The same unit for every variable, which makes the target (tr S / d)I.
fn common_unit(moments: &Moments) -> Vec<f64> {
    let d = moments.dimension();
    vec![vector::norm(moments.deviation()) / (d as f64).sqrt(); d]
}

pub(crate) fn scaled_sample(moments: &Moments, weight: f64) -> Covariance {
    blend(moments, weight, vec![0.0; moments.dimension()])
}

/// `weight` S plus a diagonal.
fn blend(moments: &Moments, weight: f64, diagonal: Vec<f64>) -> Covariance {
    let Some(rows) = moments.kept_rows() else {
        let mut matrix = moments.covariance();
        matrix *= weight;
        diagonal.iter().enumerate().for_each(|(i, added)| matrix[(i, i)] += added);
        let whole = Block { variables: Vec::from_iter(0..diagonal.len()), matrix };
        return Covariance::new(moments, Entries::blocks(vec![whole]));
    };
    let scale =
        Vec::from_iter(moments.deviation().iter().map(|deviation| weight.sqrt() * deviation));
    let mut loadings = Mat::zeros(rows.ncols(), rows.nrows());
    // Strips keep the transposition in cache.
    const STRIP: usize = 128;
    for strip in parallel::ranges(0..rows.ncols(), STRIP) {
        let mut target = loadings.subrows_mut(strip.start, strip.len());
        target.copy_from(rows.subcols(strip.start, strip.len()).transpose());
        dense::scale_rows(target, &scale[strip]);
    }
    Covariance::new(moments, Entries::LowRank(diagonal, loadings))
}

fn shrunk(moments: &Moments, units: &[f64], shrinkage: f64) -> Covariance {
    let mut estimate =
        blend(moments, 1.0 - shrinkage, units.iter().map(|unit| shrinkage * unit * unit).collect());
    estimate.shrinkage = Some(shrinkage);
    estimate
}

/// ‖S‖², and if the rows x were kept, Σ‖x‖⁴ / N², which their Gram matrix gives for free.
fn squares(moments: &Moments, units: &[f64]) -> (f64, Option<f64>) {
    let weights = Vec::from_iter(
        moments.deviation().iter().zip(units).map(|(deviation, unit)| deviation / unit),
    );
    if let Some(rows) = moments.kept_rows() {
        let gram = dense::scaled_gram(rows.transpose(), &weights);
        return (gram.squared_norm_l2(), Some(gram.diagonal().column_vector().squared_norm_l2()));
    }
    let mut covariance = moments.correlation();
    dense::scale_rows(covariance.as_mut(), &weights);
    dense::scale_columns(covariance.as_mut(), &weights);
    (covariance.squared_norm_l2(), None)
}

pub(super) fn oas(moments: &Moments, samples: f64) -> Covariance {
    let (units, d) = (common_unit(moments), moments.dimension() as f64);
    let (squares, _) = squares(moments, &units);
    let shrinkage = if squares > d {
        ((squares + d * d) / ((samples + 1.0) * (squares - d))).min(1.0)
    } else {
        1.0
    };
    shrunk(moments, &units, shrinkage)
}

/// The shrinkage is the summed sampling variance of the entries of S, over their squared distance
/// from the target.
pub(super) fn ledoit_wolf(moments: &Moments, rows: MatRef<f64>) -> Covariance {
    let units = &common_unit(moments);
    let (squares, fourth) = squares(moments, units);
    let (n, d) = (moments.samples().unwrap_or(rows.nrows()) as f64, moments.dimension());
    let cell = |i: usize, j: usize| (rows[(i, j)] - moments.mean()[j]) / units[j];
    let variance = match moments.missing() {
        None | Some(Missing::Drop) => {
            let of_row = |i: usize| ((0..d).map(|j| cell(i, j).powi(2)).sum::<f64>() / n).powi(2);
            let of_block = |block: std::ops::Range<usize>| {
                block.map(of_row).filter(|x| !x.is_nan()).sum::<f64>()
            };
            let blocks = parallel::ranges(0..rows.nrows(), 4 * parallel::GRAIN / d);
            let fourth = fourth.unwrap_or_else(|| parallel::map(blocks, of_block).iter().sum());
            // Two rows give exactly zero, which rounding must not turn into a little shrinkage.
            Some(fourth - squares / n).filter(|&variance| variance > 1e-12 * fourth).unwrap_or(0.0)
        }
        Some(Missing::MaximumLikelihood | Missing::Pairwise) => {
            pairwise_variance(Mat::from_fn(rows.nrows(), d, cell))
        }
    };
    shrunk(moments, units, weight(variance, squares, d))
}

/// As [`ledoit_wolf`] on the correlation scale, for complete rows about zero that are independent
/// only from one group to another. Repeats within a group would otherwise pass for evidence.
pub(crate) fn ledoit_wolf_by_groups(
    moments: &Moments,
    rows: MatRef<f64>,
    groups: &[&[usize]],
) -> Covariance {
    let ((n, d), units) = (rows.shape(), moments.deviation());
    let scaled = Mat::from_fn(n, d, |i, j| rows[(i, j)] / (units[j] * (n as f64).sqrt()));
    let smaller_gram = |x: MatRef<f64>| dense::gram(if x.nrows() < d { x.transpose() } else { x });
    let gram = smaller_gram(scaled.as_ref());
    // xᵀSx for each row x.
    let overlaps = if n < d {
        dense::squared_row_norms(gram.as_ref())
    } else {
        let images = dense::product(scaled.as_ref(), gram.as_ref());
        Vec::from_iter((0..n).map(|i| (0..d).map(|j| images[(i, j)] * scaled[(i, j)]).sum()))
    };
    let squares = gram.squared_norm_l2();
    // ‖Σ xxᵀ − share S‖² over a group's rows.
    let of_group = |&group: &&[usize]| {
        let (share, own) =
            (group.len() as f64 / n as f64, dense::pick_rows(scaled.as_ref(), group));
        let overlap: f64 = group.iter().map(|&i| overlaps[i]).sum();
        smaller_gram(own.as_ref()).squared_norm_l2() - 2.0 * share * overlap
            + share * share * squares
    };
    shrunk(moments, units, weight(groups.iter().map(of_group).sum(), squares, d))
}

/// The shrinkage, from the summed sampling variance and ‖S‖².
fn weight(variance: f64, squares: f64, d: usize) -> f64 {
    let distance = squares - d as f64;
    if distance > 0.0 && d > 1 { (variance / distance).clamp(0.0, 1.0) } else { 0.0 }
}

/// The sum over pairs of the variance of their mean product, each from the rows that have both.
fn pairwise_variance(centred: Mat<f64>) -> f64 {
    let (n, d) = centred.shape();
    let [counts, products, squares] = [0, 1, 2].map(|power| {
        let term = |i, j| {
            Some(centred[(i, j)]).filter(|x: &f64| !x.is_nan()).map_or(0.0, |x| x.powi(power))
        };
        dense::gram(Mat::from_fn(n, d, term).as_ref())
    });
    let of_pair =
        |at| (squares[at] - products[at] * products[at] / counts[at]) / (counts[at] * counts[at]);
    (0..d).flat_map(|j| (0..d).map(move |i| (i, j))).map(of_pair).sum()
}
