//! Gathering the entries of a symmetric sparse matrix into a model's blocks.

use std::ops::Range;

use gauss_core::{Error, Names, parallel};
use sprs::CsMatView;

use crate::sparse::{nonzeros, stored};
use crate::{Graph, Model, Offsets, ensure_memory};

/// The most variables, and the most arcs: both are numbered with 31 bits.
const MAX_INDEX: usize = i32::MAX as usize;

impl Model {
    /// Gathers an exactly symmetric, finite matrix into blocks. The potential vector is zero.
    pub(crate) fn from_symmetric(matrix: CsMatView<f64>, nodes: Offsets) -> Result<Self, Error> {
        let graph = node_graph(matrix, &nodes)?;
        let size = |node: usize| nodes.range(node).len();
        let coupling_offsets = match nodes.shared_length() {
            Some(side) => Offsets::even(side * side, graph.targets.len()),
            None => Offsets::from_lengths((0..nodes.count()).flat_map(|node| {
                graph.neighbors(node).map(move |neighbor| size(node) * size(neighbor))
            })),
        };
        let diagonal_offsets = nodes.squared();
        let entries = diagonal_offsets.total() as f64 + coupling_offsets.total() as f64;
        ensure_memory("the model with nodes of this size", 8.0 * entries)?;

        let coupled = |nodes: &Range<usize>| {
            let start = |node: usize| coupling_offsets.start(graph.starts[node] as usize);
            start(nodes.start)..start(nodes.end)
        };
        let own = |nodes: &Range<usize>| {
            diagonal_offsets.start(nodes.start)..diagonal_offsets.start(nodes.end)
        };
        let pieces = parallel::balanced(nodes.count(), |node| {
            size(node).pow(2) + coupled(&(node..node + 1)).len()
        });
        let mut diagonal = vec![0.0; diagonal_offsets.total()];
        let mut couplings = vec![0.0; coupling_offsets.total()];
        let targets = parallel::split(&mut diagonal, pieces.iter().map(|piece| own(piece).len()))
            .zip(parallel::split(&mut couplings, pieces.iter().map(|piece| coupled(piece).len())));
        parallel::map(pieces.iter().zip(targets), |(piece, (diagonal, couplings))| {
            if nodes.shared_length() == Some(1) {
                return gather_scalars(matrix, piece.clone(), diagonal, couplings);
            }
            let (first_own, first_coupled) = (own(piece).start, coupled(piece).start);
            for node in piece.clone() {
                let own = &mut diagonal[diagonal_offsets.start(node) - first_own..];
                let first_arc = graph.starts[node] as usize;
                let coupled = &mut couplings[coupling_offsets.start(first_arc) - first_coupled..];
                gather_blocks(matrix, &graph, &nodes, node, own, coupled);
            }
        });
        let (names, potential) = (Names::numbered(nodes.total()), vec![0.0; nodes.total()]);
        Ok(Self {
            graph,
            names,
            nodes,
            potential,
            mean: None,
            diagonal,
            diagonal_offsets,
            couplings,
            coupling_offsets,
            pieces,
            hidden: 0,
        })
    }
}

/// Where each node is one variable, the entries are already in the order of the arcs.
fn gather_scalars(
    matrix: CsMatView<f64>,
    rows: Range<usize>,
    diagonal: &mut [f64],
    couplings: &mut [f64],
) {
    let mut arc = 0;
    for (row, own) in rows.zip(diagonal) {
        for (column, value) in nonzeros(&matrix, row) {
            if column == row {
                *own = value;
            } else {
                couplings[arc] = value;
                arc += 1;
            }
        }
    }
}

/// Fills the blocks of one node, with which `diagonal` and `couplings` begin.
fn gather_blocks(
    matrix: CsMatView<f64>,
    graph: &Graph,
    nodes: &Offsets,
    node: usize,
    diagonal: &mut [f64],
    couplings: &mut [f64],
) {
    let rows = nodes.range(node);
    for (local, row) in rows.clone().enumerate() {
        let (mut columns, mut values) = stored(&matrix, row);
        // What lies between the blocks can only be stored zeros.
        let mut fill = |span: Range<usize>, block: &mut [f64]| {
            let (target, mut taken) = (&mut block[local * span.len()..][..span.len()], 0);
            for (&column, &value) in columns.iter().zip(values).take_while(|it| *it.0 < span.end) {
                if let Some(entry) = target.get_mut(column.wrapping_sub(span.start)) {
                    *entry = value;
                }
                taken += 1;
            }
            (columns, values) = (&columns[taken..], &values[taken..]);
        };
        let (mut own, mut start) = (Some(&mut *diagonal), 0);
        for neighbor in graph.neighbors(node) {
            if let Some(block) = own.take_if(|_| neighbor > node) {
                fill(rows.clone(), block);
            }
            let span = nodes.range(neighbor);
            let length = rows.len() * span.len();
            fill(span, &mut couplings[start..]);
            start += length;
        }
        own.into_iter().for_each(|block| fill(rows.clone(), block));
    }
}

fn node_graph(matrix: CsMatView<f64>, nodes: &Offsets) -> Result<Graph, Error> {
    let mut starts = Vec::with_capacity(nodes.count() + 1);
    let mut targets = Vec::with_capacity(matrix.nnz() / nodes.longest().pow(2).max(1));
    // For each node, one more than the last node that listed it.
    let (mut neighbors, mut listed_by) = (Vec::new(), vec![0; nodes.count()]);
    starts.push(0);
    for node in 0..nodes.count() {
        if nodes.shared_length() == Some(1) {
            let others = nonzeros(&matrix, node).filter(|&(column, _)| column != node);
            others.for_each(|(column, _)| targets.push(column as u32));
        } else {
            // The rows of a node usually have one pattern, and then the first shows every neighbour.
            let (first, values) = stored(&matrix, nodes.start(node));
            let is_full = !values.contains(&0.0);
            let is_new = |&row: &usize| {
                row == nodes.start(node) || !is_full || stored(&matrix, row).0 != first
            };
            for row in nodes.range(node).filter(is_new) {
                let mut known = 0..0;
                for (column, _) in nonzeros(&matrix, row) {
                    if !known.contains(&column) {
                        let other = nodes.item_at(column);
                        known = nodes.range(other);
                        if other != node
                            && std::mem::replace(&mut listed_by[other], node + 1) <= node
                        {
                            neighbors.push(other as u32);
                        }
                    }
                }
            }
            neighbors.sort();
            targets.append(&mut neighbors);
        }
        starts.push(targets.len() as u32);
    }
    if targets.len().max(nodes.total()) > MAX_INDEX {
        return Err(Error::Invalid("a model is limited to 2³¹ variables and 2³⁰ edges".into()));
    }
    Ok(Graph { starts, targets })
}
