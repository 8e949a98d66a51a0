//! The results of inference.

use gauss_core::Error;
use gauss_core::faer::MatRef;

use crate::{Model, Offsets, model};

/// A mean and a covariance block for each node of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeMoments {
    pub(crate) nodes: Offsets,
    pub(crate) block_offsets: Offsets,
    pub(crate) mean: Vec<f64>,
    pub(crate) covariances: Vec<f64>,
}

impl NodeMoments {
    /// Takes one mean per variable and one row-major block per node. It fails if any overflowed.
    pub fn new(model: &Model, mean: Vec<f64>, covariances: Vec<f64>) -> Result<Self, Error> {
        let (nodes, block_offsets) = (model.nodes.clone(), model.diagonal_offsets.clone());
        Error::check_size(
            "the length of the covariances",
            block_offsets.total(),
            covariances.len(),
        )?;
        let moments = Self { nodes, block_offsets, mean, covariances };
        model.check_vector("the variance", &moments.variance())?;
        model.check_vector("the mean", &moments.mean)?;
        Ok(moments)
    }

    /// The variables of each node.
    pub fn nodes(&self) -> &Offsets {
        &self.nodes
    }

    /// The mean of each variable, which is also the most probable (MAP) assignment.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The means, for [`crate::Posterior::refine`].
    pub fn mean_mut(&mut self) -> &mut [f64] {
        &mut self.mean
    }

    /// The variance of each variable.
    pub fn variance(&self) -> Vec<f64> {
        model::diagonal_of(&self.nodes, &self.covariances)
    }

    /// The covariance of the variables of `node`, which must be in range.
    pub fn covariance(&self, node: usize) -> MatRef<'_, f64> {
        let size = self.nodes.range(node).len();
        MatRef::from_row_major_slice(&self.covariances[self.block_offsets.range(node)], size, size)
    }
}

/// The exact marginal of every node.
#[derive(Clone, Debug, PartialEq)]
pub struct Marginals {
    /// The means and covariances.
    pub nodes: NodeMoments,
    /// log det J, without the observed variables. Under constraints it is that of J on the subspace
    /// that they leave, in an orthonormal basis.
    pub log_det: f64,
    /// A bound on the relative error that rounding, in J or in the computation, can cause. It is
    /// below 1, and usually far above the true error.
    pub rounding_error: f64,
}

impl Marginals {
    /// Completes exact moments. Their trace usually proves that J is not singular; otherwise
    /// `estimate` must return [`gauss_core::definiteness::rounding_error`], or the diagnosis.
    pub fn checked(
        model: &Model,
        nodes: NodeMoments,
        log_det: f64,
        estimate: impl FnOnce() -> Result<f64, Error>,
    ) -> Result<Self, Error> {
        let trace = gauss_core::vector::dot(&model.slack(), &nodes.variance());
        let rounding_error = if trace < 0.5 { trace } else { estimate()? };
        Ok(Self { nodes, log_det, rounding_error })
    }
}
