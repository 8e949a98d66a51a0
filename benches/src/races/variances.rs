//! All marginal variances, against TMB's sparse inverse subset.

use anyhow::Result;
use gauss_bp::{Answer, Request};
use gauss_graph::{Model, Offsets};
use gauss_io::MatrixMarket;

use crate::arena::{Arena, agreement, best_time};
use crate::inputs;
use crate::peers::Peer;

type Input = (&'static str, fn() -> Model);

pub(super) fn run(arena: &mut Arena) -> Result<()> {
    let grids: [Input; 3] = [
        ("variances, 300² grid", || inputs::grid(&[300, 300], 0.1)),
        ("variances, 1000² grid", || inputs::grid(&[1000, 1000], 0.1)),
        ("variances, 40³ grid", || inputs::grid(&[40, 40, 40], 0.1)),
    ];
    let mut ratios = race_all(arena, &grids)?;
    let work = "variances, pose3_sphere2500";
    if let Some(path) = arena.data(work, "infer/pose3_sphere2500/J.mtx") {
        let precision = MatrixMarket::read(&path)?.to_sparse()?;
        let n = precision.rows();
        ratios.push(race(
            arena,
            work,
            &Model::from_sparse_blocks(precision.view(), vec![1.0; n], Offsets::even(6, n / 6))?,
        )?);
    }
    arena.geometric_mean("variances", &ratios);

    let others: [Input; 8] = [
        ("variances, 30² grid", || inputs::grid(&[30, 30], 0.1)),
        ("variances, 150 × 70 grid of 5-blocks", || inputs::block_grid(&[150, 70], 5)),
        ("variances, random graph of 8,000 nodes", || inputs::random_graph(8000, 4)),
        ("variances, chain of a million nodes", || inputs::grid(&[1_000_000], 0.1)),
        ("variances, wheel of 20,000 spokes", || inputs::wheel(20_000)),
        ("variances, 10,000 components of 20", || inputs::islands(10_000)),
        ("variances, 90 × 60 grid of mixed blocks", || inputs::mixed_grid(&[90, 60])),
        ("variances, complete graph of 1,000", || inputs::clique(1000)),
    ];
    race_all(arena, &others).map(drop)
}

fn race_all(arena: &mut Arena, inputs: &[Input]) -> Result<Vec<f64>> {
    let wanted: Vec<_> = inputs.iter().filter(|(work, _)| arena.wants(work)).collect();
    wanted.into_iter().map(|(work, model)| race(arena, work, &model())).collect()
}

fn race(arena: &mut Arena, work: &str, model: &Model) -> Result<f64> {
    let precision = model.to_sparse();
    // Like the peer, the library starts from a sparse matrix. It also finds the means.
    let (seconds, inference) = best_time(|| -> Result<_> {
        let model = Model::from_sparse_blocks(
            precision.view(),
            model.potential().to_vec(),
            model.nodes().clone(),
        )?;
        Ok(gauss_bp::infer(&model.observe([])?, &Request::default())?)
    });
    let Answer::Exact(marginals) = inference?.answer else {
        anyhow::bail!("the default method is exact")
    };

    arena.save("J.mtx", |out| gauss_io::write_matrix_market(out, precision.view()))?;
    arena.save_array("h.npy", &[precision.rows()], model.potential().iter().copied())?;
    let block = model.nodes().longest().to_string();
    let process = arena.command(&[
        "infer",
        "J.mtx",
        "--potential",
        "h.npy",
        "--block",
        &block,
        "-o",
        "marginals.csv",
    ])?;
    let peer = arena.peer(Peer::Tmb, "variances.R", &[])?;
    let notes = agreement(&marginals.nodes.variance(), &peer, marginals.rounding_error.max(1e-11))?;
    Ok(arena.row(work, seconds, Some(process), Some(&peer), &notes))
}
