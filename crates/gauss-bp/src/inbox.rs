//! The first half of every node update: adding up what the node has heard.

use std::ops::Range;

use gauss_core::kernel::{self, Size};
use gauss_core::{parallel, vector};
use gauss_graph::Blocks;

use crate::network::{Messages, Network, Pair, Slots};
use crate::stage::{HUB_ARCS, Stage};

/// The variable at which a pivot was not positive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BadPivot(pub(crate) usize);

/// Scratch space for one thread.
pub(crate) struct Scratch<S: Size> {
    /// A potential on the node that is being updated.
    pub(crate) own: Pair<S>,
    /// A potential on its neighbour.
    pub(crate) message: Pair<S>,
    pub(crate) coupling: S::Buffer,
}

impl<S: Size> Scratch<S> {
    #[inline(always)]
    pub(crate) fn new(largest: S) -> Self {
        Self {
            own: Pair::zeros(largest),
            message: Pair::zeros(largest),
            coupling: largest.buffer(),
        }
    }
}

/// The incoming messages of every node. With `FULL` false, the precisions are left alone.
#[derive(Clone, Copy)]
pub(crate) struct Inbox<'a, S, const REVERSED: bool, const FULL: bool> {
    pub(crate) network: &'a Network<'a>,
    pub(crate) blocks: Blocks<'a, S>,
    pub(crate) slots: Slots<'a>,
    pub(crate) reverse: &'a [u32],
}

impl<'a, S: Size, const REVERSED: bool, const FULL: bool> Inbox<'a, S, REVERSED, FULL> {
    pub(crate) fn new(network: &'a Network, messages: &'a Messages) -> Self {
        let (blocks, slots) = (Blocks::new(network.model), network.slots(messages));
        Self { network, blocks, slots, reverse: &network.reverse }
    }

    /// The slot of the message that arrives along `arc`.
    #[inline(always)]
    pub(crate) fn slot(&self, arc: usize) -> usize {
        if REVERSED { self.reverse[arc] as usize } else { arc }
    }

    /// Sets `total` to the node's own potential times the messages along `arcs`.
    #[inline(always)]
    pub(crate) fn total(&self, node: usize, arcs: Range<usize>, total: &mut Pair<S>) {
        let (size, start) = (self.blocks.size(node), self.blocks.start(node));
        total.set::<FULL>(
            size,
            (&self.network.potential[start..start + size.get()], self.blocks.diagonal(node)),
        );
        self.collect(size, arcs, total);
    }

    #[inline(always)]
    fn collect(&self, size: S, arcs: Range<usize>, sum: &mut Pair<S>) {
        for arc in arcs {
            self.slots.read::<S, FULL>(self.slot(arc), size, sum, |sum, message| sum + message);
        }
    }

    /// Sets `cavity` to `total` without the message along `arc`.
    #[inline(always)]
    pub(crate) fn cavity(&self, size: S, arc: usize, total: &Pair<S>, cavity: &mut Pair<S>) {
        cavity.set::<FULL>(size, total.parts(size));
        self.slots.read::<S, FULL>(self.slot(arc), size, cavity, |total, message| total - message);
    }

    /// Factors the precision of a potential on `node`.
    #[inline(always)]
    pub(crate) fn factor(&self, node: usize, pair: &mut Pair<S>) -> Result<(), BadPivot> {
        let size = self.blocks.size(node);
        kernel::factor(size, pair.parts_mut(size).1)
            .map_err(|row| BadPivot(self.blocks.start(node) + row))
    }

    /// Calls `update(self, node, arcs, total, scratch)` on every node of `stage`, in parallel, and
    /// returns the largest number that it gave. A hub gets one call for each piece of its arcs.
    pub(crate) fn visit(
        self,
        stage: &Stage,
        update: impl Fn(&Self, usize, Range<usize>, &Pair<S>, &mut Scratch<S>) -> Result<f64, BadPivot>
        + Sync
        + Copy,
    ) -> Result<f64, BadPivot> {
        let graph = self.network.model.graph();
        let largest = S::new(self.network.model.nodes().longest());
        let mut results = parallel::map(stage.pieces(), |nodes| {
            vectorized_if_fixed::<S, _>(
                #[inline(always)]
                || {
                    // Local copies let the compiler keep pointers in registers across the stores.
                    let (inbox, update) = (self, update);
                    let (mut total, mut scratch, mut most) =
                        (Pair::zeros(largest), Scratch::new(largest), 0.0);
                    for &node in nodes {
                        let (node, arcs) = (node as usize, graph.arcs(node as usize));
                        inbox.total(node, arcs.clone(), &mut total);
                        let value = update(&inbox, node, arcs, &total, &mut scratch)?;
                        most = if value > most { value } else { most };
                    }
                    Ok(most)
                },
            )
        });
        for &hub in &stage.hubs {
            let (hub, size) = (hub as usize, self.blocks.size(hub as usize));
            let pieces = parallel::ranges(graph.arcs(hub), HUB_ARCS);
            let mut total = Pair::zeros(size);
            self.total(hub, 0..0, &mut total);
            let sums = parallel::map(pieces.clone(), |arcs| {
                let mut sum = Pair::zeros(size);
                self.collect(size, arcs, &mut sum);
                sum
            });
            for sum in sums {
                vector::add_scaled(total.parts_mut(size).0, 1.0, sum.parts(size).0);
                vector::add_scaled(total.parts_mut(size).1, 1.0, sum.parts(size).1);
            }
            results.extend(parallel::map(pieces, |arcs| {
                update(&self, hub, arcs, &total, &mut Scratch::new(largest))
            }));
        }
        results.into_iter().try_fold(0.0, |most, value| value.map(|value| value.max(most)))
    }
}

/// Wide vectors pay for whole blocks. On scalars and short run-time loops their set-up costs more.
#[inline(always)]
fn vectorized_if_fixed<S: Size, R>(work: impl FnOnce() -> R) -> R {
    if S::FIXED.is_some_and(|side| side > 3) { kernel::vectorized(work) } else { work() }
}
