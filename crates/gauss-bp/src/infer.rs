//! The choice of method.

use gauss_core::{Convergence, Error, vector};
use gauss_graph::{Marginals, NodeMoments, Posterior, Stopping};

use crate::{BeliefPropagation, Beliefs, Failure, Options, Schedule};

/// With larger nodes, the dense kernels of the factor beat messages even on a forest.
const LARGEST_NODE_FOR_MESSAGES: usize = 16;

/// How to compute the marginals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Exact answers by the fastest route.
    #[default]
    Auto,
    /// The sparse Cholesky factor and selected inversion.
    Exact,
    /// Belief propagation, whose variances are approximate on a graph with loops.
    BeliefPropagation,
}

/// What to ask of [`infer`].
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The method.
    pub method: Method,
    /// Skips the variances. [`Method::Auto`] then iterates where that is predicted to cost less
    /// than the factor.
    pub means_only: bool,
    /// With belief propagation: run exactly this many sweeps, and report the beliefs as they stand.
    pub sweeps: Option<usize>,
    /// The options of belief propagation. Its stopping test serves every iteration.
    pub propagation: Options,
}

/// The route that was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The sparse Cholesky factor.
    Cholesky,
    /// Belief propagation on this schedule.
    BeliefPropagation(Schedule),
    /// Conjugate gradients.
    ConjugateGradients,
}

/// The result, labelled by how far it can be trusted. It covers the visible variables, observed or not.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// Exact means and covariances.
    Exact(Marginals),
    /// Exact means.
    Means {
        /// One per variable.
        mean: Vec<f64>,
        /// As in [`Marginals`], unless the route was an iteration on loops.
        log_det: Option<f64>,
        /// Likewise.
        rounding_error: Option<f64>,
    },
    /// Exact means, and the covariances of loopy belief propagation, which are not.
    Loopy(NodeMoments),
    /// The beliefs after a fixed number of sweeps. Nothing in them is exact.
    Unfinished(NodeMoments),
}

/// What [`infer`] found, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Inference {
    /// The result.
    pub answer: Answer,
    /// The route taken.
    pub route: Route,
    /// The sweeps or iterations, and the relative residual, unless the route was the factor.
    pub iterations: Option<(usize, f64)>,
    /// The relative residual after each sweep of belief propagation. It is empty on other routes.
    pub residuals: Vec<f64>,
}

/// The mean and variance of every variable. For no observations, pass `model.observe([])?`.
///
/// ```
/// use gauss_bp::{Answer, Request, infer};
/// use gauss_bp::gauss_graph::{Model, sprs::CsMat};
///
/// let precision = CsMat::new((2, 2), vec![0, 2, 4], vec![0, 1, 0, 1], vec![2.0, -1.0, -1.0, 2.0]);
/// let model = Model::from_sparse(precision.view(), vec![0.0, 0.0])?;
/// let inference = infer(&model.observe([(0, 4.0)])?, &Request::default())?;
/// let Answer::Exact(marginals) = inference.answer else { panic!("the default is exact") };
/// assert_eq!(marginals.nodes.mean(), [4.0, 2.0]);
/// assert_eq!(marginals.nodes.variance(), [0.0, 0.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn infer(posterior: &Posterior, request: &Request) -> Result<Inference, Failure> {
    let model = posterior.model();
    if request.method == Method::BeliefPropagation {
        let model = posterior.to_model().map_err(|error| match error {
            Error::Invalid(reason) => {
                Error::Invalid(format!("{reason}, so belief propagation cannot take it"))
            }
            other => other,
        })?;
        return propagate(
            BeliefPropagation::new(&model, request.propagation.clone())?,
            posterior,
            request,
        );
    } else if request.sweeps.is_some() {
        return Err(Error::Invalid(
            "a number of sweeps needs belief propagation as the method".into(),
        )
        .into());
    }
    let is_sparse_auto = request.method == Method::Auto && posterior.is_sparse();
    if is_sparse_auto
        && model.nodes().longest() <= LARGEST_NODE_FOR_MESSAGES
        && let forest @ Some(_) = model.graph().as_forest()
    {
        return propagate(
            BeliefPropagation::on_forest(model, Options::default(), forest)?,
            posterior,
            request,
        );
    } else if !request.means_only {
        return Ok(by_factor(Answer::Exact(posterior.marginals()?)));
    }

    let stopping = &request.propagation.stopping;
    if request.method == Method::Auto
        && let Some((mean, report)) = posterior.iterate_mean_if_cheaper(stopping)?
    {
        return Ok(by_iteration(mean, report));
    }
    match posterior.solver() {
        Ok(solver) => Ok(by_factor(Answer::Means {
            mean: solver.mean()?,
            log_det: Some(solver.log_det()?),
            rounding_error: Some(solver.rounding_error()),
        })),
        Err(Error::OutOfMemory { .. }) if is_sparse_auto => {
            let (mean, report) =
                model.iterate_mean(stopping).map_err(|failure| restore(failure, posterior))?;
            Ok(by_iteration(posterior.restore_mean(mean), report))
        }
        Err(error) => Err(error.into()),
    }
}

