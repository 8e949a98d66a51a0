//! The centred inputs as X = U diag(√s) Vᵀ, from which every ridge penalty follows.
//!
//! The smaller Gram matrix gives it fastest, but squares the condition number. Where that would
//! cost digits that the penalties need, the singular value decomposition takes over.

use gauss_core::faer::{Accum, Mat, MatRef};
use gauss_core::spectral::{Eigen, Singular};
use gauss_core::{Buffer, Error, Variable, dense, vector};

/// The worst condition numbers that the Gram matrices XXᵀ + λI and XᵀX may have.
const DUAL_CONDITION: f64 = 1e6;
const PRIMAL_CONDITION: f64 = 1e4;

pub(super) struct Spectrum {
    /// U, whose columns are orthogonal to a constant.
    pub(super) left: Mat<f64>,
    /// s, falling.
    pub(super) values: Vec<f64>,
    /// V, unless the dual form makes do with XᵀU.
    pub(super) right: Option<Mat<f64>>,
    /// The error of UᵀU.
    pub(super) accuracy: f64,
}

impl Spectrum {
    /// A decomposition that is accurate for the `least_penalty` and all above it.
    pub(super) fn new(inputs: MatRef<f64>, least_penalty: f64) -> Result<Self, Error> {
        let (n, p) = inputs.shape();
        let (short, long) = (n.min(p) as f64, n.max(p) as f64);
        gauss_graph::ensure_memory(
            "the decomposition of the inputs",
            8.0 * short * (long + 6.0 * short),
        )?;
        let quick =
            if p + 1 >= n { Self::dual(inputs, least_penalty)? } else { Self::primal(inputs)? };
        quick.map_or_else(|| Self::careful(inputs), Ok)
    }

    /// Whether U and a constant span every vector.
    pub(super) fn is_complete(&self) -> bool {
        self.left.ncols() + 1 == self.left.nrows()
    }

    fn dual(inputs: MatRef<f64>, least_penalty: f64) -> Result<Option<Self>, Error> {
        if least_penalty == 0.0 && inputs.ncols() < inputs.nrows() {
            return Ok(None);
        }
        let contrasts = contrasts(inputs.nrows());
        let gram = dense::sandwich(contrasts.transpose(), dense::gram(inputs.transpose()).as_ref());
        let Eigen { mut values, vectors } = Eigen::new(gram.as_ref())?;
        values.iter_mut().for_each(|value| *value = value.max(0.0));
        Ok((values[0] <= DUAL_CONDITION * (values[values.len() - 1] + least_penalty)).then(|| {
            Self {
                left: dense::product(contrasts.as_ref(), vectors.as_ref()),
                values,
                right: None,
                accuracy: 16.0 * f64::EPSILON,
            }
        }))
    }

    fn primal(inputs: MatRef<f64>) -> Result<Option<Self>, Error> {
        let Eigen { values, vectors } = Eigen::new(dense::gram(inputs).as_ref())?;
        let condition = values[0] / values[values.len() - 1].max(0.0);
        Ok((condition <= PRIMAL_CONDITION).then(|| {
            let mut whitening = vectors.clone();
            dense::scale_columns(
                whitening.as_mut(),
                &Vec::from_iter(values.iter().map(|s| s.sqrt().recip())),
            );
            let (left, accuracy) = (
                dense::product(inputs, whitening.as_ref()),
                (64.0 + 4.0 * condition) * f64::EPSILON,
            );
            Self { left, values, right: Some(vectors), accuracy }
        }))
    }

