//! Components, forests and separation, each in O(nodes + edges).

use gauss_core::{DisjointSets, Error};

use crate::equation::Equation;
use crate::{Graph, Model};

const NONE: u32 = u32::MAX;

impl Model {
    /// The sets of variables that J or the `equations`, which may have `extra` variables, connect.
    pub(crate) fn linked_by<'a>(
        &self,
        equations: impl IntoIterator<Item = &'a Equation>,
        extra: usize,
    ) -> DisjointSets {
        let mut sets = DisjointSets::new(self.variable_count() + extra);
        for Equation { terms, .. } in equations {
            terms.iter().for_each(|term| _ = sets.join(terms[0].0, term.0));
        }
        for row in 0..self.variable_count() {
            self.visit_row(row, |column, value| {
                if column < row && value != 0.0 {
                    sets.join(row, column);
                }
            });
        }
        sets
    }

    /// The most variables at one distance from the start of a component. On a mesh or a random
    /// graph, that is about the side of the largest dense block in the factor.
    pub(crate) fn widest_level(&self) -> usize {
        let (mut level, mut widths) = (vec![0; self.nodes.count()], Vec::new());
        for (node, parent) in self.graph.spanning_forest().nodes() {
            level[node] = parent.map_or(widths.len(), |parent| level[parent] + 1);
            widths.resize(widths.len().max(level[node] + 1), 0);
            widths[level[node]] += self.nodes.range(node).len();
        }
        widths.into_iter().max().unwrap_or(0)
    }
}

/// A breadth-first tree for each connected component.
#[derive(Clone, Debug)]
pub struct SpanningForest {
    order: Vec<u32>,
    parent: Vec<u32>,
    roots: usize,
}

impl SpanningForest {
    /// Every node with its parent, one component after another, parents first.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (usize, Option<usize>)> {
        self.order.iter().map(|&node| {
            let parent = self.parent[node as usize];
            (node as usize, (parent != node).then_some(parent as usize))
        })
    }

    /// The number of connected components.
    pub fn component_count(&self) -> usize {
        self.roots
    }
}

impl Graph {
    /// Roots each component at its lowest node.
    pub fn spanning_forest(&self) -> SpanningForest {
        let n = self.node_count();
        let mut forest =
            SpanningForest { order: Vec::with_capacity(n), parent: vec![NONE; n], roots: 0 };
        for root in 0..n {
            if forest.parent[root] == NONE {
                forest.roots += 1;
                self.search(root, &mut forest.parent, &mut forest.order);
            }
        }
        forest
    }

    /// Appends to `order` all that `root` reaches through nodes that have no parent yet.
    fn search(&self, root: usize, parent: &mut [u32], order: &mut Vec<u32>) {
        let mut next = order.len();
        parent[root] = root as u32;
        order.push(root as u32);
        while let Some(&node) = order.get(next) {
            next += 1;
            for neighbor in self.neighbors(node as usize) {
                if parent[neighbor] == NONE {
                    parent[neighbor] = node;
                    order.push(neighbor as u32);
                }
            }
        }
    }

    /// The number of each node's connected component, counted from 0 in order of lowest node.
    pub fn components(&self) -> Vec<usize> {
        let mut labels = vec![0; self.node_count()];
        let mut count = 0;
        for (node, parent) in self.spanning_forest().nodes() {
            count += usize::from(parent.is_none());
            labels[node] = count - 1;
        }
        labels
    }

    /// Whether the graph has no loop.
    pub fn is_forest(&self) -> bool {
        self.as_forest().is_some()
    }

    /// The graph itself with its components rooted, if it has no loop.
    pub fn as_forest(&self) -> Option<SpanningForest> {
        let (edges, nodes) = (self.edge_count(), self.node_count());
        (edges <= nodes)
            .then(|| self.spanning_forest())
            .filter(|forest| edges + forest.roots == nodes)
    }

    /// Whether every path from `a` to `b` passes through `given`, which makes `a` and `b`
    /// independent given those nodes. The three sets must not share a node.
    pub fn separates(&self, a: &[usize], b: &[usize], given: &[usize]) -> Result<bool, Error> {
        let mut set_of = vec![None; self.node_count()];
        for (set, nodes) in [a, b, given].into_iter().enumerate() {
            for &node in nodes {
                Error::check_index("node", node, self.node_count())?;
                if *set_of[node].get_or_insert(set) != set {
                    return Err(Error::Invalid(
                        "the three sets of a separation must not overlap".into(),
                    ));
                }
            }
        }
        let mut parent = vec![NONE; self.node_count()];
        given.iter().for_each(|&node| parent[node] = node as u32);
        let mut reached = Vec::new();
        a.iter().for_each(|&node| self.search(node, &mut parent, &mut reached));
        Ok(b.iter().all(|&node| parent[node] == NONE))
    }
}
