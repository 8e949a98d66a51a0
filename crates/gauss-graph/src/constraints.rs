//! Exact linear constraints.

use gauss_core::{Error, Variable, vector};
use sprs::{CsMat, CsMatView};

use crate::echelon::Echelon;
use crate::equation::Equation;
use crate::{Factor, Model, Offsets, sparse};

/// The constraints Ax = e. Rows may repeat or follow from others, as long as they agree.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraints {
    pub(crate) rows: Vec<Equation>,
    pub(crate) columns: usize,
}

impl Constraints {
    /// Takes A and e, in O(entries).
    pub fn new(matrix: CsMatView<f64>, equals: &[f64]) -> Result<Self, Error> {
        let rows = equations("the constraint matrix", matrix, equals)?;
        Ok(Self { rows, columns: matrix.cols() })
    }

    /// The number of rows of A.
    pub fn count(&self) -> usize {
        self.rows.len()
    }
}

/// The rows of a finite matrix, each with its finite value.
pub(crate) fn equations(
    what: &str,
    matrix: CsMatView<f64>,
    values: &[f64],
) -> Result<Vec<Equation>, Error> {
    if matrix.rows() != values.len() {
        let (rows, count) = (matrix.rows(), values.len());
        return Err(Error::Invalid(format!(
            "{what} has {rows} rows, but there are {count} values"
        )));
    } else if matrix.is_csc() {
        return equations(what, matrix.to_other_storage().view(), values);
    }
    let equation = |(row, &value): (usize, &f64)| {
        let terms: Vec<_> = sparse::nonzeros(&matrix, row).collect();
        if value.is_finite() && terms.iter().all(|term| term.1.is_finite()) {
            return Ok(Equation::new(terms, value));
        }
        Err(Error::Invalid(format!("row {} of {what}, or its value, is not finite", row + 1)))
    };
    values.iter().enumerate().map(equation).collect()
}

impl Model {
    /// The variables that are alone in their component, and that a sum to zero therefore pins.
    pub fn lone_variables(&self) -> Vec<Variable> {
        let lone = self.component_sums().into_iter().filter(|sum| sum.terms.len() == 1);
        lone.map(|sum| self.names.variable(sum.terms[0].0)).collect()
    }

    /// For each connected component of single variables, that its visible ones sum to zero.
    pub(crate) fn component_sums(&self) -> Vec<Equation> {
        let (mut components, mut sums) = (self.linked_by([], 0), Vec::new());
        let mut sum_of = vec![0; self.visible_count()];
        for variable in 0..self.visible_count() {
            let first = components.find(variable);
            if first == variable {
                sum_of[first] = sums.len();
                sums.push(Equation::new(Vec::new(), 0.0));
            }
            sums[sum_of[first]].terms.push((variable, 1.0));
        }
        sums
    }

    /// The standard deviation of each variable given all others, which is vast where it is flat.
    pub(crate) fn conditional_deviations(&self) -> Vec<f64> {
        let size = |entry: f64| if entry == 0.0 { f64::MIN_POSITIVE.sqrt() } else { entry.abs() };
        self.diagonal().into_iter().map(|entry| size(entry).sqrt().recip()).collect()
    }
}

/// log det AAᵀ for independent rows on `columns` variables.
pub(crate) fn log_det_of_gram(rows: &[Equation], columns: usize) -> Result<f64, Error> {
    let mut is_used = vec![false; columns];
    let mut terms = rows.iter().flat_map(|row| &row.terms);
    if !terms.any(|term| std::mem::replace(&mut is_used[term.0], true)) {
        let norm =
            |row: &Equation| vector::norm(&Vec::from_iter(row.terms.iter().map(|term| term.1)));
        return Ok(rows.iter().map(|row| 2.0 * norm(row).ln()).sum());
    }
    // With the largest plain coefficients as pivots, the Gram matrix is well conditioned.
    let Echelon { rows, log_det } = reduce_independent(rows, &vec![1.0; columns])?;
    // The rows are [I F], and det(I + FFᵀ) = det(I + FᵀF), so take the sparser.
    let (mut by_row, mut by_column) = (rows, vec![Equation::new(Vec::new(), 0.0); columns]);
    for (index, row) in by_row.iter_mut().enumerate() {
        row.terms.swap_remove(0);
        row.terms.iter().for_each(|&(column, value)| by_column[column].terms.push((index, value)));
    }
    let fill = |parts: &[Equation]| parts.iter().map(|part| part.terms.len().pow(2)).sum::<usize>();
    let (side, parts) = if fill(&by_row) < fill(&by_column) {
        (columns, &by_row)
    } else {
        (by_row.len(), &by_column)
    };
    let identity = Model::from_symmetric(CsMat::eye(side).view(), Offsets::even(1, side))?;
    Ok(2.0 * log_det + Factor::new(&identity.measured(parts)?)?.log_det())
}

/// The echelon form of rows that are known to be independent.
pub(crate) fn reduce_independent(rows: &[Equation], scale: &[f64]) -> Result<Echelon, Error> {
    Echelon::new(rows, scale).ok().filter(|echelon| echelon.rows.len() == rows.len()).ok_or_else(
        || Error::Invalid("the constraints are too nearly dependent to tell apart".into()),
    )
}
