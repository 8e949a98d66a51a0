//! Claims about measurements, constraints and draws.

use gauss_bp::{Answer, Request};

use super::{Claim, over_seeds};
use crate::bridge::{self, dense, matrix_error, moments_error};
use crate::generate::{Random, Study};
use crate::oracle::{self, Normal, worst};

const DRAWS: usize = 20_000;

pub(super) fn claims() -> Vec<Claim> {
    vec![
        Claim::at_most(1e-10, "measurements and constraints equal dense algebra", || {
            over_seeds(40, |random| answer_error(&random.proper_study()))
        }),
        Claim::at_most(1e-10, "so do singular priors that sum to zero on each island", || {
            over_seeds(40, |random| answer_error(&random.map_study()))
        }),
        Claim::at_most(1e-10, "so do models whose hidden variables are integrated out", || {
            over_seeds(40, |random| answer_error(&random.star_study()))
        }),
        Claim::at_most(5.5, "draws have the dense moments, in standard errors", || {
            over_seeds(3, |random| worst(each_kind(random).map(|study| draws_error(&study))))
        }),
        Claim::at_most(
            1e-9,
            "the marginal likelihood is the dense density of the measurements",
            || {
                over_seeds(10, |random| {
                    worst(each_kind(random).map(|mut study| {
                        random.measure(&mut study, 2, 4);
                        likelihood_error(&study)
                    }))
                })
            },
        ),
    ]
}

fn each_kind(random: &mut Random) -> [Study; 3] {
    [random.proper_study(), random.map_study(), random.star_study()]
}

/// The error of the means, the covariances and log det, by every route.
pub fn answer_error(study: &Study) -> f64 {
    let ((model, evidence), (normal, log_det)) = (bridge::study(study), study.answer());
    let posterior = model.condition(&evidence).unwrap();
    let (solver, all) = (posterior.solver().unwrap(), Vec::from_iter(0..study.visible()));
    let infer = |means_only| {
        gauss_bp::infer(&posterior, &Request { means_only, ..Request::default() }).unwrap().answer
    };
    let (Answer::Exact(exact), Answer::Means { mean, log_det: Some(of_means), .. }) =
        (infer(false), infer(true))
    else {
        return f64::INFINITY;
    };
    worst([
        moments_error(&exact.nodes, &normal),
        moments_error(&solver.marginals().unwrap().nodes, &normal),
        oracle::error(&mean, &normal.mean),
        matrix_error(solver.covariance(&all).unwrap().as_ref(), &normal.covariance),
        worst(
            [exact.log_det, of_means].map(|found| (found - log_det).abs() / log_det.abs().max(1.0)),
        ),
    ])
}

/// The largest miss of a mean or a covariance of many draws, in its standard errors. It is infinite
/// if a draw breaks a constraint.
pub fn draws_error(study: &Study) -> f64 {
    let ((model, evidence), (normal, _)) = (bridge::study(study), study.answer());
    let draws = model.condition(&evidence).unwrap().solver().unwrap().sample(DRAWS, 1).unwrap();
    let draws = dense(draws.matrix());
    let broken = |draw: &Vec<f64>| {
        let rows =
            study.constraints.iter().zip(&study.equals).map(|(row, e)| oracle::dot(row, draw) - e);
        let sums = study.components.iter().map(|range| draw[range.clone()].iter().sum());
        rows.chain(sums).any(|miss| miss.abs() > 1e-10)
            || study.observed.iter().any(|&(i, x)| draw[i] != x)
    };
    if draws.iter().any(broken) {
        return f64::INFINITY;
    }
    let (found, Normal { mean, covariance }, n) =
        (oracle::moments(&draws), normal, study.visible());
    // The floor is for the variables that do not vary.
    let score = |miss: f64, variance: f64| miss.abs() / (variance / DRAWS as f64).max(1e-20).sqrt();
    let of_covariance = oracle::matrix(n, n, |i, j| {
        let variance = covariance[i][i] * covariance[j][j] + covariance[i][j].powi(2);
        score(found.covariance[i][j] - covariance[i][j], variance)
    });
    worst(
        (0..n)
            .map(|i| score(found.mean[i] - mean[i], covariance[i][i]))
            .chain(of_covariance.concat()),
    )
}

/// The error of log p(z) against N(z; Hμ, HΣHᵀ + R).
pub fn likelihood_error(study: &Study) -> f64 {
    let (model, evidence) = bridge::study(study);
    let (prior, design) = (Study { design: Vec::new(), ..study.clone() }.answer().0, &study.design);
    let mut covariance =
        oracle::product(design, &oracle::product(&prior.covariance, &oracle::transpose(design)));
    study.noise.iter().enumerate().for_each(|(i, noise)| covariance[i][i] += noise);
    let expected = Normal { mean: oracle::apply(design, &prior.mean), covariance }
        .log_density(&study.measured);
    (model.log_marginal_likelihood(&evidence).unwrap() - expected).abs() / expected.abs().max(1.0)
}
