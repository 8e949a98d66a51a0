//! Selected inversion: the blocks of Σ = J⁻¹ on the pattern of J.

use gauss_core::faer::MatRef;
use gauss_core::kernel::Dynamic;
use gauss_core::{Error, parallel};

use super::Factor;
use super::analysis::Analysis;
use super::buffers::{Buffer, Buffers};
use crate::{Blocks, Marginals, Model, NodeMoments, ensure_memory};

/// The covariance between each pair of neighbouring nodes.
#[derive(Clone, Debug)]
pub struct EdgeCovariances<'a> {
    model: &'a Model,
    /// One block per arc, laid out as the model's couplings. Only `filled` arcs hold theirs.
    blocks: Vec<f64>,
    filled: Vec<bool>,
}

impl<'a> EdgeCovariances<'a> {
    pub(super) fn unfilled(model: &'a Model) -> Self {
        let (blocks, filled) =
            (vec![0.0; model.couplings.len()], vec![false; model.graph.targets.len()]);
        Self { model, blocks, filled }
    }

    /// The covariance of node `a` (rows) with node `b` (columns), if they are neighbours.
    pub fn between(&self, a: usize, b: usize) -> Option<MatRef<'_, f64>> {
        let arc = self.model.graph.arc(a, b)?;
        if !self.filled[arc] {
            return self.between(b, a).map(MatRef::transpose);
        }
        let size = |node| self.model.nodes.range(node).len();
        Some(MatRef::from_row_major_slice(
            &self.blocks[self.model.coupling_offsets.range(arc)],
            size(a),
            size(b),
        ))
    }

    /// The covariance of two weighted sums of single variables, which are listed in increasing
    /// order and are all neighbours of each other.
    pub(super) fn of_sums(&self, variances: &[f64], a: &[(usize, f64)], b: &[(usize, f64)]) -> f64 {
        let graph = &self.model.graph;
        // Only one arc of each edge is filled, and the other holds zero.
        let along_arcs = |from: &[(usize, f64)], to: &[(usize, f64)]| {
            let from_one = |&(i, weight): &(usize, f64)| {
                let (mut arcs, mut sum) = (graph.arcs(i), 0.0);
                for &(j, other) in to {
                    if j == i {
                        sum += other * 0.5 * variances[i];
                        continue;
                    }
                    let rest = &graph.targets[arcs.clone()];
                    if rest.first() != Some(&(j as u32)) {
                        arcs.start += rest.partition_point(|&target| target < j as u32);
                    }
                    sum += other * arcs.next().map_or(0.0, |arc| self.blocks[arc]);
                }
                weight * sum
            };
            from.iter().map(from_one).sum::<f64>()
        };
        if a == b { 2.0 * along_arcs(a, a) } else { along_arcs(a, b) + along_arcs(b, a) }
    }
}

impl Model {
    /// The exact mean and covariance of every node, and log det J, on any graph. It costs about
    /// three factorisations, and fails as [`Factor::new`] does.
    pub fn marginals(&self) -> Result<Marginals, Error> {
        Factor::with_positive_pivots(self)?.marginals()
    }
}

impl<'a> Factor<'a> {
    /// The exact marginals, for about twice the work of the factorisation.
    pub fn marginals(&self) -> Result<Marginals, Error> {
        self.select(None)
    }

    /// The exact marginals, and the covariance across every edge.
    pub fn marginals_with_edges(&self) -> Result<(Marginals, EdgeCovariances<'a>), Error> {
        let mut edges = EdgeCovariances::unfilled(self.model);
        Ok((self.select(Some(&mut edges))?, edges))
    }

    fn select(&self, edges: Option<&mut EdgeCovariances>) -> Result<Marginals, Error> {
        let model = self.model;
        // The solve fills the time that threads would wait at the top of the tree, or along a chain.
        let (covariances, (mean, log_det)) = parallel::join_if(
            self.analysis.panels.total() > parallel::GRAIN,
            || self.covariances(edges),
            || (self.mean(), self.log_det()),
        );
        let covariances = covariances?;
        // A singular matrix may overflow, and its own error is the better one.
        let nodes = mean.and_then(|mean| NodeMoments::new(model, mean, covariances));
        let nodes = nodes.or_else(|overflow| self.rounding_error().and(Err(overflow)))?;
        Marginals::checked(model, nodes, log_det, || self.rounding_error())
    }

    /// The covariance block of each node, and of any `edges`.
    pub(super) fn covariances(
        &self,
        mut edges: Option<&mut EdgeCovariances>,
    ) -> Result<Vec<f64>, Error> {
        let waiting =
            self.analysis.tree.handed_down().map(|index| (self.front(index).side as f64).powi(2));
        ensure_memory("the work for the variances", 8.0 * waiting.sum::<f64>())?;
        let (model, with_edges) = (self.model, edges.is_some());
        let (blocks, mut covariances) =
            (Blocks::<Dynamic>::new(model), vec![0.0; model.diagonal.len()]);
        for (index, entries) in self.invert(with_edges).into_iter().enumerate() {
            let mut entries = entries.into_iter();
            self.analysis.visit_blocks(blocks, index, with_edges, |placed| {
                let (target, other) = match (placed.arc, &mut edges) {
                    (Some(arc), Some(edges)) => {
                        edges.filled[arc] = true;
                        (
                            &mut edges.blocks[model.coupling_offsets.range(arc)],
                            model.graph.target(arc),
                        )
                    }
                    _ => (&mut covariances[model.diagonal_offsets.range(placed.node)], placed.node),
                };
                let scales = |node| &self.scale[model.nodes.range(node)];
                for (row, a) in target.chunks_exact_mut(placed.rows.len()).zip(scales(placed.node))
                {
                    for ((target, b), entry) in row.iter_mut().zip(scales(other)).zip(&mut entries)
                    {
                        *target = entry * a * b;
                    }
                }
            });
        }
        Ok(covariances)
    }

    /// The scaled entries that each supernode holds, in the order in which it visits its blocks.
    fn invert(&self, with_edges: bool) -> Vec<Vec<f64>> {
        let (Analysis { tree, supernodes, .. }, buffers) = (&*self.analysis, Buffers::default());
        let (blocks, mut selected) =
            (Blocks::<Dynamic>::new(self.model), vec![Vec::new(); supernodes.len()]);
        tree.downward::<_, Buffer>(&mut selected, |index, selected, message, mail| {
            let front = self.front(index);
            let mut covariance = message.unwrap_or_else(|| buffers.take(front.side.pow(2)));
            front.invert(self.panel(index), &mut covariance, &buffers);
            selected.reserve(front.columns);
            self.analysis.visit_blocks(blocks, index, with_edges, |placed| {
                for column in placed.columns {
                    selected
                        .extend_from_slice(&covariance[column * front.side..][placed.rows.clone()]);
                }
            });
            for child in tree.children(index) {
                let mut message = buffers.take(supernodes[child].side().pow(2));
                self.front(child).gather(
                    &mut message,
                    &covariance,
                    front.side,
                    &supernodes[child].in_parent,
                );
                mail.post(child, message);
            }
            buffers.give(covariance);
        });
        selected
    }
}
