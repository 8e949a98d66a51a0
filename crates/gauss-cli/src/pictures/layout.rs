//! Places for the nodes of a small graph.
//!
//! Each connected part is laid out by stochastic descent on its stress (Zheng, Pawar and Goodman,
//! 2019), so that distances on the page follow those in the graph. The parts are then packed in rows.

use gauss_core::random;
use rand::seq::SliceRandom;

use super::svg::{Area, Point};

/// The rounds of descent: many for a small part, and still enough for a large one.
fn rounds(count: usize) -> usize {
    if count <= 300 { 60 } else { 20 }
}

/// A place in `area` for each of `count` nodes, given edges and their lengths from 1 up. It costs
/// O(count³), and is the same on every run.
pub(super) fn arrange(count: usize, edges: &[(usize, usize, f64)], area: Area) -> Vec<Point> {
    let distances = distances(count, edges);
    let (mut parts, mut is_placed) = (Vec::new(), vec![false; count]);
    for node in 0..count {
        if !is_placed[node] {
            let nodes = Vec::from_iter((node..count).filter(|&k| distances[node][k].is_finite()));
            nodes.iter().for_each(|&k| is_placed[k] = true);
            let points = level(descend(nodes.len(), |i, j| distances[nodes[i]][nodes[j]]));
            parts.push(Part { size: extent(&points), nodes, points });
        }
    }
    parts.sort_by(|a, b| b.size[1].total_cmp(&a.size[1]).then(b.nodes.len().cmp(&a.nodes.len())));

    // Rows of several lengths are tried, for the packing that can be drawn largest.
    let scale = |points: &[Point]| {
        let [width, height] = extent(points);
        [area.width() / width.max(1.0), area.height() / height.max(1.0)]
    };
    let least = |points: &Vec<Point>| scale(points).into_iter().fold(f64::INFINITY, f64::min);
    let widest = parts.iter().map(|part| part.size[0]).fold(1.0, f64::max);
    let lengths = std::iter::successors(Some(widest), |length| Some(1.1 * length)).take(50);
    let packings = lengths.map(|length| pack(&parts, count, length));
    let points = packings.max_by(|a, b| least(a).total_cmp(&least(b))).unwrap_or_default();

    // A little stretching fills the page, and a few nodes are not flung to its corners.
    let most = (1.35 * least(&points)).min(230.0);
    let (scale, size, centre) =
        (scale(&points).map(|s| s.min(most)), extent(&points), area.centre());
    let place = |point: &Point| [0, 1].map(|k| centre[k] + scale[k] * (point[k] - size[k] / 2.0));
    points.iter().map(place).collect()
}

struct Part {
    nodes: Vec<usize>,
    points: Vec<Point>,
    size: Point,
}

/// The lengths of the shortest paths, by Floyd and Warshall.
fn distances(count: usize, edges: &[(usize, usize, f64)]) -> Vec<Vec<f64>> {
    let mut distances = vec![vec![f64::INFINITY; count]; count];
    (0..count).for_each(|node| distances[node][node] = 0.0);
    for &(i, j, length) in edges {
        (distances[i][j], distances[j][i]) = (length, length);
    }
    for via in 0..count {
        let onward = distances[via].clone();
        for row in distances.iter_mut().filter(|row| row[via].is_finite()) {
            let first = row[via];
            row.iter_mut().zip(&onward).for_each(|(best, rest)| *best = best.min(first + rest));
        }
    }
    distances
}

fn descend(count: usize, distance: impl Fn(usize, usize) -> f64) -> Vec<Point> {
    let mut rng = random::seeded(1);
    let mut points = random::standard_normal(&mut rng, 2 * count).as_chunks().0.to_vec();
    let mut pairs = Vec::from_iter(
        (0..count).flat_map(|i| (0..i).map(move |j| (i, j))).map(|(i, j)| (i, j, distance(i, j))),
    );
    let longest = pairs.iter().map(|pair| pair.2).fold(1.0, f64::max);
    let (mut rate, last_rate) = (longest * longest, 0.01);
    let decay = (last_rate / rate).powf(1.0 / rounds(count) as f64);
    for _ in 0..rounds(count) {
        pairs.shuffle(&mut rng);
        for &(i, j, wanted) in &pairs {
            let [dx, dy] = [0, 1].map(|k| points[i][k] - points[j][k]);
            let found = (dx * dx + dy * dy).sqrt().max(1e-9);
            let pull = (rate / (wanted * wanted)).min(1.0) * (found - wanted) / (2.0 * found);
            points[i] = [points[i][0] - pull * dx, points[i][1] - pull * dy];
            points[j] = [points[j][0] + pull * dx, points[j][1] + pull * dy];
        }
        rate *= decay;
    }
    points
}

/// Turns the points to lie as flat as they can, and moves their corner to the origin.
fn level(points: Vec<Point>) -> Vec<Point> {
    let turned = |degrees: u32| {
        let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
        let points =
            Vec::from_iter(points.iter().map(|[x, y]| [cos * x + sin * y, cos * y - sin * x]));
        let corner = [0, 1].map(|k| points.iter().map(|p| p[k]).fold(f64::INFINITY, f64::min));
        Vec::from_iter(points.iter().map(|[x, y]| [x - corner[0], y - corner[1]]))
    };
    (0..180).map(turned).min_by(|a, b| extent(a)[1].total_cmp(&extent(b)[1])).unwrap_or_default()
}

/// The far corner of points whose near corner is the origin.
fn extent(points: &[Point]) -> Point {
    [0, 1].map(|k| points.iter().map(|point| point[k]).fold(0.0, f64::max))
}

/// The parts in centred rows of at most this length.
fn pack(parts: &[Part], count: usize, length: f64) -> Vec<Point> {
    const GAP: f64 = 1.1;
    let mut rows: Vec<(f64, Vec<&Part>)> = Vec::new();
    for part in parts {
        match rows.last_mut().filter(|(used, _)| used + GAP + part.size[0] <= length) {
            Some((used, row)) => {
                *used += GAP + part.size[0];
                row.push(part);
            }
            None => rows.push((part.size[0], vec![part])),
        }
    }
    let longest = rows.iter().map(|row| row.0).fold(0.0, f64::max);
    let (mut points, mut top) = (vec![[0.0; 2]; count], 0.0);
    for (used, row) in rows {
        let (mut left, height) = ((longest - used) / 2.0, row[0].size[1]);
        for part in row {
            for (&node, [x, y]) in part.nodes.iter().zip(&part.points) {
                points[node] = [left + x, top + (height - part.size[1]) / 2.0 + y];
            }
            left += part.size[0] + GAP;
        }
        top += height + GAP;
    }
    points
}
