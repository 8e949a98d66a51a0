//! Claims about dense Gaussians.

use gauss_core::{Cholesky, Error, Gaussian};

use super::{Claim, over_seeds};
use crate::bridge::{mat, matrix_error};
use crate::generate::Random;
use crate::oracle::{self, Normal};

pub(super) fn claims() -> Vec<Claim> {
    vec![
        Claim::at_most(
            1e-10,
            "the two forms agree on marginals, conditionals and densities",
            || over_seeds(50, forms_agree),
        ),
        Claim::at_most(
            1e-9,
            "eigenvalues, Cholesky and Sylvester's minors agree on definiteness",
            || over_seeds(300, definiteness_agrees),
        ),
    ]
}

fn forms_agree(random: &mut Random) -> f64 {
    let normal = random.gaussian(6);
    let covariance = Gaussian::new(normal.mean.clone(), mat(&normal.covariance)).unwrap();
    let information = covariance.to_information().unwrap();
    let error = |found: Gaussian, expected: &Normal| {
        oracle::error(found.mean(), &expected.mean)
            .max(matrix_error(found.covariance(), &expected.covariance))
    };
    let (keep, observed, x) =
        ([4, 0, 3], [(5, random.normal()), (1, random.normal())], random.vector(6));
    let (marginal, conditional) =
        (normal.marginal(&keep), normal.condition(&observed).marginal(&[0, 2, 3, 4]));
    let by_potential = information.potential().marginal(&keep).unwrap().normalize().unwrap();
    let densities = [covariance.log_density(&x).unwrap(), information.log_density(&x).unwrap()];
    oracle::worst([
        error(covariance.marginal(&keep).unwrap(), &marginal),
        error(information.marginal(&keep).unwrap().to_covariance().unwrap(), &marginal),
        error(by_potential.to_covariance().unwrap(), &marginal),
        error(covariance.condition(&observed).unwrap(), &conditional),
        error(information.condition(&observed).unwrap().to_covariance().unwrap(), &conditional),
        oracle::error(&densities, &[normal.log_density(&x); 2]),
    ])
}

/// The error in the minors, or infinity if the verdicts differ.
fn definiteness_agrees(random: &mut Random) -> f64 {
    let n = random.index(1..8);
    let shift = 2.0 * random.normal().abs();
    let matrix = oracle::add(
        &random.gaussian(n).covariance,
        -shift,
        &oracle::matrix(n, n, |i, j| f64::from(i == j)),
    );
    let leading = |k: usize| oracle::invert(&oracle::matrix(k + 1, k + 1, |i, j| matrix[i][j]));
    let first_negative = (0..n).find(|&k| leading(k).2 < 0.0);
    match (
        Cholesky::new(mat(&matrix).as_ref()),
        first_negative,
        oracle::eigenvalues(&matrix)[0] > 0.0,
    ) {
        (Ok(factor), None, true) => oracle::worst(
            factor.log_leading_minors().enumerate().map(|(k, minor)| (minor - leading(k).1).abs()),
        ),
        (Err(Error::NotPositiveDefinite { variable }), Some(k), false) if variable.index == k => {
            0.0
        }
        _ => f64::INFINITY,
    }
}
