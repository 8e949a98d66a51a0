//! Kalman filtering, smoothing and fitting, against statsmodels, dynamax and two Rust crates.

use anyhow::{Result, ensure};
use gauss_core::faer::Mat;
use gauss_hmm::{Estimates, Fitting, Key, Model, Series, StoredModel};
use gauss_io::{ModelFile, TableOptions, TableReader};

use crate::arena::{Arena, agreement, best_time};
use crate::inputs;
use crate::peers::Peer;

const SHAPES: [(usize, usize, usize); 5] =
    [(1, 1, 1_000_000), (4, 2, 200_000), (12, 4, 50_000), (50, 20, 5000), (5, 200, 5000)];
/// The peers freeze their gains early, or add jitter.
const AGREEMENT: f64 = 1e-6;

pub(super) fn run(arena: &mut Arena) -> Result<()> {
    let mut ratios = Vec::new();
    for (shape, gaps, task) in SHAPES
        .into_iter()
        .flat_map(|shape| [0, 1].map(|gap| ["likelihood", "smooth"].map(|task| (shape, gap, task))))
        .flatten()
    {
        let work = format!("Kalman {task}, {shape:?}{}", ["", ", cells missing"][gaps]);
        if arena.wants(&work) {
            ratios.push(against_statsmodels(
                arena,
                &work,
                &inputs::state_space(shape.0, shape.1),
                shape.2,
                gaps,
                task,
            )?);
        }
    }
    arena.geometric_mean("Kalman", &ratios);
    for (shape, is_correlated) in [
        ((3, 2, 50_000), false),
        ((13, 4, 20_000), false),
        ((6, 30, 10_000), true),
        ((5, 200, 1000), true),
    ] {
        let work = format!(
            "Kalman smooth, {shape:?}, cells missing{}",
            if is_correlated { ", full W" } else { "" }
        );
        if arena.wants(&work) {
            let model = inputs::state_space(shape.0, shape.1);
            let model = if is_correlated { inputs::with_correlated_sensors(&model) } else { model };
            against_statsmodels(arena, &work, &model, shape.2, 1, "smooth")?;
        }
    }
    let work = "Kalman smooth, (5, 1, 100000), C varies";
    if arena.wants(work) {
        let model = inputs::with_varying_loadings(&inputs::state_space(5, 1), 100_000);
        against_statsmodels(arena, work, &model, 100_000, 0, "smooth")?;
    }
    for &shape in &SHAPES[..3] {
        for (gap, (task, peer)) in [0, shape.1].into_iter().flat_map(|gap| {
            [("filter", "kfilter"), ("smooth", "adskalman")].map(|race| (gap, race))
        }) {
            let work =
                format!("crates: {task}, {shape:?}{}", if gap > 0 { ", rows missing" } else { "" });
            if arena.wants(&work) {
                against_crate(arena, &work, shape, gap, peer)?;
            }
        }
    }
    for (work, race) in [
        ("batch of 2,000 series of (4, 2, 500)", batch as fn(&mut Arena, &str) -> Result<()>),
        ("fitting co2", fit),
    ] {
        if arena.wants(work) {
            race(arena, work)?;
        }
    }
    Ok(())
}

fn save(arena: &Arena, model: &Model, cells: &[f64], shape: &[usize]) -> Result<()> {
    for (name, key) in [
        ("A", Key::Transition),
        ("C", Key::Observation),
        ("V", Key::ProcessNoise),
        ("W", Key::ObservationNoise),
    ] {
        let rows = model.parameters().get(key).iter().flat_map(Mat::row_iter);
        arena.save_raw(&format!("{name}.bin"), rows.flat_map(|row| row.iter().copied()))?;
    }
    let stored = StoredModel::from(model.parameters());
    arena.save("model.json", |out| {
        gauss_io::write_typed_model(out, StoredModel::FORMAT, StoredModel::VERSION, &stored)
    })?;
    arena.save_raw("y.bin", cells.iter().copied())?;
    arena.save_array("y.npy", shape, cells.iter().copied())
}

fn means(estimates: &Estimates) -> Vec<f64> {
    (0..estimates.steps()).flat_map(|t| estimates.mean(t)).copied().collect()
}

