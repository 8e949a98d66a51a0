//! Names beside nodes, wherever they hide least.

use super::svg::{Area, Font, Point};

/// The sides of a node, from the most readable.
const SIDES: [Point; 8] = [
    [0.0, -1.0],
    [0.0, 1.0],
    [1.0, 0.0],
    [-1.0, 0.0],
    [1.0, -1.0],
    [-1.0, -1.0],
    [1.0, 1.0],
    [-1.0, 1.0],
];

/// What labels must keep clear of.
pub(super) struct Labels {
    page: Area,
    radius: f64,
    /// Nodes and earlier labels, which are never covered.
    taken: Vec<Area>,
    /// Points along the edges, which are covered as little as possible.
    ink: Vec<Point>,
}

impl Labels {
    pub(super) fn new(
        page: Area,
        nodes: &[Point],
        radius: f64,
        edges: impl Iterator<Item = [Point; 2]>,
    ) -> Self {
        let along = |[from, to]: [Point; 2]| {
            let steps = ((to[0] - from[0]).abs().max((to[1] - from[1]).abs()) / 6.0).ceil();
            let at =
                move |step| [0, 1].map(|k| from[k] + (to[k] - from[k]) * f64::from(step) / steps);
            (1..steps as u32).map(at)
        };
        let taken = nodes.iter().map(|&node| Area::around(node, 1.6 * radius, 1.6 * radius));
        Self { page, radius, taken: taken.collect(), ink: edges.flat_map(along).collect() }
    }

    /// Takes a free area for `name` beside its node, if there is one.
    pub(super) fn place(&mut self, [x, y]: Point, name: &str, size: f64) -> Option<Area> {
        let (width, height) = (Font::new(size).width(name) + 2.0, 1.15 * size);
        let beside = |([across, down], gap): (Point, f64)| {
            let gap = gap * if across * down == 0.0 { 1.0 } else { 0.7 };
            let centre = [x + across * (gap + width / 2.0), y + down * (gap + height / 2.0)];
            Area::around(centre, width, height)
        };
        let is_free = |area: &Area| {
            self.page.contains([area.left, area.top])
                && self.page.contains([area.right, area.bottom])
                && !self.taken.iter().any(|other| other.overlaps(area))
        };
        let hidden = |area: &Area| {
            let margin = Area::around(area.centre(), width + self.radius, height + self.radius);
            self.ink.iter().filter(|&&point| margin.contains(point)).count()
        };
        let gaps = [self.radius + 3.0, 2.4 * self.radius + 3.0];
        let places = gaps.into_iter().flat_map(|gap| SIDES.map(|side| (side, gap)));
        let best = places.map(beside).filter(is_free).min_by_key(hidden)?;
        self.taken.push(best);
        Some(best)
    }
}
