//! Steps the textbook algorithm around a loop, and prints one message and one belief.
#![expect(clippy::print_stdout)]

use gauss_bp::gauss_core::{Potential, faer::mat};
use gauss_bp::gauss_graph::ModelBuilder;
use gauss_bp::{BeliefPropagation, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = ModelBuilder::new(&[1; 3])?;
    for (node, reading) in [1.0, 0.0, 2.0].into_iter().enumerate() {
        builder.add_node(node, &Potential::new(vec![reading], mat![[2.4]])?)?;
        builder.add_coupling(node, (node + 1) % 3, mat![[-1.0]].as_ref())?;
    }
    let model = builder.build()?;

    let mut propagation = BeliefPropagation::new(&model, Options::textbook())?;
    for sweep in 1..=12 {
        propagation.sweep()?;
        let precision = propagation.message(1, 0)?.precision()[(0, 0)];
        let beliefs = propagation.beliefs()?;
        let (mean, variance) = (beliefs.mean()[0], beliefs.bp_variance()[0]);
        println!("sweep {sweep:2}: J(1→0) {precision:.4}, belief N({mean:.4}, {variance:.4})");
    }
    let exact = model.marginals()?.nodes;
    println!("the exact marginal is N({:.4}, {:.4})", exact.mean()[0], exact.variance()[0]);
    Ok(())
}
