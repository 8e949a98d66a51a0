//! Between the oracle's values and the crates' types.

use gauss_core::faer::{Mat, MatRef};
use gauss_graph::{Model, NodeMoments, Offsets};

use crate::generate::Problem;
use crate::oracle::{self, Dense, Normal};

/// As a faer matrix.
pub fn mat(dense: &Dense) -> Mat<f64> {
    Mat::from_fn(dense.len(), dense.first().map_or(0, Vec::len), |i, j| dense[i][j])
}

/// As rows.
pub fn dense(matrix: MatRef<f64>) -> Dense {
    oracle::matrix(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
}

/// [`oracle::error`] for matrices.
pub fn matrix_error(found: MatRef<f64>, expected: &Dense) -> f64 {
    oracle::error(&dense(found).concat(), &expected.concat())
}

/// As a model.
pub fn model(problem: &Problem) -> Model {
    let nodes = Offsets::from_lengths(problem.sizes.iter().copied());
    Model::from_sparse_blocks(problem.precision.view(), problem.potential.clone(), nodes).unwrap()
}

/// The relative error of the means and of the covariance blocks.
pub fn moments_error(found: &NodeMoments, expected: &Normal) -> f64 {
    let (mut blocks, mut expected_blocks) = (Vec::new(), Vec::new());
    for node in 0..found.nodes().count() {
        let variables: Vec<usize> = found.nodes().range(node).collect();
        blocks.extend(dense(found.covariance(node)).concat());
        expected_blocks.extend(oracle::pick(&expected.covariance, &variables, &variables).concat());
    }
    oracle::error(found.mean(), &expected.mean).max(oracle::error(&blocks, &expected_blocks))
}

/// The precision of a model, with its zeros.
pub fn precision(model: &Model) -> Dense {
    let (n, sparse) = (model.variable_count(), model.to_sparse());
    oracle::matrix(n, n, |i, j| sparse.get(i, j).copied().unwrap_or(0.0))
}
