//! One step of the filter.

use gauss_core::kernel::{Dynamic, Size};
use gauss_core::{Error, Variable};

use super::kernels::{self, Sensor};
use super::record::{Keep, Record};
use super::sensors::{Bank, Rows, Sensors};
use super::start::{Unknown, Worth};
use super::steady::Watch;
use super::tally::Tally;
use super::{blocked, careful};
use crate::Model;

/// A determined cell may differ from its value by this share of the terms that give it.
const AGREEMENT: f64 = 1e-8;

/// Undetermined directions are kept apart once this many steps have not determined any.
const LONG_GAP: usize = 3;

/// The part of the state that a fast loop leaves in memory.
pub(super) struct Shared<'a> {
    pub(super) model: &'a Model,
    pub(super) sensors: Sensors<'a>,
    pub(super) unknown: Unknown,
    pub(super) is_folded: bool,
    /// For each channel: its gain, and its variance with the inverse. NaN marks a missing cell.
    pub(super) gains: Vec<f64>,
    pub(super) variances: Vec<[f64; 2]>,
    /// The states' variances before this row.
    pub(super) scales: Vec<f64>,
    pub(super) watch: Watch,
    pub(super) scratch: Vec<f64>,
}

/// The part that it keeps in registers.
pub(super) struct Local<'l> {
    pub(super) covariance: &'l mut [f64],
    pub(super) work: &'l mut [f64],
    pub(super) means: &'l mut [f64],
    /// Each series' sum of squared standardised innovations.
    pub(super) squares: &'l mut [f64],
    pub(super) tally: &'l mut Tally,
}

