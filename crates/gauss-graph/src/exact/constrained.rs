//! A sparse factor together with constraints, on a model that may be singular without them.
//!
//! A long measurement is a constraint too, on the variables and on its own noise. Those noises are
//! standard normal variables that follow the model's own in every vector here.

use std::borrow::Cow;
use std::ops::Range;

use gauss_core::{Error, definiteness, parallel, random};

use super::correction::Correction;
use super::grouping::Grouping;
use super::pins::Pinning;
use super::{EdgeCovariances, Factor, Pattern};
use crate::echelon::Echelon;
use crate::equation::Equation;
use crate::reduction::{Reduction, Substitution};
use crate::{Marginals, NodeMoments, Posterior, constraints, ensure_memory};

/// What is tried in turn. A weak pivot that is left without a pin loses its own size in digits, so
/// the lower floors are for stiff models, which have too many to pin. The last is for indefinite
/// ones. Each constraint makes up for one singular direction, and may have a pin beyond the `most`.
const PINNINGS: [Pinning; 4] = [
    Pinning { floor: 1e-5, most: 32, weight: 1.0 },
    Pinning { floor: 1e-9, most: 32, weight: 1.0 },
    Pinning { floor: 0.0, most: 32, weight: 1.0 },
    Pinning { floor: 0.1, most: 256, weight: 100.0 },
];
/// A variable whose variance a constraint divides by more than this is pinned beforehand, or its
/// variance would be a small difference of large numbers.
const MOST_SHRINKAGE: f64 = 100.0;

/// Why a factor has no correction.
enum Refusal {
    NotDefiniteAt(usize),
    TooManyPinsAt(usize),
    TooLarge(Error),
}

/// The exact distribution of a posterior's free variables.
#[derive(Debug)]
pub(crate) struct Constrained<'a> {
    posterior: &'a Posterior<'a>,
    /// From the variables of `factor` to those of the posterior's model.
    substitution: Cow<'a, Substitution>,
    factor: Factor<'a>,
    /// On the variables of `factor`, in reduced echelon form.
    rows: Vec<Equation>,
    /// The number of long measurements.
    noises: usize,
    correction: Correction,
    /// What turns the log det in the coordinates of `rows` into that in an orthonormal basis.
    log_volume: f64,
    pub(crate) rounding_error: f64,
}

impl<'a> Constrained<'a> {
    pub(crate) fn new(posterior: &'a Posterior, pattern: Option<&Pattern>) -> Result<Self, Error> {
        let (model, noises) = (posterior.model(), posterior.long_measurements.len());
        let (factor, substitution, rows) = match &posterior.reduction {
            Some(Reduction { model, substitution, kept }) => {
                (Factor::unfactored(model, None)?, Cow::Borrowed(substitution), kept.clone())
            }
            None => {
                (Factor::unfactored(model, pattern)?, Cow::default(), posterior.constraints.clone())
            }
        };
        let (correction, log_volume, rounding_error) = Default::default();
        let mut this = Self {
            posterior,
            substitution,
            factor,
            rows,
            noises,
            correction,
            log_volume,
            rounding_error,
        };
        if posterior.is_sparse() {
            let factor = this.factor.factored()?.checked()?;
            return Ok(Self { rounding_error: factor.rounding_error()?, factor, ..this });
        }
        let (n, mut scale) = (model.variable_count(), this.factor.model.conditional_deviations());
        this.log_volume = -constraints::log_det_of_gram(&posterior.constraints, n)?;
        if noises > 0 || posterior.reduction.is_some() {
            scale.resize(n + noises, 1.0);
            for (row, noise) in posterior.long_measurements.iter().zip(n..) {
                let mut row = this.substitution.restate(row);
                row.terms.push((noise, 1.0));
                this.rows.push(row);
            }
            let Echelon { rows, log_det } = constraints::reduce_independent(&this.rows, &scale)?;
            (this.rows, this.log_volume) = (rows, this.log_volume + 2.0 * log_det);
        }
        let pins = Vec::from_iter(this.rows.iter().filter_map(|row| pin_of_vague(row, &scale, n)));
        this.checked(&pins)
    }

