//! Dense eigenvalue and singular value decompositions.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::{Mat, MatRef};

use crate::{Error, dense};

/// A = V diag(values) Vᵀ, for a symmetric A.
#[derive(Clone, Debug)]
pub struct Eigen {
    /// The eigenvalues, falling.
    pub values: Vec<f64>,
    /// V, with one orthonormal column for each.
    pub vectors: Mat<f64>,
}

impl Eigen {
    /// Decomposes the lower triangle of a square, finite matrix, in O(n³).
    pub fn new(matrix: MatRef<f64>) -> Result<Self, Error> {
        let n = matrix.nrows();
        Error::check_size("the number of columns", n, matrix.ncols())?;
        if n == 0 {
            return Ok(Self { values: Vec::new(), vectors: Mat::new() });
        }
        // Half of the work is in matrix-vector products, which repay threads late.
        let par = dense::threads(n, n, n / 16);
        let (mut values, mut vectors) = (Diag::zeros(n), Mat::zeros(n, n));
        let room = evd::self_adjoint_evd_scratch::<f64>(
            n,
            ComputeEigenvectors::Yes,
            par,
            Default::default(),
        );
        let mut scratch = MemBuffer::new(room);
        let (target, stack) = (Some(vectors.as_mut()), MemStack::new(&mut scratch));
        evd::self_adjoint_evd(matrix, values.as_mut(), target, par, stack, Default::default())
            .map_err(|_| out_of_range())?;
        let values = values.column_vector().iter().rev().copied().collect();
        Ok(Self { values, vectors: vectors.reverse_cols().to_owned() })
    }
}

/// A = U diag(values) Vᵀ, with as many values as the shorter side of A.
#[derive(Clone, Debug)]
pub struct Singular {
    /// U, with orthonormal columns.
    pub left: Mat<f64>,
    /// The singular values, falling.
    pub values: Vec<f64>,
    /// V, with orthonormal columns.
    pub right: Mat<f64>,
}

impl Singular {
    /// Decomposes a finite m × n matrix, in O(mn min(m, n)).
    pub fn new(matrix: MatRef<f64>) -> Result<Self, Error> {
        let (m, n) = matrix.shape();
        let (size, thin) = (m.min(n), ComputeSvdVectors::Thin);
        let par = dense::threads(m, n, size / 4);
        let (mut left, mut values, mut right) =
            (Mat::zeros(m, size), Diag::zeros(size), Mat::zeros(n, size));
        let mut scratch =
            MemBuffer::new(svd::svd_scratch::<f64>(m, n, thin, thin, par, Default::default()));
        let (u, v, stack) =
            (Some(left.as_mut()), Some(right.as_mut()), MemStack::new(&mut scratch));
        svd::svd(matrix, values.as_mut(), u, v, par, stack, Default::default())
            .map_err(|_| out_of_range())?;
        Ok(Self { left, values: values.column_vector().iter().copied().collect(), right })
    }
}

fn out_of_range() -> Error {
    Error::Invalid("the numbers are too large, or too unequal in size, to decompose".into())
}
