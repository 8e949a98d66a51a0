//! Seeded random graphs and models.

mod study;

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use sprs::{CsMat, TriMat};

pub use study::Study;

use crate::oracle::{self, Dense, Normal};

/// A source of test data.
pub struct Random(Xoshiro256PlusPlus);

/// The edges of a grid with the given sides.
pub fn grid_edges(sides: &[usize]) -> Vec<(usize, usize)> {
    let mut edges = Vec::new();
    for node in 0..sides.iter().product() {
        let mut stride = 1;
        for &side in sides {
            edges.extend((node / stride % side + 1 < side).then_some((node, node + stride)));
            stride *= side;
        }
    }
    edges
}

/// The Laplacian of a graph plus `shift` times the identity.
pub fn laplacian(nodes: usize, edges: &[(usize, usize)], shift: f64) -> CsMat<f64> {
    let mut matrix = TriMat::with_capacity((nodes, nodes), nodes + 2 * edges.len());
    let mut diagonal = vec![shift; nodes];
    for (i, j) in edges.iter().flat_map(|&(i, j)| [(i, j), (j, i)]) {
        matrix.add_triplet(i, j, -1.0);
        diagonal[i] += 1.0;
    }
    diagonal.into_iter().enumerate().for_each(|(i, value)| matrix.add_triplet(i, i, value));
    matrix.to_csr()
}

/// A sparse model as plain data.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The size of each node.
    pub sizes: Vec<usize>,
    /// J.
    pub precision: CsMat<f64>,
    /// h.
    pub potential: Vec<f64>,
}

impl Problem {
    /// J with its zeros.
    pub fn dense(&self) -> Dense {
        let n = self.potential.len();
        oracle::matrix(n, n, |i, j| self.precision.get(i, j).copied().unwrap_or(0.0))
    }

    /// The joint distribution, by dense inversion.
    pub fn normal(&self) -> Normal {
        Normal::from_information(&self.potential, &self.dense())
    }

    /// The variables of `node`.
    pub fn variables(&self, node: usize) -> Vec<usize> {
        let start: usize = self.sizes[..node].iter().sum();
        (start..start + self.sizes[node]).collect()
    }
}

impl Random {
    /// The source for `seed`.
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// A standard normal number.
    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// A whole number in `range`.
    pub fn index(&mut self, range: Range<usize>) -> usize {
        self.0.random_range(range)
    }

    /// Standard normal numbers.
    pub fn vector(&mut self, length: usize) -> Vec<f64> {
        (0..length).map(|_| self.normal()).collect()
    }

    /// A matrix of standard normal numbers.
    pub fn matrix(&mut self, rows: usize, columns: usize) -> Dense {
        oracle::matrix(rows, columns, |_, _| self.normal())
    }

    /// A Gaussian with strong correlations.
    pub fn gaussian(&mut self, n: usize) -> Normal {
        let root = self.matrix(n, n + 3);
        Normal {
            mean: self.vector(n),
            covariance: oracle::product(&root, &oracle::transpose(&root)),
        }
    }

    /// Rows drawn from `normal`, each variable from its regression on those before.
    pub fn draws(&mut self, normal: &Normal, count: usize) -> Dense {
        let (p, mut left) = (normal.mean.len(), normal.covariance.clone());
        let mut rows = vec![normal.mean.clone(); count];
        for k in 0..p {
            let loading: Vec<f64> = left[k].iter().map(|entry| entry / left[k][k].sqrt()).collect();
            left = oracle::matrix(p, p, |i, j| left[i][j] - loading[i] * loading[j]);
            for row in &mut rows {
                let noise = self.normal();
                (k..p).for_each(|i| row[i] += loading[i] * noise);
            }
        }
        rows
    }

    /// Node sizes: a third of the time mixed, and otherwise all equal.
    pub fn sizes(&mut self, nodes: usize) -> Vec<usize> {
        let shared = (self.index(0..3) > 0).then(|| self.index(1..8));
        (0..nodes).map(|_| shared.unwrap_or_else(|| self.index(1..5))).collect()
    }

    /// The edges of a forest whose nodes are numbered at random.
    pub fn forest(&mut self, nodes: usize) -> Vec<(usize, usize)> {
        let mut label: Vec<usize> = (0..nodes).collect();
        (1..nodes).for_each(|i| label.swap(i, self.index(0..i + 1)));
        let mut edges: Vec<_> = (1..nodes).map(|i| (label[self.index(0..i)], label[i])).collect();
        edges.retain(|_| self.index(0..8) > 0);
        edges
    }

    /// At most `count` distinct edges.
    pub fn graph(&mut self, nodes: usize, count: usize) -> Vec<(usize, usize)> {
        let pairs = (0..count).map(|_| (self.index(0..nodes), self.index(0..nodes)));
        let mut edges: Vec<_> =
            pairs.filter(|(i, j)| i != j).map(|(i, j)| (i.min(j), i.max(j))).collect();
        edges.sort_unstable();
        edges.dedup();
        edges
    }

    /// A diagonally dominant model on a graph, with full, unsymmetric couplings.
    pub fn problem(&mut self, sizes: Vec<usize>, edges: &[(usize, usize)]) -> Problem {
        let mut starts = vec![0];
        sizes.iter().for_each(|size| starts.push(starts[starts.len() - 1] + size));
        let n = starts[sizes.len()];
        let (mut matrix, mut weight) = (TriMat::new((n, n)), vec![0.0; n]);
        for (a, b) in edges.iter().copied().chain((0..sizes.len()).map(|node| (node, node))) {
            for i in starts[a]..starts[a + 1] {
                for j in (starts[b]..starts[b + 1]).filter(|&j| a != b || j < i) {
                    let value = self.normal();
                    for (row, column) in [(i, j), (j, i)] {
                        matrix.add_triplet(row, column, value);
                        weight[row] += value.abs();
                    }
                }
            }
        }
        weight
            .into_iter()
            .enumerate()
            .for_each(|(i, weight)| matrix.add_triplet(i, i, 1.02 * weight + 0.1));
        Problem { sizes, precision: matrix.to_csr(), potential: self.vector(n) }
    }

    /// A small model on a forest.
    pub fn forest_problem(&mut self) -> Problem {
        let nodes = self.index(1..14);
        let (sizes, edges) = (self.sizes(nodes), self.forest(nodes));
        self.problem(sizes, &edges)
    }

    /// A small model on a graph with at least one loop.
    pub fn loopy_problem(&mut self) -> Problem {
        let nodes = self.index(3..14);
        let (sizes, mut edges) = (self.sizes(nodes), self.graph(nodes, 3 * nodes / 2));
        edges.retain(|&(_, j)| j > 2);
        edges.extend([(0, 1), (0, 2), (1, 2)]);
        self.problem(sizes, &edges)
    }
}
