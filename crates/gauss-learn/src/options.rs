//! The graphical lasso's options, and the calls that start it.

use gauss_core::faer::Mat;
use gauss_core::{Error, Progress};

use crate::lasso::{Rule, Solution, Solver};
use crate::{Failure, GraphFit, Moments, Source, select};

/// The penalty λ, or the way to choose it.
#[derive(Clone, Debug)]
pub enum Penalty {
    /// One λ for every pair.
    Fixed(f64),
    /// A symmetric matrix of them, used as given, diagonal included. Infinity forces a zero.
    Matrix(Mat<f64>),
    /// Refit each graph on the path without penalty, and return the refit with the least
    /// EBIC = N(tr SΘ − log det Θ) + E log N + 4γE log p.
    Ebic {
        /// γ, from 0 (plain BIC) upward.
        gamma: f64,
    },
    /// Score the penalised fits themselves over the whole path, as R's qgraph does.
    PenalizedEbic {
        /// γ.
        gamma: f64,
    },
    /// The λ that gives about this many edges.
    Edges(usize),
}

impl Penalty {
    /// The default γ of EBIC.
    pub const USUAL_GAMMA: f64 = 0.5;
}

/// Minimises −log det Θ + tr SΘ + Σᵢⱼ Λᵢⱼ|Θᵢⱼ| over positive definite Θ.
///
/// The problem splits exactly along the connected components of |Sᵢⱼ| > Λᵢⱼ. A sweep over a
/// component of p variables and E edges costs O(pE), and its certificate at most O(p³).
#[derive(Clone, Debug)]
pub struct GraphicalLasso {
    /// By default [`Penalty::Ebic`] with γ = 0.5.
    pub penalty: Penalty,
    /// Take S to be the covariance. By default it is the correlation matrix.
    pub raw_scale: bool,
    /// Apply a single λ to the diagonal too.
    pub penalize_diagonal: bool,
    /// Keep the graph, then drop the penalty.
    pub refit: bool,
    /// The bound on [`GraphFit::kkt`]. The default is 1e-7.
    pub tolerance: f64,
    /// The most sweeps over a component. The default is 10,000.
    pub max_iterations: usize,
    /// Told of each penalty on a path, or of each sweep of a single fit.
    pub progress: Progress,
}

impl Default for GraphicalLasso {
    fn default() -> Self {
        Self {
            penalty: Penalty::Ebic { gamma: Penalty::USUAL_GAMMA },
            raw_scale: false,
            penalize_diagonal: false,
            refit: false,
            tolerance: 1e-7,
            max_iterations: 10_000,
            progress: Progress::default(),
        }
    }
}

impl GraphicalLasso {
    /// The defaults with one fixed λ.
    pub fn with_penalty(penalty: f64) -> Self {
        Self { penalty: Penalty::Fixed(penalty), ..Self::default() }
    }

    /// Learns the graph and the model.
    ///
    /// Singular and indefinite moments are solved wherever a solution exists. Where none does, the
    /// error names the variables.
    pub fn fit<'a>(&self, source: impl Into<Source<'a>>) -> Result<GraphFit, Failure> {
        match source.into() {
            Source::Rows(data) => self.fit_moments(&data.moments()?),
            Source::Moments(moments) => self.fit_moments(moments),
        }
    }

    fn fit_moments(&self, moments: &Moments) -> Result<GraphFit, Failure> {
        let rule = match &self.penalty {
            &Penalty::Fixed(penalty) => Rule::uniform(penalty)?,
            Penalty::Matrix(matrix) => Rule::matrix(matrix.as_ref(), moments.names())?,
            &Penalty::Ebic { gamma } => {
                return select::Ebic::new(self, moments, gamma)?.of_refits();
            }
            &Penalty::PenalizedEbic { gamma } => {
                return select::Ebic::new(self, moments, gamma)?.of_penalized_fits();
            }
            &Penalty::Edges(count) => return select::by_edge_count(self, moments, count),
        };
        Solver::new(self, moments)?.finish(&rule, &Solution::default(), self.refit)
    }

    /// The maximum-likelihood model whose edges are among these pairs of variables. The penalty is
    /// not used. A decomposable graph has a closed form, and any other is fitted by iteration.
    pub fn fit_graph(
        &self,
        moments: &Moments,
        edges: &[(usize, usize)],
    ) -> Result<GraphFit, Failure> {
        let rule = Rule::checked_graph(moments.names(), edges)?;
        let mut fit = Solver::new(self, moments)?.finish(&rule, &Solution::default(), false)?;
        fit.deviance = fit.deviance.map(crate::Deviance::with_p_value);
        Ok(fit)
    }

    /// The fit at each of `penalties` in turn, each started from the one before. Falling order is
    /// the fastest.
    pub fn path<'a>(
        &'a self,
        moments: &'a Moments,
        penalties: impl IntoIterator<Item = f64> + 'a,
    ) -> Result<impl Iterator<Item = Result<GraphFit, Failure>> + 'a, Error> {
        let (mut solver, mut last) = (Solver::new(self, moments)?, Solution::default());
        Ok(penalties.into_iter().map(move |penalty| {
            let rule = Rule::uniform(penalty)?;
            last = solver.solve(&rule, &last)?;
            solver.finish(&rule, &last, self.refit)
        }))
    }

    /// The path that selection follows: 100 log-spaced penalties from the least that leaves no edge
    /// down to a hundredth of it.
    pub fn penalties(&self, moments: &Moments) -> Vec<f64> {
        let largest = crate::screen::largest_entry(self.raw_scale, moments);
        (0..100).map(|step| largest * 0.01_f64.powf(f64::from(step) / 99.0)).collect()
    }
}
