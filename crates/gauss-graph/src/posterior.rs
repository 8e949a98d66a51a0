//! Conditioning a model on observed values.

use std::borrow::Cow;

use gauss_core::Error;

use crate::{Marginals, Model, NodeMoments, Offsets, sparse};

/// A model given some of its variables: the model of the others, and the way back.
#[derive(Clone, Debug)]
pub struct Posterior<'a> {
    prior: &'a Model,
    model: Cow<'a, Model>,
    /// The value of each of the prior's variables. It is empty if none is observed.
    observed: Vec<Option<f64>>,
}

impl Model {
    /// Conditions on (variable, value) pairs: N⁻¹(h₁ − J₁₂x₂, J₁₁), in O(entries). A node loses
    /// its observed variables, and disappears with its last.
    pub fn observe(
        &self,
        observations: impl IntoIterator<Item = (usize, f64)>,
    ) -> Result<Posterior<'_>, Error> {
        let mut observed = Vec::new();
        for (index, value) in observations {
            Error::check_index("variable", index, self.variable_count())?;
            let variable = || self.names.variable(index);
            if !value.is_finite() {
                return Err(Error::NotFinite { what: "the observed value", variable: variable() });
            }
            observed.resize(self.variable_count(), None);
            if let Some(earlier) =
                observed[index].replace(value).filter(|&earlier| earlier != value)
            {
                let name = variable();
                return Err(Error::Invalid(format!(
                    "variable {name} is observed as both {earlier} and {value}"
                )));
            }
        }
        let model = if observed.is_empty() {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(self.given(&observed)?)
        };
        Ok(Posterior { prior: self, model, observed })
    }

    fn given(&self, observed: &[Option<f64>]) -> Result<Self, Error> {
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
            .with_potential(potential)
    }
}

impl Posterior<'_> {
    /// The model of the variables that are not observed, under their original names.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The exact marginals of all the original variables. An observed variable keeps its place,
    /// with its value as the mean and a variance of 0.
    pub fn marginals(&self) -> Result<Marginals, Error> {
        let marginals = self.model.marginals()?;
        Ok(Marginals { nodes: self.restore(marginals.nodes), ..marginals })
    }

    /// Puts the observed values back among the means of [`Posterior::model`].
    pub fn restore_mean(&self, mean: Vec<f64>) -> Vec<f64> {
        if self.observed.is_empty() {
            return mean;
        }
        let mut free = mean.into_iter();
        self.observed.iter().filter_map(|value| value.or_else(|| free.next())).collect()
    }

    /// Puts the observed variables back among the moments of [`Posterior::model`].
    pub fn restore(&self, moments: NodeMoments) -> NodeMoments {
        if self.observed.is_empty() {
            return moments;
        }
        let (nodes, block_offsets) =
            (self.prior.nodes.clone(), self.prior.diagonal_offsets.clone());
        let mut free = moments.covariances.into_iter();
        let mut covariances = Vec::with_capacity(block_offsets.total());
        for node in 0..nodes.count() {
            let observed = &self.observed[nodes.range(node)];
            for row in observed {
                let entry = |column: &Option<f64>| {
                    row.or(*column).map_or_else(|| free.next(), |_| Some(0.0))
                };
                covariances.extend(observed.iter().filter_map(entry));
            }
        }
        NodeMoments { nodes, block_offsets, mean: self.restore_mean(moments.mean), covariances }
    }
}
