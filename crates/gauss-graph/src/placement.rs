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
/// Having any row beside the factor, for each variable. It rules out iterating for the means.
const PER_VARIABLE: f64 = 1600.0;

/// The length past which these `rows`, on so many linked `variables`, are cheaper beside the factor.
pub(crate) fn longest_inside<'a>(
    rows: impl Iterator<Item = &'a Equation>,
    variables: usize,
) -> usize {
    let mut lengths = Vec::from_iter(rows.map(|row| row.terms.len()).filter(|&len| len > SHORT));
    lengths.sort_unstable();
    let n = variables as f64;
    let cost = |products: f64, beside: usize| {
        let k = beside as f64;
        let inside = PER_ENTRY * products.min(n * n) + PER_PRODUCT * products;
        inside + PER_VARIABLE * n * k.min(1.0) + (n + k) * k * (PER_SOLVE + PER_PRODUCT * k)
    };
    let (mut products, mut beside) = (0.0, lengths.len());
    let mut best = (cost(products, beside), SHORT);
    for alike in lengths.chunk_by(|a, b| a == b) {
        products += alike.len() as f64 * (alike[0] as f64).powi(2);
        beside -= alike.len();
        if cost(products, beside) <= best.0 {
            best = (cost(products, beside), alike[0]);
        }
    }
    best.1
}
