//! A learned model with its evidence.

use gauss_graph::{Model, SparseGaussian};

use crate::{Deviance, Selection};

/// A sparse Gaussian in the data's units. Its precision is exactly symmetric and positive definite,
/// with exact zeros.
#[derive(Clone, Debug)]
pub struct GraphFit {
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

impl GraphFit {
    /// The model, for inference.
    pub fn model(&self) -> &Model {
        self.gaussian.model()
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.model().graph().edge_count()
    }
}
