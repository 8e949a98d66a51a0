//! The second half of a node update: sending to the neighbours.
//!
//! Both versions share one rule. Taking a neighbour's message out of the node's total leaves the
//! *cavity*, which is the message of version 2; transmitting that across the edge gives the
//! message of version 1. Version 2 keeps the cavities, and damps them instead.

use std::ops::Range;

use gauss_core::kernel::{self, Size};
use gauss_core::with_size;

use crate::cells::Cells;
use crate::inbox::{BadPivot, Inbox, Scratch};
use crate::network::{Messages, Network, Pair, Slots};
use crate::stage::Stage;

/// Where and how new messages are written.
#[derive(Clone, Copy)]
pub(crate) struct Outbox<'a> {
    pub(crate) target: Slots<'a>,
    /// The messages of version 2, each in the slot of the arc that it leaves by.
    pub(crate) cavities: Option<Slots<'a>>,
    pub(crate) damping: f64,
}

impl Outbox<'_> {
    /// Sends along `arcs` into the receivers' slots. The old messages are in the inbox's array.
    #[inline(always)]
    pub(crate) fn send<S: Size>(
        &self,
        inbox: &Inbox<S, false, true>,
        node: usize,
        arcs: Range<usize>,
        total: &Pair<S>,
        scratch: &mut Scratch<S>,
    ) -> Result<(), BadPivot> {
        let size = inbox.blocks.size(node);
        for arc in arcs {
            inbox.cavity(size, arc, total, &mut scratch.own);
            if let Some(cavities) = self.cavities {
                self.damp::<S, true>(cavities, arc, size, &mut scratch.own);
                cavities.write::<S, true>(arc, size, &scratch.own);
            }
            let (slot, to) = (inbox.reverse[arc] as usize, transmit(inbox, node, arc, scratch)?);
            if self.cavities.is_none() {
                self.damp::<S, true>(inbox.slots, slot, to, &mut scratch.message);
            }
            self.target.write::<S, true>(slot, to, &scratch.message);
        }
        Ok(())
    }

    #[inline(always)]
    fn damp<S: Size, const FULL: bool>(&self, old: Slots, slot: usize, size: S, new: &mut Pair<S>) {
        if self.damping != 0.0 {
            old.read::<S, FULL>(slot, size, new, |new, old| new + self.damping * (old - new));
        }
    }

    /// Updates the nodes of `stage` from the messages in `source`.
    pub(crate) fn sweep(
        self,
        network: &Network,
        source: &Messages,
        stage: &Stage,
    ) -> Result<(), BadPivot> {
        with_size!(network.model.nodes().shared_length(), S => Inbox::<S, false, true>::new(network, source).visit(
            stage,
            #[inline(always)]
            move |inbox, node, arcs, total, scratch| self.send(inbox, node, arcs, total, scratch).map(|()| 0.0),
        ))
        .map(drop)
    }

    /// As [`Outbox::sweep`] once the precisions have settled: each vector is its arc's gain times
    /// the cavity's vector.
    pub(crate) fn sweep_vectors(
        self,
        network: &Network,
        source: &Messages,
        stage: &Stage,
        gains: &[f64],
    ) -> Result<(), BadPivot> {
        with_size!(network.model.nodes().shared_length(), S => Inbox::<S, false, false>::new(network, source).visit(
            stage,
            #[inline(always)]
            move |inbox, node, arcs, total, Scratch { own, message, .. }| {
                let from = inbox.blocks.size(node);
                for arc in arcs {
                    let (slot, to) = (inbox.reverse[arc] as usize, inbox.blocks.target_size(arc));
                    inbox.cavity(from, arc, total, own);
                    let (gain, vector) = (&gains[inbox.blocks.coupling_start(arc)..], message.parts_mut(to).0);
                    vector.fill(-0.0);
                    kernel::multiply_add(to, from, gain, own.parts(from).0, vector);
                    self.damp::<S, false>(inbox.slots, slot, to, message);
                    self.target.write::<S, false>(slot, to, message);
                }
                Ok(0.0)
            },
        ))
        .map(drop)
    }
}

/// Turns the cavity in `scratch.own` into `scratch.message`, and returns that message's size.
#[inline(always)]
fn transmit<S: Size, const REVERSED: bool>(
    inbox: &Inbox<S, REVERSED, true>,
    node: usize,
    arc: usize,
    Scratch { own, message, coupling }: &mut Scratch<S>,
) -> Result<S, BadPivot> {
    let (from, to) = (inbox.blocks.size(node), inbox.blocks.target_size(arc));
    inbox.factor(node, own)?;
    let coupling = &mut S::entries_mut(coupling)[..from.get() * to.get()];
    coupling.copy_from_slice(inbox.blocks.coupling(arc));
    let (vector, factored) = own.parts_mut(from);
    kernel::transmit(from, to, (vector, factored), coupling, message.parts_mut(to));
    Ok(to)
}

/// An undamped synchronous sweep that overwrites each message with its reply, and so reverses the
/// slots. No other node touches a slot in between.
pub(crate) fn reply<const REVERSED: bool>(
    network: &Network,
    messages: &Messages,
    stage: &Stage,
) -> Result<(), BadPivot> {
    with_size!(network.model.nodes().shared_length(), S => Inbox::<S, REVERSED, true>::new(network, messages).visit(
        stage,
        #[inline(always)]
        |inbox, node, arcs, total, scratch| {
            for arc in arcs {
                inbox.cavity(inbox.blocks.size(node), arc, total, &mut scratch.own);
                let to = transmit(inbox, node, arc, scratch)?;
                inbox.slots.write::<S, true>(inbox.slot(arc), to, &scratch.message);
            }
            Ok(0.0)
        },
    ))
    .map(drop)
}

/// The gain −JⱼᵢP⁻¹ of each arc from i to j, laid out as the model's couplings are.
pub(crate) fn gains(
    network: &Network,
    messages: &Messages,
    stage: &Stage,
) -> Result<Vec<f64>, BadPivot> {
    with_size!(network.model.nodes().shared_length(), S => {
        let inbox = Inbox::<S, false, true>::new(network, messages);
        let cells = Cells::zeros(inbox.blocks.coupling_start(network.reverse.len()));
        inbox.visit(stage, |inbox, node, arcs, total, Scratch { own, .. }| {
            let from = inbox.blocks.size(node);
            for arc in arcs {
                inbox.cavity(from, arc, total, own);
                inbox.factor(node, own)?;
                let (row, factored) = own.parts_mut(from);
                let (coupling, to) = (inbox.blocks.coupling(arc), inbox.blocks.target_size(arc).get());
                for j in 0..to {
                    row.iter_mut().enumerate().for_each(|(i, entry)| *entry = -coupling[i * to + j]);
                    kernel::solve(from, factored, row);
                    cells.view().write(inbox.blocks.coupling_start(arc) + j * from.get(), row);
                }
            }
            Ok(0.0)
        })?;
        let mut gains = vec![0.0; cells.len()];
        cells.copy_to(&mut gains);
        Ok(gains)
    })
}
