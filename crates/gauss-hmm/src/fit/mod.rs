//! Fitting by maximum likelihood: EM while it gains quickly, then BFGS on exact gradients.

mod coordinates;
mod correlated;
mod em;
mod free;
mod gradient;
mod marginal;
mod structure;

use gauss_core::{Convergence, Error, Outcome, Point, Progress, QuasiNewton, Variable};

use crate::{Failure, Key, Model, Parameters, Series};
use coordinates::Coordinates;
pub use free::Free;
use free::Mask;
use gradient::Gradient;
pub use structure::Structure;

/// EM stops once a step gains less than this per observed cell, or after this many steps.
const EM_GAIN: f64 = 1e-3;
const EM_STEPS: usize = 200;
/// A channel that is predicted to within this share of its variance from row to row has collapsed.
const COLLAPSED: f64 = 1e-10;

/// A slope that promises this much log-likelihood is not rounding.
const STUCK: f64 = 0.05;
/// The step of a finite difference, in standard errors.
const DIFFERENCE: f64 = 1e-4;

/// The options of a fit.
#[derive(Clone, Debug)]
pub struct Fitting {
    /// What may change. By default, the two noises.
    pub free: Vec<Free>,
    /// The gain in log-likelihood below which a fresh search counts as none. The default is 1e-7.
    pub tolerance: f64,
    /// The most steps. The default is 10,000.
    pub max_iterations: usize,
    /// Told of each step.
    pub progress: Progress,
}

impl Default for Fitting {
    fn default() -> Self {
        let free = vec![Free::All(Key::ProcessNoise), Free::All(Key::ObservationNoise)];
        Self { free, tolerance: 1e-7, max_iterations: 10_000, progress: Progress::default() }
    }
}

/// A local maximum of the likelihood.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The fitted model.
    pub model: Model,
    /// Its log-likelihood, as [`Model::log_likelihood`] gives it.
    pub log_likelihood: f64,
    /// Whether the marginal likelihood of Francke, Koopman and de Vos (2010) was maximised instead.
    /// That is so where a free entry of A or C touches a diffuse state, since the diffuse
    /// likelihood then grows without bound as that state shrinks.
    pub is_marginal: bool,
    /// The entries that were free, as (key, row, column). A covariance lists its lower triangle.
    pub free: Vec<(Key, usize, usize)>,
    /// The maximised quantity at the start and after each step. It never falls.
    pub history: Vec<f64>,
}

/// A model with its objective and gradient.
struct Trial {
    model: Model,
    gradient: Gradient,
}

struct Search<'a> {
    options: &'a Fitting,
    series: &'a [Series<'a>],
    mask: Mask,
    /// For each channel, the variance against which a collapse is judged.
    scales: Vec<f64>,
    history: Vec<f64>,
}

impl Fitting {
    /// Climbs from `start`, on all the series at once. The result does not depend on the units.
    ///
    /// Where the likelihood is unbounded, as with a dead or repeated channel, the error names the
    /// channels.
    pub fn fit(&self, start: Parameters, series: &[Series]) -> Result<Fit, Failure> {
        Error::check_positive("the tolerance", self.tolerance)?;
        let (mask, model) = Mask::new(&self.free, Model::new(start)?)?;
        let mut current = Trial { gradient: Gradient::new(&model, series, &mask)?, model };
        let cells = series.iter().flat_map(|one| one.values).filter(|cell| !cell.is_nan()).count();
        if cells <= series.len() * current.model.prior.diffuse.len() {
            return Err(Error::Invalid(format!(
                "the {cells} observed cells only determine the diffuse start, and leave \
                 nothing to fit"
            ))
            .into());
        }
        let scale = |channel: usize| {
            Some(structure::step_variance(series, channel))
                .filter(|&scale| scale > 0.0)
                .unwrap_or(current.gradient.last_variances[channel])
        };
        let scales = (0..current.model.channels()).map(scale).collect();
        let mut search = Search {
            options: self,
            series,
            mask,
            scales,
            history: vec![current.gradient.objective],
        };
        // A model that predicts a channel exactly from the start does so by design.
        for (scale, &variance) in search.scales.iter_mut().zip(&current.gradient.last_variances) {
            *scale = scale.min(variance);
        }

        for _ in 0..EM_STEPS {
            let next = search.evaluate(em::step(&current.model, &current.gradient, &search.mask));
            let Some(next) =
                next.filter(|next| next.gradient.objective > current.gradient.objective)
            else {
                break;
            };
            let gain = next.gradient.objective - current.gradient.objective;
            current = next;
            search.accept(&current)?;
            if gain < EM_GAIN * cells as f64 {
                break;
            }
        }
        // Each round starts afresh with new scales, so a stale Hessian cannot fake convergence.
        loop {
            let before = current.gradient.objective;
            current = search.climb(current)?;
            if current.gradient.objective - before <= search.negligible() {
                let Trial { model, gradient } = current;
                let free = Key::ALL
                    .iter()
                    .flat_map(|&(key, _)| {
                        search.mask.of(key).iter().map(move |&(i, j)| (key, i, j))
                    })
                    .collect();
                return Ok(Fit {
                    model,
                    free,
                    log_likelihood: gradient.log_likelihood,
                    is_marginal: search.mask.is_marginal,
                    history: search.history,
                });
            }
        }
    }
}

