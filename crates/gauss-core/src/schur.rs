//! Block elimination: marginalising in information form, and conditioning in covariance form.

use faer::{Accum, ColMut, Mat, MatRef};

use crate::{Cholesky, Error, Variable, dense, symmetric};

/// The Schur complement M₁₁ − M₁₂M₂₂⁻¹M₂₁ of a symmetric matrix, where block 1 is `keep`, in
/// that order, and block 2 is the rest, which must be positive definite. It costs O(n³).
pub fn schur_complement(matrix: MatRef<f64>, keep: &[usize]) -> Result<Mat<f64>, Error> {
    let matrix = symmetric::checked(matrix.to_owned())?;
    Ok(eliminate(matrix.as_ref(), &vec![0.0; matrix.nrows()], keep)?.1)
}

/// The pair (v₁ − M₁₂M₂₂⁻¹v₂, M₁₁ − M₁₂M₂₂⁻¹M₂₁), where block 1 is `keep`.
pub(crate) fn eliminate(
    matrix: MatRef<f64>,
    vector: &[f64],
    keep: &[usize],
) -> Result<(Vec<f64>, Mat<f64>), Error> {
    let rest = complement(matrix.nrows(), keep)?;
    let factor = Cholesky::new(dense::submatrix(matrix, &rest, &rest).as_ref())
        .map_err(|error| error.renamed(|i| Variable::numbered(rest[i])))?;
    let mut cross = dense::submatrix(matrix, &rest, keep);
    factor.solve_lower(cross.as_mut());
    let mut whitened = pick(vector, &rest);
    factor.solve_lower(ColMut::from_slice_mut(&mut whitened).as_mat_mut());

    let mut reduced = dense::submatrix(matrix, keep, keep);
    dense::multiply_lower(reduced.as_mut(), Accum::Add, -1.0, cross.transpose(), cross.as_ref());
    dense::mirror_lower(reduced.as_mut());
    let shift = dense::apply(cross.transpose(), &whitened);
    Ok((keep.iter().zip(shift).map(|(&i, shift)| vector[i] - shift).collect(), reduced))
}

/// The variables of `0..n` that are not among `chosen`, which must be distinct and in range.
pub(crate) fn complement(n: usize, chosen: &[usize]) -> Result<Vec<usize>, Error> {
    let mut taken = vec![false; n];
    for &index in chosen {
        Error::check_index("variable", index, n)?;
        if std::mem::replace(&mut taken[index], true) {
            return Err(Error::Invalid(format!("variable index {index} is listed twice")));
        }
    }
    Ok((0..n).filter(|&i| !taken[i]).collect())
}

/// The variables of `0..n` that are not observed, once the observations are checked.
pub(crate) fn unobserved(n: usize, observed: &[(usize, f64)]) -> Result<Vec<usize>, Error> {
    let (indices, values): (Vec<_>, Vec<_>) = observed.iter().copied().unzip();
    let rest = complement(n, &indices)?;
    Error::check_finite("the observed value", &values)
        .map_err(|error| error.renamed(|i| Variable::numbered(indices[i])))?;
    Ok(rest)
}

pub(crate) fn pick(vector: &[f64], indices: &[usize]) -> Vec<f64> {
    indices.iter().map(|&i| vector[i]).collect()
}
