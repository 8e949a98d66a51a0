//! Choosing the order of elimination.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use feral_metis::{CscPattern, MetisOptions};
use gauss_core::parallel;

use super::elimination::Elimination;
use super::level_sets;
use crate::{Graph, Model};

/// Multilevel dissection takes about as long per arc as this many multiplications of the factor do.
/// It seldom saves more than a third of the work, so it is tried where that would repay it.
const DISSECTION_COST_PER_ARC: f64 = 8e3;
/// It also visits every node once for each connected component.
const DISSECTION_COST_PER_VISIT: f64 = 20.0;

/// Past this many multiplications no order makes a factor feasible.
const HOPELESS: f64 = 1e16;

/// Below this many arcs, a better order cannot repay a second try.
const FEW_ARCS: usize = 8000;

/// With this share of all arcs, no order saves enough to repay finding it.
const NEARLY_COMPLETE: f64 = 0.95;
/// Where no breadth-first level holds more variables, dissection gains nothing over minimum degree.
const NARROW: usize = 32;

/// The order that needs the least work, among those that are worth trying.
pub(super) fn choose(model: &Model) -> Elimination {
    let graph = model.graph();
    let analysed = |order: &[u32]| {
        let elimination = Elimination::new(model, order);
        (elimination.multiplications(model), elimination)
    };
    let better = |a: (f64, Elimination), b: (f64, Elimination)| if b.0 < a.0 { b } else { a };
    let (nodes, arcs) = (graph.node_count() as f64, graph.targets.len() as f64);
    if arcs >= FEW_ARCS as f64 && arcs > NEARLY_COMPLETE * nodes * nodes {
        return Elimination::new(model, &Vec::from_iter(0..graph.node_count() as u32));
    }
    // A graph with hardly more edges than nodes has little fill under minimum degree.
    let is_mesh = graph.targets.len() >= FEW_ARCS.max(5 * graph.node_count() / 2);
    let mut best = if is_mesh {
        let (greedy, dissected) = parallel::join(
            || analysed(&minimum_degree(graph)),
            || (model.widest_level() > NARROW).then(|| analysed(&level_sets::dissect(graph))),
        );
        dissected.into_iter().fold(greedy, better)
    } else {
        analysed(&minimum_degree(graph))
    };
    let components = best.1.parent.iter().filter(|&&parent| parent == super::NONE).count() as f64;
    let cost = DISSECTION_COST_PER_ARC * arcs + DISSECTION_COST_PER_VISIT * nodes * components;
    if (3.0 * cost..HOPELESS).contains(&best.0)
        && let Some(order) = multilevel_dissection(graph)
    {
        best = better(best, analysed(&order));
    }
    best.1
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

fn multilevel_dissection(graph: &Graph) -> Option<Vec<u32>> {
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
