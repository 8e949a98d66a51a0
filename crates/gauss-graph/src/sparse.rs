//! Conversion between models and sparse matrices.

use gauss_core::{Error, parallel};
use sprs::{CsMat, CsMatView};

use crate::symmetry::{is_exactly_symmetric, symmetrized};
use crate::{Model, Offsets, ensure_memory};

impl Model {
    /// The model N⁻¹(h, J) with one node per variable, in O(entries).
    ///
    /// `precision` holds both triangles of J. Asymmetry at rounding level is averaged away.
    ///
    /// ```
    /// use gauss_graph::{Model, sprs::CsMat};
    ///
    /// let precision = CsMat::new((2, 2), vec![0, 2, 4], vec![0, 1, 0, 1], vec![2.0, -1.0, -1.0, 2.0]);
    /// let model = Model::from_sparse(precision.view(), vec![1.0, 0.0])?;
    /// assert_eq!(model.graph().edge_count(), 1);
    /// assert_eq!(model.to_sparse(), precision);
    /// # Ok::<(), gauss_graph::gauss_core::Error>(())
    /// ```
    pub fn from_sparse(precision: CsMatView<f64>, potential: Vec<f64>) -> Result<Self, Error> {
        Self::from_sparse_blocks(precision, potential, Offsets::even(1, precision.rows()))
    }

    /// As [`Model::from_sparse`], with the variables cut into `nodes`.
    pub fn from_sparse_blocks(
        precision: CsMatView<f64>,
        potential: Vec<f64>,
        nodes: Offsets,
    ) -> Result<Self, Error> {
        let n = precision.rows();
        if precision.cols() != n {
            let columns = precision.cols();
            return Err(Error::Invalid(format!(
                "a precision matrix must be square, not {n} by {columns}"
            )));
        }
        Error::check_size("the total size of the nodes", n, nodes.total())?;
        if nodes.lengths().any(|size| size == 0) {
            return Err(Error::Invalid("every node needs at least one variable".into()));
        }
        // The usual matrix is exactly symmetric, so it is gathered while that is checked.
        let (check, gather) =
            (|| is_exactly_symmetric(precision), || Self::from_symmetric(precision, nodes.clone()));
        let model = match parallel::join_if(precision.nnz() > parallel::GRAIN, check, gather) {
            (true, model) => model?,
            (false, _) => Self::from_symmetric(symmetrized(precision)?.view(), nodes)?,
        };
        model.with_potential(potential)
    }

    /// J in compressed rows, with both triangles and no stored zeros.
    pub fn to_sparse(&self) -> CsMat<f64> {
        compress(self.variable_count(), |row, entries| {
            self.visit_row(row, |column, value| entries.push((column, value)));
        })
    }

    /// The same model with one node per variable.
    pub fn to_scalar(&self) -> Result<Self, Error> {
        self.regroup(Offsets::even(1, self.variable_count()))
    }

    /// The same model cut into other `nodes`.
    pub fn regroup(&self, nodes: Offsets) -> Result<Self, Error> {
        let model =
            Self::from_sparse_blocks(self.to_sparse().view(), self.potential.clone(), nodes)?;
        Self { mean: self.mean.clone(), ..model }
            .with_names(self.names.clone())?
            .with_hidden(self.hidden)
    }

    /// The model with h = 0 and J = 0 on `count` variables: no prior knowledge at all.
    pub fn flat(count: usize) -> Result<Self, Error> {
        ensure_memory("a model with this many variables", 64.0 * count as f64)?;
        Self::from_symmetric(CsMat::zero((count, count)).view(), Offsets::even(1, count))
    }
}

/// The square matrix whose rows `fill` lists, in any order and without repeats.
pub(crate) fn compress(
    n: usize,
    mut fill: impl FnMut(usize, &mut Vec<(usize, f64)>),
) -> CsMat<f64> {
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    let mut entries = Vec::new();
    for row in 0..n {
        fill(row, &mut entries);
        entries.sort_by_key(|&(column, _)| column);
        for (column, value) in entries.drain(..).filter(|&(_, value)| value != 0.0) {
            columns.push(column);
            values.push(value);
        }
        starts.push(columns.len());
    }
    CsMat::new((n, n), starts, columns, values)
}

/// Adds up the repeats in a list of entries, in constant time each.
pub(crate) struct RowSum {
    /// Where each column was last put. The list shows whether that still holds.
    position: Vec<usize>,
}

impl RowSum {
    pub(crate) fn new(columns: usize) -> Self {
        Self { position: vec![0; columns] }
    }

    pub(crate) fn add(&mut self, entries: &mut Vec<(usize, f64)>, column: usize, value: f64) {
        match entries.get_mut(self.position[column]) {
            Some((found, sum)) if *found == column => *sum += value,
            _ => {
                self.position[column] = entries.len();
                entries.push((column, value));
            }
        }
    }
}

/// The indices and values of one compressed row or column; for a symmetric matrix they are the same.
#[inline(always)]
pub(crate) fn stored<'a>(matrix: &'a CsMatView<f64>, outer: usize) -> (&'a [usize], &'a [f64]) {
    let range = matrix.indptr().outer_inds_sz(outer);
    (&matrix.indices()[range.clone()], &matrix.data()[range])
}

/// Those of its entries that are not zero.
#[inline(always)]
pub(crate) fn nonzeros<'a>(
    matrix: &'a CsMatView<f64>,
    outer: usize,
) -> impl Iterator<Item = (usize, f64)> + 'a {
    let (indices, values) = stored(matrix, outer);
    indices.iter().copied().zip(values.iter().copied()).filter(|&(_, value)| value != 0.0)
}

/// The symmetric matrix with the given lower triangle.
pub(crate) fn mirrored(lower: &CsMat<f64>) -> CsMat<f64> {
    let upper = lower.transpose_view().to_other_storage();
    compress(lower.rows(), |row, entries| {
        entries.extend(nonzeros(&lower.view(), row));
        entries.extend(nonzeros(&upper.view(), row).filter(|&(column, _)| column != row));
    })
}
