//! What turns the diffuse likelihood into the marginal one: ½ log det XᵀX, where X holds the effect
//! of the diffuse first states on every observed cell. The sum does not depend on how those states
//! are scaled.

use gauss_core::faer::Mat;
use gauss_core::{Cholesky, Error, dense};

use super::gradient::add_entries;
use crate::{Model, Series};

/// The term, and its slopes in A and C.
pub(super) fn term(model: &Model, series: &Series) -> Result<(f64, [Mat<f64>; 2]), Error> {
    let (parameters, diffuse, d, steps) =
        (&model.parameters, &model.prior.diffuse, model.states(), series.steps());
    let seen = |t: usize| {
        Mat::from_fn(model.channels(), d, |j, k| {
            if series.row(t)[j].is_nan() { 0.0 } else { parameters.observation.at(t)[(j, k)] }
        })
    };
    let mut reach = vec![Mat::from_fn(d, diffuse.len(), |i, k| f64::from(i == diffuse[k]))];
    (1..steps).for_each(|t| {
        reach.push(dense::product(parameters.transition.at(t - 1), reach[t - 1].as_ref()))
    });
    let mut gram = Mat::zeros(diffuse.len(), diffuse.len());
    for (t, reach) in reach.iter().enumerate().take(steps) {
        let square = dense::gram(dense::product(seen(t).as_ref(), reach.as_ref()).as_ref());
        add_entries(&mut gram, |i, j| square[(i, j)]);
    }
    let factor = Cholesky::from_lower(gram).map_err(|_| {
        Error::Invalid(
            "the marginal likelihood does not exist: the diffuse states' effects on the data are \
         dependent"
                .into(),
        )
    })?;

    let (inverse, mut adjoint) = (factor.inverse(), Mat::zeros(d, diffuse.len()));
    let mut slopes = [Mat::zeros(d, d), Mat::zeros(model.channels(), d)];
    for t in (0..steps).rev() {
        let weighted = dense::product(
            dense::product(seen(t).as_ref(), reach[t].as_ref()).as_ref(),
            inverse.as_ref(),
        );
        for (slope, left) in slopes.iter_mut().zip([&adjoint, &weighted]) {
            let term = dense::product(left.as_ref(), reach[t].transpose());
            add_entries(slope, |i, j| term[(i, j)]);
        }
        if t + 1 < steps {
            adjoint = dense::product(parameters.transition.at(t).transpose(), adjoint.as_ref());
        }
        let own = dense::product(seen(t).transpose(), weighted.as_ref());
        add_entries(&mut adjoint, |i, j| own[(i, j)]);
    }
    Ok((0.5 * factor.log_det(), slopes))
}
