//! Sets of nodes that can be updated at the same time, cut into balanced pieces.

use std::ops::Range;

use gauss_core::parallel;
use gauss_graph::Model;

/// A node with more arcs than this is a *hub*, whose arcs are shared among threads in pieces of
/// this size.
pub(crate) const HUB_ARCS: usize = 8192;

#[derive(Debug)]
pub(crate) struct Stage {
    nodes: Vec<u32>,
    pieces: Vec<Range<usize>>,
    pub(crate) hubs: Vec<u32>,
}

impl Stage {
    fn new(model: &Model, mut nodes: Vec<u32>) -> Self {
        let degree = |node: u32| model.graph().arcs(node as usize).len();
        let hubs = nodes.extract_if(.., |&mut node| degree(node) > HUB_ARCS).collect();
        let cost = |node: u32| (degree(node) + 1) * model.nodes().range(node as usize).len().pow(2);
        Self { pieces: parallel::balanced(nodes.len(), |index| cost(nodes[index])), nodes, hubs }
    }

    /// All nodes.
    pub(crate) fn whole(model: &Model) -> Self {
        Self::new(model, (0..model.graph().node_count() as u32).collect())
    }

    /// One stage per colour of a greedy colouring, so that no stage holds two neighbours.
    pub(crate) fn colours(model: &Model) -> Vec<Self> {
        let graph = model.graph();
        let mut colour_of = Vec::with_capacity(graph.node_count());
        let (mut classes, mut last_blocked) = (Vec::<Vec<u32>>::new(), Vec::new());
        for node in 0..graph.node_count() {
            for earlier in graph.neighbors(node).take_while(|&neighbor| neighbor < node) {
                last_blocked[colour_of[earlier] as usize] = node;
            }
            let colour =
                last_blocked.iter().position(|&blocked| blocked != node).unwrap_or_else(|| {
                    classes.push(Vec::new());
                    last_blocked.push(usize::MAX);
                    classes.len() - 1
                });
            classes[colour].push(node as u32);
            colour_of.push(colour as u32);
        }
        classes.into_iter().map(|nodes| Self::new(model, nodes)).collect()
    }

    pub(crate) fn pieces(&self) -> impl Iterator<Item = &[u32]> {
        self.pieces.iter().map(|piece| &self.nodes[piece.clone()])
    }
}
