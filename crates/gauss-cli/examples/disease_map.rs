//! Oral cavity cancer in the 544 districts of Germany: smoothed risks with credible intervals.
#![expect(clippy::print_stdout)]

use std::path::Path;

use anyhow::Result;
use gauss_graph::sprs::{CsMat, TriMat};
use gauss_graph::{Evidence, Measurements, Model, Pattern};
use gauss_io::{MatrixMarket, read_vector};

/// The first variables are the districts' log risks, and as many more are their spatial parts.
const DISTRICTS: usize = 544;
const DRAWS: usize = 4000;

fn main() -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/germany");
    let matrix = |name: &str| MatrixMarket::read(&folder.join(name))?.to_sparse();
    let vector = |name: &str| {
        read_vector(&folder.join(name), DISTRICTS, &Default::default()).map(|table| table.values)
    };
    let (precision, raw) = (matrix("prior.mtx")?, vector("z.csv")?);
    let measurements = Measurements::new(matrix("H.mtx")?.view(), &raw, &vector("noise.csv")?)?;
    let evidence = Evidence { measurements: Some(measurements.clone()), ..Evidence::default() };

    // The prior says only that neighbours are alike. The measurements make it a density.
    let prior = Model::from_sparse(precision.view(), vec![0.0; 2 * DISTRICTS])?;
    let posterior = prior.condition(&evidence)?;
    let solver = posterior.solver()?;
    let (nodes, draws) = (solver.marginals()?.nodes, solver.sample(DRAWS, 0)?);
    let (mean, variance) = (nodes.mean(), nodes.variance());

    // Which district is the worst depends on all of them at once, so that takes draws.
    let mut times_worst = [0.0; DISTRICTS];
    for draw in draws.matrix().row_iter() {
        let worst = (0..DISTRICTS).max_by(|&a, &b| draw[a].total_cmp(&draw[b]));
        times_worst[worst.unwrap_or(0)] += 1.0;
    }
    let mut ranked = Vec::from_iter(0..DISTRICTS);
    ranked.sort_by(|&a, &b| mean[b].total_cmp(&mean[a]));
    println!("district   raw  risk  95% interval  P(worst)");
    for &i in &ranked[..5] {
        let risk = |deviations: f64| (mean[i] + deviations * variance[i].sqrt()).exp();
        let (low, high, chance) = (risk(-1.96), risk(1.96), times_worst[i] / DRAWS as f64);
        println!(
            "{:8}  {:.2}  {:.2}  {low:.2} to {high:.2}  {chance:8.2}",
            i + 1,
            raw[i].exp(),
            risk(0.0)
        );
    }

    let (worst, best) = (ranked[0], ranked[DISTRICTS - 1]);
    let contrast =
        TriMat::from_triplets((1, 2 * DISTRICTS), vec![0, 0], vec![worst, best], vec![1.0, -1.0]);
    let contrast: CsMat<f64> = contrast.to_csr();
    let margin = 1.96 * solver.covariance_of(contrast.view())?[(0, 0)].sqrt();
    let [low, high] = [-margin, margin].map(|miss| (mean[worst] - mean[best] + miss).exp());
    println!(
        "\nDistrict {} has {low:.1} to {high:.1} times the risk of {}.\n",
        worst + 1,
        best + 1
    );

    // To compare weights the prior must be a density, which summing to zero makes it.
    let before = Evidence { sum_to_zero: true, ..Evidence::default() };
    let after = Evidence { sum_to_zero: true, ..evidence };
    let pattern = Pattern::new(posterior.model())?;
    for weight in [0.25, 0.5, 1.0, 2.0, 4.0] {
        let scaled = precision.map(|entry| weight * entry);
        let prior = Model::from_sparse(scaled.view(), vec![0.0; 2 * DISTRICTS])?;
        let (before, after) = (prior.condition(&before)?, prior.condition(&after)?);
        let (before, after) = (before.solver_with(&pattern)?, after.solver_with(&pattern)?);
        let likelihood = measurements.log_marginal_likelihood(&before, &after)?;
        println!("{weight:4} times the prior's precision: log likelihood {likelihood:.1}");
    }
    Ok(())
}
