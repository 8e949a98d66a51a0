//! Axes with round ticks.

use super::colour::{FAINT, GRID, MUTED};
use super::svg::{Area, Font, Point, Svg};

pub(super) const TICK_FONT: Font = Font::new(13.0).coloured(MUTED);

/// A range of values, and those in it that are marked.
#[derive(Clone)]
pub(super) struct Axis {
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis with a little room around the finite `values`, and about `count` ticks, at least 3.
    pub(super) fn around(values: impl IntoIterator<Item = f64>, count: usize) -> Self {
        let (low, high) = range(values).unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let room = match 0.06 * high - 0.06 * low {
            room if room > 1e-14 * size => room,
            _ if size > 0.0 => 0.1 * size,
            _ => 1.0,
        };
        let (start, end) = (low - room, high + room);
        let marks = |count: usize| ticks(start, end, round_step((end - start) / count as f64));
        let ticks = (count..count + 6).map(marks).find(|ticks| ticks.len() >= 3);
        Self { start, end, ticks: ticks.unwrap_or_default() }
    }

    /// How far along `value` lies, held between 0 and 1.
    fn share(&self, value: f64) -> f64 {
        ((value - self.start) / (self.end - self.start)).clamp(0.0, 1.0)
    }
}

/// The least and the greatest of the finite values.
pub(super) fn range(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The least of 1, 2 and 5 times a power of ten that reaches `least`.
pub(super) fn round_step(least: f64) -> f64 {
    let unit = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|m| m * unit).find(|&step| step >= least).unwrap_or(10.0 * unit)
}

/// The multiples of `step` in a range, with just the digits that tell them apart.
pub(super) fn ticks(start: f64, end: f64, step: f64) -> Vec<(f64, String)> {
    let (size, power) = (start.abs().max(end.abs()), (step.log10() + 1e-9).floor());
    let label = |value: f64| match value {
        0.0 => "0".to_owned(),
        _ if (1e-4..1e7).contains(&size) => format!("{value:.0$}", (-power).max(0.0) as usize),
        _ => {
            format!("{value:.0$e}", (value.abs().log10().floor() - power).clamp(0.0, 16.0) as usize)
        }
    };
    let values = (0..50).map(|k| ((start / step).ceil() + f64::from(k)) * step);
    let values = values.take_while(|&value| value <= end && value.is_finite());
    values.map(|value| (value, with_minus(&label(value)))).collect()
}

/// A number with a typographic minus.
pub(super) fn with_minus(number: &str) -> String {
    number.replace('-', "−")
}

/// An area with two axes.
pub(super) struct Plot {
    pub(super) area: Area,
    pub(super) x: Axis,
    pub(super) y: Axis,
}

impl Plot {
    pub(super) fn at(&self, x: f64, y: f64) -> Point {
        let Self { area, .. } = self;
        [area.left + self.x.share(x) * area.width(), area.bottom - self.y.share(y) * area.height()]
    }

    /// Draws the grid, the ticks and their labels.
    pub(super) fn draw(&self, svg: &mut Svg) {
        let Area { left, right, bottom, .. } = self.area;
        for (value, label) in &self.y.ticks {
            let [_, y] = self.at(self.x.start, *value);
            svg.line(&[[left, y], [right, y]], GRID, 1.0);
            svg.text([left - 8.0, y], label, TICK_FONT.ending());
        }
        svg.line(&[[left, bottom], [right, bottom]], FAINT, 1.0);
        for (value, label) in &self.x.ticks {
            let [x, _] = self.at(*value, self.y.start);
            svg.line(&[[x, bottom], [x, bottom + 5.0]], FAINT, 1.0);
            svg.text([x, bottom + 17.0], label, TICK_FONT.centred());
        }
    }

    pub(super) fn name_x(&self, svg: &mut Svg, name: &str) {
        let at = [self.area.centre()[0], self.area.bottom + 40.0];
        svg.text(at, name, Font::new(14.0).coloured(MUTED).centred());
    }
}

/// The room that the labels of a vertical axis need.
pub(super) fn label_room(axis: &Axis) -> f64 {
    axis.ticks.iter().map(|(_, label)| TICK_FONT.width(label)).fold(0.0, f64::max) + 8.0
}