fn restore(failure: Failure, posterior: &Posterior) -> Failure {
    failure.map(|mean| posterior.restore_mean(mean))
}

fn by_factor(answer: Answer) -> Inference {
    Inference { answer, route: Route::Cholesky, iterations: None, residuals: Vec::new() }
}

fn by_iteration(mean: Vec<f64>, report: Convergence) -> Inference {
    Inference {
        answer: Answer::Means { mean, log_det: None, rounding_error: None },
        route: Route::ConjugateGradients,
        iterations: Some((report.iterations, report.residual)),
        residuals: Vec::new(),
    }
}

fn propagate(
    mut propagation: BeliefPropagation,
    posterior: &Posterior,
    request: &Request,
) -> Result<Inference, Failure> {
    let beliefs = match request.sweeps {
        Some(count) => propagation.run_for(count),
        None => propagation.run(),
    };
    let Beliefs { mut nodes, exact, sweeps, residual } =
        beliefs.map_err(|failure| restore(failure, posterior))?;
    // One pass over a forest keeps no history.
    let mut residuals = propagation.residuals().to_vec();
    residuals.resize(sweeps, residual);
    let (log_det, rounding_error) = exact.unzip();
    if request.sweeps.is_none() {
        refine(&mut propagation, posterior, &mut nodes, rounding_error)?;
    }
    let nodes = posterior.restore(nodes);
    let log_det = log_det.map(|log_det| posterior.restore_log_det(log_det)).transpose()?;
    let answer = match log_det.zip(rounding_error) {
        _ if request.sweeps.is_some() => Answer::Unfinished(nodes),
        _ if request.means_only => {
            Answer::Means { mean: nodes.mean().to_vec(), log_det, rounding_error }
        }
        Some((log_det, rounding_error)) => {
            Answer::Exact(Marginals { nodes, log_det, rounding_error })
        }
        None => Answer::Loopy(nodes),
    };
    let route = Route::BeliefPropagation(propagation.schedule());
    Ok(Inference { answer, route, iterations: Some((sweeps, residual)), residuals })
}

/// Wins back any digits that h has lost. Only a forest has a `rounding_error`; on loops the means are
/// refined no further than the iteration promises.
fn refine(
    propagation: &mut BeliefPropagation,
    posterior: &Posterior,
    nodes: &mut NodeMoments,
    rounding_error: Option<f64>,
) -> Result<(), Failure> {
    let tolerance = if rounding_error.is_some() { Posterior::EXACT } else { Stopping::MEAN_ERROR };
    let estimate = || vector::dot(&posterior.model().slack(), &nodes.variance());
    let solve = |slope| -> Result<_, Failure> {
        propagation.set_potential(slope)?;
        let unrefined = |_| posterior.restore_mean(nodes.mean().to_vec());
        Ok(propagation.run().map_err(|failure| failure.map(unrefined))?.mean().to_vec())
    };
    let mut mean = nodes.mean().to_vec();
    posterior.refine(&mut mean, tolerance, || rounding_error.unwrap_or_else(estimate), solve)?;
    nodes.mean_mut().copy_from_slice(&mean);
    Ok(())
}
