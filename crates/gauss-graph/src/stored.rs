//! The form in which model files hold a graph model.

use gauss_core::{Error, Names};
use serde::{Deserialize, Serialize};
use sprs::TriMat;

use crate::{Model, Offsets, SparseGaussian, sparse};

/// A [`Model`] as plain data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredModel {
    /// The name of each variable.
    pub names: Vec<String>,
    /// The number of variables in each node. Without it, each variable is a node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_sizes: Option<Vec<usize>>,
    /// The mean μ. A model holds either this or `potential`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean: Option<Vec<f64>>,
    /// The potential vector h = Jμ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub potential: Option<Vec<f64>>,
    /// The lower triangle of J, as (row, column, value), counting from 0.
    pub precision: Vec<(usize, usize, f64)>,
}

impl StoredModel {
    /// The `format` of a model file that holds this.
    pub const FORMAT: &'static str = "gauss-graph";
    /// The newest `version` of that format.
    pub const VERSION: u32 = 1;

    /// Checks the data and builds the model.
    pub fn to_model(&self) -> Result<Model, Error> {
        let n = self.names.len();
        let names = Names::new(&self.names)?;
        let mut lower = TriMat::with_capacity((n, n), self.precision.len());
        for &(row, column, value) in &self.precision {
            if row >= n || column > row {
                return Err(Error::Invalid(format!(
                    "the precision entry ({row}, {column}) is outside the lower triangle of \
                     {n} variables"
                )));
            }
            lower.add_triplet(row, column, value);
        }
        let nodes = match &self.node_sizes {
            Some(sizes) => Offsets::from_lengths(sizes.iter().map(|&size| size.min(n + 1))),
            None => Offsets::even(1, n),
        };
        let precision = sparse::mirrored(&lower.to_csr());
        let model = Model::from_sparse_blocks(precision.view(), vec![0.0; n], nodes)
            .map_err(|error| names.label(error))?
            .with_names(names)?;
        match (&self.mean, &self.potential) {
            (Some(mean), None) => model.with_mean(mean.clone()),
            (None, Some(potential)) => model.with_potential(potential.clone()),
            _ => Err(Error::Invalid("a model needs exactly one of a mean and a potential".into())),
        }
    }

    /// Checks the data and builds the density.
    pub fn to_gaussian(&self) -> Result<SparseGaussian, Error> {
        SparseGaussian::from_model(self.to_model()?)
    }
}

impl From<&SparseGaussian> for StoredModel {
    fn from(gaussian: &SparseGaussian) -> Self {
        Self { mean: Some(gaussian.mean.clone()), potential: None, ..Self::from(&gaussian.model) }
    }
}

impl From<&Model> for StoredModel {
    fn from(model: &Model) -> Self {
        let matrix = model.to_sparse();
        let lower = matrix.iter().filter(|(_, (row, column))| column <= row);
        let is_scalar = model.nodes.shared_length() == Some(1);
        Self {
            names: model.names.iter().map(Into::into).collect(),
            node_sizes: (!is_scalar).then(|| model.nodes.lengths().collect()),
            mean: model.mean.clone(),
            potential: model.mean.is_none().then(|| model.potential.clone()),
            precision: lower.map(|(&value, (row, column))| (row, column, value)).collect(),
        }
    }
}
