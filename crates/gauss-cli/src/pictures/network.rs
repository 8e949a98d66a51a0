//! A network, with edges by sign and strength.

use std::io::{self, Write};

use gauss_io::Network;

use super::axes::{self, TICK_FONT};
use super::colour::{self, INK};
use super::labels::Labels;
use super::layout;
use super::selection::SelectionPath;
use super::svg::{Area, Font, HEADING, MARGIN, Svg, shorten};
use super::view::View;

const SIDE_WIDTH: f64 = 330.0;
/// Among more nodes than this, only the best connected are named.
const MAX_ALL_NAMED: usize = 250;
const HUBS: usize = 60;

/// Draws a network whose first attribute is the partial correlation, beside the path that chose it.
/// It costs time linear in the edges.
pub(crate) fn network(
    out: &mut dyn Write,
    whole: &Network,
    path: Option<&SelectionPath>,
) -> io::Result<()> {
    let view = View::of(whole);
    let (width, height, radius, size, thickest) = match view.variables.len() {
        ..=12 => (720.0, 540.0, 10.0, 17.0, 10.0),
        13..=40 => (940.0, 720.0, 7.0, 14.0, 7.0),
        41..=120 => (1200.0, 900.0, 5.0, 12.0, 5.0),
        121..=400 => (1500.0, 1080.0, 4.0, 12.0, 4.0),
        _ => (1500.0, 1080.0, 2.8, 12.0, 2.6),
    };
    let page = Area { left: 8.0, top: HEADING - 8.0, right: width - 8.0, bottom: height - 56.0 };
    let strongest = view.edges.first().map_or(1.0, |edge| edge.2.abs()).max(f64::MIN_POSITIVE);
    let length = |&(i, j, value): &(usize, usize, f64)| (i, j, 1.7 - 0.7 * value.abs() / strongest);
    let inner = Area::around(page.centre(), page.width() - 130.0, page.height() - 5.0 * size);
    let points = layout::arrange(
        view.variables.len(),
        &Vec::from_iter(view.edges.iter().map(length)),
        inner,
    );

    let mut weights = vec![0.0; points.len()];
    for &(i, j, value) in &view.edges {
        weights[i] += value.abs();
        weights[j] += value.abs();
    }
    let mut order = Vec::from_iter(0..points.len());
    order.sort_by(|&a, &b| f64::total_cmp(&weights[b], &weights[a]));
    order.truncate(if points.len() > MAX_ALL_NAMED { HUBS } else { MAX_ALL_NAMED });
    let ends = |&(i, j, _): &(usize, usize, f64)| [points[i], points[j]];
    let mut room = Labels::new(page, &points, radius, view.edges.iter().map(ends));
    let label = |&node: &usize| {
        let name = shorten(&whole.nodes[view.variables[node]], 24);
        Some((room.place(points[node], &name, size)?, name))
    };
    let labels = Vec::from_iter(order.iter().filter_map(label));

    let mut caption = view.caption(whole);
    if labels.len() < points.len() {
        caption += &format!(" {} are named, the best connected first.", labels.len());
    }
    let side = if path.is_some() { SIDE_WIDTH } else { 0.0 };
    let mut svg = Svg::new(width + side, height, "Network of partial correlations", &caption);
    let pen = |value: f64| {
        let share = value.abs() / strongest;
        (colour::signed(value.signum() * (0.3 + 0.7 * share)), 0.7 + (thickest - 0.7) * share)
    };
    for edge in view.edges.iter().rev() {
        let (colour, thickness) = pen(edge.2);
        svg.line(&ends(edge), &colour, thickness);
    }
    points.iter().for_each(|&point| svg.circle(point, radius, INK, "#fff"));
    for (area, name) in &labels {
        svg.rectangle(*area, "#fff", 0.75);
        svg.text(area.centre(), name, Font::new(size).centred());
    }
    if !view.edges.is_empty() {
        draw_key(&mut svg, height - 30.0, strongest, pen);
    }
    if let Some(path) = path {
        let (left, right) = (width + 10.0, width + side - MARGIN);
        path.draw(&mut svg, Area { left, top: HEADING, right, bottom: height.min(640.0) - 16.0 });
    }
    svg.write(out)
}

/// Sample edges of round strengths.
fn draw_key(svg: &mut Svg, y: f64, strongest: f64, pen: impl Fn(f64) -> (String, f64)) {
    let name = "partial correlation";
    svg.text([MARGIN, y], name, TICK_FONT);
    let mut x = MARGIN + TICK_FONT.width(name) + 20.0;
    let unit = 10_f64.powf(strongest.log10().floor());
    let top = (strongest / unit).floor() * unit;
    for value in [-top, -top / 4.0, top / 4.0, top] {
        let value: f64 = format!("{value:.0e}").parse().unwrap_or(value);
        let label =
            &axes::with_minus(&if top < 1e-4 { format!("{value:e}") } else { value.to_string() });
        let (colour, thickness) = pen(value);
        svg.line(&[[x, y], [x + 30.0, y]], &colour, thickness);
        svg.text([x + 40.0, y], label, TICK_FONT);
        x += 64.0 + TICK_FONT.width(label);
    }
}
