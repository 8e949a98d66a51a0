//! Generated inputs.

use gauss_core::faer::Mat;
use gauss_core::{InformationGaussian, random};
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

/// Draws from a model on a random graph with four neighbours per variable on average.
pub fn sparse_draws(variables: usize, rows: usize) -> Mat<f64> {
    draws(variables, rows, 0)
}

/// Draws of `count` independent groups, each of `size` variables on a random graph.
pub fn clustered_draws(count: usize, size: usize, rows: usize) -> Mat<f64> {
    let groups: Vec<_> = (0..count).map(|group| draws(size, rows, group as u64)).collect();
    // Groups are interleaved, as a real table's would be.
    Mat::from_fn(rows, count * size, |row, column| groups[column % count][(row, column / count)])
}

fn draws(variables: usize, rows: usize, seed: u64) -> Mat<f64> {
    let mut source = Random::new(seed);
    let edges = source.graph(variables, 2 * variables);
    let precision = bridge::mat(&source.problem(vec![1; variables], &edges).dense());
    let gaussian = InformationGaussian::from_mean(vec![0.0; variables], precision)
        .expect("it is diagonally dominant");
    gaussian.sample(&mut random::seeded(seed), rows)
}
