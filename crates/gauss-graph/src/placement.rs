//! Whether a row of evidence goes inside J, as a dense block, or stays beside the factor.

use crate::equation::Equation;

/// Rows this short always go inside.
const SHORT: usize = 16;

// Costs are in nanoseconds, roughly.
/// Building, ordering and factoring one more entry of J.
const PER_ENTRY: f64 = 400.0;
/// One row's solves, for each variable.
const PER_SOLVE: f64 = 20.0;
/// One multiplication in a dense product.
const PER_PRODUCT: f64 = 0.07;
/// One multiplication among sparse rows: in forming a block, and in the echelon form.
const PER_BLOCK_TERM: f64 = 1.0;
const PER_ECHELON_TERM: f64 = 3.0;
/// Where each variable is in this many rows, their echelon form is dense.
const FULL_OVERLAP: f64 = 8.0;
/// Having any row beside the factor, for each variable. It rules out iterating for the means.
const PER_VARIABLE: f64 = 5000.0;

/// The length past which these `rows`, on so many linked `variables`, are cheaper beside the factor.
pub(crate) fn longest_inside<'a>(
    rows: impl Iterator<Item = &'a Equation>,
    variables: usize,
) -> usize {
    let mut lengths = Vec::from_iter(rows.map(|row| row.terms.len()).filter(|&len| len > SHORT));
    lengths.sort_unstable();
    let n = variables as f64;
    let cost = |products: f64, beside: usize, terms_beside: usize| {
        let (k, overlap) = (beside as f64, terms_beside as f64 / n);
        let inside = PER_ENTRY * products.min(n * n) + PER_BLOCK_TERM * products;
        let echelon = PER_ECHELON_TERM * k * k * n * (overlap / FULL_OVERLAP).powi(2).min(1.0);
        let correction = (n + k) * k * (PER_SOLVE + PER_PRODUCT * k);
        inside + echelon + correction + PER_VARIABLE * n * k.min(1.0)
    };
    let (mut products, mut beside, mut terms) = (0.0, lengths.len(), lengths.iter().sum());
    let mut best = (cost(products, beside, terms), SHORT);
    for alike in lengths.chunk_by(|a, b| a == b) {
        products += alike.len() as f64 * (alike[0] as f64).powi(2);
        (beside, terms) = (beside - alike.len(), terms - alike.len() * alike[0]);
        let candidate = (cost(products, beside, terms), alike[0]);
        best = if candidate.0 <= best.0 { candidate } else { best };
    }
    best.1
}
