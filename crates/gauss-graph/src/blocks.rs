//! A model's blocks as the small-block kernels want them.

use std::marker::PhantomData;
use std::ops::Range;

use gauss_core::kernel::Size;

use crate::Model;

/// A view of a model in which a fixed [`Size`] turns every offset into a multiplication.
#[derive(Clone, Copy, Debug)]
pub struct Blocks<'a, S> {
    pub(crate) model: &'a Model,
    size: PhantomData<S>,
}

impl<'a, S: Size> Blocks<'a, S> {
    /// Views `model`.
    ///
    /// # Panics
    /// If `S` is fixed and some node has another size.
    #[inline(always)]
    pub fn new(model: &'a Model) -> Self {
        assert!(S::FIXED.is_none() || S::FIXED == model.nodes.shared_length());
        Self { model, size: PhantomData }
    }

    /// The number of variables in `node`.
    #[inline(always)]
    pub fn size(self, node: usize) -> S {
        S::new(S::FIXED.unwrap_or_else(|| self.model.nodes.range(node).len()))
    }

    /// The first variable of `node`.
    #[inline(always)]
    pub fn start(self, node: usize) -> usize {
        S::FIXED.map_or_else(|| self.model.nodes.start(node), |side| node * side)
    }

    /// Where the block of `node` starts among one square block per node.
    #[inline(always)]
    pub fn block_start(self, node: usize) -> usize {
        S::FIXED.map_or_else(|| self.model.diagonal_offsets.start(node), |side| node * side * side)
    }

    /// Where the block of `arc` starts among one coupling per arc.
    #[inline(always)]
    pub fn coupling_start(self, arc: usize) -> usize {
        S::FIXED.map_or_else(|| self.model.coupling_offsets.start(arc), |side| arc * side * side)
    }

    /// The size of the node that `arc` reaches.
    #[inline(always)]
    pub fn target_size(self, arc: usize) -> S {
        S::FIXED.map_or_else(|| self.size(self.model.graph.target(arc)), S::new)
    }

    /// The row-major block Jᵢᵢ.
    #[inline(always)]
    pub fn diagonal(self, node: usize) -> &'a [f64] {
        let (start, side) = (self.block_start(node), self.size(node).get());
        &self.model.diagonal[start..start + side * side]
    }

    /// The row-major block Jᵢⱼ of the arc from i to j.
    #[inline(always)]
    pub fn coupling(self, arc: usize) -> &'a [f64] {
        &self.model.couplings[self.coupling_start(arc)..self.coupling_start(arc + 1)]
    }

    /// Calls `visit(column, value)` on row `local` of `node`, starting with the node's own block.
    #[inline(always)]
    pub(crate) fn visit_row(self, node: usize, local: usize, mut visit: impl FnMut(usize, f64)) {
        let graph = &self.model.graph;
        self.visit_block_row(node, self.diagonal(node), local, &mut visit);
        for (arc, neighbor) in graph.arcs(node).zip(graph.neighbors(node)) {
            self.visit_block_row(neighbor, self.coupling(arc), local, &mut visit);
        }
    }

    /// As [`Blocks::visit_row`], for a row of J.
    #[inline(always)]
    pub(crate) fn visit_variable(self, row: usize, visit: impl FnMut(usize, f64)) {
        let node = S::FIXED.map_or_else(|| self.model.nodes.item_at(row), |side| row / side);
        self.visit_row(node, row - self.start(node), visit);
    }

    /// The variables of `node`.
    #[inline(always)]
    pub(crate) fn variables(self, node: usize) -> Range<usize> {
        self.start(node)..self.start(node) + self.size(node).get()
    }

    #[inline(always)]
    fn visit_block_row(
        self,
        other: usize,
        block: &[f64],
        local: usize,
        visit: &mut impl FnMut(usize, f64),
    ) {
        let (start, width) = (self.start(other), self.size(other).get());
        for (column, &value) in block[local * width..(local + 1) * width].iter().enumerate() {
            visit(start + column, value);
        }
    }
}
