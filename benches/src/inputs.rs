//! Generated inputs.

use gauss_graph::Model;
use gauss_tests::bridge;
use gauss_tests::generate::{Random, grid_edges, laplacian};

/// The Laplacian of a grid plus `shift` times the identity, with a random potential vector.
pub fn grid(sides: &[usize], shift: f64) -> Model {
    let n = sides.iter().product();
    Model::from_sparse(laplacian(n, &grid_edges(sides), shift).view(), Random::new(0).vector(n))
        .expect("a grid is valid")
}

/// A grid of nodes with `size` variables each and random couplings.
pub fn block_grid(sides: &[usize], size: usize) -> Model {
    bridge::model(&Random::new(0).problem(vec![size; sides.iter().product()], &grid_edges(sides)))
}

/// One node with `leaves` neighbours.
pub fn star(leaves: usize) -> Model {
    let edges: Vec<_> = (1..=leaves).map(|leaf| (0, leaf)).collect();
    bridge::model(&Random::new(0).problem(vec![1; leaves + 1], &edges))
}

/// A random graph with `degree` neighbours per node on average.
pub fn random_graph(nodes: usize, degree: usize) -> Model {
    let mut random = Random::new(0);
    let edges = random.graph(nodes, nodes * degree / 2);
    bridge::model(&random.problem(vec![1; nodes], &edges))
}
