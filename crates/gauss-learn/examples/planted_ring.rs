//! Recovers a ring of 30 variables from draws, and checks how stable its edges are.
#![expect(clippy::print_stdout)]

use gauss_learn::gauss_core::{InformationGaussian, faer::Mat, random};
use gauss_learn::{Data, GraphicalLasso};

const SIZE: usize = 30;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let on_ring = |i: usize, j: usize| [1, SIZE - 1].contains(&i.abs_diff(j));
    let precision =
        Mat::from_fn(SIZE, SIZE, |i, j| f64::from(i == j) - 0.35 * f64::from(on_ring(i, j)));
    let rows = InformationGaussian::from_mean(vec![0.0; SIZE], precision)?
        .sample(&mut random::seeded(0), 800);

    let (data, lasso) = (Data::new(rows.as_ref()), GraphicalLasso::default());
    let fit = lasso.fit(&data.moments()?)?;
    let found = fit.model().graph().edges().filter(|&(i, j)| on_ring(i, j)).count();
    println!("{} edges, of which {found} are among the {SIZE} planted", fit.edge_count());
    println!("KKT residual {:.1e}, duality gap {:.1e}", fit.kkt, fit.duality_gap);

    let stability = lasso.bootstrap(&data, &fit, 100, 0)?;
    println!("the edge (0, 1) is in {:.0}% of resamples", 100.0 * stability.of(0, 1));
    Ok(())
}
