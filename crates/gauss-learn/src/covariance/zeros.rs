//! The maximum-likelihood covariance with given zeros, by iterative conditional fitting.

use gauss_core::faer::{Accum, ColRef, Mat, MatRef};
use gauss_core::{Cholesky, Convergence, Error, Failure, Outcome, Variable, dense, vector};

use super::{Covariance, CovarianceEstimator, Entries, by_blocks};
use crate::lasso::Rule;
use crate::screen::Screen;
use crate::{Deviance, Moments};

pub(super) fn fit(
    options: &CovarianceEstimator,
    moments: &Moments,
    edges: &[(usize, usize)],
) -> Result<Covariance, Failure<Covariance>> {
    let rule = Rule::checked_graph(moments.names(), edges)?;
    let components = Screen::default().components(false, moments, &rule, false);
    let Rule::Graph(neighbors) = &rule else { unreachable!("the rule was made from a graph") };
    let mut estimate = by_blocks("conditional fitting", moments, components, |variables| {
        let local = |&other: &u32| variables.partition_point(|&variable| variable < other as usize);
        let spouses = Vec::from_iter(
            variables.iter().map(|&i| Vec::from_iter(neighbors[i].iter().map(local))),
        );
        fit_block(options, moments.correlation_of(variables).view(), &spouses)
    })?;
    let edge_count = neighbors.iter().map(Vec::len).sum::<usize>() / 2;
    estimate.deviance =
        Deviance::new(moments, loss(&estimate, moments)?, edge_count).map(Deviance::with_p_value);
    Ok(estimate)
}

/// tr RΣ⁻¹ + log det Σ on the correlation scale. At the maximum the trace is the number of variables.
fn loss(estimate: &Covariance, moments: &Moments) -> Result<f64, Error> {
    let Entries::Blocks(blocks, _) = &estimate.entries else {
        unreachable!("it was made of blocks")
    };
    let log_dets =
        blocks.iter().map(|block| Ok(Cholesky::from_lower(block.matrix.clone())?.log_det()));
    let of_units: f64 =
        moments.deviation().iter().map(|deviation| 1.0 - 2.0 * deviation.ln()).sum();
    Ok(log_dets.sum::<Result<f64, Error>>()? + of_units)
}

fn fit_block(
    options: &CovarianceEstimator,
    correlation: MatRef<f64>,
    spouses: &[Vec<usize>],
) -> Result<(Mat<f64>, Convergence), Error> {
    // Where the correlations are singular the likelihood can grow without bound.
    let root = Cholesky::new(correlation)?;
    let size = spouses.len();
    let is_complete = spouses.iter().all(|spouses| spouses.len() + 1 == size);
    let mut covariance =
        if is_complete { correlation.to_owned() } else { Mat::identity(size, size) };
    let mut iterations = 0;
    loop {
        let mut precision = Cholesky::from_lower(covariance.clone())?.inverse();
        let residual = if is_complete { 0.0 } else { gradient(&precision, &root, spouses) };
        // Nearly collinear variables leave this much rounding in the gradient.
        let rounding = 16.0 * f64::EPSILON * precision.diagonal().column_vector().sum();
        let is_done = residual <= options.tolerance.max(rounding);
        if is_done || iterations == options.max_iterations {
            let outcome = if is_done { Outcome::Converged } else { Outcome::TooSlow };
            return Ok((covariance, Convergence { outcome, iterations, residual }));
        }
        for (i, spouses) in spouses.iter().enumerate() {
            refit_variable(&mut covariance, &mut precision, root.lower(), i, spouses).map_err(
                |_| {
                    let near = [i].into_iter().chain(spouses.iter().copied());
                    Error::Singular { variables: near.map(Variable::numbered).collect() }
                },
            )?;
        }
        iterations += 1;
        options.progress.report("conditional fitting", iterations, options.max_iterations);
    }
}

/// The largest entry of KRK − K on the diagonal or an edge, over √(KᵢᵢKⱼⱼ).
fn gradient(precision: &Mat<f64>, root: &Cholesky, spouses: &[Vec<usize>]) -> f64 {
    let half = dense::product(root.lower().transpose(), precision.as_ref());
    let pairs = spouses
        .iter()
        .enumerate()
        .flat_map(|(i, spouses)| spouses.iter().copied().chain([i]).map(move |j| (i, j)));
    let entry = |(i, j): (usize, usize)| {
        let slope =
            vector::dot_serial(half.col_as_slice(i), half.col_as_slice(j)) - precision[(i, j)];
        slope.abs() / (precision[(i, i)] * precision[(j, j)]).sqrt()
    };
    pairs.map(entry).fold(0.0, f64::max)
}

/// Holds the other variables' covariance, with inverse Ω, and regresses variable i on its spouses'
/// entries of Ωx. The `precision` follows by two changes of rank one.
fn refit_variable(
    covariance: &mut Mat<f64>,
    precision: &mut Mat<f64>,
    root: MatRef<f64>,
    i: usize,
    spouses: &[usize],
) -> Result<(), Error> {
    let own = precision.col_as_slice(i).to_vec();
    add_outer(precision, -1.0 / own[i], &own);
    precision.col_mut(i).fill(0.0);
    precision.row_mut(i).fill(0.0);

    let weights = dense::pick_rows(precision.as_ref(), spouses);
    // Products of columns of the root, unlike WRWᵀ, stay positive definite under rounding.
    let (inputs, target) = (dense::product(weights.as_ref(), root), root.row(i));
    let mut residual = Vec::from_iter(target.iter().copied());
    let mut coefficients = dense::apply(inputs.as_ref(), &residual);
    Cholesky::from_lower(dense::gram(inputs.transpose()))?.solve_vector(&mut coefficients);
    vector::add_scaled(&mut residual, -1.0, &dense::apply(inputs.transpose(), &coefficients));
    let unexplained = vector::dot_serial(&residual, &residual);

    let mut regression = dense::apply(weights.transpose(), &coefficients);
    covariance[(i, i)] = unexplained;
    for (&j, coefficient) in spouses.iter().zip(coefficients) {
        (covariance[(i, j)], covariance[(j, i)]) = (coefficient, coefficient);
        covariance[(i, i)] += coefficient * regression[j];
    }
    regression[i] = -1.0;
    add_outer(precision, 1.0 / unexplained, &regression);
    Ok(())
}

fn add_outer(matrix: &mut Mat<f64>, weight: f64, vector: &[f64]) {
    let column = ColRef::from_slice(vector).as_mat();
    dense::multiply(matrix.as_mut(), Accum::Add, weight, column, column.transpose());
}
