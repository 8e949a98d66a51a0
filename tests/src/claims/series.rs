//! Claims about hidden Markov models.

use std::path::Path;

use gauss_bp::{BeliefPropagation, Options, Version};
use gauss_hmm::{Fitting, Model, Series, Structure};
use gauss_io::{TableOptions, TableReader};

use super::{Claim, over_seeds};
use crate::bridge::{self, estimates_error, moments_error};
use crate::generate::Random;
use crate::oracle::{self, error, worst};
use crate::state_space::System;

pub(super) fn claims() -> Vec<Claim> {
    vec![
        Claim::at_most(
            1e-8,
            "the smoother, BP on the chain and the dense joint Gaussian agree",
            || over_seeds(20, three_ways),
        ),
        Claim::at_most(
            1e-4,
            "the Nile gives Durbin and Koopman's variances, 15099 and 1469.1",
            nile,
        ),
    ]
}

fn three_ways(random: &mut Random) -> f64 {
    let (d, m) = (random.index(1..5), random.index(1..4));
    let mut system = System::random(random, d, m, 15);
    // The chain needs noise in every direction.
    (system.loading, system.process_noise) =
        (oracle::matrix(d, d, |i, j| f64::from(i >= j)), random.gaussian(d).covariance);
    let (model, cells, expected) = (
        Model::new(bridge::parameters(&system)).unwrap(),
        system.data.concat(),
        system.posterior(15),
    );
    let series = Series::new(&cells, m).unwrap();
    let (smoothed, chain) = (model.smooth(series).unwrap(), model.chain(series).unwrap());
    let beliefs = BeliefPropagation::new(
        &chain,
        Options { version: Version::AboutSender, ..Options::default() },
    )
    .unwrap()
    .run()
    .unwrap();
    worst([
        estimates_error(&smoothed, &expected.states, 0..15),
        moments_error(&beliefs.into_marginals().unwrap().nodes, &expected.states),
        error(&[smoothed.log_likelihood], &[expected.log_likelihood]),
    ])
}

fn nile() -> f64 {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases/hmm/nile/observations.csv");
    let flow =
        TableReader::open(&path, &TableOptions::default()).unwrap().read_all().unwrap().values;
    let series = [Series::new(&flow, 1).unwrap()];
    let (start, free) = Structure::Trend { slope: false, seasonal: None }.start(&series).unwrap();
    let fit = Fitting { free, ..Fitting::default() }.fit(start, &series).unwrap();
    let fitted = fit.model.parameters();
    error(&[fitted.observation_noise.at(0)[(0, 0)]], &[15099.0])
        .max(error(&[fitted.process_noise.at(0)[(0, 0)]], &[1469.1]))
}
