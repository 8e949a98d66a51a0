//! The choice of method.

use gauss_core::Error;
use gauss_graph::{Factor, Marginals, Model, NodeMoments, Posterior};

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
    /// Skips the variances. [`Method::Auto`] then iterates if the factor would not fit in memory.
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

/// The result, labelled by how far it can be trusted. It covers observed variables too.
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
}

/// The mean and variance of every variable. For no observations, pass `model.observe([])?`.
///
/// ```
/// use gauss_bp::{Answer, Request, infer};
/// use gauss_graph::{Model, sprs::CsMat};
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
    let inference = solve(posterior.model(), request)
        .map_err(|failure| failure.map(|mean| posterior.restore_mean(mean)))?;
    let means = |mean: &[f64], log_det, rounding_error| Answer::Means {
        mean: posterior.restore_mean(mean.to_vec()),
        log_det,
        rounding_error,
    };
    let answer = match inference.answer {
        Answer::Means { mean, log_det, rounding_error } => means(&mean, log_det, rounding_error),
        Answer::Exact(exact) if request.means_only => {
            means(exact.nodes.mean(), Some(exact.log_det), Some(exact.rounding_error))
        }
        Answer::Loopy(nodes) if request.means_only => means(nodes.mean(), None, None),
        Answer::Exact(exact) => {
            Answer::Exact(Marginals { nodes: posterior.restore(exact.nodes), ..exact })
        }
        Answer::Loopy(nodes) => Answer::Loopy(posterior.restore(nodes)),
        Answer::Unfinished(nodes) => Answer::Unfinished(posterior.restore(nodes)),
    };
    Ok(Inference { answer, ..inference })
}

fn solve(model: &Model, request: &Request) -> Result<Inference, Failure> {
    if request.method == Method::BeliefPropagation {
        return propagate(
            BeliefPropagation::new(model, request.propagation.clone())?,
            request.sweeps,
        );
    } else if request.sweeps.is_some() {
        return Err(Error::Invalid(
            "a number of sweeps needs belief propagation as the method".into(),
        )
        .into());
    }
    let is_auto = request.method == Method::Auto;
    if is_auto
        && model.nodes().longest() <= LARGEST_NODE_FOR_MESSAGES
        && let forest @ Some(_) = model.graph().as_forest()
    {
        return propagate(BeliefPropagation::on_forest(model, Options::default(), forest)?, None);
    }
    let by_factor = |answer| Ok(Inference { answer, route: Route::Cholesky, iterations: None });
    if !request.means_only {
        return by_factor(Answer::Exact(model.marginals()?));
    }
    match Factor::new(model) {
        Ok(factor) => by_factor(Answer::Means {
            mean: factor.mean()?,
            log_det: Some(factor.log_det()),
            rounding_error: Some(factor.rounding_error()?),
        }),
        Err(Error::OutOfMemory { .. }) if is_auto => {
            let (mean, report) = model.iterate_mean(&request.propagation.stopping)?;
            let iterations = Some((report.iterations, report.residual));
            Ok(Inference {
                answer: Answer::Means { mean, log_det: None, rounding_error: None },
                route: Route::ConjugateGradients,
                iterations,
            })
        }
        Err(error) => Err(error.into()),
    }
}

fn propagate(
    mut propagation: BeliefPropagation,
    fixed_sweeps: Option<usize>,
) -> Result<Inference, Failure> {
    let Beliefs { nodes, exact, sweeps, residual } = match fixed_sweeps {
        Some(count) => {
            (0..count).try_for_each(|_| propagation.sweep()).and_then(|()| propagation.beliefs())?
        }
        None => propagation.run()?,
    };
    let answer = match (fixed_sweeps, exact) {
        (Some(_), _) => Answer::Unfinished(nodes),
        (None, Some((log_det, rounding_error))) => {
            Answer::Exact(Marginals { nodes, log_det, rounding_error })
        }
        (None, None) => Answer::Loopy(nodes),
    };
    let route = Route::BeliefPropagation(propagation.schedule());
    Ok(Inference { answer, route, iterations: Some((sweeps, residual)) })
}
