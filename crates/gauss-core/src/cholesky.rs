//! The dense Cholesky factor, which doubles as the definiteness check.

use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::prelude::ReborrowMut;
use faer::{ColMut, Mat, MatMut, MatRef};

use crate::{Error, Variable, definiteness, dense, symmetric};

/// The factor L of a positive definite matrix A = LLᵀ.
///
/// ```
/// use gauss_core::{Cholesky, Error, faer::mat};
///
/// let indefinite = mat![[1.0, 0.8, 0.0], [0.8, 1.0, 0.8], [0.0, 0.8, 1.0]];
/// let Err(Error::NotPositiveDefinite { variable }) = Cholesky::new(indefinite.as_ref()) else {
///     panic!("the third leading minor is negative");
/// };
/// assert_eq!(variable.index, 2);
/// ```
#[derive(Clone, Debug)]
pub struct Cholesky {
    lower: Mat<f64>,
}

impl Cholesky {
    /// Factors a symmetric matrix in n³/3 operations.
    ///
    /// An indefinite matrix fails at its first negative leading minor, and a singular one names
    /// the variables of its null space. [`definiteness`] gives the rule.
    pub fn new(matrix: MatRef<f64>) -> Result<Self, Error> {
        let matrix = symmetric::checked(matrix.to_owned())?;
        let n = matrix.nrows();
        let slack: Vec<f64> = (0..n).map(|i| definiteness::slack(matrix[(i, i)], n)).collect();
        if let Ok(factor) = Self::from_lower(matrix.clone())
            && definiteness::rounding_error(&slack, |b| factor.solve_vector(b)) < 1.0
        {
            return Ok(factor);
        }
        let mut shifted = matrix;
        (0..n).for_each(|i| shifted[(i, i)] += definiteness::SHIFT * slack[i]);
        let shifted = Self::from_lower(shifted)?;
        Err(definiteness::singular(&slack, |b| shifted.solve_vector(b)))
    }

    /// Factors the lower triangle of a square matrix, and tests only that the pivots are
    /// positive. It suits a matrix that is known not to be singular.
    pub fn from_lower(mut matrix: Mat<f64>) -> Result<Self, Error> {
        Error::check_size("the number of columns", matrix.nrows(), matrix.ncols())?;
        dense::factor_in_place(matrix.as_mut())
            .map_err(|index| Error::NotPositiveDefinite { variable: Variable::numbered(index) })?;
        (0..matrix.ncols()).for_each(|j| matrix.col_as_slice_mut(j)[..j].fill(0.0));
        Ok(Self { lower: matrix })
    }

    /// The lower triangular L.
    pub fn lower(&self) -> MatRef<'_, f64> {
        self.lower.as_ref()
    }

    /// The logarithms of Sylvester's leading minors, det A[..k, ..k] for k = 1 to n.
    pub fn log_leading_minors(&self) -> impl Iterator<Item = f64> {
        (0..self.lower.nrows()).scan(0.0, |sum, i| {
            *sum += 2.0 * self.lower[(i, i)].ln();
            Some(*sum)
        })
    }

    /// log det A.
    pub fn log_det(&self) -> f64 {
        self.log_leading_minors().last().unwrap_or(0.0)
    }

    /// Overwrites B, which must have n rows, with L⁻¹B.
    pub fn solve_lower(&self, b: MatMut<f64>) {
        let par = dense::threads(b.nrows(), b.nrows() / 2, b.ncols());
        solve_lower_triangular_in_place(self.lower(), b, par);
    }

    /// Overwrites B, which must have n rows, with L⁻ᵀB.
    pub(crate) fn solve_upper(&self, b: MatMut<f64>) {
        let par = dense::threads(b.nrows(), b.nrows() / 2, b.ncols());
        solve_upper_triangular_in_place(self.lower.transpose(), b, par);
    }

    /// Overwrites B, which must have n rows, with A⁻¹B.
    pub fn solve(&self, mut b: MatMut<f64>) {
        self.solve_lower(b.rb_mut());
        self.solve_upper(b);
    }

    /// Overwrites b, which must have n entries, with A⁻¹b.
    pub fn solve_vector(&self, b: &mut [f64]) {
        self.solve(ColMut::from_slice_mut(b).as_mat_mut());
    }

    /// The diagonal of A⁻¹, in n³/3 operations.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        let n = self.lower.nrows();
        let mut inverse = Mat::zeros(n, n);
        invert_lower_triangular(inverse.as_mut(), self.lower(), dense::threads(n, n, n / 6));
        inverse.col_iter().map(|column| column.squared_norm_l2()).collect()
    }

    /// A⁻¹, exactly symmetric, in 2n³/3 operations.
    pub fn inverse(&self) -> Mat<f64> {
        let mut inverse = Mat::zeros(self.lower.nrows(), self.lower.nrows());
        let mut scratch = inverse.clone();
        dense::invert_factored(inverse.as_mut(), scratch.as_mut(), self.lower());
        dense::mirror_lower(inverse.as_mut());
        inverse
    }
}
