//! One long series on many threads.
//!
//! A stable filter forgets how it began. So a stretch of rows can be run as a series of its own, from
//! a margin of rows before it, and for the smoother on to a margin after it. That is checked, not
//! assumed: where two stretches meet they must hold the same moments to rounding, or else they are
//! joined and run again.

use std::ops::Range;

use gauss_core::parallel;

use super::backward::go_back;
use super::forward::Forward;
use super::record::{Keep, Record};
use super::seam::Moments;
use crate::{Estimates, Model, Series};

/// The multiplications in a pass that repay threads.
const THREADED_WORK: usize = 1 << 19;
/// The filter must forget within this part of the series, which also bounds the time lost if not.
const LONGEST_MEMORY: usize = 24;
/// A series makes more than two stretches only where each is still this many margins long.
const MARGINS_IN_STRETCH: usize = 64;
const MOST_STRETCHES: usize = 64;
/// The rows between looks at whether the filter has forgotten.
const LEG: usize = 16;

/// The likelihood with the estimates that `keep` names, the smoother's for [`Keep::Predicted`].
/// `None` leaves the series to one pass, which also words any error.
pub(crate) fn in_stretches(model: &Model, series: Series, keep: Keep) -> Option<Estimates> {
    let (count, margin) = plan(model, series)?;
    let run = |rows| Stretch::run(model, series, keep, rows, margin);
    let cuts = parallel::ranges(0..series.steps(), series.steps().div_ceil(count));
    let mut stretches = parallel::map(cuts, run).into_iter().collect::<Option<Vec<_>>>()?;
    while stretches.array_windows().any(|[one, next]| !one.meets(next)) {
        let lengths = stretches.chunk_by(|one, next| !one.meets(next)).map(<[_]>::len);
        let (lengths, mut rest) = (Vec::from_iter(lengths), stretches.into_iter());
        let groups = lengths.into_iter().map(|length| Vec::from_iter(rest.by_ref().take(length)));
        let joined = parallel::map(groups, |mut group| {
            let rows = group.first()?.rows.start..group.last()?.rows.end;
            let intact = group.pop().filter(|last| last.rows == rows);
            drop(group);
            intact.or_else(|| run(rows))
        });
        stretches = joined.into_iter().collect::<Option<_>>()?;
    }
    let log_likelihood = stretches.iter().map(|stretch| stretch.log_likelihood).sum();
    let parts = stretches.into_iter().flat_map(|Stretch { rows, first, record, .. }| {
        record.into_parts(first, if keep.has_moments() { rows.end } else { first })
    });
    Some(Estimates::new(log_likelihood, parts.collect()))
}

/// The number of stretches and the rows in a margin, if cutting the series would pay.
fn plan(model: &Model, series: Series) -> Option<(usize, usize)> {
    let (steps, size) = (series.steps(), model.packed.size);
    if steps < LONGEST_MEMORY * LEG {
        return None;
    }
    // Once the covariances have settled a row costs `size` times less, but a margin does not.
    let (row_cost, margin_cost) =
        if model.packed.is_invariant && has_steady_gaps(series) { (1, size) } else { (size, 1) };
    if steps * (row_cost * size * (size + series.channels) + 16) < THREADED_WORK {
        return None;
    }
    let room = steps / margin_cost;
    let margin = 3 * memory(model, series, room / LONGEST_MEMORY)? / 2;
    let count = (room / (MARGINS_IN_STRETCH * margin)).clamp(2, MOST_STRETCHES);
    Some((1 << count.ilog2(), margin))
}

/// Whether a sample of the rows has the same gaps as the rows after them.
fn has_steady_gaps(series: Series) -> bool {
    let gaps = |t| series.row(t).iter().map(|cell| cell.is_nan());
    // An odd step meets gaps that come in every second row or fourth.
    (1..series.steps()).step_by((series.steps() / 128) | 1).all(|t| gaps(t - 1).eq(gaps(t)))
}

/// The rows after which two filters that began at different ones agree, if that is within `limit`.
fn memory(model: &Model, series: Series, limit: usize) -> Option<usize> {
    let middle = series.steps() / 2;
    let mut record = Record::new(Keep::Nothing, 1, 0, 0, 0);
    let mut filters = [middle - LEG, middle].map(|first| (first, Forward::new(model, 1, first)));
    parallel::ranges(0..limit / LEG * LEG, LEG).find_map(|leg| {
        let [early, late] = filters.each_mut().map(|(first, filter)| {
            let rows = [series.rows(*first..middle + leg.end, model.inputs)];
            filter.take(&rows, &mut record).map(|()| Moments::of_filter(filter))
        });
        match early.ok().zip(late.ok()) {
            Some((early, late)) => early.agrees_with(&late).then_some(Some(leg.end + LEG)),
            None => Some(None),
        }
    })?
}

struct Stretch {
    /// The rows that it answers for.
    rows: Range<usize>,
    /// The row at which its margin and its record begin.
    first: usize,
    record: Record,
    log_likelihood: f64,
    /// At the row before its own, and at its last: the filter's moments, then any smoothed ones.
    seams: [Vec<Moments>; 2],
}

impl Stretch {
    fn run(
        model: &Model,
        series: Series,
        keep: Keep,
        rows: Range<usize>,
        margin: usize,
    ) -> Option<Self> {
        let (first, smooths) = (rows.start.saturating_sub(margin), keep == Keep::Predicted);
        let end = series.steps().min(rows.end + if smooths { margin } else { 0 });
        let up_to = |end| [series.rows(first..end, model.inputs)];
        let (mut filter, mut record) =
            Forward::with_record(model, &up_to(end), first, keep).ok()?;

        filter.take(&up_to(rows.start), &mut record).ok()?;
        let mut before = vec![Moments::of_filter(&mut filter)];
        filter.restart_likelihood();
        filter.take(&up_to(rows.end), &mut record).ok()?;
        let mut after = vec![Moments::of_filter(&mut filter)];
        let log_likelihood = filter.log_likelihood(0).ok()?;
        if smooths {
            filter.take(&up_to(end), &mut record).ok()?;
            go_back(&up_to(end), filter, &mut record, None).ok()?;
            before.push(Moments::of_record(&record, (rows.start - first).saturating_sub(1)));
            after.push(Moments::of_record(&record, rows.end - first - 1));
        }
        // With very precise cells, moments that agree on the states' scales may not on the cells'.
        let is_sound = record.least_share.is_none() || rows.len() == series.steps();
        is_sound.then_some(Self { rows, first, record, log_likelihood, seams: [before, after] })
    }

    fn meets(&self, next: &Self) -> bool {
        self.seams[1].iter().zip(&next.seams[0]).all(|(ours, theirs)| ours.agrees_with(theirs))
    }
}
