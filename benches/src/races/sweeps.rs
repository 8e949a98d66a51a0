//! Sweeps of belief propagation, against SciPy's product and a vectorised NumPy sweep.

use anyhow::Result;
use gauss_bp::{BeliefPropagation, Options};
use gauss_graph::Model;

use crate::arena::{Arena, agreement, best_time};
use crate::peers::Peer;
use crate::{inputs, pool};

/// The sweeps after which the answers are compared.
const COMPARED_SWEEPS: usize = 3;

pub(super) fn run(arena: &mut Arena) -> Result<()> {
    let work = "sweep, 1000² grid";
    if arena.wants(work) {
        let model = inputs::grid(&[1000, 1000], 0.1);
        save(arena, &model)?;
        let (seconds, scaling) = time_sweep(&model)?;
        let peer = arena.peer(Peer::Python, "sweep.py", &["product"])?;
        agreement(&model.multiply(model.potential())?, &peer, 1e-13)?;
        arena.row(work, seconds, None, Some(&peer), &scaling);
    }
    for size in [2, 3, 5, 6] {
        let work = format!("sweep, 100,000 nodes of size {size}");
        if arena.wants(&work) {
            let model = inputs::block_grid(&[400, 250], size);
            save(arena, &model)?;
            let (seconds, scaling) = time_sweep(&model)?;
            let peer = arena.peer(Peer::Python, "sweep.py", &[&COMPARED_SWEEPS.to_string()])?;
            let mut propagation = BeliefPropagation::new(&model, Options::textbook())?;
            (0..COMPARED_SWEEPS).try_for_each(|_| propagation.sweep())?;
            let notes =
                format!("{scaling}; {}", agreement(propagation.beliefs()?.mean(), &peer, 1e-12)?);
            arena.row(&work, seconds, None, Some(&peer), &notes);
        }
    }
    for (work, side) in
        [("sweep, 316² grid", 316), ("sweep, 3163² grid", 3163), ("sweep, star of a million", 0)]
    {
        if arena.wants(work) {
            let model =
                if side > 0 { inputs::grid(&[side, side], 0.1) } else { inputs::star(1_000_000) };
            let (seconds, scaling) = time_sweep(&model)?;
            arena.row(work, seconds, None, None, &scaling);
        }
    }
    for (work, sides) in [
        ("BP to convergence, 1000² grid", &[1000, 1000][..]),
        ("BP to convergence, 3163² grid", &[3163, 3163]),
        ("BP, chain of ten million nodes", &[10_000_000]),
    ] {
        if arena.wants(work) {
            converge(arena, work, &inputs::grid(sides, 1.0))?;
        }
    }
    Ok(())
}

/// The time of one textbook sweep on all threads, and a note on how it scales.
fn time_sweep(model: &Model) -> Result<(f64, String)> {
    let mut propagation = BeliefPropagation::new(model, Options::textbook())?;
    // Sweeps alternate between two patterns of access, so they are timed in pairs.
    let mut time_on = |threads: usize| -> Result<f64> {
        let (seconds, result) = pool(threads)
            .install(|| best_time(|| propagation.sweep().and_then(|()| propagation.sweep())));
        Ok(result.map(|()| seconds / 2.0)?)
    };
    let (one, all) = (time_on(1)?, time_on(rayon::current_num_threads())?);
    Ok((
        all,
        format!(
            "{:.2}× one thread; {:.1} ns per edge",
            one / all,
            1e9 * all / model.graph().edge_count() as f64
        ),
    ))
}

fn converge(arena: &Arena, work: &str, model: &Model) -> Result<()> {
    let (seconds, beliefs) = best_time(|| -> Result<_> {
        Ok(BeliefPropagation::new(model, Options::default())?.run()?)
    });
    arena.save("J.mtx", |out| gauss_io::write_matrix_market(out, model.to_sparse().view()))?;
    arena.save_array("h.npy", &[model.variable_count()], model.potential().iter().copied())?;
    let process = arena.command(&[
        "infer",
        "J.mtx",
        "--potential",
        "h.npy",
        "--method",
        "bp",
        "-o",
        "marginals.npy",
    ])?;
    arena.row(work, seconds, Some(process), None, &format!("sweeps: {}", beliefs?.sweeps));
    Ok(())
}

fn save(arena: &Arena, model: &Model) -> Result<()> {
    let (graph, size) = (model.graph(), model.nodes().longest());
    let arcs: Vec<_> =
        (0..graph.node_count()).flat_map(|i| graph.neighbors(i).map(move |j| (i, j))).collect();
    let own: Vec<_> = (0..graph.node_count()).map(|i| (i, i)).collect();
    for (name, pairs) in [("couplings.npy", &arcs), ("diagonal.npy", &own)] {
        let blocks = pairs.iter().filter_map(|&(i, j)| model.block(i, j));
        let entries =
            blocks.flat_map(|block| (0..size * size).map(move |at| block[(at / size, at % size)]));
        arena.save_array(name, &[pairs.len(), size, size], entries)?;
    }
    arena.save_array(
        "arcs.npy",
        &[arcs.len(), 2],
        arcs.iter().flat_map(|&(i, j)| [i as f64, j as f64]),
    )?;
    arena.save_array("h.npy", &[own.len(), size], model.potential().iter().copied())
}
