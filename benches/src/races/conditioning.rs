//! Means alone, second factors, draws and constraints, against SciPy, pyamg and CHOLMOD.

use anyhow::{Context, Result, bail};
use gauss_bp::{Answer, Inference, Request};
use gauss_graph::{Evidence, Model, Pattern};
use sprs::CsMat;

use crate::arena::{Arena, Lap, Process, agreement, best_time, time};
use crate::inputs;
use crate::peers::Peer;

const SCRIPT: &str = "conditioning.py";
const EVERY_PEER: &[&str] = &["cg", "classical", "aggregation", "cholmod"];
const DRAWS: usize = 100;

type Input = (&'static str, fn() -> Model, &'static [&'static str]);

pub(super) fn run(arena: &mut Arena) -> Result<()> {
    let models: [Input; 6] = [
        ("means, 1000² grid + I", || inputs::grid(&[1000, 1000], 1.0), EVERY_PEER),
        ("means, 1000² grid + 0.01 I", || inputs::grid(&[1000, 1000], 0.01), EVERY_PEER),
        ("means, 200³ grid + 0.1 I", || inputs::grid(&[200, 200, 200], 0.1), &["cg"]),
        (
            "means, random graph of 5 million nodes",
            || inputs::random_laplacian(5_000_000, 6),
            &["cg"],
        ),
        ("means, 300 × 170 grid + 0.001 I", || inputs::grid(&[300, 170], 0.001), EVERY_PEER),
        ("means, 30³ grid of 3-blocks", || inputs::block_grid(&[30, 30, 30], 3), &["cg"]),
    ];
    for (work, model, peers) in models {
        if arena.wants(work) {
            means(arena, work, &model(), peers)?;
        }
    }
    for side in [1000, 100] {
        let races = [
            ("refactoring", refactoring as Race),
            ("100 draws", draws),
            ("sum to zero", sum_to_zero),
        ];
        for (name, race) in races {
            let work = format!("{name}, {side}² grid");
            if arena.wants(&work) {
                race(arena, &work, side)?;
            }
        }
    }
    Ok(())
}

type Race = fn(&mut Arena, &str, usize) -> Result<()>;

/// Saves J and h for the peers and for the command.
fn save(arena: &Arena, model: &Model) -> Result<CsMat<f64>> {
    let precision = model.to_sparse();
    let indices =
        [("starts.npy", &*precision.proper_indptr()), ("columns.npy", precision.indices())];
    for (name, list) in indices {
        arena.save_array(name, &[list.len()], list.iter().map(|&index| index as f64))?;
    }
    arena.save_array("values.npy", &[precision.nnz()], precision.data().iter().copied())?;
    arena.save_array("h.npy", &[precision.rows()], model.potential().iter().copied())?;
    arena.save("J.mtx", |out| gauss_io::write_matrix_market(out, precision.view()))?;
    Ok(precision)
}

/// Like the peers, the library starts from a sparse matrix.
fn rebuilt(precision: &CsMat<f64>, model: &Model) -> Result<Model> {
    Ok(Model::from_sparse_blocks(
        precision.view(),
        model.potential().to_vec(),
        model.nodes().clone(),
    )?)
}

fn command(arena: &Arena, name: &str, options: &[&str]) -> Result<Option<Process>> {
    let files = [name, "J.mtx", "--potential", "h.npy", "-o", "result.npy"];
    arena.command(&[&files, options].concat()).map(Some)
}

fn means(arena: &mut Arena, work: &str, model: &Model, peers: &[&str]) -> Result<()> {
    let (precision, mut request) =
        (save(arena, model)?, Request { means_only: true, ..Request::default() });
    request.propagation.stopping.tolerance = 1e-8;
    let (seconds, inference) = best_time(|| -> Result<_> {
        Ok(gauss_bp::infer(&rebuilt(&precision, model)?.observe([])?, &request)?)
    });
    let Inference { answer: Answer::Means { mean, .. }, iterations, .. } = inference? else {
        bail!("only the means were asked for")
    };
    let process = command(arena, "infer", &["--means-only", "--tolerance", "1e-8"])?;
    let laps = peers.iter().map(|method| arena.peer(Peer::SparsePython, SCRIPT, &[method]));
    let mut laps = laps.collect::<Result<Vec<Lap>>>()?;
    laps.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let (best, others) = laps.split_first().context("a race needs a peer")?;
    let mut notes = vec![agreement(&mean, best, 1e-6)?];
    notes.push(
        iterations.map_or("by the factor".into(), |(count, _)| format!("{count} iterations")),
    );
    notes.extend(others.iter().map(|lap| format!("{} {}", lap.name, time(lap.seconds))));
    arena.row(work, seconds, process, Some(best), &notes.join("; "));
    Ok(())
}

fn refactoring(arena: &mut Arena, work: &str, side: usize) -> Result<()> {
    let model = inputs::grid(&[side, side], 0.01);
    let (precision, pattern) =
        (save(arena, &model)?, Pattern::new(&inputs::grid(&[side, side], 1.0))?);
    let (seconds, log_det) =
        best_time(|| -> Result<_> { Ok(pattern.factor(&rebuilt(&precision, &model)?)?.log_det()) });
    let peer = arena.peer(Peer::SparsePython, SCRIPT, &["refactor"])?;
    arena.row(work, seconds, None, Some(&peer), &agreement(&[log_det?], &peer, 1e-10)?);
    Ok(())
}

/// Both sides start from their factor. The command also reads, factors and writes.
fn draws(arena: &mut Arena, work: &str, side: usize) -> Result<()> {
    let model = inputs::grid(&[side, side], 0.01);
    save(arena, &model)?;
    let posterior = model.observe([])?;
    let solver = posterior.solver()?;
    let (seconds, draws) = best_time(|| solver.sample(DRAWS, 0));
    let spread = |column: gauss_core::faer::ColRef<f64>| {
        column.squared_norm_l2() / DRAWS as f64 - (column.sum() / DRAWS as f64).powi(2)
    };
    let variance = draws?.matrix().col_iter().map(spread).sum::<f64>() / (side * side) as f64;
    let process = command(arena, "sample", &["--count", &DRAWS.to_string()])?;
    let peer = arena.peer(Peer::SparsePython, SCRIPT, &["draws"])?;
    let notes = format!("average variances {}", agreement(&[variance], &peer, 3.0 / side as f64)?);
    arena.row(work, seconds, process, Some(&peer), &notes);
    Ok(())
}

/// All means and variances of the singular grid, beside those of a shifted one.
fn sum_to_zero(arena: &mut Arena, work: &str, side: usize) -> Result<()> {
    let timed = |model: &Model, sum_to_zero: bool| -> Result<f64> {
        let (precision, evidence) =
            (model.to_sparse(), Evidence { sum_to_zero, ..Evidence::default() });
        let (seconds, inference) = best_time(|| -> Result<_> {
            Ok(gauss_bp::infer(
                &rebuilt(&precision, model)?.condition(&evidence)?,
                &Request::default(),
            )?)
        });
        inference.map(|_| seconds)
    };
    let singular = inputs::grid(&[side, side], 0.0);
    let (shifted, seconds) =
        (timed(&inputs::grid(&[side, side], 0.1), false)?, timed(&singular, true)?);
    save(arena, &singular)?;
    let notes = format!("{:.2} times the shifted grid's {}", seconds / shifted, time(shifted));
    arena.row(work, seconds, command(arena, "infer", &["--sum-to-zero"])?, None, &notes);
    Ok(())
}
