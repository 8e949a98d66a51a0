//! The latent factor model, by maximum likelihood.
//!
//! Everything is fitted on the correlation scale. For `complete` data the likelihood is a `profile`
//! in Ψ, whose eigenvectors `subspace` tracks; `incomplete` data need a search over all parameters.
//! Both `climb` from several `starts`. `problem` picks between them and chooses the number of
//! factors, and `rotation` turns the result.

mod climb;
mod complete;
mod incomplete;
mod model;
mod overlap;
mod problem;
mod profile;
mod rotation;
mod starts;
mod subspace;

use std::num::NonZeroUsize;

use gauss_core::faer::Mat;
use gauss_core::{
    Cholesky, Convergence, Error, Failure, Outcome, Progress, dense, symmetric, vector,
};

use crate::moments::Standardized;
use crate::{Data, Missing, Source};
use complete::Complete;
use incomplete::Incomplete;
pub use model::{FactorFit, FactorModel};
use problem::Problem;
pub use rotation::Rotation;
use starts::Effort;

/// Fits Σ = ΛΛᵀ + Ψ, with Ψ diagonal, by maximum likelihood. The fit does not depend on the units.
///
/// A step costs O(md(k + 2)), for m the smaller of the rows and the variables d. With more variables
/// than rows no d × d matrix is formed. With missing cells a step costs O(Ndk + Nk³).
///
/// ```
/// use gauss_learn::gauss_core::faer::mat;
/// use gauss_learn::{FactorAnalysis, Moments};
///
/// let correlation = mat![[1.0, 0.72, 0.63], [0.72, 1.0, 0.56], [0.63, 0.56, 1.0]];
/// let fit = FactorAnalysis::with_factors(1).fit(&Moments::from_covariance(correlation, None)?)?;
/// assert!((fit.model.loadings()[(0, 0)] - 0.9).abs() < 1e-5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct FactorAnalysis {
    /// The number of factors. By default, the one with the least BIC, which may be zero.
    pub factors: Option<usize>,
    /// Give all variables the same noise variance in the data's units: probabilistic PCA.
    pub isotropic: bool,
    /// By default [`Rotation::Varimax`].
    pub rotation: Rotation,
    /// The least uniqueness, from [`FactorAnalysis::LEAST_FLOOR`] to below 1. The default is 1e-4.
    pub floor: f64,
    /// The number of starts. By default up to 101, as far as rival maxima are likely and starts cheap.
    pub starts: Option<NonZeroUsize>,
    /// The seed of the random starts.
    pub seed: u64,
    /// The bound on the projected gradient, measured as the relative change of Ψ that it calls
    /// for. The default is 1e-6.
    pub tolerance: f64,
    /// The most steps from each start. The default is 10,000.
    pub max_iterations: usize,
    /// Told of each start, and of each number of factors that is tried.
    pub progress: Progress,
}

impl Default for FactorAnalysis {
    fn default() -> Self {
        Self {
            factors: None,
            isotropic: false,
            rotation: Rotation::default(),
            floor: 1e-4,
            starts: None,
            seed: 0,
            tolerance: 1e-6,
            max_iterations: 10_000,
            progress: Progress::default(),
        }
    }
}

/// A maximum of the likelihood, on the standardised scale, with ΛᵀΨ⁻¹Λ diagonal.
struct Solution {
    mean: Vec<f64>,
    noise: Vec<f64>,
    loadings: Mat<f64>,
    /// Per row.
    log_likelihood: f64,
    convergence: Convergence,
    /// Whether a rival maximum is unlikely.
    is_clear: bool,
    /// The multiplications that it took, roughly.
    work: f64,
}

impl FactorAnalysis {
    /// Below this uniqueness, rounding hides the gradient.
    pub const LEAST_FLOOR: f64 = 1e-8;

    /// The defaults with a given number of factors.
    pub fn with_factors(factors: usize) -> Self {
        Self { factors: Some(factors), ..Self::default() }
    }

