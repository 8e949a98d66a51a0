//! The filter.

use std::ops::Range;

use gauss_core::kernel::{Dynamic, Size};
use gauss_core::{Error, LN_TWO_PI, Variable};

use super::cruise::Cruise;
use super::kernels::{self, Sensor};
use super::record::{Keep, Record};
use super::sensors::{Bank, Rows, Sensors};
use super::start::{Unknown, Worth};
use super::steady::Watch;
use super::tally::Tally;
use super::{blocked, careful, with_padded_size};
use crate::model::list_states;
use crate::{Model, Series};

/// A determined cell may differ from its value by this share of the terms that give it.
const AGREEMENT: f64 = 1e-8;

/// Undetermined directions are kept apart once this many steps have not determined any.
const LONG_GAP: usize = 3;

/// Filters series that have the same gaps.
pub(crate) fn forward(model: &Model, series: &[Series], keep: Keep) -> Result<Record, Error> {
    run(model, series, keep).map(|(record, _)| record)
}

pub(super) fn run<'a>(
    model: &'a Model,
    series: &[Series],
    keep: Keep,
) -> Result<(Record, Forward<'a>), Error> {
    let (steps, packed) = (series[0].steps(), &model.packed);
    if steps > u32::MAX as usize {
        return Err(Error::Invalid("a series is limited to 2³² rows".into()));
    }
    let mut forward = Forward::new(model, series.len());
    let mut record = Record::new(keep, series.len(), steps, packed.states, packed.channels);
    let can_be_plain =
        series.len() == 1 && packed.is_invariant && forward.shared.sensors.is_direct();
    let mut t = 0;
    while t < steps && !(can_be_plain && forward.shared.is_folded) {
        let end = if can_be_plain { t + 1 } else { steps };
        forward.advance(Rows::whole(series), t..end, &mut record)?;
        t = end;
    }
    with_padded_size!(packed.size, size => forward.advance_plainly(size, series, t..steps, &mut record))?;
    record.log_likelihoods =
        (0..series.len()).map(|index| forward.log_likelihood(index)).collect::<Result<_, _>>()?;
    Ok((record, forward))
}

/// The filter's state after some rows.
pub(crate) struct Forward<'a> {
    pub(super) shared: Shared<'a>,
    /// As in [`Local`].
    covariance: Vec<f64>,
    work: Vec<f64>,
    means: Vec<f64>,
    squares: Vec<f64>,
    tally: Tally,
    /// What [`Forward::step_one`] keeps: nothing.
    idle: Option<Record>,
}

/// The part of the state that a fast loop leaves in memory.
pub(super) struct Shared<'a> {
    model: &'a Model,
    pub(super) sensors: Sensors<'a>,
    pub(super) unknown: Unknown,
    pub(super) is_folded: bool,
    /// For each channel: its gain, and its variance with the inverse. NaN marks a missing cell.
    gains: Vec<f64>,
    variances: Vec<[f64; 2]>,
    /// The states' variances before this row.
    scales: Vec<f64>,
    watch: Watch,
    pub(super) scratch: Vec<f64>,
}

/// The part that it keeps in registers.
struct Local<'l> {
    covariance: &'l mut [f64],
    work: &'l mut [f64],
    means: &'l mut [f64],
    /// Each series' sum of squared standardised innovations.
    squares: &'l mut [f64],
    tally: &'l mut Tally,
}

impl<'a> Forward<'a> {
    pub(crate) fn new(model: &'a Model, series: usize) -> Self {
        let (n, m, unknown) = (model.packed.size, model.channels(), Unknown::new(model, series));
        let mean = Vec::from_iter((0..n).map(|i| model.prior.mean.get(i).copied().unwrap_or(0.0)));
        let shared = Shared {
            model,
            sensors: Sensors::new(model, series),
            is_folded: unknown.count == 0,
            unknown,
            gains: vec![0.0; m * n],
            variances: vec![[f64::NAN; 2]; m],
            scales: vec![0.0; n],
            watch: Watch::new(n),
            scratch: blocked::scratch(n),
        };
        let tally = Tally { cells: 0, product: 1.0, logarithm: 0.0, run: 0, is_steady: false };
        let (covariance, idle) = (vec![0.0; n * n], Some(Record::new(Keep::Nothing, 0, 0, 0, m)));
        Self {
            shared,
            work: covariance.clone(),
            covariance,
            means: mean.repeat(series),
            squares: vec![0.0; series],
            tally,
            idle,
        }
    }

    /// Takes the first of these rows.
    pub(crate) fn step_one(&mut self, rows: Rows) -> Result<(), Error> {
        let Some(mut idle) = self.idle.take() else {
            return Err(Error::Invalid("the filter has already failed".into()));
        };
        self.advance(rows, rows.first..rows.first + 1, &mut idle)?;
        self.idle = Some(idle);
        Ok(())
    }

    fn advance(
        &mut self,
        data: Rows,
        rows: Range<usize>,
        record: &mut Record,
    ) -> Result<(), Error> {
        let Self { shared, covariance, work, means, squares, tally, .. } = self;
        let mut local = Local { covariance, work, means, squares, tally };
        with_padded_size!(shared.model.packed.size, size => {
            for t in rows {
                shared.step::<_, false>(size, &mut local, data, t, record)?;
            }
            Ok(())
        })
    }

