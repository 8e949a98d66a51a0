//! How an iteration's residual fell.

use std::io::{self, Write};

use super::axes::{self, Axis, Plot, TICK_FONT};
use super::colour::{BLUE, RED};
use super::svg::{Area, HEADING, MARGIN, Svg};
use crate::display::count;

/// A longer history is drawn as the range of each of this many runs of sweeps.
const MAX_RUNS: usize = 800;

/// Draws the residual after each sweep, from the first, on a logarithmic scale, with any tolerance
/// as a line. A zero lies on the bottom edge, and what is not finite is a gap.
pub(crate) fn residuals(
    out: &mut dyn Write,
    title: &str,
    residuals: &[f64],
    tolerance: Option<f64>,
) -> io::Result<()> {
    let caption = match residuals.last() {
        Some(last) => {
            format!("The residual is {last:.1e} after {}.", count(residuals.len(), "sweep"))
        }
        None => "No sweep was measured.".into(),
    };
    let mut svg = Svg::new(820.0, 500.0, title, &caption);
    let powers = residuals.iter().chain(&tolerance).map(|residual| residual.log10());
    let (low, high) = axes::range(powers).unwrap_or((-1.0, 0.0));
    let (start, end) = ((low - 0.1).floor(), (high + 0.1).ceil());
    let ticks = axes::ticks(start, end, axes::round_step(((end - start) / 8.0).max(1.0)));
    let y = Axis {
        start,
        end,
        ticks: ticks
            .into_iter()
            .map(|(power, _)| (power, axes::with_minus(&format!("1e{}", power as i32))))
            .collect(),
    };
    let last = residuals.len().max(1) as f64;
    let x = Axis {
        start: 0.0,
        end: 1.02 * last,
        ticks: axes::ticks(0.0, last, axes::round_step((last / 8.0).max(1.0))),
    };
    let area = Area {
        left: MARGIN + axes::label_room(&y),
        top: HEADING + 6.0,
        right: 780.0,
        bottom: 436.0,
    };
    let plot = Plot { area, x, y };
    plot.draw(&mut svg);
    plot.name_x(&mut svg, "sweep");
    if let Some(tolerance) = tolerance.filter(|&tolerance| tolerance > 0.0) {
        let [_, y] = plot.at(0.0, tolerance.log10());
        svg.line(&[[area.left, y], [area.right, y]], RED, 1.2);
        svg.text([area.left + 8.0, y - 11.0], "tolerance", TICK_FONT.coloured(RED));
    }

    let length = residuals.len().div_ceil(MAX_RUNS).max(1);
    let ends = |(index, run): (usize, &[f64])| {
        let (low, high) = axes::range(run.iter().map(|residual| residual.abs()))?;
        Some(
            [high, low]
                .map(|residual| plot.at((index * length + run.len()) as f64, residual.log10())),
        )
    };
    let runs = Vec::from_iter(residuals.chunks(length).enumerate().map(ends));
    for stretch in runs.split(Option::is_none).filter(|stretch| !stretch.is_empty()) {
        let mut points = Vec::from_iter(stretch.iter().flatten().flatten().copied());
        points.dedup();
        svg.line(&points, BLUE, 2.2);
        if residuals.len() <= 60 {
            points.iter().for_each(|&point| svg.circle(point, 3.5, BLUE, "#fff"));
        }
    }
    svg.write(out)
}