impl Search<'_> {
    fn negligible(&self) -> f64 {
        self.options.tolerance + 64.0 * f64::EPSILON * self.history[self.history.len() - 1].abs()
    }

    /// Nothing where the parameters are not a valid model of the data.
    fn evaluate(&self, parameters: Parameters) -> Option<Trial> {
        let model = Model::new(parameters).ok()?;
        Some(Trial { gradient: Gradient::new(&model, self.series, &self.mask).ok()?, model })
    }

    fn accept(&mut self, Trial { model, gradient }: &Trial) -> Result<(), Failure> {
        self.history.push(gradient.objective);
        let steps = self.history.len() - 1;
        self.options.progress.report("fitting", steps, self.options.max_iterations);
        // On its way to zero a variance may first meet the limit of the filter's precision.
        let share =
            if gradient.least_share < 100.0 * COLLAPSED { 1e4 * COLLAPSED } else { COLLAPSED };
        let has_collapsed = |j: usize| {
            gradient.last_variances[j] < share * self.scales[j] && self.scales[j].is_finite()
        };
        if let Some(collapsed) = (0..model.channels()).find(|&j| has_collapsed(j)) {
            let noise = model.parameters.observation_noise.at(0);
            let is_involved = |&j: &usize| {
                let is_tied = noise[(j, collapsed)].powi(2)
                    > 0.5 * noise[(j, j)] * noise[(collapsed, collapsed)];
                j == collapsed || is_tied || noise[(j, j)] < 1e6 * COLLAPSED * self.scales[j]
            };
            return Err(Error::Unbounded {
                variables: (0..model.channels())
                    .filter(is_involved)
                    .map(Variable::numbered)
                    .collect(),
            }
            .into());
        } else if steps > self.options.max_iterations {
            let convergence = Convergence {
                outcome: Outcome::TooSlow,
                iterations: steps - 1,
                residual: gradient.objective - self.history[steps - 1],
            };
            return Err(Failure::NotConverged {
                method: "the fit".into(),
                convergence,
                last: Box::new(model.parameters.clone()),
            });
        }
        Ok(())
    }

    /// The slope along one coordinate by a central difference, or a one-sided one at an edge.
    fn difference(
        &self,
        coordinates: &Coordinates,
        position: &[f64],
        at: usize,
        here: f64,
    ) -> Option<f64> {
        let objective = |step: f64| {
            let mut position = position.to_vec();
            position[at] += step;
            let model = Model::new(coordinates.parameters(&position)).ok()?;
            let terms = self
                .series
                .iter()
                .filter(|_| self.mask.is_marginal)
                .map(|one| marginal::term(&model, one).ok().map(|term| term.0));
            Some((step, model.log_likelihood(self.series).ok()? + terms.sum::<Option<f64>>()?))
        };
        let [low, high] =
            [-DIFFERENCE, DIFFERENCE].map(|step| objective(step).unwrap_or((0.0, here)));
        Some((high.1 - low.1) / (high.0 - low.0))
    }

    /// One round of BFGS, in coordinates scaled at `start`.
    fn climb(&mut self, start: Trial) -> Result<Trial, Failure> {
        let coordinates = Coordinates::new(&self.mask, &start.model, &start.gradient);
        let point = |search: &Self, position: Vec<f64>| {
            let trial = search.evaluate(coordinates.parameters(&position))?;
            let mut gradient = coordinates.gradient(&position, &trial.gradient);
            for at in coordinates.inexact(&trial.model, &trial.gradient) {
                gradient[at] =
                    search.difference(&coordinates, &position, at, trial.gradient.objective)?;
            }
            gradient.iter().all(|slope| slope.is_finite()).then(|| Point {
                value: trial.gradient.objective,
                gradient,
                position,
                extra: trial,
            })
        };
        let Some(first) = point(self, coordinates.start.clone()) else { return Ok(start) };
        let (mut best, mut search) = (start.gradient.objective, QuasiNewton::new(first));
        let mut has_risen = false;
        while search.expected_gain() > 0.01 * self.negligible()
            && search.step(|position| point(self, position))
        {
            if search.point.value > best {
                (best, has_risen) = (search.point.value, true);
                self.accept(&search.point.extra)?;
            }
        }
        // Stuck on a slope is not at a maximum: the search has met the edge of the valid models.
        if !has_risen && search.expected_gain() > STUCK.max(self.negligible()) {
            let convergence = Convergence {
                outcome: Outcome::TooSlow,
                iterations: self.history.len() - 1,
                residual: search.expected_gain(),
            };
            let method = "the fit, held at the edge of the valid models,".into();
            return Err(Failure::NotConverged {
                method,
                convergence,
                last: Box::new(start.model.parameters),
            });
        }
        Ok(if has_risen { search.point.extra } else { start })
    }
}