fn against_statsmodels(
    arena: &mut Arena,
    work: &str,
    model: &Model,
    steps: usize,
    gap: usize,
    task: &str,
) -> Result<f64> {
    let (d, m, cells) = (model.states(), model.channels(), inputs::observations(model, steps, gap));
    let series = Series::new(&cells, m)?;
    let (seconds, answer, output) = if task == "likelihood" {
        let (seconds, total) = best_time(|| model.log_likelihood(&[series]));
        (seconds, vec![total?], &[][..])
    } else {
        let (seconds, smoothed) = best_time(|| model.smooth(series));
        (seconds, means(&smoothed?), &["-o", "states.npy"][..])
    };
    save(arena, model, &cells, &[steps, m])?;
    let process =
        arena.command(&[&["hmm", task, "y.npy", "--model", "model.json"], output].concat())?;
    let peer = arena.peer(Peer::Python, "kalman.py", &[task, &d.to_string(), &m.to_string()])?;
    Ok(arena.row(work, seconds, Some(process), Some(&peer), &agreement(&answer, &peer, AGREEMENT)?))
}

fn against_crate(
    arena: &mut Arena,
    work: &str,
    (d, m, steps): (usize, usize, usize),
    gap: usize,
    name: &str,
) -> Result<()> {
    let model = inputs::state_space(d, m);
    let cells = inputs::observations(&model, steps, gap);
    let series = Series::new(&cells, m)?;
    let (seconds, estimates) =
        best_time(|| if name == "kfilter" { model.filter(series) } else { model.smooth(series) });
    save(arena, &model, &cells, &[steps, m])?;
    let mut peer = arena.peer(Peer::Crates, "crates", &[name, &d.to_string()])?;
    // adskalman's prior is of the step before the first row, so the first rows differ.
    let (ours, skipped) = (means(&estimates?), 1000 * d);
    peer.answer.drain(..skipped);
    arena.row(work, seconds, None, Some(&peer), &agreement(&ours[skipped..], &peer, AGREEMENT)?);
    Ok(())
}

fn batch(arena: &mut Arena, work: &str) -> Result<()> {
    let model = inputs::state_space(4, 2);
    let cells = inputs::observations(&model, 2000 * 500, 0);
    let series =
        cells.chunks(2 * 500).map(|one| Series::new(one, 2)).collect::<Result<Vec<_>, _>>()?;
    let (seconds, smoothed) = best_time(|| model.smooth_all(&series));
    save(arena, &model, &cells, &[2000, 500, 2])?;
    let process =
        arena.command(&["hmm", "smooth", "y.npy", "--model", "model.json", "-o", "states.npy"])?;
    let peer = arena.peer(Peer::Python, "kalman.py", &["batch", "4", "2"])?;
    let ours = Vec::from_iter(smoothed?.iter().flat_map(means));
    arena.row(work, seconds, Some(process), Some(&peer), &agreement(&ours, &peer, AGREEMENT)?);
    Ok(())
}

/// Both sides fit the seven variances from the same rough start.
fn fit(arena: &mut Arena, work: &str) -> Result<()> {
    let folder = arena.root.join("tests/cases/hmm/co2");
    let stored: StoredModel = ModelFile::read(&folder.join("model.json"))?
        .into_typed_model(StoredModel::FORMAT, StoredModel::VERSION)?;
    let options = TableOptions { is_series: true, ..TableOptions::default() };
    let cells = TableReader::open(&folder.join("observations.csv"), &options)?.read_all()?.values;
    let mut start = stored.to_parameters()?;
    start.set(
        Key::ProcessNoise,
        Mat::from_fn(6, 6, |i, j| f64::from(i == j) * if i == 0 { 0.1 } else { 1e-3 }),
    );
    start.set(Key::ObservationNoise, Mat::full(1, 1, 0.1));

    let series = [Series::new(&cells, 1)?];
    let (seconds, fit) = best_time(|| Fitting::default().fit(start.clone(), &series));
    save(arena, &Model::new(start)?, &cells, &[cells.len(), 1])?;
    let process =
        arena.command(&["hmm", "fit", "y.npy", "--model", "model.json", "-o", "fitted.json"])?;
    let peer = arena.peer(Peer::Python, "kalman.py", &["fit", "6", "1"])?;
    let (ours, theirs) = (fit?.log_likelihood, peer.answer[0]);
    ensure!(ours >= theirs - 1e-6, "the fit reached {ours}, below statsmodels' {theirs}");
    arena.row(
        work,
        seconds,
        Some(process),
        Some(&peer),
        &format!("log-likelihood {ours:.4} against {theirs:.4}"),
    );
    Ok(())
}
