//! Series with their bands and their data.

use std::io::{self, Write};
use std::ops::Range;

use super::axes::{self, Axis, Plot, TICK_FONT};
use super::colour::{BLUE, FAINT, INK, MUTED, PALE_BLUE};
use super::svg::{Area, Font, HEADING, MARGIN, Svg, shorten};

pub(crate) const MAX_PANELS: usize = 6;
const WIDTH: f64 = 1050.0;
/// Longer series are drawn as the range of each of this many runs of steps.
const MAX_RUNS: usize = 900;
/// The standard deviations on each side of the mean that hold 95%.
const BAND: f64 = 1.959_964;

/// The steps that a panel spans, and their names.
pub(crate) struct Timeline<'a> {
    pub(crate) steps: Range<usize>,
    pub(crate) label: Box<dyn Fn(usize) -> String + 'a>,
}

/// One quantity over time. Whatever is not finite is a gap.
pub(crate) struct Panel<'a> {
    pub(crate) name: String,
    pub(crate) time: Timeline<'a>,
    /// The datum, the mean and the variance at a step.
    pub(crate) at: Box<dyn Fn(usize) -> [f64; 3] + 'a>,
}

type Span = Option<(f64, f64)>;

/// The ranges of a run of steps.
struct Run {
    middle: f64,
    data: Span,
    mean: Span,
    band: Span,
}

/// Draws one panel above another, in time linear in the steps.
pub(crate) fn series(
    out: &mut dyn Write,
    title: &str,
    caption: &str,
    panels: &[Panel],
) -> io::Result<()> {
    let pitch = (760.0 / panels.len() as f64).clamp(170.0, 410.0);
    let height = HEADING + pitch * panels.len() as f64 + 46.0;
    let is_long = panels.iter().any(|panel| panel.time.steps.len() > MAX_RUNS);
    let ranges = if is_long { " Each mark spans the range of several steps." } else { "" };
    let mut svg = Svg::new(WIDTH, height, title, &format!("{caption}{ranges}"));
    let runs = Vec::from_iter(panels.iter().map(runs));
    let ticks = (pitch / 55.0) as usize + 1;
    let heights = Vec::from_iter(runs.iter().map(|runs| value_axis(runs, ticks)));
    let left = MARGIN + heights.iter().map(axes::label_room).fold(0.0, f64::max);
    for (index, ((panel, runs), y)) in panels.iter().zip(&runs).zip(heights).enumerate() {
        let top = HEADING + pitch * index as f64;
        let area =
            Area { left, top: top + 26.0, right: WIDTH - 1.5 * MARGIN, bottom: top + pitch - 32.0 };
        svg.text([MARGIN, top + 10.0], &shorten(&panel.name, 80), Font::new(15.0).bold());
        draw(&mut svg, &Plot { area, x: time_axis(&panel.time), y }, runs, panel.time.steps.len());
    }
    let y = height - 26.0;
    svg.circle([left + 4.0, y], 2.5, INK, "none");
    svg.text([left + 16.0, y], "data", TICK_FONT);
    svg.rectangle(Area::around([left + 90.0, y], 32.0, 16.0), PALE_BLUE, 1.0);
    svg.line(&[[left + 75.0, y], [left + 105.0, y]], BLUE, 2.4);
    svg.text([left + 116.0, y], "mean and 95% band", TICK_FONT);
    svg.write(out)
}

fn runs(Panel { time, at, .. }: &Panel) -> Vec<Run> {
    let length = time.steps.len().div_ceil(MAX_RUNS).max(1);
    let run = |start: usize| {
        let steps = Vec::from_iter((start..time.steps.end.min(start + length)).map(at));
        let edges = |&[_, mean, variance]: &[f64; 3]| {
            let half = if variance < 0.0 { 0.0 } else { BAND * variance.sqrt() };
            [mean - half, mean + half]
        };
        Run {
            middle: start as f64 + (steps.len() - 1) as f64 / 2.0,
            data: axes::range(steps.iter().map(|step| step[0])),
            mean: axes::range(steps.iter().map(|step| step[1])),
            band: axes::range(steps.iter().flat_map(edges)),
        }
    };
    time.steps.clone().step_by(length).map(run).collect()
}

/// Room for everything but estimates so vague, as a filter's first are, that they would flatten
/// the rest.
fn value_axis(runs: &[Run], ticks: usize) -> Axis {
    let mut widths =
        Vec::from_iter(runs.iter().filter_map(|run| run.band).map(|(low, high)| high - low));
    widths.sort_by(f64::total_cmp);
    let widest = widths.get(widths.len() / 2).map_or(0.0, |usual| 8.0 * usual);
    let spans = |run: &Run| match run.band {
        Some((low, high)) if high - low > widest && widest > 0.0 => [run.data, None, None],
        band => [run.data, run.mean, band],
    };
    Axis::around(runs.iter().flat_map(spans).flatten().flat_map(<[f64; 2]>::from), ticks)
}

fn time_axis(Timeline { steps, label }: &Timeline) -> Axis {
    let longest = [steps.start, steps.start.midpoint(steps.end), steps.end - 1]
        .map(|step| TICK_FONT.width(&shorten(&label(step), 20)));
    let most = (WIDTH - 140.0) / (longest.into_iter().fold(30.0, f64::max) + 40.0);
    let stride = axes::round_step((steps.len() as f64 / most).max(1.0)) as usize;
    // Among years or step numbers, the ticks fall on round ones.
    let past_round =
        label(steps.start).parse::<i64>().map_or(0, |first| first.rem_euclid(stride as i64));
    let first = steps.start + (stride - past_round as usize) % stride;
    let ticks =
        (first..steps.end).step_by(stride).map(|step| (step as f64, shorten(&label(step), 20)));
    let room = 0.5 + 0.005 * steps.len() as f64;
    Axis {
        start: steps.start as f64 - room,
        end: (steps.end - 1) as f64 + room,
        ticks: ticks.collect(),
    }
}

fn draw(svg: &mut Svg, plot: &Plot, runs: &[Run], steps: usize) {
    plot.draw(svg);
    let stretches = |span: fn(&Run) -> Span| {
        let stretches = runs.split(move |run| span(run).is_none()).filter(|runs| !runs.is_empty());
        let ends = move |run: &Run| {
            span(run).map(|(low, high)| [low, high].map(|y| plot.at(run.middle, y)))
        };
        stretches.map(move |runs| Vec::from_iter(runs.iter().filter_map(ends)))
    };
    for band in stretches(|run| run.band) {
        let outline = band.iter().map(|ends| ends[0]).chain(band.iter().rev().map(|ends| ends[1]));
        match band[..] {
            [lone] => svg.line(&lone, PALE_BLUE, 6.0),
            _ => svg.polygon(&Vec::from_iter(outline), PALE_BLUE),
        }
    }
    for data in stretches(|run| run.data) {
        match steps > MAX_RUNS {
            true => data.iter().for_each(|ends| svg.line(ends, MUTED, 0.7)),
            false => svg.line(&Vec::from_iter(data.iter().map(|ends| ends[0])), FAINT, 0.7),
        }
    }
    for mean in stretches(|run| run.mean) {
        let mut points = mean.concat();
        points.dedup();
        let thickness = if points.len() == 1 {
            6.0
        } else if steps <= 150 {
            2.4
        } else {
            1.5
        };
        svg.line(&points, BLUE, thickness);
    }
    for ends in stretches(|run| run.data).flatten().filter(|_| steps <= MAX_RUNS) {
        svg.circle(ends[0], if steps <= 150 { 2.5 } else { 1.5 }, INK, "none");
    }
}
