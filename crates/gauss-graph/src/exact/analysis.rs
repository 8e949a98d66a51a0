//! The symbolic analysis: all that the factor needs from the pattern of J alone.

use std::convert::Infallible;
use std::ops::Range;

use gauss_core::kernel::Size;
use gauss_core::{Error, parallel};

use super::ordering;
use super::supernodes::{self, Outline};
use super::traversal::Tree;
use crate::{Blocks, Model, Offsets, ensure_memory};

/// A clique of the junction tree. Its *front* is its columns followed by its rows, and variables
/// are numbered by *place* in the order of elimination.
#[derive(Clone, Debug)]
pub(super) struct Supernode {
    /// Its part of [`Analysis::order`].
    nodes: Range<u32>,
    columns: Range<u32>,
    /// The later places that the columns are tied to, in increasing order.
    pub(super) rows: Box<[u32]>,
    /// Where each of those rows is in the parent's front.
    pub(super) in_parent: Box<[u32]>,
}

impl Supernode {
    pub(super) fn columns(&self) -> Range<usize> {
        self.columns.start as usize..self.columns.end as usize
    }

    /// The side of the front.
    pub(super) fn side(&self) -> usize {
        self.columns.len() + self.rows.len()
    }

    /// The entries of its panel, the columns of the factor that it owns.
    pub(super) fn panel_length(&self) -> usize {
        self.side() * self.columns.len()
    }

    /// Where a place of the front is in it.
    #[inline(always)]
    fn local(&self, place: u32) -> usize {
        if place < self.columns.end {
            (place - self.columns.start) as usize
        } else {
            self.columns.len() + self.rows.partition_point(|&row| row < place)
        }
    }
}

/// A block of J in the lower triangle of a front, where it stands transposed.
pub(super) struct PlacedBlock {
    /// The node whose variables are the columns in the front.
    pub(super) node: usize,
    /// The arc to the node of the rows, unless that is the same node.
    pub(super) arc: Option<usize>,
    pub(super) rows: Range<usize>,
    pub(super) columns: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Analysis {
    pub(super) tree: Tree,
    pub(super) supernodes: Vec<Supernode>,
    /// The nodes in the order of elimination.
    order: Vec<u32>,
    /// The place of each node's first variable.
    first_place: Vec<u32>,
    /// The variable at each place.
    pub(super) variables: Vec<u32>,
    /// Where each supernode's panel is in the factor.
    pub(super) panels: Offsets,
}

impl Analysis {
    /// Fails, before anything large is built, if the factor would not fit in memory.
    pub(super) fn new(model: &Model) -> Result<Self, Error> {
        let (outlines, order) = supernodes::group(model, &ordering::choose(model));
        let tree = Tree::new(&outlines);
        ensure_memory("the Cholesky factor", bytes_needed(&outlines, &tree))?;

        let mut first_place = vec![0; order.len()];
        let mut variables = Vec::with_capacity(model.variable_count());
        for &node in &order {
            first_place[node as usize] = variables.len() as u32;
            variables.extend(model.nodes.range(node as usize).map(|variable| variable as u32));
        }
        let (mut node, mut column) = (0, 0);
        let outlined = outlines.iter().map(|outline| {
            let (nodes, columns) = (node..node + outline.nodes, column..column + outline.columns);
            (node, column) = (nodes.end, columns.end);
            Supernode { nodes, columns, rows: Box::default(), in_parent: Box::default() }
        });
        let (supernodes, panels) = (outlined.collect(), Offsets::even(0, 0));
        let mut analysis = Self { supernodes, tree, order, first_place, variables, panels };
        analysis.find_rows(model);
        analysis.locate_rows_in_parents();
        analysis.panels =
            Offsets::from_lengths(analysis.supernodes.iter().map(Supernode::panel_length));
        Ok(analysis)
    }

    /// A supernode's rows are the later neighbours of its nodes, and the later rows of its children.
    fn find_rows(&mut self, model: &Model) {
        let Self { tree, supernodes, order, first_place, .. } = self;
        let Ok(()) =
            tree.upward::<_, Vec<u32>, Infallible>(supernodes, |_, supernode, children| {
                let end = supernode.columns.end;
                let mut rows = Vec::with_capacity(64);
                for &node in &order[supernode.nodes.start as usize..supernode.nodes.end as usize] {
                    for neighbor in model.graph.neighbors(node as usize) {
                        let first = first_place[neighbor];
                        if first >= end {
                            rows.extend(first..first + model.nodes.range(neighbor).len() as u32);
                        }
                    }
                }
                for (_, child_rows) in children {
                    rows.extend_from_slice(
                        &child_rows[child_rows.partition_point(|&row| row < end)..],
                    );
                }
                rows.sort();
                rows.dedup();
                supernode.rows = rows.as_slice().into();
                Ok(rows)
            });
    }

    fn locate_rows_in_parents(&mut self) {
        let locate = |index: usize| -> Box<[u32]> {
            let Some(parent) = self.tree.parent(index) else { return Box::default() };
            let parent = &self.supernodes[parent];
            let mut next = 0;
            let position = |&row: &u32| {
                // Rows come in runs, so the next place is usually right.
                let follows =
                    parent.rows.get(usize::wrapping_sub(next, parent.columns.len())) == Some(&row);
                next = 1 + if follows { next } else { parent.local(row) };
                next as u32 - 1
            };
            self.supernodes[index].rows.iter().map(position).collect()
        };
        let pieces =
            parallel::balanced(self.supernodes.len(), |index| self.supernodes[index].side());
        let located = parallel::map(pieces, |piece| piece.map(locate).collect::<Vec<_>>());
        for (supernode, in_parent) in self.supernodes.iter_mut().zip(located.into_iter().flatten())
        {
            supernode.in_parent = in_parent;
        }
    }

    /// Visits the diagonal blocks of a supernode's nodes, and with `edges` also their couplings to
    /// later nodes.
    #[inline(always)]
    pub(super) fn visit_blocks(
        &self,
        blocks: Blocks<impl Size>,
        index: usize,
        edges: bool,
        mut visit: impl FnMut(PlacedBlock),
    ) {
        let (supernode, model) = (&self.supernodes[index], blocks.model);
        let span = |node: usize| {
            let start = supernode.local(self.first_place[node]);
            start..start + blocks.size(node).get()
        };
        for &node in &self.order[supernode.nodes.start as usize..supernode.nodes.end as usize] {
            let node = node as usize;
            let columns = span(node);
            visit(PlacedBlock { node, arc: None, rows: columns.clone(), columns: columns.clone() });
            for arc in if edges { model.graph.arcs(node) } else { 0..0 } {
                let neighbor = model.graph.target(arc);
                if self.first_place[neighbor] > self.first_place[node] {
                    visit(PlacedBlock {
                        node,
                        arc: Some(arc),
                        rows: span(neighbor),
                        columns: columns.clone(),
                    });
                }
            }
        }
    }
}

/// The factor, its indices, and the most that messages and fronts take at one time.
fn bytes_needed(outlines: &[Outline], tree: &Tree) -> f64 {
    let (mut stored, mut alive, mut peak) = (0.0, 0.0, 0.0_f64);
    for (index, outline) in outlines.iter().enumerate() {
        stored += outline.side() * f64::from(outline.columns + 1) + 16.0;
        peak = peak.max(alive + 2.0 * outline.side().powi(2));
        alive += outline.message_entries();
        alive -= tree.children(index).map(|child| outlines[child].message_entries()).sum::<f64>();
    }
    let between_waves: f64 = tree.task_ends().map(|index| outlines[index].message_entries()).sum();
    8.0 * (stored + peak.max(between_waves))
}
