//! The graphical lasso, against glassoFast, scikit-learn and qgraph.

use std::path::Path;

use anyhow::Result;
use gauss_core::faer::{Mat, MatRef};
use gauss_core::symmetric;
use gauss_io::{TableOptions, TableReader};
use gauss_learn::{Data, GraphicalLasso, Missing, Moments, Penalty};

use crate::arena::{Arena, agreement, best_time, time};
use crate::inputs;
use crate::peers::Peer;

const KKT: f64 = 1e-4;
const STOCKS: &str = "learn/stocks/returns.npy";
const GOLUB: &str = "factor/golub/x.csv";

pub(super) fn run(arena: &mut Arena) -> Result<()> {
    let mut ratios = Vec::new();
    for (name, file, penalty) in [
        ("stocks", STOCKS, 0.3),
        ("stocks", STOCKS, 0.1),
        ("stocks", STOCKS, 0.03),
        ("Golub", GOLUB, 0.7),
    ] {
        let work = format!("lasso, {name} at {penalty}");
        if let Some(path) = arena.data(&work, file) {
            ratios.push(fixed_penalty(arena, &work, read(&path, &[])?.as_ref(), penalty)?);
        }
    }
    let work = "lasso, random graph of 2,000 at 0.12";
    if arena.wants(work) {
        ratios.push(fixed_penalty(arena, work, inputs::sparse_draws(2000, 1000).as_ref(), 0.12)?);
    }
    arena.geometric_mean("lasso", &ratios);
    let work = "lasso, Golub at 0.5";
    if let Some(path) = arena.data(work, GOLUB) {
        fixed_penalty(arena, work, read(&path, &[])?.as_ref(), 0.5)?;
    }
    for (work, size, rows, penalty) in [
        ("lasso, random graph of 40 at 0.1", 40, 200, 0.1),
        ("lasso, random graph of 700 at 0.15", 700, 150, 0.15),
    ] {
        if arena.wants(work) {
            fixed_penalty(arena, work, inputs::sparse_draws(size, rows).as_ref(), penalty)?;
        }
    }

    let work = "path of 100 penalties, bfi";
    if let Some(path) = arena.data(work, "learn/ebic_bfi_pairwise/bfi.csv") {
        penalized_ebic(arena, work, read(&path, &["gender", "education", "age"])?.as_ref())?;
    }
    for (work, file) in
        [("learn with no options, stocks", STOCKS), ("learn with no options, Golub", GOLUB)]
    {
        if let Some(path) = arena.data(work, file) {
            alone(arena, work, read(&path, &[])?.as_ref(), None)?;
        }
    }
    for (work, penalty) in [
        ("learn 20,000 variables from 300 rows at 0.35", Some(0.35)),
        ("learn with no options, 20,000 variables from 300 rows", None),
    ] {
        if arena.wants(work) {
            alone(arena, work, inputs::clustered_draws(200, 100, 300).as_ref(), penalty)?;
        }
    }
    Ok(())
}

fn read(path: &Path, exclude: &[&str]) -> Result<Mat<f64>> {
    let options = TableOptions {
        exclude: exclude.iter().map(ToString::to_string).collect(),
        ..TableOptions::default()
    };
    let table = TableReader::open(path, &options)?.read_all()?;
    Ok(MatRef::from_row_major_slice(&table.values, table.rows(), table.names.len()).to_owned())
}

fn entries(matrix: MatRef<'_, f64>) -> impl Iterator<Item = f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied())
}

fn save_rows(arena: &Arena, rows: MatRef<f64>) -> Result<()> {
    arena.save_array("rows.npy", &[rows.nrows(), rows.ncols()], entries(rows))
}

