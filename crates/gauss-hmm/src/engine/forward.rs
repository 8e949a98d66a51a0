//! The filter's pass over the rows.

use std::ops::Range;

use gauss_core::kernel::{Dynamic, Size};
use gauss_core::{Error, LN_TWO_PI};

use super::cruise::Cruise;
use super::record::{Keep, Record};
use super::sensors::{Rows, Sensors};
use super::start::Unknown;
use super::steady::Watch;
use super::step::{Local, Shared};
use super::tally::Tally;
use super::{blocked, with_padded_size};
use crate::model::list_states;
use crate::{Model, Series};

/// Filters series that have the same gaps.
pub(crate) fn forward(model: &Model, series: &[Series], keep: Keep) -> Result<Record, Error> {
    run(model, series, keep).map(|(record, _)| record)
}

pub(super) fn run<'a>(
    model: &'a Model,
    series: &[Series],
    keep: Keep,
) -> Result<(Record, Forward<'a>), Error> {
    let (mut forward, mut record) = Forward::with_record(model, series, 0, keep)?;
    forward.take(series, &mut record)?;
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
    /// The rows that [`Forward::take`] has had.
    taken: usize,
    /// What [`Forward::step_one`] keeps: nothing.
    idle: Option<Record>,
}

impl<'a> Forward<'a> {
    /// A filter of this many `series`, whose first row takes the model's matrices at `origin`.
    pub(crate) fn new(model: &'a Model, series: usize, origin: usize) -> Self {
        let (n, m, unknown) = (model.packed.size, model.channels(), Unknown::new(model, series));
        let mean = Vec::from_iter((0..n).map(|i| model.prior.mean.get(i).copied().unwrap_or(0.0)));
        let shared = Shared {
            model,
            sensors: Sensors::new(model, series, origin),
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
            taken: 0,
            idle,
        }
    }

    /// A filter at the start, and room for what it will keep of these series.
    pub(super) fn with_record(
        model: &'a Model,
        series: &[Series],
        origin: usize,
        keep: Keep,
    ) -> Result<(Self, Record), Error> {
        let (steps, packed) = (series[0].steps(), &model.packed);
        if steps > u32::MAX as usize {
            return Err(Error::Invalid("a series is limited to 2³² rows".into()));
        }
        let record = Record::new(keep, series.len(), steps, packed.states, packed.channels);
        Ok((Self::new(model, series.len(), origin), record))
    }

    /// Takes the rows of these series that it has not had yet.
    pub(super) fn take(&mut self, series: &[Series], record: &mut Record) -> Result<(), Error> {
        let (steps, packed) = (series[0].steps(), &self.shared.model.packed);
        let can_be_plain =
            series.len() == 1 && packed.is_invariant && self.shared.sensors.is_direct();
        let mut t = std::mem::replace(&mut self.taken, steps);
        while t < steps && !(can_be_plain && self.shared.is_folded) {
            let end = if can_be_plain { t + 1 } else { steps };
            self.advance(Rows::whole(series), t..end, record)?;
            t = end;
        }
        with_padded_size!(packed.size, size => self.advance_plainly(size, series, t..steps, record))
    }

    /// From here on the likelihood is that of the later rows, given those so far.
    pub(super) fn restart_likelihood(&mut self) {
        self.tally = Tally { cells: 0, product: 1.0, logarithm: 0.0, ..self.tally };
        self.squares.fill(0.0);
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
