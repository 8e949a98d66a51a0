//! Factor models, ridge regression and shrinkage, against scikit-learn and R's factanal.

use anyhow::{Result, ensure};
use gauss_core::faer::{Mat, MatRef};
use gauss_core::{LowRankGaussian, dense, random};
use gauss_learn::{CovarianceEstimator, Data, FactorAnalysis, Ridge, Rotation, Structure};

use crate::arena::{Arena, agreement, best_time};
use crate::peers::Peer;

const SCRIPT: &str = "latent.py";

pub(super) fn run(arena: &mut Arena) -> Result<()> {
    for (shape, rows, variables, factors) in [
        ("300 × 20,000", 300, 20_000, 10),
        ("5,000 × 500", 5000, 500, 10),
        ("100,000 × 50", 100_000, 50, 5),
        ("150 × 12", 150, 12, 2),
        ("1,000 × 3,000", 1000, 3000, 33),
    ] {
        let work = format!("factors, {shape}, k = {factors}");
        if arena.wants(&work) {
            factor(arena, &work, &Rows::draw(rows, variables, factors), factors)?;
        }
    }
    for (shape, rows, inputs, outputs) in [
        ("300 × 20,000", 300, 20_000, 218),
        ("50,000 × 100", 50_000, 100, 3),
        ("80 × 10", 80, 10, 2),
    ] {
        let work = format!("ridge, {shape} to {outputs}, 25 penalties");
        if arena.wants(&work) {
            ridge(arena, &work, &Rows::draw(rows, inputs + outputs, 8), inputs)?;
        }
    }
    for (shape, rows, variables) in
        [("300 × 20,000", 300, 20_000), ("20,000 × 300", 20_000, 300), ("60 × 20", 60, 20)]
    {
        let work = format!("Ledoit-Wolf, {shape}");
        if arena.wants(&work) {
            shrinkage(arena, &work, &Rows::draw(rows, variables, 10))?;
        }
    }
    let work = "memory at 300 × 200,000";
    if arena.wants(work) {
        memory(arena, work, &Rows::draw(300, 200_000, 10))?;
    }
    Ok(())
}

/// A table stored row by row, as NumPy and the table reader hold one.
struct Rows {
    values: Vec<f64>,
    width: usize,
}

impl Rows {
    /// Draws of a factor model whose variables share from a fifth to four fifths of their variance.
    fn draw(rows: usize, variables: usize, factors: usize) -> Self {
        let mut rng = random::seeded((rows + variables) as u64);
        let noise = Vec::from_iter(
            (0..variables).map(|i| 0.25 * 16_f64.powf((i * 37 % 101) as f64 / 100.0)),
        );
        let entries = random::standard_normal(&mut rng, variables * factors);
        let loadings = Mat::from_fn(variables, factors, |i, j| {
            entries[i * factors + j] / (factors as f64).sqrt()
        });
        let model = LowRankGaussian::new(vec![1.0; variables], noise, loadings)
            .expect("the noise is positive");
        Self::copy(model.sample(&mut rng, rows).as_ref())
    }

    fn copy(matrix: MatRef<f64>) -> Self {
        Self {
            values: matrix.row_iter().flat_map(|row| row.iter().copied()).collect(),
            width: matrix.ncols(),
        }
    }

    fn data(&self) -> Data<'_> {
        Data::new(MatRef::from_row_major_slice(
            &self.values,
            self.values.len() / self.width,
            self.width,
        ))
    }

    fn save(&self, arena: &Arena, name: &str) -> Result<()> {
        arena.save_array(
            name,
            &[self.values.len() / self.width, self.width],
            self.values.iter().copied(),
        )
    }
}

/// The peers are handed standardised data and do not rotate, so neither does the library. The command does.
fn factor(arena: &mut Arena, work: &str, rows: &Rows, factors: usize) -> Result<()> {
    let (data, count) = (rows.data(), factors.to_string());
    let analysis =
        FactorAnalysis { rotation: Rotation::None, ..FactorAnalysis::with_factors(factors) };
    let (seconds, fit) = best_time(|| analysis.fit(&data));
    let fit = fit?;
    rows.save(arena, "x.npy")?;
    let process = arena.command(&["factor", "x.npy", "--factors", &count, "-o", "model.json"])?;
    let peer = arena.peer(Peer::Python, SCRIPT, &["factor", &count])?;
    let lead = fit.log_likelihood.unwrap_or(f64::NAN) - peer.answer[0];
    ensure!(
        lead >= -1e-12 * peer.answer[0].abs(),
        "{} found a likelihood higher by {}",
        peer.name,
        -lead
    );
    arena.row(
        work,
        seconds,
        Some(process),
        Some(&peer),
        &format!("log-likelihood higher by {:.1e}", lead.max(0.0)),
    );

    let (n, d) = data.rows.shape();
    if d <= 50 {
        arena.save_raw("x.bin", rows.values.iter().copied())?;
        let peer =
            arena.peer(Peer::Tmb, "factanal.R", &[&n.to_string(), &d.to_string(), &count])?;
        arena.row(work, seconds, None, Some(&peer), &agreement(&fit.uniquenesses(), &peer, 1e-2)?);
    }
    Ok(())
}

