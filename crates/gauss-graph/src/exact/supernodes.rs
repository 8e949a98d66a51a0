//! Grouping the steps of an elimination into supernodes, which dense kernels can work on.

use super::NONE;
use super::elimination::Elimination;
use crate::Model;

/// What moving one entry of a message costs, in multiplications inside a dense kernel.
const MESSAGE_ENTRY: f64 = 6.0;
/// What one more stored entry of the factor costs.
const STORED_ENTRY: f64 = 20.0;
/// What visiting a supernode costs.
const VISIT: f64 = 1000.0;
/// The gain from one visit fewer. It is less, as padding costs more in the loops of small fronts.
const SPARED_VISIT: f64 = 300.0;

/// The size of a supernode and its place in the tree.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outline {
    pub(super) parent: u32,
    pub(super) nodes: u32,
    /// The variables that it eliminates.
    pub(super) columns: u32,
    /// The later variables that they are tied to. For a relay this is an upper bound.
    pub(super) rows: u32,
}

impl Outline {
    pub(super) fn side(&self) -> f64 {
        f64::from(self.columns) + f64::from(self.rows)
    }

    pub(super) fn message_entries(&self) -> f64 {
        f64::from(self.rows).powi(2)
    }

    /// Its cost, in multiplications.
    pub(super) fn work(&self) -> f64 {
        VISIT + self.side().powi(2) * (0.5 * f64::from(self.columns) + MESSAGE_ENTRY)
    }

    /// Whether padding its columns to the parent's front costs less than sending its message.
    fn should_join(&self, parent: &Self) -> bool {
        let padding = f64::from(self.columns) * (parent.side() - f64::from(self.rows));
        let per_zero = STORED_ENTRY + 0.5 * (parent.side() + self.side());
        padding * per_zero <= SPARED_VISIT + MESSAGE_ENTRY * self.message_entries()
    }
}

/// The supernodes in postorder, and the nodes in the order in which those eliminate them.
pub(super) fn group(model: &Model, elimination: &Elimination) -> (Vec<Outline>, Vec<u32>) {
    let (mut outlines, chain_of) = chains(model, elimination);
    let mut joined = vec![false; outlines.len()];
    // For each chain that is tied to the whole front of its parent step, that step.
    let mut anchors = vec![NONE; outlines.len()];
    for ((&chain, &parent), &below) in
        chain_of.iter().zip(&elimination.parent).zip(&elimination.below)
    {
        let size = |&node: &u32| model.nodes.range(node as usize).len() as u32;
        let front = elimination
            .order
            .get(parent as usize)
            .map(|node| size(node) + elimination.below[parent as usize]);
        anchors[chain as usize] = if front == Some(below) { parent } else { NONE };
    }
    for child in 0..outlines.len() {
        let mut outline = outlines[child];
        let Some(parent) = outlines.get(outline.parent as usize) else { continue };
        if !outline.should_join(parent) {
            // Siblings that are tied to their parent's whole front, as in a star, can share one
            // message, which turns many outer products into one matrix product.
            let is_twin = anchors[child] != NONE && anchors[child] == anchors[child + 1];
            if !is_twin || 2 * (outline.columns + outlines[child + 1].columns) > outline.rows {
                continue;
            }
            outline.parent = child as u32 + 1;
        }
        let host = &mut outlines[outline.parent as usize];
        host.nodes += outline.nodes;
        host.columns += outline.columns;
        (outlines[child], joined[child]) = (outline, true);
    }

    // The survivors keep their order, which is a postorder of the merged tree too.
    let mut supernode_of = vec![0; outlines.len()];
    let mut next = joined.iter().filter(|&&joined| !joined).count() as u32;
    for chain in (0..outlines.len()).rev() {
        let parent = supernode_of.get(outlines[chain].parent as usize).copied().unwrap_or(NONE);
        outlines[chain].parent = parent;
        next -= u32::from(!joined[chain]);
        supernode_of[chain] = if joined[chain] { parent } else { next };
    }
    let mut is_joined = joined.into_iter();
    outlines.retain(|_| is_joined.next() == Some(false));

    let mut cursor = Vec::with_capacity(outlines.len());
    outlines.iter().fold(0, |start, outline| {
        cursor.push(start);
        start + outline.nodes as usize
    });
    let mut order = vec![0; elimination.order.len()];
    for (&node, &chain) in elimination.order.iter().zip(&chain_of) {
        let cursor = &mut cursor[supernode_of[chain as usize] as usize];
        order[*cursor] = node;
        *cursor += 1;
    }
    (with_relays(&outlines), order)
}

/// The runs of steps that share one structure without any padding, and the run of each step.
fn chains(model: &Model, elimination: &Elimination) -> (Vec<Outline>, Vec<u32>) {
    let mut chains: Vec<Outline> = Vec::new();
    let mut chain_of = Vec::with_capacity(elimination.order.len());
    for (step, &node) in elimination.order.iter().enumerate() {
        let columns = model.nodes.range(node as usize).len() as u32;
        let (parent, rows) = (elimination.parent[step], elimination.below[step]);
        match chains.last_mut() {
            Some(last) if last.parent == step as u32 && last.rows == columns + rows => {
                *last = Outline {
                    parent,
                    nodes: last.nodes + 1,
                    columns: last.columns + columns,
                    rows,
                };
            }
            _ => chains.push(Outline { parent, nodes: 1, columns, rows }),
        }
        chain_of.push(chains.len() as u32 - 1);
    }
    for chain in &mut chains {
        chain.parent = chain_of.get(chain.parent as usize).copied().unwrap_or(NONE);
    }
    (chains, chain_of)
}

/// Gives a supernode with very many children *relays*: supernodes without columns that each add
/// up the messages of a group. With k children, about √k messages are then alive at once, and the
/// groups are summed in parallel.
fn with_relays(outlines: &[Outline]) -> Vec<Outline> {
    let mut load = vec![0.0; outlines.len()];
    for child in outlines.iter().filter(|child| child.parent != NONE) {
        load[child.parent as usize] += child.message_entries();
    }
    let mut result: Vec<Outline> = Vec::with_capacity(outlines.len());
    // Finished subtrees: their root in `result`, the parent that they wait for, whether they are
    // relays, and the load of that parent's children since its last relay.
    let mut waiting: Vec<(usize, u32, bool, f64)> = Vec::new();
    for (&outline, index) in outlines.iter().zip(0..) {
        while let Some((child, ..)) = waiting.pop_if(|waiting| waiting.1 == index) {
            result[child].parent = result.len() as u32;
        }
        result.push(outline);
        let Some(parent) = outlines.get(outline.parent as usize) else { continue };
        let earlier =
            waiting.last().filter(|last| last.1 == outline.parent).map_or(0.0, |last| last.3);
        let gathered = earlier + outline.message_entries();
        waiting.push((result.len() - 1, outline.parent, false, gathered));

        let front = parent.side().powi(2);
        if gathered >= (load[outline.parent as usize] * front).sqrt().max(8.0 * front) {
            while let Some((child, ..)) = waiting.pop_if(|last| last.1 == outline.parent && !last.2)
            {
                result[child].parent = result.len() as u32;
            }
            waiting.push((result.len(), outline.parent, true, 0.0));
            result.push(Outline {
                parent: NONE,
                nodes: 0,
                columns: 0,
                rows: parent.columns + parent.rows,
            });
        }
    }
    result
}
