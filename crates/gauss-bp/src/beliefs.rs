//! Beliefs: each node's potential times all of its messages.

use gauss_core::faer::MatRef;
use gauss_core::kernel::{self, Size};
use gauss_core::{Error, with_size};
use gauss_graph::{Blocks, Marginals, Model, NodeMoments};

use crate::cells::Cells;
use crate::inbox::{BadPivot, Inbox, Scratch};
use crate::network::{Messages, Network};
use crate::stage::Stage;

/// What belief propagation believes about each node.
#[derive(Clone, Debug, PartialEq)]
pub struct Beliefs {
    pub(crate) nodes: NodeMoments,
    /// log det J and the rounding error, if the beliefs are exact.
    pub(crate) exact: Option<(f64, f64)>,
    /// The sweeps since the start, or since the potential vector last changed.
    pub sweeps: usize,
    /// ‖D^-½(Jμ − h)‖ / ‖D^-½h‖ for these means, where D = diag J.
    pub residual: f64,
}

impl Beliefs {
    /// The mean of each belief. After convergence it is the exact mean.
    pub fn mean(&self) -> &[f64] {
        self.nodes.mean()
    }

    /// The most probable assignment. For a Gaussian, max-product sends the same messages as
    /// sum-product, so this is the mean.
    pub fn map_estimate(&self) -> &[f64] {
        self.mean()
    }

    /// The variance of each belief. On a graph with loops it is not the true variance, nor a bound.
    pub fn bp_variance(&self) -> Vec<f64> {
        self.nodes.variance()
    }

    /// The covariance of the belief about `node`, with the caveat of [`Beliefs::bp_variance`].
    pub fn bp_covariance(&self, node: usize) -> MatRef<'_, f64> {
        self.nodes.covariance(node)
    }

    /// The exact marginals, which a finished run on a forest gives.
    pub fn into_marginals(self) -> Option<Marginals> {
        let (log_det, rounding_error) = self.exact?;
        Some(Marginals { nodes: self.nodes, log_det, rounding_error })
    }
}

/// The beliefs as they stand, in the form that an iteration keeps them.
#[derive(Debug)]
pub(crate) struct Estimates {
    pub(crate) mean: Vec<f64>,
    scattered_mean: Cells,
    /// The factored precision of each belief.
    factors: Cells,
}

impl Estimates {
    pub(crate) fn new(model: &Model) -> Self {
        let n = model.variable_count();
        let factors = Cells::zeros(model.nodes().squared().total());
        Self { mean: vec![0.0; n], scattered_mean: Cells::zeros(n), factors }
    }

    /// Recomputes the means, and with `FULL` the precisions. Returns the largest relative change
    /// in a pivot that rounding cannot explain.
    pub(crate) fn update<const REVERSED: bool, const FULL: bool>(
        &mut self,
        network: &Network,
        messages: &Messages,
        stage: &Stage,
    ) -> Result<f64, BadPivot> {
        let (graph, means, factors) =
            (network.model.graph(), self.scattered_mean.view(), self.factors.view());
        let change = with_size!(network.model.nodes().shared_length(), S => Inbox::<S, REVERSED, FULL>::new(network, messages).visit(
            stage,
            #[inline(always)]
            |inbox, node, arcs, total, Scratch { own, .. }| {
                let (size, start) = (inbox.blocks.size(node), inbox.blocks.block_start(node));
                let mut change = 0.0_f64;
                if arcs.start != graph.arcs(node).start {
                    return Ok(change); // A later piece of a hub.
                }
                own.set::<FULL>(size, total.parts(size));
                if FULL {
                    inbox.factor(node, own)?;
                    let (factored, diagonal) = (own.parts(size).1, inbox.blocks.diagonal(node));
                    for k in (0..size.get()).map(|k| k * (size.get() + 1)) {
                        // Factors hold inverse pivots.
                        let rounding = 4.0 * f64::EPSILON * diagonal[k] * factored[k];
                        change = change.max((factored[k] / factors.get(start + k) - 1.0).abs() - rounding);
                    }
                    factors.write(start, factored);
                } else {
                    factors.read(start, own.parts_mut(size).1, |_, stored| stored);
                }
                let (mean, factored) = own.parts_mut(size);
                kernel::solve(size, factored, mean);
                means.write(inbox.blocks.start(node), mean);
                Ok(change)
            },
        ))?;
        self.scattered_mean.copy_to(&mut self.mean);
        Ok(change)
    }

    pub(crate) fn moments(&self, model: &Model) -> Result<NodeMoments, Error> {
        let mut covariances = vec![0.0; self.factors.len()];
        with_size!(model.nodes().shared_length(), S => {
            let (blocks, mut buffer) = (Blocks::<S>::new(model), S::new(model.nodes().longest()).buffer());
            for node in 0..model.nodes().count() {
                let (size, start) = (blocks.size(node), blocks.block_start(node));
                let factored = &mut S::entries_mut(&mut buffer)[..size.get().pow(2)];
                self.factors.view().read(start, factored, |_, stored| stored);
                kernel::invert(size, factored, &mut covariances[start..]);
            }
        });
        NodeMoments::new(model, self.mean.clone(), covariances)
    }
}
