//! Interpolates three readings over a 200 × 200 field, with exact error bars.
#![expect(clippy::print_stdout)]

use gauss_graph::gauss_core::Error;
use gauss_graph::{Model, sprs::TriMat};

const SIDE: usize = 200;

fn main() -> Result<(), Error> {
    let at = |row: usize, column: usize| row * SIDE + column;
    let mut precision = TriMat::new((SIDE * SIDE, SIDE * SIDE));
    for line in 0..SIDE {
        for step in 1..SIDE {
            for (a, b) in
                [(at(line, step - 1), at(line, step)), (at(step - 1, line), at(step, line))]
            {
                for (i, j, value) in [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)] {
                    precision.add_triplet(i, j, value);
                }
            }
        }
    }
    // The smoothness prior alone is singular. The readings make it a density.
    let prior = Model::from_sparse(precision.to_csr::<usize>().view(), vec![0.0; SIDE * SIDE])?;
    let readings = [(at(20, 20), 3.0), (at(150, 40), -1.0), (at(90, 180), 0.5)];
    let field = prior.observe(readings)?.marginals()?.nodes;

    let variance = field.variance();
    for offset in [20, 21, 30, 100] {
        let i = at(offset, offset);
        println!("({offset}, {offset}): {:.2} ± {:.2}", field.mean()[i], variance[i].sqrt());
    }
    Ok(())
}