    /// Factors, and applies the rule of [`definiteness`] on the subspace of the constraints.
    fn checked(mut self, pins: &[(usize, f64)]) -> Result<Self, Error> {
        let (model, mut slack) = (self.posterior.model(), self.posterior.model().slack());
        self.substitution.share_slack(&mut slack);
        pins.iter()
            .for_each(|&(variable, weight)| slack[variable] += definiteness::slack(weight, 0));
        match self.factor(vec![0.0; slack.len()], pins) {
            Ok(()) => {
                self.rounding_error = definiteness::rounding_error(&slack, |b| self.solve(b));
                if self.rounding_error < 1.0 {
                    return Ok(self);
                }
            }
            Err(Refusal::NotDefiniteAt(_) | Refusal::TooManyPinsAt(_)) => {}
            Err(Refusal::TooLarge(error)) => return Err(error),
        }
        Err(
            match self.factor(slack.iter().map(|slack| definiteness::SHIFT * slack).collect(), pins)
            {
                Ok(()) => model.names.label(definiteness::singular(&slack, |b| self.solve(b))),
                Err(Refusal::NotDefiniteAt(variable)) => Error::NotPositiveDefinite {
                    variable: model.names.variable(variable.min(slack.len() - 1)),
                },
                Err(Refusal::TooManyPinsAt(variable)) => Error::Invalid(format!(
                    "the matrix is not positive definite, at variable {} and in too many other \
                     places for the constraints to be tried against them",
                    model.names.variable(variable)
                )),
                Err(Refusal::TooLarge(error)) => error,
            },
        )
    }

    /// Factors J with `shift` on its diagonal, through the `known` pins and any that it needs.
    fn factor(&mut self, mut shift: Vec<f64>, known: &[(usize, f64)]) -> Result<(), Refusal> {
        known.iter().for_each(|&(variable, weight)| shift[variable] += weight);
        let mut linked = self.factor.model.linked_by(&self.rows, self.noises);
        let mut attempt = |spare: Pinning| {
            let pinning = Pinning { most: self.rows.len() + spare.most, ..spare };
            let mut pins = self.factor.factor(Some(&shift), pinning)?;
            pins.extend(known);
            let grouping = Grouping::new(&mut linked, &self.rows, &merged(pins));
            match grouping
                .groups
                .iter()
                .find(|group| group.pins.len() > 2 * group.rows.len() + spare.most)
            {
                Some(crowded) => Err(crowded.pins[0].0),
                None => Ok(grouping),
            }
        };
        let first = attempt(PINNINGS[0]);
        let grouping =
            PINNINGS[1..].iter().fold(first, |found, &next| found.or_else(|_| attempt(next)));
        let grouping = grouping.map_err(Refusal::TooManyPinsAt)?;
        ensure_memory("the work for this many linked constraints", grouping.bytes())
            .map_err(Refusal::TooLarge)?;
        let solve = |lanes: &mut [&mut [f64]]| self.factor.solve_lanes(lanes);
        self.correction =
            Correction::new(grouping, &self.rows, solve).map_err(Refusal::NotDefiniteAt)?;
        Ok(())
    }

    pub(crate) fn log_det(&self) -> f64 {
        self.factor.log_det() + self.correction.log_det() + self.log_volume
    }

    pub(crate) fn mean(&self) -> Result<Vec<f64>, Error> {
        let mut mean = self.factor.model.potential.clone();
        self.solve_reduced(Vec::from_iter(mean.chunks_exact_mut(1)), 1.0);
        self.posterior.model().check_vector("the mean", &mean)?;
        let solve = |mut b: Vec<f64>| {
            self.solve(&mut b);
            Ok(b)
        };
        self.posterior
            .refine(&mut mean, Posterior::EXACT, || self.rounding_error, solve)
            .map(|()| mean)
    }

    fn solve(&self, b: &mut [f64]) {
        self.solve_lanes(Vec::from_iter(b.chunks_exact_mut(1)));
    }

    /// Overwrites each vector b with Σb.
    pub(crate) fn solve_lanes(&self, mut lanes: Vec<&mut [f64]>) {
        self.substitution.gather(&mut lanes);
        self.solve_reduced(lanes, 0.0);
    }