    /// The same steps for one series with constant matrices and nothing left of the start.
    #[inline(always)]
    fn advance_plainly<S: Size>(
        &mut self,
        size: S,
        series: &[Series],
        rows: Range<usize>,
        record: &mut Record,
    ) -> Result<(), Error> {
        if rows.is_empty() {
            return Ok(());
        }
        let (n, series) = (size.get(), [series[0]]);
        let (mut covariance, mut work, mut mean) = (size.buffer(), size.buffer(), size.buffer());
        let (covariance, work, means) = (
            S::entries_mut(&mut covariance),
            S::entries_mut(&mut work),
            &mut S::entries_mut(&mut mean)[..n],
        );
        covariance.copy_from_slice(&self.covariance);
        means.copy_from_slice(&self.means);
        let (mut squares, mut tally) = ([self.squares[0]], self.tally);
        let mut local = Local { covariance, work, means, squares: &mut squares, tally: &mut tally };
        let mut t = rows.start;
        while t < rows.end {
            self.shared.step::<_, true>(size, &mut local, Rows::whole(&series), t, record)?;
            t += 1;
            let Shared { model, gains, variances, .. } = &self.shared;
            // A determined cell must be checked in every row, which only the full step does.
            if local.tally.is_steady && variances.iter().all(|known| known[0] != 0.0) {
                let cruise = Cruise { size, model, series: series[0], gains };
                let (taken, squares) =
                    cruise.forward(t, variances, local.means, local.work, record);
                for known in variances.iter().filter(|known| taken > 0 && !known[0].is_nan()) {
                    local.tally.cells += taken;
                    local.tally.logarithm += taken as f64 * known[0].ln();
                }
                local.squares[0] += squares;
                t += taken;
            }
        }
        self.covariance.copy_from_slice(local.covariance);
        self.means.copy_from_slice(local.means);
        (self.squares[0], self.tally) = (squares[0], tally);
        Ok(())
    }

    /// The first series' moments after the last row.
    pub(crate) fn read(&mut self, mean: &mut [f64], covariance: &mut [f64]) {
        let size = Dynamic(self.shared.model.packed.size);
        self.shared.write_covariance::<false>(size, &self.covariance, covariance);
        self.shared.write_mean::<false>(size, 0, &self.means, mean);
    }

    pub(crate) fn log_likelihood(&self, series: usize) -> Result<f64, Error> {
        let Shared { model, unknown, .. } = &self.shared;
        let undetermined = Vec::from_iter(unknown.undetermined().map(|k| model.prior.diffuse[k]));
        let Tally { cells, product, logarithm, .. } = self.tally;
        let total =
            -0.5 * (cells as f64 * LN_TWO_PI + logarithm + product.ln() + self.squares[series]);
        if !total.is_finite()
            || !self.means.iter().chain(&self.covariance).all(|value| value.is_finite())
        {
            return Err(Error::Invalid(
                "the filter overflowed: a cell is infinite, or an unstable state ran for too \
                 long unseen"
                    .into(),
            ));
        } else if !undetermined.is_empty() {
            let states = list_states(&undetermined);
            return Err(Error::Invalid(format!(
                "the data never determine the diffuse {states}: give a known or stationary \
                 initial_covariance"
            )));
        }
        Ok(total)
    }
}

impl Shared<'_> {
    /// Moves from the row before to row t, and takes its cells. `PLAIN` compiles out what
    /// [`Forward::advance_plainly`] has no use for.
    #[inline(always)]
    fn step<S: Size, const PLAIN: bool>(
        &mut self,
        size: S,
        local: &mut Local,
        rows: Rows,
        t: usize,
        record: &mut Record,
    ) -> Result<(), Error> {
        let (n, model, cells) = (size.get(), self.model, rows.cells(0, t));
        let (states, when) = (model.packed.states, if PLAIN { 0 } else { t });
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
        if record.keep == Keep::Predicted {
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
            (if PLAIN { Bank::of(model, when) } else { sensors.bank(t) }, PLAIN || *is_folded);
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
            if record.keep == Keep::Predicted && (inverse > 0.0 || variance == 0.0) {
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
        let (n, model, when) = (size.get(), self.model, if PLAIN { 0 } else { t });
        let transposed = model.packed.transposed.at(when);
        for (series, mean) in local.means.chunks_exact_mut(n).enumerate() {
            kernels::transform(size, transposed, mean, local.work);
            if !PLAIN && model.packed.has_offsets {
                model.add_offset(true, t, rows.input(model, series, t), 1.0, mean);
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
                let keeps = record.keep == Keep::Predicted;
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
                record.unknown.extend_from_slice(if record.keep == Keep::Predicted {
                    &self.unknown.columns
                } else {
                    &[]
                });
            }
        }
    }

    /// The filtered covariance, with δ's part. It prepares [`Shared::write_mean`].
    #[inline(always)]
    fn write_covariance<const PLAIN: bool>(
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
    fn write_mean<const PLAIN: bool>(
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
    Error::Invalid(format!(
        "in row {}, the value of column {} is predicted too precisely for double precision; \
         make its observation_noise larger, or exactly 0",
        t + 1,
        channel + 1
    ))
}
