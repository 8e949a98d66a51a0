//! Choosing the order of elimination.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use feral_metis::{CscPattern, MetisOptions};

use super::elimination::Elimination;
use crate::{Graph, Model};

/// Nested dissection takes about as long per arc as this many multiplications of the factor do.
/// It seldom saves more than a third of the work, so it is tried where that would repay it.
const DISSECTION_COST_PER_ARC: f64 = 8e3;

/// Past this many multiplications no order makes a factor feasible.
const HOPELESS: f64 = 1e16;

/// Minimum degree, or nested dissection where that is worth trying and proves better.
pub(super) fn choose(model: &Model) -> Elimination {
    let graph = model.graph();
    let greedy = Elimination::new(model, &minimum_degree(graph));
    let work = greedy.multiplications(model);
    if work < 3.0 * DISSECTION_COST_PER_ARC * graph.targets.len() as f64 || work > HOPELESS {
        return greedy;
    }
    let dissected = nested_dissection(graph).map(|order| Elimination::new(model, &order));
    dissected.filter(|dissected| dissected.multiplications(model) < work).unwrap_or(greedy)
}

fn minimum_degree(graph: &Graph) -> Vec<u32> {
    let n = graph.node_count();
    let pattern = SymbolicSparseColMatRef::new_checked(n, n, &graph.starts, None, &graph.targets);
    let (mut order, mut position) = (vec![0; n], vec![0; n]);
    let mut scratch = MemBuffer::new(amd::order_scratch::<u32>(n, graph.targets.len()));
    match amd::order(
        &mut order,
        &mut position,
        pattern,
        Default::default(),
        MemStack::new(&mut scratch),
    ) {
        Ok(_) => order,
        // Its indices overflowed. Any order is correct, and the check on memory judges this one.
        Err(_) => (0..n as u32).collect(),
    }
}

fn nested_dissection(graph: &Graph) -> Option<Vec<u32>> {
    let n = graph.node_count();
    let pattern = CscPattern::new(
        n,
        bytemuck::cast_slice(&graph.starts),
        bytemuck::cast_slice(&graph.targets),
    )?;
    // Nearly all the gain is in the top separators, so minimum degree takes over early.
    let nd_to_amd_switch = (n as u32 / 32).max(200);
    let options = MetisOptions { niparts: 2, fm_passes: 3, nd_to_amd_switch, ..Default::default() };
    let (order, ..) = feral_metis::metis_order_full(&pattern, &options).ok()?;
    Some(bytemuck::cast_vec(order))
}