    /// Overwrites each potential vector of the factor with the mean under Cx = `share` × e.
    fn solve_reduced(&self, lanes: Vec<&mut [f64]>, share: f64) {
        self.with_noises(lanes, |lanes| {
            self.factor.solve_lanes(lanes);
            self.correction.constrain(lanes, &self.rows, share);
            self.correction.release(lanes);
            // Once more, for what rounding left of the constraints.
            self.correction.constrain(lanes, &self.rows, share);
            self.substitution.scatter(lanes, share);
        });
    }

    /// Overwrites each vector with a draw from N(0, Σ).
    pub(crate) fn draw_lanes(&self, lanes: Vec<&mut [f64]>, rng: &mut impl random::Rng) {
        let n = lanes.len();
        self.with_noises(lanes, |lanes| {
            self.factor.draw_lanes(lanes, rng.next_u64());
            lanes[n..].iter_mut().for_each(|noise| random::fill_standard_normal(rng, noise));
            self.correction.spread(lanes, rng.next_u64());
            self.correction.constrain(lanes, &self.rows, 0.0);
            self.substitution.scatter(lanes, 0.0);
        });
    }

    fn with_noises(&self, lanes: Vec<&mut [f64]>, work: impl FnOnce(&mut [&mut [f64]])) {
        let Some(width) = lanes.first().map(|lane| lane.len()) else { return };
        let mut noises = vec![0.0; self.noises * width];
        let mut lanes: Vec<&mut [f64]> = lanes;
        lanes.extend(noises.chunks_exact_mut(width));
        work(&mut lanes);
    }

    pub(crate) fn marginals(&self) -> Result<Marginals, Error> {
        let model = self.posterior.model();
        let pairs = |nodes: Range<usize>| {
            let blocks = nodes.map(|node| model.nodes.range(node));
            blocks.flat_map(|all| all.clone().flat_map(move |a| all.clone().map(move |b| (a, b))))
        };
        let covariances = if std::ptr::eq(model, self.factor.model) {
            let entries =
                self.factor.covariances(None)?.into_iter().zip(pairs(0..model.nodes.count()));
            entries.map(|(entry, (a, b))| entry + self.correction.covariance(a, b)).collect()
        } else {
            let mut edges = EdgeCovariances::unfilled(self.factor.model);
            let variances = self.factor.covariances(Some(&mut edges))?;
            let entry = |(a, b): (usize, usize)| {
                let [a, b] =
                    [a.min(b), a.max(b)].map(|at| Vec::from_iter(self.substitution.expand(at)));
                edges.of_sums(&variances, &a, &b) + self.correction.of_sums(&a, &b)
            };
            let pieces = parallel::ranges(0..model.nodes.count(), 512);
            parallel::map(pieces, |nodes| Vec::from_iter(pairs(nodes).map(entry))).concat()
        };
        let nodes = NodeMoments::new(model, self.mean()?, covariances)?;
        Ok(Marginals { nodes, log_det: self.log_det(), rounding_error: self.rounding_error })
    }
}

/// A pin that makes the basic variable of `row` as precise as the others make it, if it is one of
/// the first `variables` and far vaguer than that.
fn pin_of_vague(row: &Equation, scale: &[f64], variables: usize) -> Option<(usize, f64)> {
    let basic = row.terms[0].0;
    let variance: f64 = row.terms[1..].iter().map(|&(j, a)| (a * scale[j]).powi(2)).sum();
    let is_vague = basic < variables && scale[basic].powi(2) > MOST_SHRINKAGE * variance;
    Some((basic, variance.recip())).filter(|pin| is_vague && pin.1.is_finite())
}

/// One pin per variable, in order.
fn merged(mut pins: Vec<(usize, f64)>) -> Vec<(usize, f64)> {
    pins.sort_by_key(|pin| pin.0);
    let repeats = pins.chunk_by(|a, b| a.0 == b.0);
    repeats.map(|same| (same[0].0, same.iter().map(|pin| pin.1).sum())).collect()
}
