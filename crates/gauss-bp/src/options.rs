//! The choices that belief propagation offers.

use gauss_graph::Stopping;

/// The order in which messages are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// From the leaves to a root and back. One sweep is exact, and the graph must be a forest.
    Tree,
    /// Each node uses the newest messages. Nodes of one colour, which are never neighbours, go in
    /// parallel. It needs about half the sweeps of [`Schedule::Parallel`].
    InPlace,
    /// Every message is computed from those of the sweep before.
    Parallel,
}

/// Which variable a message from node i to node j is about.
///
/// Let (p, P) be the potential of i times all that it hears from nodes other than j.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    /// Version 1: the message (−JⱼᵢP⁻¹p, −JⱼᵢP⁻¹Jᵢⱼ), about xⱼ. It starts from zero.
    #[default]
    AboutReceiver,
    /// Version 2: the message (p, P), about xᵢ. It starts from (hᵢ, Jᵢᵢ), which puts its beliefs
    /// one synchronous sweep ahead of version 1.
    AboutSender,
}

/// Options for [`crate::BeliefPropagation`].
#[derive(Clone, Debug)]
pub struct Options {
    /// By default [`Schedule::Tree`] on a forest, and otherwise [`Schedule::InPlace`].
    pub schedule: Option<Schedule>,
    /// The form of the messages.
    pub version: Version,
    /// The weight of the old message, from 0 (the default) up to but not including 1. The tree
    /// schedule has no old messages, and ignores it.
    pub damping: f64,
    /// Whether `run` extrapolates slowly converging means by Anderson's method, as it does by
    /// default. That keeps up to eleven more copies of the messages' vectors.
    pub accelerate: bool,
    /// When `run` stops on a graph with loops. An iteration is a sweep.
    pub stopping: Stopping,
}

impl Default for Options {
    fn default() -> Self {
        let (version, stopping) = Default::default();
        Self { schedule: None, version, damping: 0.0, accelerate: true, stopping }
    }
}

impl Options {
    /// The textbook algorithm: synchronous, and neither damped nor accelerated.
    pub fn textbook() -> Self {
        Self { schedule: Some(Schedule::Parallel), accelerate: false, ..Self::default() }
    }
}
