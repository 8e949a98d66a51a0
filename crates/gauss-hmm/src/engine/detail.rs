//! What the smoother tells a listener about each row.

use gauss_core::kernel::{Fixed, Size};

use super::backward::{Backward, Local};
use super::kernels;
use super::unfolded::add_delta_terms;

/// The smoothed moments at one row, in padded blocks.
pub(crate) struct Detail<'a> {
    pub(crate) t: usize,
    /// One after another for the series.
    pub(crate) means: &'a [f64],
    pub(crate) covariance: &'a [f64],
    /// For each observed channel, as in a [`Disturbance`]: its noise's scores by series, `stride`
    /// apart, and its information. They are of the channels themselves only if W is diagonal.
    pub(crate) cell_scores: &'a [f64],
    pub(crate) stride: usize,
    pub(crate) cell_information: &'a [f64],
    /// Of the noise that leads to the next row, unless this is the last.
    pub(crate) next: Option<Disturbance<'a>>,
    /// Of the first state, at the first row.
    pub(crate) first: Option<Disturbance<'a>>,
}

/// A noise with covariance H has the posterior mean H `score`, the covariance
/// H − H `information` H, and the covariance H `cross` with the state before it.
pub(crate) struct Disturbance<'a> {
    pub(crate) scores: &'a [f64],
    pub(crate) information: &'a [f64],
    pub(crate) cross: &'a [f64],
}

impl Backward<'_> {
    #[inline(always)]
    pub(super) fn tell(
        &mut self,
        size: impl Size,
        local: &mut Local,
        t: usize,
        (count, q): (usize, usize),
        (is_last, is_steady): (bool, bool),
        listener: &mut dyn FnMut(&Detail),
    ) {
        let n = size.get();
        let Self {
            next_scores,
            next_information,
            cross,
            smoothed,
            delta_covariance,
            weighted,
            cell_scores,
            cell_information,
            ..
        } = self;
        if !is_last && !is_steady {
            kernels::multiply(
                size,
                next_information,
                self.model.packed.transition.at(t),
                local.work,
            );
            kernels::multiply(size, local.work, local.covariance, cross);
            cross.iter_mut().for_each(|entry| *entry = -*entry);
        }
        let mut first = (t == 0).then(|| local.information.to_vec());
        if q > 0 {
            let noise = &next_scores[count * n..];
            add_delta_terms(
                size,
                cross,
                1.0,
                (noise, &smoothed[count * n..]),
                delta_covariance,
                weighted,
            );
            add_delta_terms(
                size,
                next_information,
                -1.0,
                (noise, noise),
                delta_covariance,
                weighted,
            );
            for (information, scores) in
                cell_information.chunks_exact_mut(1).zip(cell_scores.chunks_exact(count + 2 * q))
            {
                add_delta_terms(
                    Fixed::<1>,
                    information,
                    -1.0,
                    (&scores[count..], &scores[count..]),
                    delta_covariance,
                    &mut weighted[..1],
                );
            }
            let own = &local.scores[count * n..];
            first.iter_mut().for_each(|first| {
                add_delta_terms(size, first, -1.0, (own, own), delta_covariance, weighted)
            });
        }
        listener(&Detail {
            t,
            means: &smoothed[..count * n],
            covariance: local.result,
            cell_scores,
            stride: count + 2 * q,
            cell_information,
            next: (!is_last).then_some(Disturbance {
                scores: next_scores,
                information: next_information,
                cross,
            }),
            first: first.as_deref().map(|information| Disturbance {
                scores: local.scores,
                information,
                cross: &[],
            }),
        });
    }
}
