//! Tables with one row per sample, in which NaN is a missing cell.

use std::collections::BTreeMap;

use faer::{Mat, MatRef};

use crate::Error;

/// The predicted cells of some rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// Each missing cell's mean given the rest of its row, and each observed cell's value.
    pub mean: Mat<f64>,
    /// Each missing cell's variance given the rest of its row, and 0 for an observed cell.
    pub variance: Mat<f64>,
}

/// The rows of a table grouped by which of their cells are NaN, as (missing columns, rows).
pub fn missing_patterns(rows: MatRef<f64>) -> Vec<(Vec<usize>, Vec<usize>)> {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (index, row) in rows.row_iter().enumerate() {
        let missing = row.iter().enumerate().filter(|(_, cell)| cell.is_nan());
        groups.entry(Vec::from_iter(missing.map(|(j, _)| j))).or_default().push(index);
    }
    groups.into_iter().collect()
}

/// The log-densities of some rows, or an error that names the first that has overflowed.
pub fn checked_log_densities(densities: Vec<f64>) -> Result<Vec<f64>, Error> {
    match densities.iter().position(|density| !density.is_finite()) {
        Some(row) => Err(Error::Invalid(format!(
            "row {} is too far from the mean for its density to be a number",
            row + 1
        ))),
        None => Ok(densities),
    }
}
