//! The smoother.
//!
//! Going back, r and N sum up what later rows say of the state: its mean is a + Pr, and its
//! covariance P − PNP. Before δ was folded in, it is rescaled to have mean 0 and variance I given
//! the rows up to the fold. The columns of X then get an r of their own, and B = NX carries the
//! later rows' effect on the covariance of δ with the states.

use gauss_core::Error;
use gauss_core::kernel::{Fixed, Size};

use super::detail::{Detail, Disturbance};
use super::forward::{self, Shared};
use super::kernels::{self, add_outer, add_scaled, combine, dot};
use super::record::{Keep, Record};
use super::sensors::{Bank, Rows};
use super::steady::Watch;
use super::with_padded_size;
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
        && listener.is_none();
    let apart = backward.apart;
    with_padded_size!(model.packed.size, size => backward.run(size, if is_plain { apart } else { steps }, &mut record, &mut listener));
    Ok(record)
}

struct Backward<'a> {
    model: &'a Model,
    series: &'a [Series<'a>],
    shared: Shared<'a>,
    /// The rows for which δ was kept apart.
    apart: usize,
    /// For each channel: its gain, the inverse of its variance, and each column's innovation.
    gains: Vec<f64>,
    inverses: Vec<f64>,
    innovations: Vec<f64>,
    scales: Vec<f64>,
    watch: Watch,
    /// The posterior of δ: its mean for each series, and its covariance.
    delta: Vec<f64>,
    delta_covariance: Vec<f64>,
    /// For a listener: the [`Disturbance`] with its columns for δ, as they were before moving back.
    next_scores: Vec<f64>,
    next_information: Vec<f64>,
    cross: Vec<f64>,
    cell_scores: Vec<f64>,
    cell_information: Vec<f64>,
    /// The columns' smoothed values, and scratch space for δ's terms.
    smoothed: Vec<f64>,
    weighted: Vec<f64>,
}

/// What a fast loop keeps in registers.
struct Local<'l> {
    /// P after the row, N, the smoothed covariance, and scratch space.
    covariance: &'l mut [f64],
    information: &'l mut [f64],
    result: &'l mut [f64],
    work: &'l mut [f64],
    /// The filtered columns: each series' mean, then X.
    columns: &'l mut [f64],
    /// Their r, then B.
    scores: &'l mut [f64],
    /// The rows in a row that share one P, and whether N has settled under them.
    run: usize,
    is_steady: bool,
    /// The row whose room held the P that is loaded.
    loaded: Option<u32>,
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
            delta_covariance: (0..q * q).map(|at| f64::from(at % (q + 1) == 0)).collect(),
            next_scores: columns(),
            next_information: vec![0.0; n * n],
            cross: vec![0.0; n * n],
            cell_scores: vec![0.0; m * (count + 2 * q)],
            cell_information: vec![0.0; m],
            smoothed: columns(),
            weighted: vec![0.0; n],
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
            for t in (general..steps).rev() {
                self.step::<S, true>(size, &mut local, t, record, &mut None);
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

        if q > 0 && t + 1 == self.apart && self.shared.is_folded {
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

        for (channel, _) in
            self.series[0].row(t).iter().enumerate().rev().filter(|(_, cell)| !cell.is_nan())
        {
            let bank = if PLAIN { Bank::of(self.model, 0) } else { self.shared.sensors.bank(t) };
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
            if !is_steady {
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
            if self.model.packed.may_be_exact {
                (0..n).for_each(|i| self.scales[i] = local.covariance[i * n + i]);
            }
        }
        for (mean, kept) in local.columns.chunks_exact_mut(n).zip(&record.means) {
            kernels::copy_vector(size, states, &kept[t * states..], mean);
        }
        if q > 0 {
            self.load_unknown(local.columns, t, record);
        }
        let sensors = &mut self.shared.sensors;
        if !PLAIN && !sensors.is_direct() {
            sensors.load(Rows::whole(self.series), t);
        }
        let bank = if PLAIN { Bank::of(self.model, 0) } else { sensors.bank(t) };
        for (channel, &cell) in
            self.series[0].row(t).iter().enumerate().filter(|(_, cell)| !cell.is_nan())
        {
            let (sensor, gain) = (bank.sensor(n, channel), &mut self.gains[channel * n..][..n]);
            if is_new {
                self.inverses[channel] = kernels::condition(
                    size,
                    local.covariance,
                    sensor,
                    &self.scales,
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

    /// Sets the columns of X at row t for the rescaled δ, and moves each mean to δ's posterior mean.
    fn load_unknown(&mut self, columns: &mut [f64], t: usize, record: &Record) {
        let (n, unknown) = (self.model.packed.size, &mut self.shared.unknown);
        let (length, (means, own)) =
            (unknown.count * n, columns.split_at_mut(self.series.len() * n));
        unknown.columns.copy_from_slice(&record.unknown[t * length..][..length]);
        unknown.separate();
        means
            .chunks_exact_mut(n)
            .enumerate()
            .for_each(|(series, mean)| unknown.add_mean(series, mean));
        unknown.standardize();
        own[..length].copy_from_slice(&unknown.separated);
        for (mean, delta) in means.chunks_exact_mut(n).zip(self.delta.chunks_exact(unknown.count)) {
            delta
                .iter()
                .zip(own.chunks_exact(n))
                .for_each(|(&weight, column)| gauss_core::vector::add_scaled(mean, weight, column));
        }
    }

    /// At the fold: the posterior of δ is N(Xᵀr, I − XᵀNX), and B starts as NX.
    #[inline(always)]
    fn unfold(&mut self, size: impl Size, local: &mut Local, record: &Record) {
        let (n, q, count) = (size.get(), self.shared.unknown.count, self.series.len());
        self.load_unknown(local.columns, self.apart, record);
        let (own, (scores, carried)) =
            (&local.columns[count * n..], local.scores.split_at_mut((count + q) * n));
        for k in 0..q {
            combine(size, local.information, &own[k * n..], &mut carried[k * n..]);
            (0..count).for_each(|series| {
                self.delta[series * q + k] = dot(size, &own[k * n..], &scores[series * n..])
            });
            (0..q).for_each(|l| {
                self.delta_covariance[k * q + l] -= dot(size, &own[l * n..], &carried[k * n..])
            });
        }
    }

    #[inline(always)]
    fn tell(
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

/// Adds `sign` times δ's share of the covariance of two quantities, G₁ΣG₂ᵀ − K₁G₂ᵀ − G₁K₂ᵀ. Each
/// is given by its columns G, its loadings on δ, and then K, its image of B.
#[inline(always)]
fn add_delta_terms(
    size: impl Size,
    target: &mut [f64],
    sign: f64,
    (left, right): (&[f64], &[f64]),
    covariance: &[f64],
    work: &mut [f64],
) {
    let (n, q) = (size.get(), covariance.len().isqrt());
    for k in 0..q {
        work.iter_mut().zip(&left[(q + k) * n..]).for_each(|(entry, image)| *entry = -image);
        for l in 0..q {
            add_scaled(size, work, covariance[k * q + l], &left[l * n..]);
        }
        add_outer(size, target, sign, work, &right[k * n..]);
        add_outer(size, target, -sign, &left[k * n..], &right[(q + k) * n..]);
    }
}
