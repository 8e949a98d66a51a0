//! Estimates of a covariance matrix.

mod cross_validation;
mod estimate;
pub(crate) mod shrinkage;
mod sparse;
mod zeros;

use gauss_core::faer::Mat;
use gauss_core::{Convergence, Error, Failure, Outcome, Progress, parallel};

use crate::{Folds, Moments, Source};
pub use estimate::Covariance;
use estimate::{Block, Entries};

/// What is assumed of the covariance.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Structure {
    /// Nothing: the sample covariance S, with the divisor N.
    #[default]
    Sample,
    /// Nothing, with the divisor N − 1.
    Unbiased,
    /// (1 − s)S + s(tr S / d)I, with the s of Ledoit and Wolf (2004). It needs rows.
    LedoitWolf,
    /// The same with the oracle-approximating s of Chen and others (2010), as scikit-learn has it.
    Oas,
    /// On the correlation scale, the Σ ⪰ 1e-4 I that minimises ½‖Σ − R‖² + λ Σ_{i≠j} |Σᵢⱼ|, for this
    /// λ (Xue, Ma and Zou 2012).
    Sparse(f64),
    /// The same, at the λ with the best held-out likelihood. It needs rows.
    SparseByCrossValidation(Folds),
    /// The maximum-likelihood covariance that is zero off these pairs of variables, by iterative
    /// conditional fitting (Chaudhuri, Drton and Richardson 2007).
    Graph(Vec<(usize, usize)>),
}

/// Estimates a covariance. With d variables and N ≤ d complete rows, the sample and shrunk estimates
/// cost O(N²d) and stay in low-rank form; otherwise they cost O(Nd²). The others split into
/// connected blocks, and cost O(b³) a step on one of b variables.
///
/// ```
/// use gauss_learn::gauss_core::faer::mat;
/// use gauss_learn::{CovarianceEstimator, Data, Structure};
///
/// let rows = mat![[1.0, 2.0, 0.0, 4.0], [2.0, 1.0, 3.0, 1.0], [6.0, 3.0, 1.0, 0.0]];
/// let data = Data::new(rows.as_ref());
/// assert!(CovarianceEstimator::default().fit(&data)?.precision().is_err());
/// assert!(CovarianceEstimator::new(Structure::Oas).fit(&data)?.precision().is_ok());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct CovarianceEstimator {
    /// By default [`Structure::Sample`].
    pub structure: Structure,
    /// Where the estimate iterates, the bound on its optimality residual on the correlation scale.
    /// The default is 1e-8.
    pub tolerance: f64,
    /// The most steps on each block. The default is 10,000.
    pub max_iterations: usize,
    /// Told of each step, or of each penalty that is cross-validated.
    pub progress: Progress,
}

impl Default for CovarianceEstimator {
    fn default() -> Self {
        Self::new(Structure::default())
    }
}

impl CovarianceEstimator {
    /// The defaults with this structure.
    pub fn new(structure: Structure) -> Self {
        Self { structure, tolerance: 1e-8, max_iterations: 10_000, progress: Progress::default() }
    }

    /// The estimate. An error names a variable that is constant.
    pub fn fit<'a>(
        &self,
        source: impl Into<Source<'a>>,
    ) -> Result<Covariance, Failure<Covariance>> {
        self.fit_source(source.into())
    }

    fn fit_source(&self, source: Source) -> Result<Covariance, Failure<Covariance>> {
        Error::check_positive("the tolerance", self.tolerance)?;
        let moments = &*source.moments()?;
        let samples = |what: &str| {
            moments.samples().map(|n| n as f64).ok_or_else(|| {
                Error::Invalid(format!("{what} needs the number of rows behind the covariance"))
            })
        };
        Ok(match &self.structure {
            Structure::Sample => shrinkage::scaled_sample(moments, 1.0),
            Structure::Unbiased => {
                let n = samples("the divisor N - 1")?;
                shrinkage::scaled_sample(moments, n / (n - 1.0))
            }
            Structure::LedoitWolf => {
                let rows = source.rows("Ledoit and Wolf's shrinkage")?.rows;
                checked(shrinkage::ledoit_wolf(moments, rows), moments)?
            }
            Structure::Oas => checked(shrinkage::oas(moments, samples("OAS")?), moments)?,
            &Structure::Sparse(penalty) => sparse::fit(self, moments, penalty)?,
            &Structure::SparseByCrossValidation(folds) => {
                let penalty = cross_validation::choose(
                    self,
                    moments,
                    source.rows("cross-validation")?,
                    folds,
                )?;
                sparse::fit(self, moments, penalty)?
            }
            Structure::Graph(edges) => zeros::fit(self, moments, edges)?,
        })
    }
}

/// Shrinking need not repair correlations that were indefinite, as pairwise ones can be.
fn checked(estimate: Covariance, moments: &Moments) -> Result<Covariance, Error> {
    if !moments.is_semidefinite && estimate.is_indefinite()? {
        return Err(Error::Invalid(
            "the correlations are indefinite, even when shrunk: a factor model or the sparse \
             estimate is always positive definite"
                .into(),
        ));
    }
    Ok(estimate)
}

/// The estimate whose blocks of correlations `solve` gives, one for each component.
fn by_blocks(
    method: &str,
    moments: &Moments,
    components: Vec<Vec<usize>>,
    solve: impl Fn(&[usize]) -> Result<(Mat<f64>, Convergence), Error> + Sync,
) -> Result<Covariance, Failure<Covariance>> {
    let squares: f64 = components.iter().map(|variables| (variables.len() as f64).powi(2)).sum();
    gauss_graph::ensure_memory("the connected blocks of the covariance", 64.0 * squares)?;
    let pieces =
        parallel::balanced(components.len(), |at| 16 + components[at].len().saturating_pow(3));
    let solved = parallel::map(pieces, |piece| {
        Vec::from_iter(components[piece].iter().map(|variables| {
            solve(variables)
                .map_err(|error| error.renamed(|i| moments.names().variable(variables[i])))
        }))
    });
    let (mut blocks, mut unfinished) = (Vec::new(), None);
    for (variables, solved) in components.into_iter().zip(solved.into_iter().flatten()) {
        let (correlation, convergence) = solved?;
        unfinished =
            unfinished.or((convergence.outcome != Outcome::Converged).then_some(convergence));
        let deviation = |i: usize| moments.deviation()[variables[i]];
        let entry =
            |i: usize, j: usize| correlation[(i.max(j), i.min(j))] * (deviation(i) * deviation(j));
        blocks.push(Block {
            matrix: Mat::from_fn(variables.len(), variables.len(), entry),
            variables,
        });
    }
    let estimate = Covariance::new(moments, Entries::blocks(blocks));
    match unfinished {
        Some(convergence) => Err(Failure::NotConverged {
            method: method.into(),
            convergence,
            last: Box::new(estimate),
        }),
        None => Ok(estimate),
    }
}
