//! Conversion between models and sparse matrices.

use std::ops::Range;

use gauss_core::{Error, Names, parallel};
use sprs::{CsMat, CsMatView};

use crate::symmetry::{is_exactly_symmetric, symmetrized};
use crate::{Graph, Model, Offsets, ensure_memory};

/// The most variables, and the most arcs: both are numbered with 31 bits.
const MAX_INDEX: usize = i32::MAX as usize;

impl Model {
    /// The model N⁻¹(h, J) with one node per variable, in O(entries).
    ///
    /// `precision` holds both triangles of J. Asymmetry at rounding level is averaged away.
    ///
    /// ```
    /// use gauss_graph::{Model, sprs::CsMat};
    ///
    /// let precision = CsMat::new((2, 2), vec![0, 2, 4], vec![0, 1, 0, 1], vec![2.0, -1.0, -1.0, 2.0]);
    /// let model = Model::from_sparse(precision.view(), vec![1.0, 0.0])?;
    /// assert_eq!(model.graph().edge_count(), 1);
    /// assert_eq!(model.to_sparse(), precision);
    /// # Ok::<(), gauss_graph::gauss_core::Error>(())
    /// ```
    pub fn from_sparse(precision: CsMatView<f64>, potential: Vec<f64>) -> Result<Self, Error> {
        Self::from_sparse_blocks(precision, potential, Offsets::even(1, precision.rows()))
    }

    /// As [`Model::from_sparse`], with the variables cut into `nodes`.
    pub fn from_sparse_blocks(
        precision: CsMatView<f64>,
        potential: Vec<f64>,
        nodes: Offsets,
    ) -> Result<Self, Error> {
        let n = precision.rows();
        if precision.cols() != n {
            let columns = precision.cols();
            return Err(Error::Invalid(format!(
                "a precision matrix must be square, not {n} by {columns}"
            )));
        }
        Error::check_size("the total size of the nodes", n, nodes.total())?;
        if nodes.lengths().any(|size| size == 0) {
            return Err(Error::Invalid("every node needs at least one variable".into()));
        }
        // The usual matrix is exactly symmetric, so it is gathered while that is checked.
        let (check, gather) =
            (|| is_exactly_symmetric(precision), || Self::from_symmetric(precision, nodes.clone()));
        let model = match parallel::join_if(precision.nnz() > parallel::GRAIN, check, gather) {
            (true, model) => model?,
            (false, _) => Self::from_symmetric(symmetrized(precision)?.view(), nodes)?,
        };
        model.with_potential(potential)
    }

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

    /// J in compressed rows, with both triangles and no stored zeros.
    pub fn to_sparse(&self) -> CsMat<f64> {
        compress(self.variable_count(), |row, entries| {
            self.visit_row(row, |column, value| entries.push((column, value)));
        })
    }

    /// The same model with one node per variable.
    pub fn to_scalar(&self) -> Result<Self, Error> {
        self.regroup(Offsets::even(1, self.variable_count()))
    }

    /// The same model cut into other `nodes`.
    pub fn regroup(&self, nodes: Offsets) -> Result<Self, Error> {
        let model =
            Self::from_sparse_blocks(self.to_sparse().view(), self.potential.clone(), nodes)?;
        Self { mean: self.mean.clone(), ..model }
            .with_names(self.names.clone())?
            .with_hidden(self.hidden)
    }

    /// The model with h = 0 and J = 0 on `count` variables: no prior knowledge at all.
    pub fn flat(count: usize) -> Result<Self, Error> {
        ensure_memory("a model with this many variables", 64.0 * count as f64)?;
        Self::from_symmetric(CsMat::zero((count, count)).view(), Offsets::even(1, count))
    }
}

/// The square matrix whose rows `fill` lists, in any order and without repeats.
pub(crate) fn compress(
    n: usize,
    mut fill: impl FnMut(usize, &mut Vec<(usize, f64)>),
) -> CsMat<f64> {
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    let mut entries = Vec::new();
    for row in 0..n {
        fill(row, &mut entries);
        entries.sort_by_key(|&(column, _)| column);
        for (column, value) in entries.drain(..).filter(|&(_, value)| value != 0.0) {
            columns.push(column);
            values.push(value);
        }
        starts.push(columns.len());
    }
    CsMat::new((n, n), starts, columns, values)
}

/// Adds up the repeats in a list of entries, in constant time each.
pub(crate) struct RowSum {
    /// Where each column was last put. The list shows whether that still holds.
    position: Vec<usize>,
}

impl RowSum {
    pub(crate) fn new(columns: usize) -> Self {
        Self { position: vec![0; columns] }
    }

    pub(crate) fn add(&mut self, entries: &mut Vec<(usize, f64)>, column: usize, value: f64) {
        match entries.get_mut(self.position[column]) {
            Some((found, sum)) if *found == column => *sum += value,
            _ => {
                self.position[column] = entries.len();
                entries.push((column, value));
            }
        }
    }
}

/// The indices and values of one compressed row or column; for a symmetric matrix they are the same.
#[inline(always)]
fn stored<'a>(matrix: &'a CsMatView<f64>, outer: usize) -> (&'a [usize], &'a [f64]) {
    let range = matrix.indptr().outer_inds_sz(outer);
    (&matrix.indices()[range.clone()], &matrix.data()[range])
}

/// Those of its entries that are not zero.
#[inline(always)]
pub(crate) fn nonzeros<'a>(
    matrix: &'a CsMatView<f64>,
    outer: usize,
) -> impl Iterator<Item = (usize, f64)> + 'a {
    let (indices, values) = stored(matrix, outer);
    indices.iter().copied().zip(values.iter().copied()).filter(|&(_, value)| value != 0.0)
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

/// The symmetric matrix with the given lower triangle.
pub(crate) fn mirrored(lower: &CsMat<f64>) -> CsMat<f64> {
    let upper = lower.transpose_view().to_other_storage();
    compress(lower.rows(), |row, entries| {
        entries.extend(nonzeros(&lower.view(), row));
        entries.extend(nonzeros(&upper.view(), row).filter(|&(column, _)| column != row));
    })
}
