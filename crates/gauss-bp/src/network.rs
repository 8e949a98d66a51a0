//! Where messages live.
//!
//! There is one *slot* per arc. At rest, the slot of the arc from i to j holds what i has heard
//! from j, so a node's incoming messages are consecutive. An undamped synchronous sweep instead
//! overwrites each message with its reply, which leaves the slots *reversed*; the next such sweep
//! turns them back. That needs no second array, and it takes a third less memory traffic.

use gauss_core::kernel::Size;
use gauss_graph::{Model, Offsets};

use crate::cells::{Cells, View};

/// A model with the layout of its messages.
#[derive(Debug)]
pub(crate) struct Network<'a> {
    pub(crate) model: &'a Model,
    pub(crate) potential: Vec<f64>,
    pub(crate) reverse: Vec<u32>,
    /// A slot has room for a message about either end of its arc.
    vectors: Offsets,
    precisions: Offsets,
}

impl<'a> Network<'a> {
    pub(crate) fn new(model: &'a Model) -> Self {
        let (graph, reverse) = (model.graph(), model.graph().reverse_arcs());
        let size = |arc: usize| model.nodes().range(graph.target(arc)).len();
        let vectors = match model.nodes().shared_length() {
            Some(side) => Offsets::even(side, reverse.len()),
            None => Offsets::from_lengths(
                (0..reverse.len()).map(|arc| size(arc).max(size(reverse[arc] as usize))),
            ),
        };
        Self {
            model,
            potential: model.potential().to_vec(),
            reverse,
            precisions: vectors.squared(),
            vectors,
        }
    }

    /// The bytes in one set of messages.
    pub(crate) fn message_bytes(&self) -> f64 {
        8.0 * (self.vectors.total() as f64 + self.precisions.total() as f64)
    }

    pub(crate) fn zero_messages(&self) -> Messages {
        Messages {
            vectors: Cells::zeros(self.vectors.total()),
            precisions: Cells::zeros(self.precisions.total()),
        }
    }

    pub(crate) fn slots<'s>(&'s self, messages: &'s Messages) -> Slots<'s> {
        Slots {
            network: self,
            vectors: messages.vectors.view(),
            precisions: messages.precisions.view(),
        }
    }
}

/// One potential per slot.
#[derive(Debug)]
pub(crate) struct Messages {
    pub(crate) vectors: Cells,
    pub(crate) precisions: Cells,
}

/// Access to [`Messages`] by slot. With `FULL` false, only the vectors are touched.
#[derive(Clone, Copy)]
pub(crate) struct Slots<'a> {
    network: &'a Network<'a>,
    vectors: View<'a>,
    precisions: View<'a>,
}

impl Slots<'_> {
    #[inline(always)]
    fn starts<S: Size>(self, slot: usize) -> (usize, usize) {
        match S::FIXED {
            Some(side) => (slot * side, slot * side * side),
            None => (self.network.vectors.start(slot), self.network.precisions.start(slot)),
        }
    }

    /// Sets each entry of `pair` to `combine(entry, message's entry)`.
    #[inline(always)]
    pub(crate) fn read<S: Size, const FULL: bool>(
        self,
        slot: usize,
        size: S,
        pair: &mut Pair<S>,
        combine: impl Fn(f64, f64) -> f64 + Copy,
    ) {
        let (starts, (vector, precision)) = (self.starts::<S>(slot), pair.parts_mut(size));
        self.vectors.read(starts.0, vector, combine);
        if FULL {
            self.precisions.read(starts.1, precision, combine);
        }
    }

    #[inline(always)]
    pub(crate) fn write<S: Size, const FULL: bool>(self, slot: usize, size: S, pair: &Pair<S>) {
        let (starts, (vector, precision)) = (self.starts::<S>(slot), pair.parts(size));
        self.vectors.write(starts.0, vector);
        if FULL {
            self.precisions.write(starts.1, precision);
        }
    }
}

/// A vector and a precision block, in scratch space that fits any node.
#[derive(Clone)]
pub(crate) struct Pair<S: Size> {
    vector: S::Buffer,
    precision: S::Buffer,
}

impl<S: Size> Pair<S> {
    #[inline(always)]
    pub(crate) fn zeros(largest: S) -> Self {
        Self { vector: largest.buffer(), precision: largest.buffer() }
    }

    #[inline(always)]
    pub(crate) fn parts(&self, size: S) -> (&[f64], &[f64]) {
        let n = size.get();
        (&S::entries(&self.vector)[..n], &S::entries(&self.precision)[..n * n])
    }

    #[inline(always)]
    pub(crate) fn parts_mut(&mut self, size: S) -> (&mut [f64], &mut [f64]) {
        let n = size.get();
        (
            &mut S::entries_mut(&mut self.vector)[..n],
            &mut S::entries_mut(&mut self.precision)[..n * n],
        )
    }

    #[inline(always)]
    pub(crate) fn set<const FULL: bool>(&mut self, size: S, (vector, precision): (&[f64], &[f64])) {
        let own = self.parts_mut(size);
        own.0.copy_from_slice(vector);
        if FULL {
            own.1.copy_from_slice(precision);
        }
    }
}
