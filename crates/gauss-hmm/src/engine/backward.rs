//! The smoother.
//!
//! Going back, r and N sum up what later rows say of the state: its mean is a + Pr, and its
//! covariance P − PNP. The rows before δ was folded in need the further terms of `unfolded`.

use std::ops::Range;

use gauss_core::Error;
use gauss_core::kernel::Size;

use super::cruise::Cruise;
use super::detail::Detail;
use super::forward::{self, Forward};
use super::record::{Keep, Record};
use super::steady::Watch;
use super::step::Shared;
use super::with_padded_size;
use crate::{Model, Series};

pub(super) type Listener<'a> = Option<&'a mut dyn FnMut(&Detail)>;

/// Smooths series that have the same gaps, and tells any `listener` of each row, last first.
pub(crate) fn smooth(
    model: &Model,
    series: &[Series],
    listener: Listener,
) -> Result<Record, Error> {
    let (mut record, filter) = forward::run(model, series, Keep::ForSmoother)?;
    go_back(series, filter, &mut record, listener)?;
    Ok(record)
}

/// Overwrites the predicted moments that `filter` has left in `record` with smoothed ones.
pub(super) fn go_back(
    series: &[Series],
    filter: Forward,
    record: &mut Record,
    mut listener: Listener,
) -> Result<(), Error> {
    let (model, steps) = (filter.shared.model, series[0].steps());
    let mut backward = Backward::new(model, series, filter.shared, record);
    let is_plain = series.len() == 1
        && model.packed.is_invariant
        && backward.shared.sensors.is_direct()
        && listener.is_none()
        && record.least_share.is_none();
    let apart = backward.apart;
    with_padded_size!(model.packed.size, size => backward.run(size, if is_plain { apart } else { steps }, record, &mut listener));
    let is_finite = |t: usize| record.covariances.get(t).iter().all(|entry| entry.is_finite());
    if !record.rebasings.is_empty() && !is_finite(0) {
        return Err(Error::Invalid(
            "the states' variances overflow in the gap before the data begin: drop those rows"
                .into(),
        ));
    }
    Ok(())
}

pub(super) struct Backward<'a> {
    pub(super) model: &'a Model,
    pub(super) series: &'a [Series<'a>],
    pub(super) shared: Shared<'a>,
    /// The rows for which δ was kept apart.
    pub(super) apart: usize,
    /// For each channel: its gain, the inverse of its variance, and each column's innovation.
    pub(super) gains: Vec<f64>,
    pub(super) inverses: Vec<f64>,
    pub(super) innovations: Vec<f64>,
    pub(super) scales: Vec<f64>,
    pub(super) watch: Watch,
    /// The posterior of δ: its mean for each series, and its covariance.
    pub(super) delta: Vec<f64>,
    pub(super) delta_covariance: Vec<f64>,
    /// For a listener: the [`Disturbance`] with its columns for δ, as they were before moving back.
    pub(super) next_scores: Vec<f64>,
    pub(super) next_information: Vec<f64>,
    pub(super) cross: Vec<f64>,
    pub(super) cell_scores: Vec<f64>,
    pub(super) cell_information: Vec<f64>,
    /// The columns' smoothed values, and scratch space for δ's terms.
    pub(super) smoothed: Vec<f64>,
    pub(super) weighted: Vec<f64>,
    /// The smoothed covariance of the row after, without δ's terms, for the careful smoother.
    pub(super) later: Vec<f64>,
    /// Whether N still carries the rounding of a much larger N, which a cell has cancelled.
    pub(super) is_swamped: bool,
    /// What leads from the kept columns of X to the final ones, and the operations not yet in it.
    pub(super) basis: Vec<f64>,
    pub(super) rebasings: usize,
}

/// What a fast loop keeps in registers.
pub(super) struct Local<'l> {
    /// P after the row, N, the smoothed covariance, and scratch space.
    pub(super) covariance: &'l mut [f64],
    pub(super) information: &'l mut [f64],
    pub(super) result: &'l mut [f64],
    pub(super) work: &'l mut [f64],
    /// The filtered columns: each series' mean, then X.
    pub(super) columns: &'l mut [f64],
    /// Their r, then B.
    pub(super) scores: &'l mut [f64],
    /// The rows in a row that share one P, and whether N has settled under them.
    pub(super) run: usize,
    pub(super) is_steady: bool,
    /// The row whose room held the P that is loaded.
    pub(super) loaded: Option<u32>,
}

