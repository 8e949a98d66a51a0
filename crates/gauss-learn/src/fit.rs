//! A learned model with its evidence.

use gauss_core::Cholesky;
use gauss_graph::{Model, SparseGaussian};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::{Moments, Selection};

/// A sparse Gaussian in the data's units. Its precision is exactly symmetric and positive definite,
/// with exact zeros.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The density, for scoring and predicting rows.
    pub gaussian: SparseGaussian,
    /// The single λ that gave the graph, if there was one.
    pub penalty: Option<f64>,
    /// Whether this is the maximum-likelihood model on its graph, with no shrinkage.
    pub is_unpenalized: bool,
    /// The minimised objective, on the scale that was solved.
    pub objective: f64,
    /// The largest violation of optimality by this precision Θ: with W = Θ⁻¹, the distance of
    /// Wᵢⱼ − Sᵢⱼ from Λᵢⱼ sign Θᵢⱼ (or from ±Λᵢⱼ's range where Θᵢⱼ = 0), over √(WᵢᵢWⱼⱼ).
    pub kkt: f64,
    /// How far the objective can at most be above its minimum: the gap to the dual point that Θ
    /// implies, rounded up by at most 2%.
    pub duality_gap: f64,
    /// The lack of fit of an unpenalised model, where N is known and S is positive definite.
    pub deviance: Option<Deviance>,
    /// How the graph was chosen, if it was.
    pub selection: Option<Selection>,
}

impl Fit {
    /// The model, for inference.
    pub fn model(&self) -> &Model {
        self.gaussian.model()
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.model().graph().edge_count()
    }
}

/// The likelihood-ratio test of a graph against the complete one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deviance {
    /// N(tr SΘ − log det SΘ − p).
    pub statistic: f64,
    /// The number of absent edges.
    pub degrees_of_freedom: usize,
    /// The χ² tail probability. It is given only for a graph fixed beforehand, since choosing the
    /// graph from the same data makes it invalid.
    pub p_value: Option<f64>,
}

impl Deviance {
    /// From tr RΘ − log det Θ on the correlation scale, for a graph with `edges` edges.
    pub(crate) fn new(moments: &Moments, loss: f64, edges: usize) -> Option<Self> {
        let p = moments.dimension();
        let samples = moments.samples().filter(|&samples| samples > p)?;
        let log_det = Cholesky::new(moments.correlation().as_ref()).ok()?.log_det();
        let statistic = (samples as f64 * (loss - log_det - p as f64)).max(0.0);
        Some(Self { statistic, degrees_of_freedom: p * (p - 1) / 2 - edges, p_value: None })
    }

    pub(crate) fn with_p_value(self) -> Self {
        let tail =
            ChiSquared::new(self.degrees_of_freedom as f64).map(|null| null.sf(self.statistic));
        Self { p_value: Some(tail.unwrap_or(1.0)), ..self }
    }
}