/// The library's time includes splitting the components and the certificate; the peers' do not.
fn fixed_penalty(arena: &mut Arena, work: &str, rows: MatRef<f64>, penalty: f64) -> Result<f64> {
    let (moments, lasso) = (
        Moments::from_rows(rows)?,
        GraphicalLasso { tolerance: KKT, ..GraphicalLasso::with_penalty(penalty) },
    );
    let (seconds, fit) = best_time(|| lasso.fit(&moments));
    let fit = fit?;
    save_rows(arena, rows)?;
    let arguments = [rows.ncols().to_string(), penalty.to_string(), KKT.to_string()];
    let arguments = arguments.each_ref().map(String::as_str);
    let process = arena.command(&[
        "learn",
        "rows.npy",
        "--penalty",
        arguments[1],
        "--tolerance",
        arguments[2],
        "-o",
        "model.json",
    ])?;

    arena.save_raw("S.bin", entries(moments.correlation().as_ref()))?;
    arena.save_raw(
        "components.bin",
        fit.model().graph().components().into_iter().map(|label| label as f64),
    )?;
    let diagonal: Vec<f64> = fit
        .model()
        .diagonal()
        .iter()
        .zip(moments.deviation())
        .map(|(entry, unit)| entry * unit * unit)
        .collect();
    let peer = arena.peer(Peer::GlassoFast, "glasso.R", &arguments)?;
    let mut notes =
        format!("{} edges; {}", fit.edge_count(), agreement(&diagonal, &peer, 30.0 * KKT)?);

    let other = arena.peer(Peer::Python, "glasso.py", &arguments)?;
    if other.seconds.is_finite() {
        agreement(&diagonal, &other, 30.0 * KKT)?;
        notes += &format!("; scikit-learn {}", time(other.seconds));
    } else {
        notes += "; scikit-learn fails or takes over 8 s";
    }
    Ok(arena.row(work, seconds, Some(process), Some(&peer), &notes))
}

fn penalized_ebic(arena: &mut Arena, work: &str, rows: MatRef<f64>) -> Result<()> {
    let moments = Data { missing: Some(Missing::Pairwise), ..Data::new(rows) }.moments()?;
    let lasso = GraphicalLasso {
        penalty: Penalty::PenalizedEbic { gamma: 0.5 },
        ..GraphicalLasso::default()
    };
    let (seconds, fit) = best_time(|| lasso.fit(&moments));
    save_rows(arena, rows)?;
    let process = arena.command(&[
        "learn",
        "rows.npy",
        "--select",
        "ebic-penalized",
        "--missing",
        "pairwise",
        "-o",
        "model.json",
    ])?;
    arena.save_raw("S.bin", entries(moments.correlation().as_ref()))?;
    let peer = arena.peer(
        Peer::Qgraph,
        "ebic.R",
        &[&rows.ncols().to_string(), &rows.nrows().to_string()],
    )?;
    let mut precision = Mat::zeros(rows.ncols(), rows.ncols());
    fit?.model().to_sparse().iter().for_each(|(&value, at)| precision[at] = value);
    let ours: Vec<f64> =
        entries(symmetric::partial_correlations(precision.as_ref()).as_ref()).collect();
    arena.row(work, seconds, Some(process), Some(&peer), &agreement(&ours, &peer, 1e-3)?);
    Ok(())
}

/// From the rows to the model, where no peer does the same job.
fn alone(arena: &Arena, work: &str, rows: MatRef<f64>, penalty: Option<f64>) -> Result<()> {
    let lasso = penalty.map_or_else(GraphicalLasso::default, GraphicalLasso::with_penalty);
    let (seconds, fit) = best_time(|| lasso.fit(&Moments::from_rows(rows)?));
    save_rows(arena, rows)?;
    let option = penalty.map(|penalty| format!("--penalty={penalty}"));
    let process = arena.command(&Vec::from_iter(
        ["learn", "rows.npy", "-o", "model.json"].into_iter().chain(option.as_deref()),
    ))?;
    arena.row(work, seconds, Some(process), None, &format!("{} edges", fit?.edge_count()));
    Ok(())
}
