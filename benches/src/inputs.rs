//! Generated inputs.

use gauss_core::faer::Mat;
use gauss_core::{InformationGaussian, random};
use gauss_graph::Model;
use gauss_hmm::{Key, Parameters, Start, Varying};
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

/// A hub joined to every node of a chain.
pub fn wheel(spokes: usize) -> Model {
    let edges = (1..spokes).flat_map(|node| [(0, node), (node, node + 1)]);
    bridge::model(&Random::new(0).problem(vec![1; spokes + 1], &Vec::from_iter(edges)))
}

/// `count` separate grids of 4 × 5.
pub fn islands(count: usize) -> Model {
    let one = grid_edges(&[4, 5]);
    let edges = (0..count).flat_map(|at| one.iter().map(move |&(i, j)| (20 * at + i, 20 * at + j)));
    bridge::model(&Random::new(0).problem(vec![1; 20 * count], &Vec::from_iter(edges)))
}

/// A grid whose nodes have from 1 to 7 variables.
pub fn mixed_grid(sides: &[usize]) -> Model {
    let mut random = Random::new(0);
    let sizes = (0..sides.iter().product()).map(|_| random.index(1..8)).collect();
    bridge::model(&random.problem(sizes, &grid_edges(sides)))
}

/// A complete graph.
pub fn clique(nodes: usize) -> Model {
    let edges = (0..nodes).flat_map(|j| (0..j).map(move |i| (i, j)));
    bridge::model(&Random::new(0).problem(vec![1; nodes], &Vec::from_iter(edges)))
}

/// A random graph with `degree` neighbours per node on average.
pub fn random_graph(nodes: usize, degree: usize) -> Model {
    let mut random = Random::new(0);
    let edges = random.graph(nodes, nodes * degree / 2);
    bridge::model(&random.problem(vec![1; nodes], &edges))
}

/// The Laplacian of such a graph plus a tenth of the identity, with a random potential vector.
pub fn random_laplacian(nodes: usize, degree: usize) -> Model {
    let mut random = Random::new(0);
    let precision = laplacian(nodes, &random.graph(nodes, nodes * degree / 2), 0.1);
    Model::from_sparse(precision.view(), random.vector(nodes)).expect("a Laplacian is valid")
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

/// A stable state-space model with full A, C and V, a diagonal W, and a known start.
pub fn state_space(states: usize, channels: usize) -> gauss_hmm::Model {
    let (mut source, identity) = (Random::new(0), Mat::identity(states, states));
    let transition = Mat::from_fn(states, states, |i, j| {
        0.6 * identity[(i, j)] + 0.25 * source.normal() / (states as f64).sqrt()
    });
    let process = source.gaussian(states).covariance;
    let process = Mat::from_fn(states, states, |i, j| process[i][j] / (states + 3) as f64);
    let sensor =
        Mat::from_fn(channels, channels, |i, j| f64::from(i == j) * (0.3 * source.normal()).exp());
    let parameters =
        Parameters::new(transition, bridge::mat(&source.matrix(channels, states)), process, sensor);
    gauss_hmm::Model::new(Parameters { initial_covariance: Start::Known(identity), ..parameters })
        .expect("the shapes agree")
}

/// The same model with a common part in all its sensors' noises.
pub fn with_correlated_sensors(model: &gauss_hmm::Model) -> gauss_hmm::Model {
    let mut parameters = model.parameters().clone();
    let noise = &parameters.get(Key::ObservationNoise)[0];
    let noise = noise + Mat::full(noise.nrows(), noise.ncols(), 0.5);
    parameters.set(Key::ObservationNoise, noise);
    gauss_hmm::Model::new(parameters).expect("the sum is a covariance")
}

/// The same model with fresh loadings in each of these rows, as in a regression that drifts.
pub fn with_varying_loadings(model: &gauss_hmm::Model, steps: usize) -> gauss_hmm::Model {
    let mut source = Random::new(2);
    let draw = |_| bridge::mat(&source.matrix(model.channels(), model.states()));
    let observation = Varying((0..steps).map(draw).collect());
    gauss_hmm::Model::new(Parameters { observation, ..model.parameters().clone() })
        .expect("the shapes agree")
}

/// A run of `model`, with a tenth of its runs of `gap` cells missing unless `gap` is 0.
pub fn observations(model: &gauss_hmm::Model, steps: usize, gap: usize) -> Vec<f64> {
    let mut cells = model
        .simulate(&mut random::seeded(0), steps, &[])
        .expect("the model is stable")
        .observations;
    let mut source = Random::new(1);
    cells
        .chunks_mut(gap.max(1))
        .filter(|_| gap > 0 && source.index(0..10) == 0)
        .for_each(|run| run.fill(f64::NAN));
    cells
}
