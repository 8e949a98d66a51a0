//! A matrix as colours.

use std::collections::BTreeMap;
use std::io::{self, Write};

use gauss_core::{Names, random};
use rand::RngExt;

use super::axes::{self, TICK_FONT};
use super::colour::{self, FAINT, INK};
use super::svg::{Area, Font, HEADING, MARGIN, Svg, shorten};

/// The most rows, and the most columns, that are drawn.
const MAX_SIDE: usize = 200;
/// The shades on each side of zero.
const SHADES: f64 = 32.0;
const NAME_FONT: Font = Font::new(13.0);

/// Draws `value(row, column)` on a scale that is symmetric about zero. What is not finite is grey.
///
/// Past 200 rows or columns, it shows one from each of 200 equal runs, and says so. Every cell is
/// then still a true entry, where an average would cancel signs. So `value` is called at most
/// 40,000 times.
pub(crate) fn heat_map(
    out: &mut dyn Write,
    title: &str,
    row_names: &Names,
    column_names: &Names,
    value: impl Fn(usize, usize) -> f64,
) -> io::Result<()> {
    let (rows, columns) = (Side::new(row_names), Side::new(column_names));
    let (height, width) = (rows.names.len(), columns.names.len());
    let cells = rows.indices.iter().flat_map(|&i| columns.indices.iter().map(move |&j| (i, j)));
    let values = Vec::from_iter(cells.map(|(i, j)| value(i, j)));
    let largest = axes::range(values.iter().map(|value| value.abs())).map(|range| range.1);
    let largest = largest.filter(|&largest| largest > 0.0).unwrap_or(1.0);

    // Whole pixels leave no seams between the cells.
    let pitch = |count: usize, most: f64| (800.0 / count as f64).floor().min(most);
    let (across, down) =
        (pitch(width, 72.0), pitch(height, if row_names == column_names { 72.0 } else { 34.0 }));
    let is_turned = columns.longest + 6.0 > across;
    let left = (MARGIN + rows.longest + 10.0).ceil();
    let top = (HEADING + if is_turned { columns.longest + 10.0 } else { 24.0 }).ceil();
    let map =
        Area { left, top, right: left + across * width as f64, bottom: top + down * height as f64 };
    let is_sampled = height < row_names.len() || width < column_names.len();
    let sampled =
        if is_sampled { ", sampled evenly. The scale is that of these cells" } else { "" };
    let caption = format!("{} and {}{sampled}.", rows.describe("row"), columns.describe("column"));
    let key_height = map.height().clamp(140.0, 300.0);
    let page = [
        (map.right + 130.0).max(if is_sampled { 760.0 } else { 520.0 }),
        map.bottom.max(top + key_height) + MARGIN,
    ];
    let mut svg = Svg::new(page[0], page[1], title, &caption);

    let mut shapes = BTreeMap::<String, String>::new();
    for (at, value) in values.iter().enumerate() {
        let shade = (value / largest * SHADES).round() / SHADES;
        let fill = if value.is_finite() { colour::signed(shade) } else { FAINT.into() };
        *shapes.entry(fill).or_default() += &format!("M{} {}h1v1h-1z", at % width, at / width);
    }
    for (fill, shape) in shapes {
        svg.element(&format!(
            r#"<path transform="translate({left} {top}) scale({across} {down})" shape-rendering="crispEdges" fill="{fill}" d="{shape}"/>"#
        ));
    }
    let centre =
        |i: usize, j: usize| [left + across * (j as f64 + 0.5), top + down * (i as f64 + 0.5)];
    if across >= 50.0 && down >= 18.0 {
        for (at, &value) in values.iter().enumerate().filter(|(_, value)| value.is_finite()) {
            let ink = if value.abs() > 0.65 * largest { "#fff" } else { INK };
            svg.text(
                centre(at / width, at % width),
                &brief(value, largest),
                NAME_FONT.centred().coloured(ink),
            );
        }
    }
    for (i, name) in rows.spaced(down) {
        svg.text([left - 8.0, centre(i, 0)[1]], name, NAME_FONT.ending());
    }
    for (j, name) in columns.spaced(across) {
        match is_turned {
            true => svg.text([centre(0, j)[0], top - 8.0], name, NAME_FONT.turned(-90.0)),
            false => svg.text([centre(0, j)[0], top - 14.0], name, NAME_FONT.centred()),
        }
    }
    let key =
        Area { left: map.right + 24.0, top, right: map.right + 40.0, bottom: top + key_height };
    draw_key(&mut svg, key, largest);
    svg.write(out)
}

/// The rows, or the columns, that are drawn.
struct Side {
    indices: Vec<usize>,
    names: Vec<String>,
    longest: f64,
    count: usize,
}

impl Side {
    /// A random place in each run keeps a periodic pattern from passing for a constant one. Sides of
    /// one length get the same places, so a square matrix keeps its diagonal.
    fn new(all: &Names) -> Self {
        let (count, mut rng) = (all.len(), random::seeded(1));
        let shown = count.min(MAX_SIDE);
        let pick = |run: usize| rng.random_range(run * count / shown..(run + 1) * count / shown);
        let indices = Vec::from_iter((0..shown).map(pick));
        let names = Vec::from_iter(indices.iter().map(|&index| shorten(&all.get(index), 24)));
        let longest = names.iter().map(|name| NAME_FONT.width(name)).fold(0.0, f64::max);
        Self { indices, names, longest, count }
    }

    fn describe(&self, noun: &str) -> String {
        let all = crate::display::count(self.count, noun);
        if self.names.len() < self.count { format!("{} of {all}", self.names.len()) } else { all }
    }

    /// As many names as can be read at this pitch.
    fn spaced(&self, pitch: f64) -> impl Iterator<Item = (usize, &String)> {
        self.names.iter().enumerate().step_by((13.0 / pitch).ceil() as usize)
    }
}

/// About three digits of the largest entry.
fn brief(value: f64, largest: f64) -> String {
    let text = match largest {
        0.01..0.1 => format!("{value:.3}"),
        0.1..10.0 => format!("{value:.2}"),
        10.0..100.0 => format!("{value:.1}"),
        100.0..1e5 => format!("{value:.0}"),
        _ => format!("{value:.1e}"),
    };
    axes::with_minus(if text.parse() == Ok(0.0) { text.trim_start_matches('-') } else { &text })
}

fn draw_key(svg: &mut Svg, key: Area, largest: f64) {
    let y = |share: f64| key.centre()[1] - share * key.height() / 2.0;
    for shade in -(SHADES as i32)..SHADES as i32 {
        let share = f64::from(shade) / SHADES;
        // Each shade covers the rest of the last, so that there are no seams.
        svg.rectangle(Area { bottom: y(share), ..key }, &colour::signed(share + 0.5 / SHADES), 1.0);
    }
    for (value, label) in axes::ticks(-largest, largest, axes::round_step(largest / 2.9)) {
        svg.text([key.right + 8.0, y(value / largest)], &label, TICK_FONT);
    }
}