    /// It keeps only the directions that rounding can tell from zero.
    fn careful(inputs: MatRef<f64>) -> Result<Self, Error> {
        let (n, p) = inputs.shape();
        gauss_graph::ensure_memory("the decomposition of the inputs", 32.0 * n as f64 * p as f64)?;
        let Singular { mut left, values, mut right } = if p + 1 >= n {
            let contrasts = contrasts(n);
            let found = Singular::new(dense::product(contrasts.transpose(), inputs).as_ref())?;
            Singular { left: dense::product(contrasts.as_ref(), found.left.as_ref()), ..found }
        } else {
            Singular::new(inputs)?
        };
        let accuracy = (64.0 + 4.0 * (n.max(p) as f64).sqrt()) * f64::EPSILON;
        let rank = values.partition_point(|&value| value > accuracy * values[0]);
        left.truncate(n, rank);
        right.truncate(p, rank);
        Ok(Self {
            left,
            values: values[..rank].iter().map(|value| value * value).collect(),
            right: Some(right),
            accuracy,
        })
    }

    /// (XᵀX)⁻¹ = WWᵀ as W, or the inputs that are collinear to within their relative `rounding`.
    pub(super) fn inverse_root(&self, rounding: f64) -> Result<Mat<f64>, Vec<Variable>> {
        let right = self.right.as_ref().ok_or_else(Vec::new)?;
        let rank = self.values.partition_point(|&value| value > rounding.powi(2) * self.values[0]);
        if rank < right.nrows() {
            let reached = dense::squared_row_norms(right.subcols(0, rank));
            return Err((0..reached.len())
                .filter(|&j| reached[j] < 1.0 - 1e-9)
                .map(Variable::numbered)
                .collect());
        }
        let mut root = right.clone();
        dense::scale_columns(
            root.as_mut(),
            &Vec::from_iter(self.values.iter().map(|s| s.sqrt().recip())),
        );
        Ok(root)
    }

    /// The coefficients, inputs by outputs, from UᵀY and each output's penalty.
    pub(super) fn coefficients(
        &self,
        inputs: MatRef<f64>,
        projected: MatRef<f64>,
        penalties: &[f64],
    ) -> Buffer {
        let weights = Mat::from_fn(projected.nrows(), projected.ncols(), |i, j| {
            let length = if self.right.is_some() { self.values[i].sqrt() } else { 1.0 };
            projected[(i, j)] * (length / (self.values[i] + penalties[j]))
        });
        let (basis, weights) = match &self.right {
            Some(right) => (right.as_ref(), weights),
            None => (inputs.transpose(), dense::product(self.left.as_ref(), weights.as_ref())),
        };
        let mut coefficients = Buffer::zeros(inputs.ncols() * penalties.len());
        dense::multiply(
            coefficients.columns_mut(inputs.ncols()),
            Accum::Replace,
            1.0,
            basis,
            weights.as_ref(),
        );
        coefficients
    }

    /// The share of each direction of U that a penalty leaves in the residuals.
    pub(super) fn left_over(&self, penalty: f64) -> Vec<f64> {
        self.values.iter().map(|value| penalty / (value + penalty)).collect()
    }

    /// The residuals' effective degrees of freedom, by Satterthwaite's rule.
    pub(super) fn freedom(&self, penalty: f64) -> f64 {
        let (outside, shares) =
            ((self.left.nrows() - 1 - self.values.len()) as f64, self.left_over(penalty));
        (outside + shares.iter().sum::<f64>()).powi(2) / (outside + vector::dot(&shares, &shares))
    }

    /// Log-spaced penalties, from one that shrinks nothing to one that leaves nothing.
    pub(super) fn grid(&self) -> Vec<f64> {
        let (low, high) = (1e-5 * self.values[self.values.len() - 1], 1e3 * self.values[0]);
        let steps = (3.0 * (high / low).log10()).ceil();
        (0..=steps as usize).map(|step| low * (high / low).powf(step as f64 / steps)).collect()
    }
}

/// An orthonormal basis of the vectors that sum to zero: all but one column of a reflection.
/// Working in it keeps the intercept out of the penalty exactly, however small that is.
fn contrasts(n: usize) -> Mat<f64> {
    let root = (n as f64).sqrt();
    Mat::from_fn(n, n - 1, |i, j| {
        if i == 0 { -1.0 / root } else { f64::from(i == j + 1) - 1.0 / (n as f64 + root) }
    })
}