    /// Fits the model. Unless [`Data::missing`] says otherwise, missing cells are handled by the
    /// likelihood of the observed ones under this model.
    pub fn fit<'a>(&self, source: impl Into<Source<'a>>) -> Result<FactorFit, Failure<FactorFit>> {
        self.fit_source(source.into())
    }

    fn fit_source(&self, source: Source) -> Result<FactorFit, Failure<FactorFit>> {
        Error::check_positive("the tolerance", self.tolerance)?;
        if !(Self::LEAST_FLOOR..1.0).contains(&self.floor) {
            let message = format!(
                "the floor must be at least {:e} and below 1, not {}",
                Self::LEAST_FLOOR,
                self.floor
            );
            return Err(Error::Invalid(message).into());
        }
        let wide = if let Source::Rows(data) = source { data.wide_moments(0) } else { None };
        let source = wide.as_ref().map_or(source, Source::Moments);
        if let Source::Rows(data @ Data { missing: None | Some(Missing::MaximumLikelihood), .. }) =
            source
            && !data.is_complete()
        {
            Error::check_size("the number of names", data.rows.ncols(), data.names.len())?;
            let rows = data.usable_rows().map_err(|error| data.names.label(error))?;
            if !dense::is_finite(rows.as_ref()) {
                let table =
                    Standardized::new(rows.as_ref()).map_err(|error| data.names.label(error))?;
                drop(rows);
                return self.fit_incomplete(data, table);
            }
        }
        let moments = source.moments()?;
        let (names, samples, deviation) = (moments.names(), moments.samples(), moments.deviation());
        let complete = Complete::new(&moments).map_err(|error| names.label(error))?;
        let problem =
            Problem { options: self, names, samples, deviation, complete, incomplete: None };
        self.solve(&problem, moments.mean(), moments.missing())
    }

    fn fit_incomplete(
        &self,
        data: &Data,
        table: Standardized,
    ) -> Result<FactorFit, Failure<FactorFit>> {
        let incomplete = Incomplete::new(&table);
        incomplete.overlap.check(1, &data.names)?;
        let Standardized { mean, deviation, .. } = { table };
        let filled = Source::Rows(&Data::new(incomplete.filled().as_ref())).moments()?.into_owned();
        let problem = Problem {
            options: self,
            names: &data.names,
            samples: filled.samples(),
            deviation: &deviation,
            complete: Complete::new(&filled)?,
            incomplete: Some(&incomplete),
        };
        self.solve(&problem, &mean, Some(Missing::MaximumLikelihood))
    }

    fn solve(
        &self,
        problem: &Problem,
        mean: &[f64],
        missing: Option<Missing>,
    ) -> Result<FactorFit, Failure<FactorFit>> {
        let selection = if self.factors.is_none() { problem.scores()? } else { Vec::new() };
        let best = selection.iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(|&(factors, _)| factors);
        let (factors, (most, limit)) = (self.factors.or(best).unwrap_or(0), problem.limit());
        if factors > most {
            let plural = if most == 1 { "" } else { "s" };
            return Err(Error::Invalid(format!(
                "{limit} can identify at most {most} factor{plural}, not {factors}"
            ))
            .into());
        }
        problem
            .incomplete
            .iter()
            .try_for_each(|table| table.overlap.check(factors, problem.names))?;
        let solution = problem.solve(factors, Effort::Answer)?;
        let (log_likelihood, test) = (problem.log_likelihood(&solution), problem.test(&solution));
        let Solution { mean: shift, noise, mut loadings, convergence, .. } = solution;
        let at_floor =
            (0..noise.len()).filter(|&i| !self.isotropic && noise[i] <= self.floor).collect();

        let units = problem.deviation;
        let mean = (0..mean.len()).map(|i| mean[i] + units[i] * shift[i]).collect();
        let noise =
            Vec::from_iter(noise.iter().zip(units).map(|(noise, unit)| noise * unit * unit));
        dense::scale_rows(loadings.as_mut(), units);
        let mut deviation = units.to_vec();
        if self.isotropic || problem.incomplete.is_some() {
            deviation = dense::squared_row_norms(loadings.as_ref());
            vector::add_scaled(&mut deviation, 1.0, &noise);
            deviation.iter_mut().for_each(|variance| *variance = variance.sqrt());
        }

        let mut shown = loadings.clone();
        if !self.isotropic {
            dense::scale_rows(shown.as_mut(), &Vec::from_iter(deviation.iter().map(|d| d.recip())));
        }
        let turn = self.rotation.of(shown.as_ref())?;
        let correlation = match self.rotation.is_oblique() {
            true => symmetric::correlations(
                Cholesky::from_lower(dense::gram(turn.matrix.as_ref()))?.inverse().as_ref(),
            ),
            false => Mat::identity(factors, factors),
        };
        let loadings = dense::product(loadings.as_ref(), turn.matrix.as_ref());
        let model = FactorModel::new(problem.names.clone(), mean, noise, loadings, correlation)?;
        let samples = problem.samples;
        let fit = FactorFit {
            model,
            deviation,
            samples,
            missing,
            log_likelihood,
            test,
            at_floor,
            selection,
            convergence,
        };
        let (method, convergence) = match turn.unfinished {
            _ if convergence.outcome != Outcome::Converged => ("the factor fit", convergence),
            Some(convergence) => ("the rotation", convergence),
            None => return Ok(fit),
        };
        Err(Failure::NotConverged { method: method.into(), convergence, last: Box::new(fit) })
    }
}
