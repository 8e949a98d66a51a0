//! The path along which a penalty was chosen.

use gauss_learn::{PathPoint, Selection};

use super::axes::{self, Axis, Plot, TICK_FONT};
use super::colour::{FAINT, INK, MUTED, RED};
use super::svg::{Area, Font, Svg};

/// A selection, and how to show its scores.
pub(crate) struct SelectionPath<'a> {
    pub(crate) selection: &'a Selection,
    /// What the score is called, and what it is multiplied by to be that.
    pub(crate) score_name: &'a str,
    pub(crate) factor: f64,
    /// What the counts of edges are called.
    pub(crate) edges_name: &'a str,
}

impl SelectionPath<'_> {
    /// The score above the number of edges, against the penalty on a logarithmic scale.
    pub(super) fn draw(&self, svg: &mut Svg, area: Area) {
        let (best, path) = (self.selection.best(), &self.selection.path);
        let score = |point: &PathPoint| self.factor * point.score;
        let points = Vec::from_iter(path.iter().filter(|p| p.penalty > 0.0 && p.score.is_finite()));
        let x = penalty_axis(points.iter().map(|point| point.penalty));
        let scores = Axis::around(points.iter().map(|&point| score(point)), 5);
        let mut edges =
            Axis::around(points.iter().map(|p| p.edge_count as f64).chain([0.0, 4.0]), 5);
        edges.ticks.retain(|tick| tick.0.fract() == 0.0);

        let left = area.left + axes::label_room(&scores).max(axes::label_room(&edges));
        let middle = area.top + 0.54 * area.height();
        let upper = Area { left, top: area.top + 28.0, bottom: middle - 34.0, ..area };
        let lower = Area { left, top: middle + 28.0, bottom: area.bottom - 54.0, ..area };
        let chosen_penalty = format!("{:.1e}", best.penalty).parse().unwrap_or(best.penalty);
        let panels = [
            (self.score_name, upper, scores, &score as &dyn Fn(&PathPoint) -> f64),
            (self.edges_name, lower, edges, &|point: &PathPoint| point.edge_count as f64),
        ];
        for (index, (name, frame, y, value)) in panels.into_iter().enumerate() {
            let plot = Plot { area: frame, x: x.clone(), y };
            svg.text([area.left, frame.top - 18.0], name, Font::new(15.0).bold());
            plot.draw(svg);
            let at = |point: &PathPoint| plot.at(point.penalty.log10(), value(point));
            if !points.is_empty() {
                svg.line(&Vec::from_iter(points.iter().map(|&point| at(point))), MUTED, 1.5);
            }
            for point in &points {
                let is_bound = point.is_bound && index == 0;
                svg.circle(
                    at(point),
                    2.0,
                    if is_bound { "#fff" } else { INK },
                    if is_bound { FAINT } else { INK },
                );
            }
            if best.penalty > 0.0 && best.score.is_finite() {
                svg.line(&[[at(&best)[0], frame.top], [at(&best)[0], frame.bottom]], RED, 1.0);
                svg.circle(at(&best), 5.5, RED, "#fff");
            }
            if index == 1 {
                plot.name_x(svg, "penalty");
                let chosen = format!("chosen at {chosen_penalty}");
                svg.text(
                    [frame.right, frame.top - 18.0],
                    &chosen,
                    TICK_FONT.coloured(RED).ending(),
                );
            } else if points.iter().any(|point| point.is_bound) {
                svg.text([frame.right, frame.top - 18.0], "hollow: at least", TICK_FONT.ending());
            }
        }
    }
}

fn penalty_axis(penalties: impl Iterator<Item = f64>) -> Axis {
    let Axis { start, end, .. } = Axis::around(penalties.map(f64::log10), 1);
    let marks = |digits: &[u8]| {
        let powers = start.floor() as i32..=end.ceil() as i32;
        let round =
            powers.flat_map(|power| digits.iter().map(move |digit| format!("{digit}e{power}")));
        let tick = |text: String| {
            let value: f64 = text.parse().ok()?;
            let label = if (1e-4..1e5).contains(&value) { value.to_string() } else { text };
            (start..=end).contains(&value.log10()).then(|| (value.log10(), label))
        };
        Vec::from_iter(round.filter_map(tick))
    };
    let ticks = [&[1, 2, 3, 4, 5, 6, 7, 8, 9][..], &[1, 2, 5], &[1, 3]]
        .into_iter()
        .map(marks)
        .find(|ticks| ticks.len() <= 6)
        .unwrap_or_else(|| marks(&[1]));
    Axis { start, end, ticks }
}
