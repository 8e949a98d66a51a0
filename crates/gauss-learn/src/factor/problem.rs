//! One set of data, ready to be fitted with any number of factors.

use gauss_core::{Error, Names};

use super::climb::Goal;
use super::complete::{Complete, LEAST_ISOTROPIC_NOISE, no_isotropic_noise};
use super::incomplete::{Incomplete, Noise};
use super::starts::Effort;
use super::{FactorAnalysis, Solution};
use crate::Deviance;

/// BIC has passed its minimum after this many numbers of factors in a row bring no gain.
const PATIENCE: usize = 2;
/// The tolerance of a fit that is only compared with others.
const ROUGH: f64 = 1e-3;

pub(super) struct Problem<'a> {
    pub(super) options: &'a FactorAnalysis,
    pub(super) names: &'a Names,
    pub(super) samples: Option<usize>,
    /// The deviations by which the variables were standardised.
    pub(super) deviation: &'a [f64],
    /// With missing cells, this serves only for starts.
    pub(super) complete: Complete<'a>,
    pub(super) incomplete: Option<&'a Incomplete>,
}

impl Problem<'_> {
    fn dimension(&self) -> usize {
        self.deviation.len()
    }

    /// The free parameters of Σ.
    fn parameters(&self, k: usize) -> usize {
        let d = self.dimension();
        d * k - k * k.saturating_sub(1) / 2 + if self.options.isotropic { 1 } else { d }
    }

    /// The most factors that the data can identify, and what sets that limit.
    pub(super) fn limit(&self) -> (usize, String) {
        let (d, rank) = (self.dimension(), self.complete.root().nrows());
        let by_variables =
            (0..d).take_while(|&k| self.parameters(k) <= d * (d + 1) / 2).count() - 1;
        let by_rows = self.samples.map(|n| (n.saturating_sub(2), format!("{n} rows")));
        let by_values = self
            .incomplete
            .into_iter()
            .flat_map(|table| table.counts().iter().enumerate().min_by_key(|(_, count)| **count));
        let by_values = by_values.map(|(i, count)| {
            (
                count.saturating_sub(2),
                format!("the {count} values of variable {}", self.names.get(i)),
            )
        });
        let others = by_rows
            .into_iter()
            .chain(by_values)
            .chain([(rank - 1, format!("correlations of rank {rank}"))]);
        others.fold(
            (by_variables, format!("{d} variable{}", if d == 1 { "" } else { "s" })),
            |least, other| {
                if other.0 < least.0 { other } else { least }
            },
        )
    }

    pub(super) fn solve(&self, factors: usize, effort: Effort) -> Result<Solution, Error> {
        let (options, complete) = (self.options, &self.complete);
        let rough = Goal {
            tolerance: options.tolerance.max(ROUGH),
            max_iterations: options.max_iterations,
        };
        let goal = match effort {
            Effort::Candidate => rough,
            Effort::Answer => Goal { tolerance: options.tolerance, ..rough },
        };
        match self.incomplete {
            _ if options.isotropic => self.solve_isotropic(factors, goal),
            None => complete.fit(options, factors, goal, effort),
            Some(table) => complete.starts(options, factors).search(effort, |noise| {
                // Filled cells distort the rival maxima, so a start moves only part of the way to one.
                let start = complete.climb_from(
                    noise,
                    options.floor,
                    factors,
                    Goal { max_iterations: 3, ..rough },
                )?;
                table.climb_from(&start, Noise::Free, options.floor, goal)
            }),
        }
    }

    fn solve_isotropic(&self, factors: usize, goal: Goal) -> Result<Solution, Error> {
        let unit = gauss_core::vector::norm(self.deviation) / (self.dimension() as f64).sqrt();
        let weights = Vec::from_iter(self.deviation.iter().map(|deviation| deviation / unit));
        let start = self.complete.fit_isotropic(&weights, factors)?;
        let Some(table) = self.incomplete else { return Ok(start) };
        let shape = Vec::from_iter(weights.iter().map(|weight| weight.powi(-2)));
        table
            .climb_from(&start, Noise::Tied(&shape), LEAST_ISOTROPIC_NOISE, goal)
            .filter(|solution| solution.noise[0] > 2.0 * LEAST_ISOTROPIC_NOISE * shape[0])
            .ok_or_else(|| no_isotropic_noise(factors))
    }

    /// The total, in the data's units.
    pub(super) fn log_likelihood(&self, solution: &Solution) -> Option<f64> {
        let n = self.samples?;
        let count = |i: usize| self.incomplete.map_or(n, |table| table.counts()[i]) as f64;
        let units: f64 =
            self.deviation.iter().enumerate().map(|(i, deviation)| count(i) * deviation.ln()).sum();
        Some(n as f64 * solution.log_likelihood - units)
    }

    /// The likelihood-ratio test, with Bartlett's correction.
    pub(super) fn test(&self, solution: &Solution) -> Option<Deviance> {
        let (d, k) = solution.loadings.shape();
        let n = self
            .samples
            .filter(|&n| n > d && self.incomplete.is_none() && !self.options.isotropic)?;
        let degrees_of_freedom =
            Some(d * (d + 1) / 2 - self.parameters(k)).filter(|&count| count > 0)?;
        let (n, d, k) = (n as f64, d as f64, k as f64);
        let misfit = -2.0 * solution.log_likelihood
            - d * (1.0 + gauss_core::LN_TWO_PI)
            - self.complete.log_det?;
        let multiplier =
            Some(n - 1.0 - (2.0 * d + 5.0) / 6.0 - 2.0 * k / 3.0).filter(|&rows| rows > 0.0)?;
        Some(
            Deviance { statistic: multiplier * misfit.max(0.0), degrees_of_freedom, p_value: None }
                .with_p_value(),
        )
    }

    /// The BIC of each number of factors that was tried, in order. The search starts from those that
    /// the eigenvalues of the correlations make evident, and goes both ways.
    pub(super) fn scores(&self) -> Result<Vec<(usize, f64)>, Error> {
        let n = self.samples.ok_or_else(|| {
            Error::Invalid(
                "choosing the number of factors needs the number of rows behind the covariance"
                    .into(),
            )
        })? as f64;
        let most = self.limit().0;
        let evident = match self.options.isotropic {
            true => 0,
            false => self.complete.evident_factors(most, self.dimension() as f64 * n.ln() / n)?,
        };
        let (mut scores, mut best) = (Vec::new(), f64::INFINITY);
        for candidates in [Vec::from_iter(evident..=most), Vec::from_iter((0..evident).rev())] {
            let mut losses = 0;
            for k in candidates {
                self.options.progress.report("factors", k, most);
                let solution = match self.solve(k, Effort::Candidate) {
                    Err(error) if error == no_isotropic_noise(k) && k > 0 => break,
                    solution => solution?,
                };
                let likelihood = self.log_likelihood(&solution).unwrap_or(f64::NAN);
                let score = self.parameters(k) as f64 * n.ln() - 2.0 * likelihood;
                scores.push((k, score));
                (best, losses) = if score < best { (score, 0) } else { (best, losses + 1) };
                if losses == PATIENCE {
                    break;
                }
            }
        }
        scores.sort_by_key(|&(k, _)| k);
        Ok(scores)
    }
}
