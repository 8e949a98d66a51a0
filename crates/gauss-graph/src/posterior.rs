//! A model given evidence, and the way back to its original variables.

use std::borrow::Cow;
use std::sync::Arc;

use gauss_core::faer::Mat;
use gauss_core::{Cholesky, Error};

use crate::equation::Equation;
use crate::reduction::Reduction;
use crate::{Factor, Marginals, Model, NodeMoments, Offsets, sparse};

/// A model given some [`crate::Evidence`].
///
/// Its results cover the prior's visible variables. One that is observed keeps its place, with its
/// value as the mean and a variance of 0.
#[derive(Clone, Debug)]
pub struct Posterior<'a> {
    pub(crate) prior: &'a Model,
    pub(crate) model: Cow<'a, Model>,
    /// The value of each of the prior's variables. It is empty if none is observed.
    pub(crate) observed: Vec<Option<f64>>,
    /// The constraints on the variables of `model`, in reduced echelon form.
    pub(crate) constraints: Vec<Equation>,
    /// All measurements, long or short, on the prior's variables.
    pub(crate) measurements: Option<Arc<[Equation]>>,
    /// The measurements that would make `model` dense, each with unit noise.
    pub(crate) long_measurements: Vec<Equation>,
    /// What is factored in place of `model`, where many constraints are linked.
    pub(crate) reduction: Option<Reduction>,
}

impl Model {
    /// N⁻¹(h₁ − J₁₂x₂, J₁₁). A node loses its observed variables, and disappears with its last.
    pub(crate) fn given(&self, observed: &[Option<f64>]) -> Result<Self, Error> {
        let free: Vec<usize> = (0..observed.len()).filter(|&i| observed[i].is_none()).collect();
        let mut position = vec![0; observed.len()];
        free.iter().enumerate().for_each(|(new, &old)| position[old] = new);

        let mut potential: Vec<f64> = free.iter().map(|&i| self.potential[i]).collect();
        let precision = sparse::compress(free.len(), |row, entries| {
            self.visit_row(free[row], |column, value| match observed[column] {
                Some(x) => potential[row] -= value * x,
                None => entries.push((position[column], value)),
            });
        });
        let free_in =
            |node| observed[self.nodes.range(node)].iter().filter(|x| x.is_none()).count();
        let nodes =
            Offsets::from_lengths((0..self.nodes.count()).map(free_in).filter(|&size| size > 0));
        Self::from_symmetric(precision.view(), nodes)?
            .with_names(self.names.select(&free))?
            .with_potential(potential)?
            .with_hidden(self.hidden)
    }
}

impl Posterior<'_> {
    /// The sparse model of the variables that are not observed, under their original names.
    /// It is the whole posterior only if [`Posterior::is_sparse`].
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Whether no constraint, and no measurement of very many variables, is kept beside the model.
    pub fn is_sparse(&self) -> bool {
        self.constraints.is_empty() && self.long_measurements.is_empty()
    }

    /// The whole posterior as one model, however dense. None exists under constraints that tie
    /// variables together.
    pub fn to_model(&self) -> Result<Cow<'_, Model>, Error> {
        if !self.constraints.is_empty() {
            return Err(Error::Invalid("a model under constraints has no precision matrix".into()));
        } else if self.is_sparse() {
            return Ok(Cow::Borrowed(&self.model));
        }
        self.model.measured(&self.long_measurements).map(Cow::Owned)
    }

    /// The exact marginals, at the cost of [`Model::marginals`] and that of [`crate::Solver`].
    pub fn marginals(&self) -> Result<Marginals, Error> {
        if !self.is_sparse() {
            return self.solver()?.marginals();
        }
        let factor = Factor::with_positive_pivots(&self.model)?;
        let mut marginals = factor.marginals()?;
        self.refine(
            &mut marginals.nodes.mean,
            Self::EXACT,
            || marginals.rounding_error,
            |b| factor.solve(&b),
        )?;
        self.restore_marginals(marginals)
    }

    /// The value of one of the prior's variables, if that is known.
    pub(crate) fn known(&self, variable: usize) -> Option<f64> {
        self.observed.get(variable).copied().flatten()
    }

    /// Turns the marginals of [`Posterior::model`] into those of the visible variables.
    pub(crate) fn restore_marginals(&self, marginals: Marginals) -> Result<Marginals, Error> {
        let log_det = self.restore_log_det(marginals.log_det)?;
        Ok(Marginals { nodes: self.restore(marginals.nodes), log_det, ..marginals })
    }

    /// Turns log det J of [`Posterior::model`] into that of the visible variables' own precision,
    /// log det J − log det Jₕₕ, in O(k³) for k hidden variables.
    pub fn restore_log_det(&self, log_det: f64) -> Result<f64, Error> {
        let (first, count) = (self.model.visible_count(), self.model.hidden);
        let mut block = Mat::zeros(count, count);
        for row in 0..count {
            self.model.visit_row(first + row, |column, value| {
                if column >= first {
                    block[(row, column - first)] = value;
                }
            });
        }
        let name = |index| self.model.names.variable(first + index);
        Ok(log_det - Cholesky::from_lower(block).map_err(|error| error.renamed(name))?.log_det())
    }

    /// Turns the means of [`Posterior::model`] into those of the visible variables.
    pub fn restore_mean(&self, mean: Vec<f64>) -> Vec<f64> {
        let mut mean = self.with_observed(mean);
        mean.truncate(self.prior.visible_count());
        mean
    }

    /// Puts the observed values among those of the free variables.
    pub(crate) fn with_observed(&self, mean: Vec<f64>) -> Vec<f64> {
        if self.observed.is_empty() {
            return mean;
        }
        let mut free = mean.into_iter();
        self.observed.iter().filter_map(|value| value.or_else(|| free.next())).collect()
    }

    /// Turns the moments of [`Posterior::model`] into those of the visible variables.
    pub fn restore(&self, moments: NodeMoments) -> NodeMoments {
        if self.observed.is_empty() && self.prior.hidden == 0 {
            return moments;
        }
        let (all, visible) = (&self.prior.nodes, self.prior.visible_count());
        let count = if self.prior.hidden == 0 { all.count() } else { all.item_at(visible) };
        let nodes = Offsets::from_lengths(all.lengths().take(count));
        let block_offsets = nodes.squared();
        let mut free = moments.covariances.into_iter();
        let mut covariances = Vec::with_capacity(block_offsets.total());
        for node in 0..count {
            for row in nodes.range(node) {
                let known = |column| self.known(row).or(self.known(column));
                let entry = |column| known(column).map_or_else(|| free.next(), |_| Some(0.0));
                covariances.extend(nodes.range(node).filter_map(entry));
            }
        }
        NodeMoments { nodes, block_offsets, mean: self.restore_mean(moments.mean), covariances }
    }
}
