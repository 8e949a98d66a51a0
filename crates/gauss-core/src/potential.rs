//! Gaussian potentials, which need not be densities.

use faer::{Mat, MatRef};

use crate::{Error, InformationGaussian, dense, schur, symmetric};

/// The function exp(−½ xᵀJx + hᵀx), up to a constant factor. J is symmetric, and may be singular
/// or indefinite, as a likelihood or a message often is.
#[derive(Clone, Debug, PartialEq)]
pub struct Potential {
    vector: Vec<f64>,
    precision: Mat<f64>,
}

impl Potential {
    /// The potential with the vector h and the precision J.
    pub fn new(vector: Vec<f64>, precision: Mat<f64>) -> Result<Self, Error> {
        Error::check_size("the length of the potential vector", precision.nrows(), vector.len())?;
        Error::check_finite("the potential vector", &vector)?;
        Ok(Self { vector, precision: symmetric::checked(precision)? })
    }

    /// The number of variables.
    pub fn dimension(&self) -> usize {
        self.vector.len()
    }

    /// The potential vector h.
    pub fn vector(&self) -> &[f64] {
        &self.vector
    }

    /// The precision J.
    pub fn precision(&self) -> MatRef<'_, f64> {
        self.precision.as_ref()
    }

    /// The product of two potentials on the same variables: (h₁ + h₂, J₁ + J₂).
    pub fn product(&self, other: &Self) -> Result<Self, Error> {
        self.combine(other, 1.0)
    }

    /// The quotient of two potentials on the same variables: (h₁ − h₂, J₁ − J₂).
    pub fn quotient(&self, other: &Self) -> Result<Self, Error> {
        self.combine(other, -1.0)
    }

    fn combine(&self, other: &Self, sign: f64) -> Result<Self, Error> {
        let n = self.dimension();
        Error::check_size("the other potential's dimension", n, other.dimension())?;
        let vector = self.vector.iter().zip(&other.vector).map(|(a, b)| a + sign * b).collect();
        let entry = |i, j| self.precision[(i, j)] + sign * other.precision[(i, j)];
        Self::new(vector, Mat::from_fn(n, n, entry))
    }

    /// Integrates out all variables but `keep`: (h₁ − J₁₂J₂₂⁻¹h₂, J₁₁ − J₁₂J₂₂⁻¹J₂₁), in O(n³).
    /// The integral exists only if J₂₂ is positive definite.
    pub fn marginal(&self, keep: &[usize]) -> Result<Self, Error> {
        let (vector, precision) = schur::eliminate(self.precision(), &self.vector, keep)?;
        Self::new(vector, precision)
    }

    /// Fixes the `observed` variables: (h₁ − J₁₂x₂, J₁₁) on the others, in order, in O(n²).
    pub fn condition(&self, observed: &[(usize, f64)]) -> Result<Self, Error> {
        let rest = schur::unobserved(self.dimension(), observed)?;
        let pull = |i| observed.iter().map(|&(j, x)| self.precision[(i, j)] * x).sum::<f64>();
        let vector = rest.iter().map(|&i| self.vector[i] - pull(i)).collect();
        Self::new(vector, dense::submatrix(self.precision(), &rest, &rest))
    }

    /// The density proportional to this potential, which exists if J is positive definite.
    pub fn normalize(self) -> Result<InformationGaussian, Error> {
        InformationGaussian::from_potential(self)
    }
}
