//! The elimination tree of an order, and the size of each column of its factor.

use super::NONE;
use crate::{Graph, Model};

/// Nodes by *step*: their position in a postorder of the elimination tree.
pub(super) struct Elimination {
    /// The node eliminated at each step.
    pub(super) order: Vec<u32>,
    /// The step of each step's parent. The child with the largest subtree comes last.
    pub(super) parent: Vec<u32>,
    /// The variables below each step's diagonal block in the factor.
    pub(super) below: Vec<u32>,
}

impl Elimination {
    /// Analyses `order` in nearly O(edges). The postorder causes the same fill.
    pub(super) fn new(model: &Model, order: &[u32]) -> Self {
        let tree = elimination_tree(model.graph(), order);
        let steps = postorder(&tree);
        let (mut sorted, mut parent) = (vec![0; order.len()], vec![NONE; order.len()]);
        for (old, &new) in steps.iter().enumerate() {
            sorted[new as usize] = order[old];
            parent[new as usize] = steps.get(tree[old] as usize).copied().unwrap_or(NONE);
        }
        Self { below: count_below(model, &sorted, &parent), order: sorted, parent }
    }

    /// The multiplications of the factorisation.
    pub(super) fn multiplications(&self, model: &Model) -> f64 {
        let step = |(&node, &below): (&u32, &u32)| {
            let size = model.nodes.range(node as usize).len() as f64;
            0.5 * size * (f64::from(below) + 0.5 * size).powi(2)
        };
        self.order.iter().zip(&self.below).map(step).sum()
    }
}

fn inverse(order: &[u32]) -> Vec<u32> {
    let mut position = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&node, step)| position[node as usize] = step);
    position
}

/// Liu's algorithm, with path compression.
fn elimination_tree(graph: &Graph, order: &[u32]) -> Vec<u32> {
    let position = inverse(order);
    let (mut parent, mut ancestor) = (vec![NONE; order.len()], vec![NONE; order.len()]);
    for (&node, step) in order.iter().zip(0..) {
        for neighbor in graph.neighbors(node as usize) {
            let mut earlier = position[neighbor];
            while earlier < step {
                let next = std::mem::replace(&mut ancestor[earlier as usize], step);
                if next == NONE {
                    parent[earlier as usize] = step;
                }
                earlier = next;
            }
        }
    }
    parent
}

/// The position of each vertex in a postorder. Parents follow their children already, so subtree
/// sizes go up and ranges come down without a stack.
fn postorder(parent: &[u32]) -> Vec<u32> {
    let n = parent.len();
    let (mut size, mut heaviest) = (vec![1; n], vec![NONE; n]);
    for (vertex, &up) in parent.iter().enumerate().filter(|&(_, &up)| up != NONE) {
        size[up as usize] += size[vertex];
        let rival = &mut heaviest[up as usize];
        if size.get(*rival as usize).is_none_or(|&rival| rival <= size[vertex]) {
            *rival = vertex as u32;
        }
    }
    // `free_end[v]` is where the room left for the lighter children of v ends.
    let (mut position, mut free_end) = (vec![0; n], vec![0; n + 1]);
    free_end[n] = n as u32;
    for vertex in (0..n).rev() {
        let up = n.min(parent[vertex] as usize);
        position[vertex] = if heaviest.get(up) == Some(&(vertex as u32)) {
            position[up] - 1
        } else {
            free_end[up] -= size[vertex];
            free_end[up] + size[vertex] - 1
        };
        free_end[vertex] = position[vertex] - size.get(heaviest[vertex] as usize).unwrap_or(&0);
    }
    position
}

/// Column counts after Gilbert, Ng and Peyton, weighted by node size. A row of the factor is a
/// subtree: its weight enters at each entry of J in that row, and leaves where two of those paths
/// meet and at the row's own step.
fn count_below(model: &Model, order: &[u32], parent: &[u32]) -> Vec<u32> {
    let position = inverse(order);
    let mut below = vec![0_u32; order.len()];
    let mut previous = vec![NONE; order.len()];
    let mut merged_into: Vec<u32> = (0..order.len() as u32).collect();
    for (step, &node) in order.iter().enumerate() {
        for neighbor in model.graph().neighbors(node as usize) {
            let row = position[neighbor] as usize;
            if row > step {
                let weight = model.nodes.range(neighbor).len() as u32;
                let leaves_at = match std::mem::replace(&mut previous[row], step as u32) {
                    NONE => row,
                    earlier => representative(&mut merged_into, earlier),
                };
                // Partial sums may be negative; the finished ones are not.
                below[step] = below[step].wrapping_add(weight);
                below[leaves_at] = below[leaves_at].wrapping_sub(weight);
            }
        }
        if parent[step] != NONE {
            merged_into[step] = parent[step];
            below[parent[step] as usize] = below[parent[step] as usize].wrapping_add(below[step]);
        }
    }
    below
}

fn representative(merged_into: &mut [u32], vertex: u32) -> usize {
    let mut vertex = vertex as usize;
    while merged_into[vertex] as usize != vertex {
        merged_into[vertex] = merged_into[merged_into[vertex] as usize];
        vertex = merged_into[vertex] as usize;
    }
    vertex
}
