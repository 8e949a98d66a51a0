//! A named Gaussian in whichever form it was learned.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::rows::Prediction;
use gauss_core::{Cholesky, Error, Gaussian, LowRankGaussian, Names, dense};
use gauss_graph::sprs::CsMat;
use gauss_graph::{Factor, Model, Offsets, SparseGaussian, ensure_memory};

/// A Gaussian over named variables, for scoring and completing rows.
#[derive(Clone, Debug)]
pub struct Density {
    names: Names,
    form: Form,
}

/// How a [`Density`] holds its covariance.
#[derive(Clone, Debug)]
pub enum Form {
    /// Whole.
    Dense(Gaussian),
    /// As diagonal plus low rank.
    LowRank(LowRankGaussian),
    /// By its sparse inverse.
    Sparse(SparseGaussian),
}

impl From<SparseGaussian> for Density {
    fn from(gaussian: SparseGaussian) -> Self {
        Self { names: gaussian.model().names().clone(), form: Form::Sparse(gaussian) }
    }
}

impl Density {
    /// Gives the variables of `form` these names.
    pub fn new(names: Names, form: Form) -> Result<Self, Error> {
        let density = Self { names, form };
        Error::check_size("the number of names", density.mean().len(), density.names.len())?;
        Ok(density)
    }

    /// The names of the variables.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The Gaussian itself.
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// The mean of each variable.
    pub fn mean(&self) -> &[f64] {
        match &self.form {
            Form::Dense(gaussian) => gaussian.mean(),
            Form::LowRank(gaussian) => gaussian.mean(),
            Form::Sparse(gaussian) => gaussian.mean(),
        }
    }

    /// The variance of each variable.
    pub fn variance(&self) -> Result<Vec<f64>, Error> {
        Ok(match &self.form {
            Form::Dense(gaussian) => {
                gaussian.covariance().diagonal().column_vector().iter().copied().collect()
            }
            Form::LowRank(gaussian) => gaussian.variance(),
            Form::Sparse(gaussian) => Factor::new(gaussian.model())?.marginals()?.nodes.variance(),
        })
    }

    /// The log-density of each row's observed cells, with every constant. NaN is a missing cell.
    pub fn log_densities(&self, rows: MatRef<f64>) -> Result<Vec<f64>, Error> {
        let densities = match &self.form {
            Form::Dense(gaussian) => gaussian.log_densities(rows),
            Form::LowRank(gaussian) => gaussian.log_densities(rows),
            Form::Sparse(gaussian) => return gaussian.log_densities(rows),
        };
        densities.map_err(|error| self.names.label(error))
    }

    /// The distribution of each NaN cell given the rest of its row.
    pub fn predict(&self, rows: MatRef<f64>) -> Result<Prediction, Error> {
        let prediction = match &self.form {
            Form::Dense(gaussian) => gaussian.predict(rows),
            Form::LowRank(gaussian) => gaussian.predict(rows),
            Form::Sparse(gaussian) => return gaussian.predict(rows),
        };
        prediction.map_err(|error| self.names.label(error))
    }

    /// The same density as a graph. The factors of a low-rank form are one hidden node, after the
    /// variables and joined to each, so the graph is a tree with O(dk) entries.
    pub fn to_graph(&self) -> Result<Model, Error> {
        match &self.form {
            Form::Dense(gaussian) => {
                let whole = (&Vec::from_iter(0..gaussian.dimension())[..], gaussian.covariance());
                Ok(from_blocks(&self.names, gaussian.mean(), [whole])?.model().clone())
            }
            Form::LowRank(gaussian) => {
                let k = gaussian.loadings().ncols();
                star(&self.names, gaussian, gaussian.loadings(), Mat::identity(k, k))
            }
            Form::Sparse(gaussian) => Ok(gaussian.model().clone()),
        }
    }
}

/// The Gaussian whose covariance has these diagonal blocks, each over variables in increasing order.
pub(crate) fn from_blocks<'a>(
    names: &Names,
    mean: &[f64],
    blocks: impl IntoIterator<Item = (&'a [usize], MatRef<'a, f64>)>,
) -> Result<SparseGaussian, Error> {
    let mut rows = vec![Vec::new(); mean.len()];
    for (variables, block) in blocks {
        ensure_memory("the precision matrix", 72.0 * (variables.len() as f64).powi(2))?;
        let factor = Cholesky::new(block)
            .map_err(|error| error.renamed(|i| names.variable(variables[i])))?;
        for (&variable, entries) in variables.iter().zip(factor.inverse().col_iter()) {
            rows[variable] = variables.iter().copied().zip(entries.iter().copied()).collect();
        }
    }
    SparseGaussian::new(mean.to_vec(), compress(rows.into_iter()).view(), names.clone())
}

/// The joint model of x = μ + Λη + ε and η ~ N(0, P⁻¹), with μ and Ψ from `gaussian`.
pub(crate) fn star(
    names: &Names,
    gaussian: &LowRankGaussian,
    loadings: MatRef<f64>,
    factor_precision: Mat<f64>,
) -> Result<Model, Error> {
    let ((d, k), noise) = (loadings.shape(), gaussian.noise());
    ensure_memory("the graph of the factor model", 56.0 * d as f64 * k as f64)?;
    let scale = Vec::from_iter(noise.iter().map(|variance| variance.sqrt().recip()));
    let hub = &(factor_precision + dense::scaled_gram(loadings, &scale));
    let coupling = |i: usize, j: usize| -loadings[(i, j)] / noise[i];
    let row = |at: usize| match at.checked_sub(d) {
        None => Vec::from_iter(
            std::iter::once((at, noise[at].recip()))
                .chain((0..k).map(|j| (d + j, coupling(at, j)))),
        ),
        Some(j) => Vec::from_iter(
            (0..d).map(|i| (i, coupling(i, j))).chain((0..k).map(|l| (d + l, hub[(l, j)]))),
        ),
    };

    let mean = [gaussian.mean(), &vec![0.0; k]].concat();
    let nodes = Offsets::from_lengths(std::iter::repeat_n(1, d).chain((k > 0).then_some(k)));
    let mut prefix = String::from("factor ");
    while names.iter().any(|name| name.to_lowercase().starts_with(&prefix)) {
        prefix.insert(0, '_');
    }
    let all = names.iter().map(Into::into).chain((1..=k).map(|j| format!("{prefix}{j}")));
    Model::from_sparse_blocks(compress((0..d + k).map(row)).view(), vec![0.0; d + k], nodes)?
        .with_names(Names::new(all)?)?
        .with_mean(mean)?
        .with_hidden(k)
}

/// The square matrix with these sorted rows of (column, value).
fn compress(rows: impl ExactSizeIterator<Item = Vec<(usize, f64)>>) -> CsMat<f64> {
    let (size, mut starts, mut entries) = (rows.len(), vec![0], (Vec::new(), Vec::new()));
    for row in rows {
        entries.extend(row);
        starts.push(entries.0.len());
    }
    CsMat::new((size, size), starts, entries.0, entries.1)
}
