//! An estimated covariance, held no larger than it need be.

use gauss_core::faer::Mat;
use gauss_core::{Cholesky, Error, Gaussian, LowRankGaussian, Names, dense};
use gauss_graph::ensure_memory;

use crate::{Density, Deviance, Form, Missing, Moments, density};

/// A mean and a covariance in the data's units. A sample covariance may be singular, or, from
/// pairwise moments, indefinite.
#[derive(Clone, Debug)]
pub struct Covariance {
    /// The number of rows that contributed, if it is known.
    pub samples: Option<usize>,
    /// How missing cells were treated, if there were any.
    pub missing: Option<Missing>,
    /// The weight of the target, for a shrunk estimate.
    pub shrinkage: Option<f64>,
    /// λ, for a sparse estimate.
    pub penalty: Option<f64>,
    /// The lack of fit of given zeros, where N is known and S is positive definite.
    pub deviance: Option<Deviance>,
    names: Names,
    mean: Vec<f64>,
    pub(super) entries: Entries,
}

#[derive(Clone, Debug)]
pub(super) enum Entries {
    /// Blocks along the diagonal, and for each variable its block and its place there.
    Blocks(Vec<Block>, Vec<(usize, usize)>),
    /// A diagonal, which may be zero, plus ΛΛᵀ.
    LowRank(Vec<f64>, Mat<f64>),
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    /// In increasing order.
    pub(super) variables: Vec<usize>,
    pub(super) matrix: Mat<f64>,
}

impl Entries {
    pub(super) fn blocks(blocks: Vec<Block>) -> Self {
        let mut places = vec![(0, 0); blocks.iter().map(|block| block.variables.len()).sum()];
        for (at, block) in blocks.iter().enumerate() {
            block
                .variables
                .iter()
                .enumerate()
                .for_each(|(place, &variable)| places[variable] = (at, place));
        }
        Self::Blocks(blocks, places)
    }
}

impl Covariance {
    pub(super) fn new(moments: &Moments, entries: Entries) -> Self {
        Self {
            samples: moments.samples(),
            missing: moments.missing(),
            shrinkage: None,
            penalty: None,
            deviance: None,
            names: moments.names().clone(),
            mean: moments.mean().to_vec(),
            entries,
        }
    }

    /// The names of the variables.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The mean of each variable.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The covariance of two variables, whose indices must be in range. It costs at most O(N).
    pub fn entry(&self, i: usize, j: usize) -> f64 {
        match &self.entries {
            Entries::Blocks(_, places) if places[i].0 != places[j].0 => 0.0,
            Entries::Blocks(blocks, places) => {
                blocks[places[i].0].matrix[(places[i].1, places[j].1)]
            }
            Entries::LowRank(diagonal, loadings) => {
                let common: f64 =
                    loadings.row(i).iter().zip(loadings.row(j).iter()).map(|(a, b)| a * b).sum();
                common + if i == j { diagonal[i] } else { 0.0 }
            }
        }
    }

    /// Their correlation, likewise.
    pub fn correlation(&self, i: usize, j: usize) -> f64 {
        self.entry(i, j) / (self.entry(i, i).sqrt() * self.entry(j, j).sqrt())
    }

    /// The whole matrix, exactly symmetric, unless it cannot fit in memory.
    pub fn matrix(&self) -> Result<Mat<f64>, Error> {
        let d = self.mean.len();
        ensure_memory("the whole covariance matrix", 8.0 * (d as f64).powi(2))?;
        let Entries::LowRank(diagonal, loadings) = &self.entries else {
            return Ok(Mat::from_fn(d, d, |i, j| self.entry(i, j)));
        };
        let mut matrix = dense::gram(loadings.transpose());
        (0..d).for_each(|i| matrix[(i, i)] += diagonal[i]);
        Ok(matrix)
    }

    /// Whether it has a negative eigenvalue, beyond rounding, in O(d³).
    pub fn is_indefinite(&self) -> Result<bool, Error> {
        let factor = Cholesky::new(self.matrix()?.as_ref());
        Ok(matches!(factor, Err(Error::NotPositiveDefinite { .. })))
    }

    /// The whole inverse, in O(d³). An error says why there is none.
    pub fn precision(&self) -> Result<Mat<f64>, Error> {
        self.check_rank()?;
        ensure_memory("the whole precision matrix", 40.0 * (self.mean.len() as f64).powi(2))?;
        let factor =
            Cholesky::new(self.matrix()?.as_ref()).map_err(|error| self.names.label(error))?;
        Ok(factor.inverse())
    }

    /// The Gaussian with this mean and covariance, which must be positive definite.
    pub fn into_density(self) -> Result<Density, Error> {
        self.check_rank()?;
        let Self { names, mean, entries, .. } = self;
        let form = match entries {
            Entries::LowRank(diagonal, loadings) => {
                LowRankGaussian::new(mean, diagonal, loadings).map(Form::LowRank)
            }
            Entries::Blocks(mut blocks, _) if blocks.len() == 1 => {
                Gaussian::new(mean, blocks.remove(0).matrix).map(Form::Dense)
            }
            Entries::Blocks(blocks, _) => {
                let blocks =
                    blocks.iter().map(|block| (block.variables.as_slice(), block.matrix.as_ref()));
                density::from_blocks(&names, &mean, blocks).map(Form::Sparse)
            }
        };
        let form = form.map_err(|error| names.label(error))?;
        Density::new(names, form)
    }

    fn check_rank(&self) -> Result<(), Error> {
        match &self.entries {
            Entries::LowRank(diagonal, loadings) if diagonal.contains(&0.0) => {
                Err(Error::Invalid(format!(
                    "the covariance is singular, with {} rows for {} variables",
                    loadings.ncols(),
                    loadings.nrows()
                )))
            }
            _ => Ok(()),
        }
    }
}
