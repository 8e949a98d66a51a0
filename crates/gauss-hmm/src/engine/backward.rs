//! The smoother.
//!
//! Going back, r and N sum up what later rows say of the state: its mean is a + Pr, and its
//! covariance P − PNP. The rows before δ was folded in need the further terms of `unfolded`.

use gauss_core::Error;
use gauss_core::kernel::Size;

use super::cruise::Cruise;
use super::detail::Detail;
use super::forward::{self, Shared};
use super::kernels::{self, add_scaled, combine, dot};
use super::record::{Keep, Record};
use super::sensors::{Bank, Rows};
use super::steady::Watch;
use super::unfolded::add_delta_terms;
use super::{blocked, careful, with_padded_size};
use crate::{Model, Series};

type Listener<'a> = Option<&'a mut dyn FnMut(&Detail)>;

/// Smooths series that have the same gaps, and tells any `listener` of each row, last first.
pub(crate) fn smooth(
    model: &Model,
    series: &[Series],
    mut listener: Listener,
) -> Result<Record, Error> {
    let (mut record, forward) = forward::run(model, series, Keep::Predicted)?;
    let (steps, mut backward) =
        (series[0].steps(), Backward::new(model, series, forward.shared, &record));
    let is_plain = series.len() == 1
        && model.packed.is_invariant
        && backward.shared.sensors.is_direct()
        && listener.is_none()
        && record.least_share.is_none();
    let apart = backward.apart;
    with_padded_size!(model.packed.size, size => backward.run(size, if is_plain { apart } else { steps }, &mut record, &mut listener));
    let is_finite = |t: usize| record.covariances.get(t).iter().all(|entry| entry.is_finite());
    if !record.rebasings.is_empty() && !is_finite(0) {
        return Err(Error::Invalid(
            "the states' variances overflow in the gap before the data begin: drop those rows"
                .into(),
        ));
    }
    Ok(record)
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
            basis: identity(q),
            rebasings: record.rebasings.len(),
        }
    }

    /// Rows from `general` on take the plain steps.
    #[inline(always)]
    fn run<S: Size>(
        &mut self,
        size: S,
        general: usize,
        record: &mut Record,
        listener: &mut Listener,
    ) {
        let (n, steps) = (size.get(), self.series[0].steps());
        let (mut scores, mut information) = (vec![0.0; self.smoothed.len()], vec![0.0; n * n]);
        if general < steps {
            let (mut a, mut b, mut c, mut d, mut e, mut f) = (
                size.buffer(),
                size.buffer(),
                size.buffer(),
                size.buffer(),
                size.buffer(),
                size.buffer(),
            );
            let blocks = [
                S::entries_mut(&mut a),
                S::entries_mut(&mut b),
                S::entries_mut(&mut c),
                S::entries_mut(&mut d),
            ];
            let mut local = Local::new(
                blocks,
                &mut S::entries_mut(&mut e)[..n],
                &mut S::entries_mut(&mut f)[..n],
            );
            let mut t = steps;
            while t > general {
                t -= 1;
                self.step::<S, true>(size, &mut local, t, record, &mut None);
                if local.is_steady {
                    let alike = record.covariances.home[general..t]
                        .iter()
                        .rev()
                        .take_while(|&&home| Some(home) == local.loaded)
                        .count();
                    let cruise = Cruise {
                        size,
                        model: self.model,
                        series: self.series[0],
                        gains: &self.gains,
                    };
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
            scores[..n].copy_from_slice(local.scores);
            information.copy_from_slice(local.information);
        }
        let (mut a, mut c, mut d, mut columns) =
            (vec![0.0; n * n], vec![0.0; n * n], vec![0.0; n * n], scores.clone());
        let mut local =
            Local::new([&mut a, &mut information, &mut c, &mut d], &mut columns, &mut scores);
        for t in (0..general).rev() {
            self.step::<S, false>(size, &mut local, t, record, listener);
        }
    }

    /// Takes (r, N) from before row t + 1 to before row t, and writes row t's result.
    #[inline(always)]
    fn step<S: Size, const PLAIN: bool>(
        &mut self,
        size: S,
        local: &mut Local,
        t: usize,
        record: &mut Record,
        listener: &mut Listener,
    ) {
        let (n, packed, when) = (size.get(), &self.model.packed, if PLAIN { 0 } else { t });
        let (count, q) = if PLAIN {
            (1, 0)
        } else {
            (self.series.len(), self.shared.unknown.count * usize::from(t < self.apart))
        };
        let (states, is_last) = (packed.states, t + 1 == record.covariances.home.len());
        let home = record.covariances.home[t];
        let is_new = local.loaded.replace(home) != Some(home);
        local.run = if is_new { 0 } else { local.run + 1 };
        let is_steady = local.is_steady && !is_new;
        local.is_steady = is_steady
            || (self.watch.is_due(local.run)
                && self.watch.has_settled(local.run, n, local.information));

        let is_at_fold = q > 0 && t + 1 == self.apart && self.shared.is_folded;
        if is_at_fold {
            self.unfold(size, local, record);
        }
        if !PLAIN && listener.is_some() {
            self.next_scores.copy_from_slice(local.scores);
            self.next_information.copy_from_slice(local.information);
        }
        if !is_last {
            let transition = packed.transition.at(when);
            local
                .scores
                .chunks_exact_mut(n)
                .take(count + 2 * q)
                .for_each(|r| kernels::transform(size, transition, r, local.work));
            if !is_steady {
                kernels::sandwich(
                    size,
                    packed.transposed.at(when),
                    transition,
                    local.information,
                    local.work,
                );
            }
        }
        self.refilter::<S, PLAIN>(size, local, t, (count, q), is_new, record);

        for (column, (filtered, r)) in local
            .columns
            .chunks_exact(n)
            .zip(local.scores.chunks_exact(n))
            .take(count + 2 * q)
            .enumerate()
        {
            combine(size, local.covariance, r, local.work);
            if column < count + q {
                add_scaled(size, local.work, 1.0, filtered);
            }
            if column < count {
                kernels::copy_vector(
                    size,
                    states,
                    local.work,
                    &mut record.means[column][t * states..],
                );
            }
            if !PLAIN {
                self.smoothed[column * n..][..n].copy_from_slice(&local.work[..n]);
            }
        }
        if is_steady {
            record.covariances.home[t] = record.covariances.home[t + 1];
        } else {
            local.result[..n * n].copy_from_slice(&local.information[..n * n]);
            kernels::sandwich(size, local.covariance, local.covariance, local.result, local.work);
            local.result[..n * n]
                .iter_mut()
                .zip(&local.covariance[..n * n])
                .for_each(|(entry, filtered)| *entry = filtered - *entry);
            if !PLAIN && record.least_share.is_some() {
                if !is_last && !is_at_fold {
                    careful::step_back(packed, t, local.covariance, &mut self.later);
                    local.result.copy_from_slice(&self.later);
                }
                self.later.copy_from_slice(local.result);
            }
            if q > 0 {
                let own = &self.smoothed[count * n..];
                add_delta_terms(
                    size,
                    local.result,
                    1.0,
                    (own, own),
                    &self.delta_covariance,
                    &mut self.weighted,
                );
            }
            kernels::tidy(size, local.result);
            kernels::copy_corner(
                size,
                states,
                (local.result, n),
                (record.covariances.own(t), states),
            );
        }

        let (cells, bank) = (
            self.series[0].row(t),
            if PLAIN { Bank::of(self.model, 0) } else { self.shared.sensors.bank(t) },
        );
        let is_blocked = S::FIXED.is_none() && cells.len() >= blocked::FEWEST;
        if is_blocked && !is_steady {
            self.cell_information.copy_from_slice(&self.inverses);
            blocked::absorb(
                n,
                local.information,
                bank,
                cells,
                &self.gains,
                &mut self.shared.scratch,
                &mut self.cell_information,
            );
        }
        for (channel, _) in cells.iter().enumerate().rev().filter(|(_, cell)| !cell.is_nan()) {
            let (loading, gain, inverse) = (
                bank.sensor(n, channel).loading,
                &self.gains[channel * n..][..n],
                self.inverses[channel],
            );
            for (column, r) in local.scores.chunks_exact_mut(n).take(count + 2 * q).enumerate() {
                let innovation = if column < count + q {
                    self.innovations[channel * (count + q) + column]
                } else {
                    0.0
                };
                let score = innovation * inverse - dot(size, gain, r);
                add_scaled(size, r, score, loading);
                if !PLAIN {
                    self.cell_scores[channel * (count + 2 * q) + column] = score;
                }
            }
            if !is_steady && !is_blocked {
                // N = ccᵀ/F + LᵀNL with L = I − gcᵀ, as one symmetric update of rank two.
                combine(size, local.information, gain, local.work);
                self.cell_information[channel] = inverse + dot(size, gain, local.work);
                add_scaled(size, local.work, -0.5 * self.cell_information[channel], loading);
                kernels::subtract_symmetric(size, local.information, loading, local.work);
            }
        }
        if let Some(listener) = listener.as_mut().filter(|_| !PLAIN) {
            self.tell(size, local, t, (count, q), (is_last, is_steady), listener);
        }
    }

    /// Repeats the filter's work on row t, from the moments that were kept before it.
    #[inline(always)]
    fn refilter<S: Size, const PLAIN: bool>(
        &mut self,
        size: S,
        local: &mut Local,
        t: usize,
        (count, q): (usize, usize),
        is_new: bool,
        record: &Record,
    ) {
        let (n, states) = (size.get(), self.model.packed.states);
        if is_new {
            kernels::copy_corner(
                size,
                states,
                (record.covariances.get(t), states),
                (local.covariance, n),
            );
            (0..n).for_each(|i| self.scales[i] = local.covariance[i * n + i]);
        }
        for (mean, kept) in local.columns.chunks_exact_mut(n).zip(&record.means) {
            kernels::copy_vector(size, states, &kept[t * states..], mean);
        }
        if q > 0 {
            self.load_unknown(local.columns, t, record);
        }
        let Shared { sensors, scratch, .. } = &mut self.shared;
        if !PLAIN && !sensors.is_direct() {
            sensors.load(Rows::whole(self.series), t);
        }
        let bank = if PLAIN { Bank::of(self.model, 0) } else { sensors.bank(t) };
        let (cells, mut conditioned) = (self.series[0].row(t), 0);
        if S::FIXED.is_none() && is_new && cells.len() >= blocked::FEWEST {
            conditioned = blocked::condition(
                n,
                local.covariance,
                bank,
                cells,
                &mut self.gains,
                scratch,
                &mut |channel, known| self.inverses[channel] = known[1],
            );
        }
        for (channel, &cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_nan()) {
            let (sensor, gain) = (bank.sensor(n, channel), &mut self.gains[channel * n..][..n]);
            if is_new && channel >= conditioned {
                self.inverses[channel] = kernels::condition(
                    size,
                    local.covariance,
                    sensor,
                    &mut self.scales,
                    gain,
                    local.work,
                )[1];
            }
            for (column, mean) in local.columns.chunks_exact_mut(n).take(count + q).enumerate() {
                let value = if PLAIN {
                    cell
                } else if column < count {
                    sensors.value(&Rows::whole(self.series), column, t, channel)
                } else {
                    0.0
                };
                self.innovations[channel * (count + q) + column] =
                    kernels::correct(size, mean, sensor.loading, value, gain);
            }
        }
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