impl<'a> Backward<'a> {
    fn new(
        model: &'a Model,
        series: &'a [Series<'a>],
        shared: Shared<'a>,
        record: &Record,
    ) -> Self {
        let (n, m, q, count) =
            (model.packed.size, model.channels(), shared.unknown.count, series.len());
        let columns = || vec![0.0; (count + 2 * q) * n];
        Self {
            model,
            series,
            apart: (record.unknown.len() / (q * n).max(1))
                .saturating_sub(usize::from(shared.is_folded)),
            shared,
            gains: vec![0.0; m * n],
            inverses: vec![0.0; m],
            innovations: vec![0.0; m * (count + q)],
            scales: vec![0.0; n],
            watch: Watch::new(n),
            delta: vec![0.0; count * q],
            delta_covariance: identity(q),
            next_scores: columns(),
            next_information: vec![0.0; n * n],
            cross: vec![0.0; n * n],
            cell_scores: vec![0.0; m * (count + 2 * q)],
            cell_information: vec![0.0; m],
            smoothed: columns(),
            weighted: vec![0.0; n],
            later: vec![0.0; n * n],
            is_swamped: false,
            basis: identity(q),
            rebasings: record.rebasings.len(),
        }
    }

    /// Rows from `general` on take the plain steps, unless they need the careful smoother.
    #[inline(always)]
    fn run<S: Size>(
        &mut self,
        size: S,
        general: usize,
        record: &mut Record,
        listener: &mut Listener,
    ) {
        let (n, mut t) = (size.get(), self.series[0].steps());
        let [mut scores, mut columns] = [(); 2].map(|()| vec![0.0; self.smoothed.len()]);
        let mut blocks = [(); 4].map(|()| vec![0.0; n * n]);
        while t > 0 {
            let blocks = blocks.each_mut().map(Vec::as_mut_slice);
            let mut local = Local::new(blocks, &mut columns, &mut scores);
            if t > general {
                t = self.run_plainly(size, general..t, &mut local, record);
            }
            while t > 0 && (t <= general || self.is_swamped) {
                t -= 1;
                self.step::<S, false>(size, &mut local, t, record, listener);
            }
        }
    }

    /// Takes the r and N of `kept` back through the `rows`, or until N is swamped. Returns the
    /// row that it did last.
    #[inline(always)]
    fn run_plainly<S: Size>(
        &mut self,
        size: S,
        rows: Range<usize>,
        kept: &mut Local,
        record: &mut Record,
    ) -> usize {
        let (n, zeros) = (size.get(), || size.buffer());
        let (mut a, mut b, mut c, mut d) = (zeros(), zeros(), zeros(), zeros());
        let (mut columns, mut scores) = (zeros(), zeros());
        let mut local = Local::new(
            [
                S::entries_mut(&mut a),
                S::entries_mut(&mut b),
                S::entries_mut(&mut c),
                S::entries_mut(&mut d),
            ],
            &mut S::entries_mut(&mut columns)[..n],
            &mut S::entries_mut(&mut scores)[..n],
        );
        local.scores.copy_from_slice(&kept.scores[..n]);
        local.information.copy_from_slice(kept.information);
        let mut t = rows.end;
        while t > rows.start && !self.is_swamped {
            t -= 1;
            self.step::<S, true>(size, &mut local, t, record, &mut None);
            if local.is_steady {
                let homes = record.covariances.home[rows.start..t].iter().rev();
                let alike = homes.take_while(|&&home| Some(home) == local.loaded).count();
                let cruise =
                    Cruise { size, model: self.model, series: self.series[0], gains: &self.gains };
                let vectors = [&mut *local.scores, &mut *local.columns, &mut *local.work];
                cruise.backward(
                    t - alike..t,
                    (local.covariance, &self.inverses),
                    vectors,
                    &mut self.innovations,
                    record,
                );
                t -= alike;
            }
        }
        kept.scores[..n].copy_from_slice(local.scores);
        kept.information.copy_from_slice(local.information);
        self.later.copy_from_slice(local.result);
        t
    }
}

impl<'l> Local<'l> {
    #[inline(always)]
    fn new(
        [covariance, information, result, work]: [&'l mut [f64]; 4],
        columns: &'l mut [f64],
        scores: &'l mut [f64],
    ) -> Self {
        Self {
            covariance,
            information,
            result,
            work,
            columns,
            scores,
            run: 0,
            is_steady: false,
            loaded: None,
        }
    }
}

fn identity(side: usize) -> Vec<f64> {
    (0..side * side).map(|at| f64::from(at % (side + 1) == 0)).collect()
}
