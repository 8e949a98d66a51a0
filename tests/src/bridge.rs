//! Between the oracle's values and the crates' types.

use gauss_core::faer::{Mat, MatRef};
use gauss_graph::{Constraints, Evidence, Measurements, Model, NodeMoments, Offsets};
use gauss_hmm::{Estimates, Parameters, Start, StateStart, Varying};
use sprs::{CsMat, TriMat};

use crate::generate::{Problem, Study};
use crate::oracle::{self, Dense, Normal};
use crate::state_space::System;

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

/// As a sparse matrix with the given number of columns.
pub fn sparse(dense: &Dense, columns: usize) -> CsMat<f64> {
    let mut matrix = TriMat::new((dense.len(), columns));
    for (i, row) in dense.iter().enumerate() {
        let nonzeros = row.iter().enumerate().filter(|(_, value)| **value != 0.0);
        nonzeros.for_each(|(j, &value)| matrix.add_triplet(i, j, value));
    }
    matrix.to_csr()
}

/// As a model and its evidence.
pub fn study(study: &Study) -> (Model, Evidence) {
    let (model, n) = (model(&study.prior).with_hidden(study.hidden).unwrap(), study.visible());
    let measurements =
        Measurements::new(sparse(&study.design, n).view(), &study.measured, &study.noise);
    let constraints = Constraints::new(sparse(&study.constraints, n).view(), &study.equals);
    let evidence = Evidence {
        observed: study.observed.clone(),
        measurements: Some(measurements.unwrap()),
        constraints: Some(constraints.unwrap()),
        sum_to_zero: !study.components.is_empty(),
    };
    (model, evidence)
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

/// As parameters, in which whatever is constant or zero is given as such.
pub fn parameters(system: &System) -> Parameters {
    let varying = |list: &[Dense]| {
        Varying(list[..if list[0] == list[1] { 1 } else { list.len() }].iter().map(mat).collect())
    };
    let column = |vector: &[f64]| Mat::from_fn(vector.len(), 1, |i, _| vector[i]);
    let [state_intercept, observation_intercept] = system
        .intercepts
        .each_ref()
        .map(|vector| (vector[0] != 0.0).then(|| column(vector).into()));
    Parameters {
        noise_loading: Some(mat(&system.loading).into()),
        state_intercept,
        observation_intercept,
        initial_mean: Some(column(&system.start.mean)),
        initial_covariance: if system.is_diffuse {
            Start::All(StateStart::Diffuse)
        } else {
            Start::Known(mat(&system.start.covariance))
        },
        ..Parameters::new(
            varying(&system.transition),
            varying(&system.observation),
            mat(&system.process_noise),
            mat(&system.observation_noise),
        )
    }
}

/// The error at the given rows, against the joint distribution of all states, with the means' in
/// standard deviations.
pub fn estimates_error(found: &Estimates, expected: &Normal, rows: std::ops::Range<usize>) -> f64 {
    let d = found.dimension();
    oracle::worst(rows.flat_map(|t| {
        let Normal { mean, covariance } = expected.marginal(&Vec::from_iter(t * d..(t + 1) * d));
        let of_covariance = matrix_error(found.covariance(t), &covariance);
        (0..d)
            .map(move |i| (found.mean(t)[i] - mean[i]).abs() / covariance[i][i].sqrt())
            .chain([of_covariance])
    }))
}
