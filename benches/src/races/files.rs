//! Reading and writing files, against SciPy, pandas and NumPy.

use std::path::Path;

use anyhow::Result;
use gauss_core::faer::MatRef;
use gauss_core::random;
use gauss_io::{Array, Cell, MatrixMarket, TableOptions, TableReader};
use gauss_learn::{Accumulator, GraphicalLasso, Moments};
use sprs::TriMat;

use crate::arena::{Arena, Lap, agreement, best_time, time};
use crate::peers::Peer;

pub(super) fn run(arena: &mut Arena) -> Result<()> {
    matrix_market(arena, "read Matrix Market, 30,000 entries", 10_000)?;
    matrix_market(arena, "read Matrix Market, 3 million entries", 1_000_000)?;
    write_csv(arena, "write CSV, 1,000 × 2", 1_000, 2)?;
    write_csv(arena, "write CSV, 200,000 × 5", 200_000, 5)?;
    covariance(arena, "tall CSV to a covariance, 500,000 × 20", 500_000, 20)?;
    covariance(arena, "tall CSV to a covariance, 50,000 × 150", 50_000, 150)?;
    small_job(arena, "learn the exam marks")?;
    wide_csv(arena, "read wide CSV, 300 × 20,000", 300, 20_000)?;
    npy(arena, "read .npy, 1,000,000 × 25", 1_000_000, 25)
}

fn peer(arena: &mut Arena, task: &str) -> Result<Lap> {
    arena.peer(Peer::Python, "files.py", &[task])
}

fn normal(count: usize) -> Vec<f64> {
    random::standard_normal(&mut random::seeded(7), count)
}

fn names(columns: usize) -> Vec<String> {
    (1..=columns).map(|column| format!("x{column}")).collect()
}

/// Saves `table.csv`, with six decimals as an instrument would give them.
fn save_table(arena: &Arena, rows: usize, columns: usize) -> Result<()> {
    let values = normal(rows * columns);
    let cell = |i: usize, j: usize| Cell::Number((1e6 * values[i * columns + j]).round() / 1e6);
    arena.save("table.csv", |out| gauss_io::write_csv(out, &names(columns), rows, cell))
}

/// A symmetric band with every digit. Both sides stop at the list of entries, and then go on to
/// compressed rows.
fn matrix_market(arena: &mut Arena, work: &str, side: usize) -> Result<()> {
    if !arena.wants(work) {
        return Ok(());
    }
    let mut band = TriMat::new((side, side));
    for (at, value) in normal(3 * side).into_iter().enumerate() {
        let (i, j) = (at / 3, (at / 3 + [0, 1, side.isqrt()][at % 3]) % side);
        band.add_triplet(i, j, value);
        band.add_triplet(j, i, value);
    }
    arena.save("band.mtx", |out| gauss_io::write_matrix_market(out, band.to_csr().view()))?;
    let path = arena.scratch.join("band.mtx");
    let (listed, _) = best_time(|| MatrixMarket::read(&path));
    let (compressed, matrix) = best_time(|| MatrixMarket::read(&path)?.to_sparse());
    let matrix = matrix?;
    for (suffix, task, seconds) in [("", "mmread", listed), (", to CSR", "mmread-csr", compressed)]
    {
        let peer = peer(arena, task)?;
        let notes = agreement(matrix.data(), &peer, 0.0)?;
        arena.row(&format!("{work}{suffix}"), seconds, None, Some(&peer), &notes);
    }
    Ok(())
}

/// Labelled rows with every digit. Only gauss waits for the disk.
fn write_csv(arena: &mut Arena, work: &str, rows: usize, columns: usize) -> Result<()> {
    if !arena.wants(work) {
        return Ok(());
    }
    let (values, labels) = (normal(rows * columns), names(rows));
    let header = [vec!["name".to_owned()], names(columns)].concat();
    let cell = |i: usize, j: usize| match j {
        0 => Cell::Text(labels[i].as_str().into()),
        _ => Cell::Number(values[i * columns + j - 1]),
    };
    let (seconds, written) =
        best_time(|| arena.save("ours.csv", |out| gauss_io::write_csv(out, &header, rows, cell)));
    written?;
    arena.save_array("values.npy", &[rows, columns], values.iter().copied())?;
    let peer = peer(arena, "to_csv")?;
    let ours = read(&arena.scratch.join("ours.csv"))?;
    arena.row(work, seconds, None, Some(&peer), &agreement(&ours, &peer, 0.0)?);
    Ok(())
}

fn read(path: &Path) -> Result<Vec<f64>> {
    Ok(TableReader::open(path, &TableOptions::default())?.read_all()?.values)
}

fn streamed_moments(path: &Path) -> Result<Moments> {
    let mut reader = TableReader::open(path, &TableOptions::default())?;
    let width = reader.names().len();
    let mut accumulator = Accumulator::new(width);
    while let Some(block) = reader.next_block()? {
        accumulator.push(MatRef::from_row_major_slice(block, block.len() / width, width))?;
    }
    Ok(accumulator.finish()?)
}

/// The peer is timed as a whole process, and again without starting Python and importing pandas.
fn covariance(arena: &mut Arena, work: &str, rows: usize, columns: usize) -> Result<()> {
    if !arena.wants(work) {
        return Ok(());
    }
    save_table(arena, rows, columns)?;
    let (seconds, moments) = best_time(|| streamed_moments(&arena.scratch.join("table.csv")));
    let covariance = moments?.covariance();
    let ours = Vec::from_iter(covariance.col_iter().flat_map(|column| column.iter().copied()));
    let process = arena.command(&["covariance", "table.csv", "-o", "ours.npy"])?;
    let (whole, inner) = (peer(arena, "covariance-process")?, peer(arena, "covariance")?);
    let notes = format!(
        "{}; whole processes {:.1}×, against {}",
        agreement(&ours, &inner, 1e-12)?,
        whole.seconds / process.seconds,
        time(whole.seconds)
    );
    arena.row(work, seconds, Some(process), Some(&inner), &notes);
    Ok(())
}

fn small_job(arena: &Arena, work: &str) -> Result<()> {
    if arena.wants(work) {
        let path = arena.root.join("examples/marks.csv");
        let (seconds, fit) = best_time(|| -> Result<_> {
            Ok(GraphicalLasso::default().fit(&streamed_moments(&path)?)?)
        });
        let process = arena.command(&["learn", &path.to_string_lossy(), "-o", "model.json"])?;
        arena.row(work, seconds, Some(process), None, &format!("{} edges", fit?.edge_count()));
    }
    Ok(())
}

fn wide_csv(arena: &mut Arena, work: &str, rows: usize, columns: usize) -> Result<()> {
    if !arena.wants(work) {
        return Ok(());
    }
    save_table(arena, rows, columns)?;
    let (seconds, ours) = best_time(|| read(&arena.scratch.join("table.csv")));
    let peer = peer(arena, "table")?;
    arena.row(work, seconds, None, Some(&peer), &agreement(&ours?, &peer, 1e-15)?);
    Ok(())
}

fn npy(arena: &mut Arena, work: &str, rows: usize, columns: usize) -> Result<()> {
    if !arena.wants(work) {
        return Ok(());
    }
    arena.save_array("values.npy", &[rows, columns], normal(rows * columns))?;
    let (seconds, ours) = best_time(|| Array::read(&arena.scratch.join("values.npy")));
    let peer = peer(arena, "load")?;
    arena.row(work, seconds, None, Some(&peer), &agreement(&ours?.values, &peer, 0.0)?);
    Ok(())
}
