//! The exact schedule on a forest.

use gauss_core::kernel::{self, Size};
use gauss_core::with_size;
use gauss_graph::SpanningForest;

use crate::inbox::{BadPivot, Inbox, Scratch};
use crate::network::{Messages, Network, Pair};
use crate::outbox::Outbox;

/// Sends from the leaves up and back down, starting from zero messages, and returns log det J.
pub(crate) fn sweep(
    network: &Network,
    messages: &Messages,
    outbox: Outbox,
    forest: &SpanningForest,
) -> Result<f64, BadPivot> {
    with_size!(network.model.nodes().shared_length(), S => passes::<S>(Inbox::new(network, messages), outbox, forest))
}

fn passes<S: Size>(
    inbox: Inbox<S, false, true>,
    outbox: Outbox,
    forest: &SpanningForest,
) -> Result<f64, BadPivot> {
    let model = inbox.network.model;
    let (graph, largest) = (model.graph(), S::new(model.nodes().longest()));
    let (mut total, mut scratch) = (Pair::zeros(largest), Scratch::new(largest));
    let arc_to_parent = |node: usize, parent: Option<usize>| {
        let end = graph.arcs(node).end;
        parent.and_then(|parent| graph.arc(node, parent)).map_or(end..end, |arc| arc..arc + 1)
    };

    // On the way up a node has not heard from its parent, so its total is a pivot of J.
    let mut log_det = 0.0;
    for (node, parent) in forest.nodes().rev() {
        let size = inbox.blocks.size(node);
        inbox.total(node, graph.arcs(node), &mut total);
        outbox.send(&inbox, node, arc_to_parent(node, parent), &total, &mut scratch)?;
        inbox.factor(node, &mut total)?;
        log_det += kernel::log_det(size, total.parts(size).1);
    }
    for (node, parent) in forest.nodes() {
        let (arcs, up) = (graph.arcs(node), arc_to_parent(node, parent));
        inbox.total(node, arcs.clone(), &mut total);
        for to_children in [arcs.start..up.start, up.end..arcs.end] {
            outbox.send(&inbox, node, to_children, &total, &mut scratch)?;
        }
    }
    Ok(log_det)
}
