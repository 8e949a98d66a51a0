//! One long series on many threads.
//!
//! A stable filter forgets how it began. So a stretch of rows can be run as a series of its own, from
//! a margin of rows before it, and for the smoother on to a margin after it. That is checked, not
//! assumed: where two stretches meet they must hold the same moments to rounding, or else they are
//! run again as one.

use std::ops::Range;

use gauss_core::parallel;

use super::backward::go_back;
use super::forward::Forward;
use super::record::{Keep, Record};
use super::seam::Moments;
use crate::{Estimates, Model, Series};

/// The multiplications in a pass that repay threads.
const THREADED_WORK: usize = 1 << 19;
/// The filter must forget within this part of the series, which bounds the time spent finding out.
const LONGEST_MEMORY: usize = 24;
/// A series makes more than two stretches only where each is still this many margins long.
const MARGINS_IN_STRETCH: usize = 64;
const MOST_STRETCHES: usize = 64;
/// The rows between looks at whether the filter has forgotten.
const LEG: usize = 16;

/// The likelihood, with the filtered or smoothed estimates that `keep` asks for.
/// `None` leaves the series to one pass, which also words any error.
pub(crate) fn in_stretches(model: &Model, series: Series, keep: Keep) -> Option<Estimates> {
    let (count, margin) = plan(model, series)?;
    let run = |rows| Stretch::run(model, series, keep, rows, margin);
    let cuts = parallel::ranges(0..series.steps(), series.steps().div_ceil(count));
    let mut stretches = parallel::map(cuts, run).into_iter().collect::<Option<Vec<_>>>()?;
    let all_meet = |stretches: &[Stretch]| stretches.array_windows().all(|[a, b]| a.meets(b));
    if !all_meet(&stretches) {
        // Joining mends a long gap at a seam. What is never forgotten needs the one pass.
        stretches = join_where_apart(stretches, run).filter(|joined| all_meet(joined))?;
    }
    let log_likelihood = stretches.iter().map(|stretch| stretch.log_likelihood).sum();
    let parts = stretches.into_iter().flat_map(|Stretch { rows, first, record, .. }| {
        record.into_parts(first, if keep.has_moments() { rows.end } else { first })
    });
    Some(Estimates::new(log_likelihood, parts.collect()))
}

/// Replaces neighbours that do not meet with one `run` over all their rows.
fn join_where_apart(
    stretches: Vec<Stretch>,
    run: impl Fn(Range<usize>) -> Option<Stretch> + Sync,
) -> Option<Vec<Stretch>> {
    let meetings = Vec::from_iter(stretches.array_windows().map(|[a, b]| a.meets(b)));
    let mut spans: Vec<(Range<usize>, Option<Stretch>)> = Vec::new();
    for (stretch, meets) in stretches.into_iter().zip([true].into_iter().chain(meetings)) {
        match spans.last_mut() {
            Some((rows, result)) if !meets => (rows.end, *result) = (stretch.rows.end, None),
            _ => spans.push((stretch.rows.clone(), Some(stretch))),
        }
    }
    parallel::map(spans, |(rows, result)| result.or_else(|| run(rows))).into_iter().collect()
}

/// The number of stretches and the rows in a margin, if cutting the series would pay.
fn plan(model: &Model, series: Series) -> Option<(usize, usize)> {
    let (steps, size) = (series.steps(), model.packed.size);
    if steps < LONGEST_MEMORY * LEG {
        return None;
    }
    // A row costs `size` times less once the covariances have settled, which a margin's have not.
    let saving = if model.packed.is_invariant && has_steady_gaps(series) { size } else { 1 };
    let full_row = size * size * (size + series.channels);
    if steps * (full_row / saving + 16) < THREADED_WORK {
        return None;
    }
    let full_rows = steps / saving;
    let margin = 3 * memory(model, series, full_rows / LONGEST_MEMORY)? / 2;
    let count = (full_rows / (MARGINS_IN_STRETCH * margin)).clamp(2, MOST_STRETCHES);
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
    for taken in (LEG..=limit).step_by(LEG) {
        let [early, late] = filters.each_mut().map(|(first, filter)| {
            filter.take(&[series.rows(*first..middle + taken, model.inputs)], &mut record).ok()?;
            Some(Moments::of_filter(filter))
        });
        if early?.agrees_with(&late?) {
            return Some(taken + LEG);
        }
    }
    None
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
        let (first, smooths) = (rows.start.saturating_sub(margin), keep == Keep::ForSmoother);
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
