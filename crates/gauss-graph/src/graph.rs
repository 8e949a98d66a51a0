//! The undirected graph of a model.

use std::ops::Range;

/// An undirected graph in compressed rows.
///
/// Each edge is stored as two *arcs*, one leaving each end. The arcs that leave a node have
/// consecutive numbers, in the order of the nodes that they reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    pub(crate) starts: Vec<u32>,
    pub(crate) targets: Vec<u32>,
}

impl Graph {
    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of edges, which is half the number of arcs.
    pub fn edge_count(&self) -> usize {
        self.targets.len() / 2
    }

    /// The numbers of the arcs that leave `node`.
    #[inline(always)]
    pub fn arcs(&self, node: usize) -> Range<usize> {
        self.starts[node] as usize..self.starts[node + 1] as usize
    }

    /// The node that `arc` reaches.
    #[inline(always)]
    pub fn target(&self, arc: usize) -> usize {
        self.targets[arc] as usize
    }

    /// The neighbours of `node`, in increasing order.
    #[inline]
    pub fn neighbors(&self, node: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.targets[self.arcs(node)].iter().map(|&target| target as usize)
    }

    /// The arc from one node to another, if they are neighbours, in O(log degree).
    pub fn arc(&self, from: usize, to: usize) -> Option<usize> {
        let arcs = (from < self.node_count()).then(|| self.arcs(from))?;
        let found = self.targets[arcs.clone()].binary_search(&to.try_into().ok()?).ok()?;
        Some(arcs.start + found)
    }

    /// Each edge once, as (lower node, higher node), in order.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.node_count()).flat_map(|node| {
            self.neighbors(node).filter(move |&n| n > node).map(move |n| (node, n))
        })
    }

    /// For each arc, the arc that runs the other way, in O(edges).
    pub fn reverse_arcs(&self) -> Vec<u32> {
        let mut next = self.starts.clone();
        let reverse = |&target: &u32| {
            next[target as usize] += 1;
            next[target as usize] - 1
        };
        self.targets.iter().map(reverse).collect()
    }
}
