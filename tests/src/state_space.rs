//! Random state-space models, and their posterior by dense algebra on all rows at once.

use crate::generate::Random;
use crate::oracle::{self, Dense, Normal, add, apply, dot, invert, matrix, product, transpose};

/// A model with its data. Each list has one entry per row.
#[derive(Clone, Debug)]
pub struct System {
    /// A.
    pub transition: Vec<Dense>,
    /// B, which is constant.
    pub loading: Dense,
    /// V.
    pub process_noise: Dense,
    /// C.
    pub observation: Vec<Dense>,
    /// W.
    pub observation_noise: Dense,
    /// The state's and the observation's intercepts.
    pub intercepts: [Vec<f64>; 2],
    /// The first state, with zero covariance where it is diffuse.
    pub start: Normal,
    /// Whether the whole first state is diffuse.
    pub is_diffuse: bool,
    /// The rows, where NaN is missing.
    pub data: Dense,
}

/// What the data say.
pub struct Posterior {
    /// All states, row after row.
    pub states: Normal,
    /// The log-likelihood.
    pub log_likelihood: f64,
}

impl System {
    /// A model of `d` states and `m` channels, with each feature present about half the time.
    pub fn random(random: &mut Random, d: usize, m: usize, steps: usize) -> Self {
        let [varies, is_correlated, has_offsets, is_diffuse, has_gaps, is_tall] =
            [(); 6].map(|()| random.index(0..2) == 0);
        let noises = if is_tall { d.div_ceil(2) } else { d };
        let mut stable = || {
            matrix(d, d, |i, j| {
                0.7 * f64::from(i == j) * (1.0 - 0.9 * (i % 3) as f64)
                    + 0.3 * random.normal() / (d as f64).sqrt()
            })
        };
        let transition =
            if varies { (0..steps).map(|_| stable()).collect() } else { vec![stable(); steps] };
        let observation = if varies {
            (0..steps).map(|_| random.matrix(m, d)).collect()
        } else {
            vec![random.matrix(m, d); steps]
        };
        let (noise, mut start) = (random.gaussian(m).covariance, random.gaussian(d));
        let is_diffuse = is_diffuse && d <= 4;
        start.covariance = matrix(d, d, |i, j| f64::from(!is_diffuse) * start.covariance[i][j]);
        Self {
            transition,
            observation,
            loading: random.matrix(d, noises),
            process_noise: random.gaussian(noises).covariance,
            observation_noise: matrix(m, m, |i, j| {
                f64::from(i == j || is_correlated) * noise[i][j]
            }),
            intercepts: [d, m].map(|length| {
                (0..length).map(|_| f64::from(has_offsets) * random.normal()).collect()
            }),
            start,
            is_diffuse,
            data: matrix(steps, m, |t, _| {
                if has_gaps && t > 5 && random.index(0..4) == 0 {
                    f64::NAN
                } else {
                    3.0 * random.normal()
                }
            }),
        }
    }

    /// The prior of all states, and the effect of the first state on each.
    fn prior(&self) -> (Normal, Dense) {
        let (d, steps) = (self.start.mean.len(), self.data.len());
        let noise =
            product(&product(&self.loading, &self.process_noise), &transpose(&self.loading));
        let (mut prior, mut effect) = (self.start.clone(), matrix(d, d, |i, j| f64::from(i == j)));
        for (t, a) in self.transition.iter().enumerate().take(steps - 1) {
            let cross = product(a, &prior.covariance[t * d..].to_vec());
            let own = add(
                &product(&matrix(d, d, |i, j| cross[i][t * d + j]), &transpose(a)),
                1.0,
                &noise,
            );
            prior
                .covariance
                .iter_mut()
                .enumerate()
                .for_each(|(k, row)| row.extend(cross.iter().map(|cross| cross[k])));
            prior
                .covariance
                .extend(cross.into_iter().zip(own).map(|(cross, own)| [cross, own].concat()));
            prior.mean.extend(Vec::from_iter(
                apply(a, &prior.mean[t * d..]).iter().zip(&self.intercepts[0]).map(|(a, b)| a + b),
            ));
            effect.extend(product(a, &effect[t * d..].to_vec()));
        }
        (prior, effect)
    }

    /// Given the first `rows` rows. A diffuse start is estimated by generalised least squares.
    pub fn posterior(&self, rows: usize) -> Posterior {
        let (d, (mut states, effect)) = (self.start.mean.len(), self.prior());
        let cells = Vec::from_iter(
            (0..rows)
                .flat_map(|t| (0..self.data[0].len()).map(move |j| (t, j)))
                .filter(|&(t, j)| !self.data[t][j].is_nan()),
        );
        let (n, cell) = (cells.len(), |a: usize| cells[a]);
        let design = matrix(n, states.mean.len(), |a, k| {
            if k / d == cell(a).0 { self.observation[cell(a).0][cell(a).1][k % d] } else { 0.0 }
        });
        let noise = matrix(n, n, |a, b| {
            f64::from(cell(a).0 == cell(b).0) * self.observation_noise[cell(a).1][cell(b).1]
        });
        let cross = product(&states.covariance, &transpose(&design));
        let (precision, log_det, _) = invert(&add(&product(&design, &cross), 1.0, &noise));
        let gain = product(&cross, &precision);
        let errors = Vec::from_iter((0..n).map(|a| {
            self.data[cell(a).0][cell(a).1]
                - self.intercepts[1][cell(a).1]
                - dot(&design[a], &states.mean)
        }));

        let mut deviance = n as f64 * std::f64::consts::TAU.ln()
            + log_det
            + dot(&errors, &apply(&precision, &errors));
        let mut shift = apply(&gain, &errors);
        states.covariance = add(&states.covariance, -1.0, &product(&gain, &transpose(&cross)));
        if self.is_diffuse {
            let regressors = product(&design, &effect);
            let weighted = product(&transpose(&regressors), &precision);
            let ((spread, log_det, _), pull) =
                (invert(&product(&weighted, &regressors)), apply(&weighted, &errors));
            let (left, estimate) =
                (add(&effect, -1.0, &product(&gain, &regressors)), apply(&spread, &pull));
            deviance += log_det - dot(&pull, &estimate);
            shift.iter_mut().zip(apply(&left, &estimate)).for_each(|(shift, more)| *shift += more);
            states.covariance = add(
                &states.covariance,
                1.0,
                &product(&product(&left, &spread), &oracle::transpose(&left)),
            );
        }
        states.mean.iter_mut().zip(shift).for_each(|(mean, shift)| *mean += shift);
        Posterior { states, log_likelihood: -0.5 * deviance }
    }
}
