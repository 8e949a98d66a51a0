//! One step of the smoother.

use gauss_core::kernel::Size;

use super::backward::{Backward, Listener, Local};
use super::kernels::{self, add_scaled, combine, dot};
use super::record::Record;
use super::sensors::{Bank, Rows};
use super::step::Shared;
use super::unfolded::add_delta_terms;
use super::{blocked, careful};

impl Backward<'_> {
    /// Takes (r, N) from before row t + 1 to before row t, and writes row t's result.
    #[inline(always)]
    pub(super) fn step<S: Size, const PLAIN: bool>(
        &mut self,
        size: S,
        local: &mut Local,
        t: usize,
        record: &mut Record,
        listener: &mut Listener,
    ) {
        let (n, packed) = (size.get(), &self.model.packed);
        let when = if PLAIN { 0 } else { self.shared.sensors.when(t) };
        let (count, q) = if PLAIN {
            (1, 0)
        } else {
            (self.series.len(), self.shared.unknown.count * usize::from(t < self.apart))
        };
        let (states, is_last) = (packed.states, t + 1 == record.covariances.steps());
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
            if !PLAIN {
                if (self.is_swamped || record.least_share.is_some()) && !is_last && !is_at_fold {
                    self.step_carefully(n, local, when, record.least_share.is_none());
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
            if !is_steady && careful::NEEDED * self.cell_information[channel] > inverse {
                self.is_swamped |= inverse > 0.0;
            }
        }
        if let Some(listener) = listener.as_mut().filter(|_| !PLAIN) {
            self.tell(size, local, t, (count, q), (is_last, is_steady), listener);
        }
    }

    /// Replaces the `result` with the careful one. A swamped N is mended, if it `can_mend`.
    fn step_carefully(&mut self, n: usize, local: &mut Local, when: usize, can_mend: bool) {
        let (packed, later) = (&self.model.packed, &mut self.later);
        careful::step_back(packed, when, local.covariance, later);
        self.is_swamped &= !careful::confirms(n, later, local.result, packed.state_noise.at(when));
        if self.is_swamped && can_mend {
            careful::mend(n, local.information, [local.covariance, local.result, later]);
        }
        local.result.copy_from_slice(later);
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
