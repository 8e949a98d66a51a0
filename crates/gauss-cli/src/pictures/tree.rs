//! A computation tree, from its root down.

use std::io::{self, Write};

use gauss_graph::{ComputationTree, Model};

use super::axes::TICK_FONT;
use super::colour::{BLUE, FAINT, GRID, INK, PALE_BLUE};
use super::svg::{Font, HEADING, MARGIN, Svg, shorten};
use crate::display::count;

const MAX_LEAVES: usize = 128;
const MAX_DEPTH: usize = 12;

/// Draws as many levels as fit of a tree that was built from `model`, with each node under the name
/// of the one that it copies. Its cost does not grow with the rest of the tree.
pub(crate) fn computation_tree(
    out: &mut dyn Write,
    tree: &ComputationTree,
    model: &Model,
) -> io::Result<()> {
    let (parents, depths) = top_levels(tree);
    let (shown, all) = (parents.len(), tree.model().graph().node_count());
    let name = |node: usize| {
        let variables = model.nodes().range(tree.origin(node));
        let end = |variable: usize| shorten(&model.names().get(variable), 16);
        match variables.len() {
            1 => end(variables.start),
            _ => format!("{}–{}", end(variables.start), end(variables.end - 1)),
        }
    };
    // Each node is centred over its leaves. Parents come before their children.
    let mut leaves = vec![0.0; shown];
    for node in (0..shown).rev() {
        leaves[node] = f64::max(leaves[node], 1.0);
        leaves[parents[node]] += if node > 0 { leaves[node] } else { 0.0 };
    }
    let (mut starts, mut next) = (vec![0.0; shown], vec![0.0; shown]);
    for node in 1..shown {
        starts[node] = next[parents[node]];
        next[node] = starts[node];
        next[parents[node]] += leaves[node];
    }

    let font = Font::new(if leaves[0] <= 24.0 { 15.0 } else { 12.0 });
    let longest = (0..shown).map(|node| font.width(&name(node))).fold(0.0, f64::max);
    let (left, deepest) = (MARGIN + 64.0, depths[shown - 1]);
    let span = (leaves[0] * (longest + 22.0)).clamp(640.0, 1560.0);
    let (step, pitch) = (span / leaves[0], (460.0 / deepest.max(1) as f64).clamp(56.0, 100.0));
    let at = |node: usize| {
        [
            left + step * (starts[node] + leaves[node] / 2.0),
            HEADING + 28.0 + pitch * depths[node] as f64,
        ]
    };
    let size = match shown == all {
        true => count(all, "node"),
        false => format!("The top {shown} of {all} nodes"),
    };
    let mut svg = Svg::new(
        left + span + MARGIN,
        at(shown - 1)[1] + 36.0 + if step < longest + 12.0 { longest } else { 0.0 },
        &format!("Computation tree at {}", name(0)),
        &format!(
            "{size}: the walks from the root that never turn straight back. Its copies are dark."
        ),
    );
    for depth in 0..=deepest {
        let y = HEADING + 28.0 + pitch * depth as f64;
        svg.line(&[[left, y], [left + span, y]], GRID, 1.0);
        svg.text([MARGIN, y], &format!("depth {depth}"), TICK_FONT);
    }
    (1..shown).for_each(|node| svg.line(&[at(parents[node]), at(node)], FAINT, 1.5));
    for (node, room) in leaves.iter().map(|count| step * count).enumerate() {
        let is_root = tree.origin(node) == tree.origin(0);
        let (name, [x, y]) = (name(node), at(node));
        if room >= longest + 12.0 {
            let half = (font.width(&name) / 2.0 - 7.0).max(0.01);
            let thickness = (room - 2.0).min(28.0);
            svg.line(
                &[[x - half, y], [x + half, y]],
                if is_root { BLUE } else { PALE_BLUE },
                thickness,
            );
            svg.text([x, y], &name, font.centred().coloured(if is_root { "#fff" } else { INK }));
        } else {
            svg.circle([x, y], 4.5, if is_root { BLUE } else { PALE_BLUE }, BLUE);
            let below = Font::new(step.min(12.0)).ending().turned(-90.0);
            svg.text([x, y + 9.0], &name, below);
        }
    }
    svg.write(out)
}

/// The parent and the depth of the first nodes, which the tree numbers level by level. Only the
/// root's children are ever cut short.
fn top_levels(tree: &ComputationTree) -> (Vec<usize>, Vec<usize>) {
    let children =
        |node: usize| tree.model().graph().neighbors(node).filter(move |&next| next > node);
    let (mut parents, mut depths, mut level, mut leaves) = (vec![0], vec![0], 0..1, 1);
    for depth in 1..=MAX_DEPTH {
        let below = level.flat_map(|node| children(node).map(move |_| node));
        let mut below = Vec::from_iter(below.take(MAX_LEAVES + 1));
        leaves += below.len() - below.chunk_by(|a, b| a == b).count();
        if leaves > MAX_LEAVES && depth > 1 {
            break;
        }
        below.truncate(MAX_LEAVES);
        level = parents.len()..parents.len() + below.len();
        parents.extend(below);
        depths.resize(parents.len(), depth);
    }
    (parents, depths)
}
