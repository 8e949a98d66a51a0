//! The proof that a precision matrix is the solution, from that matrix alone.

use gauss_core::faer::Mat;
use gauss_core::{Cholesky, parallel};

use super::problem::Problem;
use super::symmetric::Symmetric;

/// What is known of a positive definite Θ. Its terms are on the correlation scale.
#[derive(Clone, Copy, Debug)]
pub(super) struct Certificate {
    pub(super) kkt: f64,
    /// tr SΘ − log det Θ.
    pub(super) loss: f64,
    /// Σ Λ|Θ|.
    pub(super) penalty: f64,
    pub(super) gap: f64,
}

impl Certificate {
    pub(super) const NONE: Self =
        Self { kkt: f64::INFINITY, loss: f64::NAN, penalty: f64::NAN, gap: f64::INFINITY };

    /// Inverts Θ and measures it; [`Certificate::NONE`] if it is not positive definite. The gap is
    /// found only if the KKT residual is at most `gap_below`.
    pub(super) fn new(problem: &Problem, precision: &Symmetric, gap_below: f64) -> Self {
        let Some((excesses, log_det)) =
            precision.map_inverse(|j, column| excesses(problem, &precision.0[j], j, column))
        else {
            return Self::NONE;
        };
        let entries = || {
            excesses.iter().enumerate().flat_map(|(j, column)| {
                column.iter().map(move |&(i, excess)| (i as usize, j, excess))
            })
        };
        let roots: Vec<f64> = excesses.iter().map(|column| (1.0 + column[0].1).sqrt()).collect();
        let scaled = entries().map(|(i, j, excess)| excess.abs() / (roots[i] * roots[j]));
        let kkt = scaled
            .map(|value| if value.is_nan() { f64::INFINITY } else { value })
            .fold(0.0, f64::max);

        let (trace, penalty) = linear_terms(problem, precision);
        let mut gap = f64::INFINITY;
        if kkt <= gap_below {
            let excess = Symmetric::from_entries(problem.size(), entries());
            let direct = || {
                Some(
                    trace + penalty
                        - log_det
                        - dual_log_det(precision, &excess)?
                        - problem.size() as f64,
                )
            };
            gap = small_gap(precision, &excess).or_else(direct).unwrap_or(gap);
        }
        let (mut on_diagonal, mut units) = (0.0, 0.0);
        for (j, root) in problem.roots.iter().enumerate().filter(|&(_, &root)| root != 1.0) {
            on_diagonal += precision.diagonal(j) * (1.0 - root.powi(-2));
            units += 2.0 * root.ln();
        }
        Self {
            kkt,
            loss: trace - on_diagonal - log_det + units,
            penalty: penalty + on_diagonal,
            gap,
        }
    }
}

/// tr SΘ and Σ Λ|Θ|, with the diagonal's penalty counted in the first.
pub(super) fn linear_terms(problem: &Problem, precision: &Symmetric) -> (f64, f64) {
    precision.lower().fold((0.0, 0.0), |(trace, penalty), (i, j, value)| match i == j {
        true => (trace + value, penalty),
        false => (
            trace + 2.0 * value * problem.target[(i, j)],
            penalty + 2.0 * value.abs() * problem.penalty(i, j),
        ),
    })
}

/// By how much column j of W = Θ⁻¹ exceeds the dual point, from the diagonal down. That point is
/// S + Λ sign Θ on the support, and W clipped into its box elsewhere.
fn excesses(
    problem: &Problem,
    support: &[(u32, f64)],
    j: usize,
    column: &[f64],
) -> Vec<(u32, f64)> {
    let (target, below) = (
        problem.target.column(j),
        &support[support.partition_point(|entry| entry.0 as usize <= j)..],
    );
    let mut found = Vec::with_capacity(below.len() + 1);
    found.push((j as u32, column[j] - 1.0));
    found.extend(below.iter().map(|&(i, value)| {
        (
            i,
            column[i as usize]
                - target[i as usize]
                - problem.penalty(i as usize, j).copysign(value),
        )
    }));
    problem.violations(j, column, j, 0.0, below.iter().map(|entry| entry.0), |i, excess| {
        found.push((i as u32, excess.copysign(column[i] - target[i])));
    });
    found
}

/// The gap at the dual point W − E is Σ (−m − log(1 − m)) over the eigenvalues m of ΘE. With
/// f² = Σ m² = tr ΘEΘE, that is at most −f − log(1 − f), and within 2% of it while f ≤ 0.01. This
/// needs no dense factor, and unlike a difference of determinants it does not drown in rounding.
fn small_gap(precision: &Symmetric, excess: &Symmetric) -> Option<f64> {
    let pieces = parallel::map(
        parallel::balanced(precision.size(), |j| precision.0[j].len().pow(2)),
        |columns| {
            let mut product = vec![0.0; precision.size()];
            let mut trace = 0.0;
            for j in columns {
                for &(k, factor) in &excess.0[j] {
                    precision.0[k as usize]
                        .iter()
                        .for_each(|&(i, value)| product[i as usize] += value * factor);
                }
                for &(k, factor) in &precision.0[j] {
                    trace += factor
                        * excess.0[k as usize]
                            .iter()
                            .map(|&(i, value)| value * product[i as usize])
                            .sum::<f64>();
                }
                product.fill(0.0);
            }
            trace
        },
    );
    let f = pieces.iter().sum::<f64>().abs().sqrt();
    (f <= 0.01).then(|| f * f * (0.5 + f / (3.0 * (1.0 - f))))
}

fn dual_log_det(precision: &Symmetric, excess: &Symmetric) -> Option<f64> {
    let (columns, _) = precision.map_inverse(|_, column| column.to_vec())?;
    let mut dual = Mat::from_fn(columns.len(), columns.len(), |i, j| columns[j][i]);
    excess.lower().for_each(|(i, j, value)| dual[(i, j)] -= value);
    Some(Cholesky::from_lower(dual).ok()?.log_det())
}