fn ridge(arena: &mut Arena, work: &str, table: &Rows, inputs: usize) -> Result<()> {
    let (x, y) = table.data().rows.split_at_col(inputs);
    let (x, y) = (Rows::copy(x), Rows::copy(y));
    let penalties = Vec::from_iter((0..25).map(|step| 10_f64.powf(f64::from(step) / 4.0)));
    let listed = Vec::from_iter(penalties.iter().map(f64::to_string)).join(",");
    let ridge = Ridge { penalties, raw_scale: true, ..Ridge::default() };
    let (seconds, fit) = best_time(|| ridge.fit(&x.data(), &y.data()));
    x.save(arena, "x.npy")?;
    y.save(arena, "y.npy")?;
    let process = arena.command(&[
        "regress",
        "x.npy",
        "y.npy",
        "--raw-scale",
        "--penalty",
        &listed,
        "-o",
        "model.json",
    ])?;
    let scoring = arena.command(&["score", "model.json", "x.npy", "y.npy"])?;
    let peer = arena.peer(Peer::Python, SCRIPT, &["ridge", &listed])?;
    let ours = dense::apply(fit?.model.coefficients(), &x.values[..inputs]);
    let notes =
        format!("{}; scoring takes {:.0} MB", agreement(&ours, &peer, 1e-6)?, scoring.megabytes);
    arena.row(work, seconds, Some(process), Some(&peer), &notes);
    Ok(())
}

fn shrinkage(arena: &mut Arena, work: &str, rows: &Rows) -> Result<()> {
    let (seconds, estimate) =
        best_time(|| CovarianceEstimator::new(Structure::LedoitWolf).fit(&rows.data()));
    let estimate = estimate?;
    rows.save(arena, "x.npy")?;
    let process =
        arena.command(&["covariance", "x.npy", "--method", "ledoit-wolf", "-o", "model.json"])?;
    let scoring = arena.command(&["score", "model.json", "x.npy"])?;
    let peer = arena.peer(Peer::Python, SCRIPT, &["shrink"])?;
    let ours = Vec::from_iter((0..rows.width).map(|i| estimate.entry(0, i)));
    let notes =
        format!("{}; scoring takes {:.0} MB", agreement(&ours, &peer, 1e-9)?, scoring.megabytes);
    arena.row(work, seconds, Some(process), Some(&peer), &notes);
    Ok(())
}

/// Each command and the scoring of its model, where no peer fits in memory or ends soon.
fn memory(arena: &Arena, work: &str, rows: &Rows) -> Result<()> {
    let outputs = Rows::copy(rows.data().rows.subcols(0, 218));
    rows.save(arena, "x.npy")?;
    outputs.save(arena, "y.npy")?;
    let report = |name: &str, seconds: f64, fit: &[&str], tables: &[&str]| {
        let process =
            arena.command(&[&fit[..1], tables, &fit[1..], &["-o", "model.json"]].concat())?;
        let scoring = arena.command(&[&["score", "model.json"], tables].concat())?;
        let notes = format!(
            "the input is {} MB; scoring takes {:.0} MB",
            8 * rows.values.len() / 1_000_000,
            scoring.megabytes
        );
        arena.row(&format!("{work}: {name}"), seconds, Some(process), None, &notes);
        Ok(())
    };
    let seconds = best_time(|| FactorAnalysis::with_factors(10).fit(&rows.data()).is_ok()).0;
    report("10 factors", seconds, &["factor", "--factors", "10"], &["x.npy"])?;
    let seconds = best_time(|| Ridge::default().fit(&rows.data(), &outputs.data()).is_ok()).0;
    report("ridge to 218", seconds, &["regress"], &["x.npy", "y.npy"])?;
    let seconds =
        best_time(|| CovarianceEstimator::new(Structure::LedoitWolf).fit(&rows.data()).is_ok()).0;
    report("Ledoit-Wolf", seconds, &["covariance", "--method", "ledoit-wolf"], &["x.npy"])
}