impl Shared<'_> {
    /// Moves from the row before to row t, and takes its cells. `PLAIN` compiles out what
    /// the plain loop has no use for.
    #[inline(always)]
    pub(super) fn step<S: Size, const PLAIN: bool>(
        &mut self,
        size: S,
        local: &mut Local,
        rows: Rows,
        t: usize,
        record: &mut Record,
    ) -> Result<(), Error> {
        let (n, model, cells) = (size.get(), self.model, rows.cells(0, t));
        let states = model.packed.states;
        let has_same_gaps = cells
            .iter()
            .zip(&self.variances)
            .fold(true, |same, (cell, known)| same & (cell.is_nan() == known[0].is_nan()));
        local.tally.run = (local.tally.run + 1)
            * usize::from(has_same_gaps & (PLAIN || (self.is_folded && model.packed.is_invariant)));
        let is_steady = local.tally.is_steady && has_same_gaps;
        local.tally.is_steady = is_steady;
        if t > 0 {
            self.predict::<S, PLAIN>(size, local, rows, t - 1, record);
        }
        if record.keep == Keep::ForSmoother {
            if is_steady {
                record.covariances.home[t] = record.covariances.home[t - 1];
            } else {
                kernels::copy_corner(
                    size,
                    states,
                    (local.covariance, n),
                    (record.covariances.own(t), states),
                );
            }
            for (mean, kept) in local.means.chunks_exact(n).zip(&mut record.means) {
                kernels::copy_vector(size, states, mean, &mut kept[t * states..]);
            }
            if !PLAIN && !self.is_folded {
                record.unknown.extend_from_slice(&self.unknown.columns);
            }
        }
        if !is_steady {
            if self.watch.is_due(local.tally.run) {
                local.tally.is_steady =
                    self.watch.has_settled(local.tally.run, n, local.covariance);
            }
            (0..n).for_each(|i| self.scales[i] = local.covariance[i * n + i]);
        }
        if !PLAIN && !self.sensors.is_direct() {
            self.sensors.load(rows, t);
        }

        let Self { sensors, unknown, gains, variances, scales, is_folded, scratch, .. } = self;
        let (bank, is_folded) =
            (if PLAIN { Bank::of(model, 0) } else { sensors.bank(t) }, PLAIN || *is_folded);
        let mut conditioned = 0;
        if S::FIXED.is_none() && !is_steady && cells.len() >= blocked::FEWEST {
            conditioned = blocked::condition(
                n,
                local.covariance,
                bank,
                cells,
                gains,
                scratch,
                &mut |channel, known| variances[channel] = known,
            );
        }
        for (channel, ((&cell, gain), known)) in
            cells.iter().zip(gains.chunks_exact_mut(n)).zip(variances).enumerate()
        {
            if cell.is_nan() {
                known[0] = f64::NAN;
                continue;
            }
            let sensor = bank.sensor(n, channel);
            if !is_steady {
                let reach = kernels::reach(size, sensor.loading, scales);
                if channel >= conditioned {
                    *known = kernels::condition(
                        size,
                        local.covariance,
                        sensor,
                        scales,
                        gain,
                        local.work,
                    );
                }
                if known[0] < careful::NEEDED * reach && known[0] > 0.0 {
                    record.least_share =
                        Some(record.least_share.unwrap_or(1.0).min(known[0] / reach));
                    if known[0] < careful::HOPELESS * reach {
                        return Err(too_precise(t, channel));
                    }
                }
            }
            let [variance, inverse] = match is_folded {
                true => *known,
                false => match unknown.observe(sensor.loading, gain, known[0]) {
                    Worth::Variance(variance) => [variance, variance.recip()],
                    Worth::Diffuse(loading) => [loading, 0.0],
                },
            };
            record.is_constrained |= !is_folded && known[0] == 0.0 && variance != 0.0;
            if variance != 0.0 {
                local.tally.count(variance);
            }
            for (series, (mean, squares)) in
                local.means.chunks_exact_mut(n).zip(local.squares.iter_mut()).enumerate()
            {
                let value = if PLAIN { cell } else { sensors.value(&rows, series, t, channel) };
                let innovation = kernels::correct(size, mean, sensor.loading, value, gain);
                let (innovation, terms) =
                    if is_folded { (innovation, 0.0) } else { unknown.correct(series, innovation) };
                if variance == 0.0 {
                    check_agreement(
                        size,
                        innovation,
                        terms + rows.cells(series, t)[channel].abs(),
                        sensor,
                        mean,
                    )
                    .ok_or_else(|| contradiction(t, channel))?;
                    continue;
                }
                *squares += innovation * (innovation * inverse);
                if record.keep == Keep::Innovations && inverse > 0.0 {
                    record.innovations[series][t * cells.len() + channel] =
                        innovation * inverse.sqrt();
                }
            }
            if record.keep == Keep::ForSmoother && (inverse > 0.0 || variance == 0.0) {
                record.last_variances[channel] = variance;
            }
        }

        if record.keep == Keep::Filtered {
            if is_steady {
                record.covariances.home[t] = record.covariances.home[t - 1];
            } else {
                self.write_covariance::<PLAIN>(size, local.covariance, record.covariances.own(t));
            }
            for (series, (mean, kept)) in
                local.means.chunks_exact(n).zip(&mut record.means).enumerate()
            {
                self.write_mean::<PLAIN>(size, series, mean, &mut kept[t * states..]);
            }
        }
        Ok(())
    }

    /// From row t to the next. In a steady state P is left as it is after a row.
    #[inline(always)]
    fn predict<S: Size, const PLAIN: bool>(
        &mut self,
        size: S,
        local: &mut Local,
        rows: Rows,
        t: usize,
        record: &mut Record,
    ) {
        let (n, model, when) =
            (size.get(), self.model, if PLAIN { 0 } else { self.sensors.when(t) });
        let transposed = model.packed.transposed.at(when);
        for (series, mean) in local.means.chunks_exact_mut(n).enumerate() {
            kernels::transform(size, transposed, mean, local.work);
            if !PLAIN && model.packed.has_offsets {
                model.add_offset(true, when, rows.input(model, series, t), 1.0, mean);
            }
        }
        if local.tally.is_steady {
            return;
        }
        kernels::sandwich(
            size,
            model.packed.transition.at(when),
            transposed,
            local.covariance,
            local.work,
        );
        let noise = model.packed.state_noise.at(when);
        (0..n).for_each(|i| {
            kernels::add_scaled(size, &mut local.covariance[i * n..], 1.0, &noise[i * n..])
        });
        if !PLAIN && !self.is_folded {
            self.unknown.predict(transposed);
            if self.unknown.idle_steps > LONG_GAP {
                let keeps = record.keep == Keep::ForSmoother;
                local.tally.logarithm += self
                    .unknown
                    .rebase(t + 1, |operation| record.rebasings.extend(keeps.then_some(operation)));
            }
            self.is_folded = self.unknown.can_fold(local.covariance);
            if self.is_folded {
                self.unknown.add_covariance(local.covariance, n);
                local
                    .means
                    .chunks_exact_mut(n)
                    .enumerate()
                    .for_each(|(series, mean)| self.unknown.add_mean(series, mean));
                record.unknown.extend_from_slice(if record.keep == Keep::ForSmoother {
                    &self.unknown.columns
                } else {
                    &[]
                });
            }
        }
    }

    /// The filtered covariance, with δ's part. It prepares [`Shared::write_mean`].
    #[inline(always)]
    pub(super) fn write_covariance<const PLAIN: bool>(
        &mut self,
        size: impl Size,
        covariance: &[f64],
        target: &mut [f64],
    ) {
        let states = self.model.packed.states;
        kernels::copy_corner(size, states, (covariance, size.get()), (target, states));
        if states == size.get() {
            kernels::tidy(size, target)
        } else {
            kernels::tidy(Dynamic(states), target)
        }
        if !PLAIN && !self.is_folded {
            self.unknown.separate();
            self.unknown.add_covariance(target, states);
        }
    }

    #[inline(always)]
    pub(super) fn write_mean<const PLAIN: bool>(
        &self,
        size: impl Size,
        series: usize,
        mean: &[f64],
        target: &mut [f64],
    ) {
        let states = self.model.packed.states;
        kernels::copy_vector(size, states, mean, target);
        if !PLAIN && !self.is_folded {
            self.unknown.add_mean(series, &mut target[..states]);
        }
    }
}

#[inline(always)]
fn check_agreement(
    size: impl Size,
    innovation: f64,
    terms: f64,
    sensor: Sensor,
    mean: &[f64],
) -> Option<()> {
    let terms = terms + (0..size.get()).map(|i| (sensor.loading[i] * mean[i]).abs()).sum::<f64>();
    (innovation.abs() <= AGREEMENT * terms).then_some(())
}

#[cold]
fn contradiction(t: usize, channel: usize) -> Error {
    Error::Contradiction { variable: Variable::numbered(channel), row: t }
}

#[cold]
fn too_precise(t: usize, channel: usize) -> Error {
    Error::TooPrecise { variable: Variable::numbered(channel), row: t }
}
