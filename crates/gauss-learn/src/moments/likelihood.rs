//! The maximum-likelihood mean and covariance of a table with missing cells, by EM.

use gauss_core::faer::Mat;
use gauss_core::kernel::{self, Dynamic};
use gauss_core::rows::missing_patterns;
use gauss_core::{Cholesky, Error, dense, parallel, vector};

use super::{Moments, Standardized};

/// The bound on the last step, in standard deviations.
const TOLERANCE: f64 = 1e-10;
/// Each round is three steps of EM.
const MAX_ROUNDS: usize = 400;
/// A variable with less than this share of its variance unexplained shows that the likelihood is
/// rising without bound toward a singular matrix. Near 1e-10, rounding halts that rise as a maximum would.
const COLLAPSED: f64 = 1e-9;
/// The bound on the last change in log det Σ. A collapse takes tiny steps, but keeps changing that.
const SETTLED: f64 = 1e-6;

pub(super) fn estimate(table: &Standardized) -> Result<Moments, Error> {
    let (n, p) = table.cells().shape();
    let fail = |why: &str| {
        Error::Invalid(format!("the maximum-likelihood covariance of the observed cells {why}"))
    };
    if n <= p {
        return Err(fail(&format!("is singular, with {n} rows for {p} variables")));
    }
    let problem = Problem::new(table);
    // The parameters are the mean, then the covariance by columns.
    let mut current: Vec<f64> =
        (0..p + p * p).map(|at| f64::from(at >= p && (at - p) % (p + 1) == 0)).collect();
    for _ in 0..MAX_ROUNDS {
        let step = |from: &[f64]| problem.step(from).ok_or_else(|| fail("is singular"));
        let first = step(&current)?;
        let second = step(&first.next)?;
        let rounding = 16.0 * f64::EPSILON * second.inflation;
        let is_small = |(a, b): (&f64, &f64)| (a - b).abs() <= TOLERANCE + rounding;
        let has_settled = (first.log_det - second.log_det).abs() <= SETTLED + rounding;
        let (likelihood, first, second) = (first.likelihood, first.next, second.next);
        if has_settled && first.iter().zip(&second).all(is_small) {
            let mean = (0..p).map(|j| table.mean[j] + table.deviation[j] * second[j]).collect();
            let entry = |i: usize, j: usize| {
                second[p + j * p + i] * (table.deviation[i] * table.deviation[j])
            };
            return Moments::from_parts(mean, Mat::from_fn(p, p, entry), Some(n));
        }
        let leap = problem.step(&extrapolate(&current, &first, &second));
        current =
            leap.filter(|leap| leap.likelihood >= likelihood).map_or(second, |leap| leap.next);
    }
    Err(fail("was not reached: too many cells are missing to determine it"))
}

/// Varadhan and Roland's squared extrapolation of two steps.
fn extrapolate(start: &[f64], first: &[f64], second: &[f64]) -> Vec<f64> {
    let step: Vec<f64> = first.iter().zip(start).map(|(a, b)| a - b).collect();
    let bend: Vec<f64> = (0..step.len()).map(|i| second[i] - first[i] - step[i]).collect();
    let length = (vector::norm(&step) / vector::norm(&bend)).max(1.0);
    (0..step.len()).map(|i| start[i] + 2.0 * length * step[i] + length * length * bend[i]).collect()
}

/// One step of EM, and what it found of the parameters that it began from.
struct Step {
    next: Vec<f64>,
    /// Twice the log-likelihood, up to a constant.
    likelihood: f64,
    log_det: f64,
    /// The largest ratio of a variance to its part that the other variables do not explain.
    inflation: f64,
}

struct Problem {
    /// The incomplete rows as columns, and the groups of those that lack the same variables.
    samples: Mat<f64>,
    patterns: Vec<(Vec<usize>, Vec<usize>)>,
    /// The count, sum and sum of products of the complete rows, which no step changes.
    complete: (f64, Vec<f64>, Mat<f64>),
}

impl Problem {
    fn new(table: &Standardized) -> Self {
        let (cells, variables) = (table.cells(), Vec::from_iter(0..table.cells().ncols()));
        let (whole, partial): (Vec<_>, Vec<_>) =
            (0..cells.nrows()).partition(|&i| cells.row(i).is_all_finite());
        let (whole, partial) = (
            dense::submatrix(cells, &whole, &variables),
            dense::submatrix(cells, &partial, &variables),
        );
        let complete = (
            whole.nrows() as f64,
            whole.col_iter().map(|column| column.sum()).collect(),
            dense::gram(whole.as_ref()),
        );
        Self {
            patterns: missing_patterns(partial.as_ref()),
            samples: partial.transpose().to_owned(),
            complete,
        }
    }

    /// There is none from a singular covariance.
    fn step(&self, parameters: &[f64]) -> Option<Step> {
        let (p, rows) = self.samples.shape();
        let (mean, covariance) = parameters.split_at(p);
        let factor = Cholesky::from_lower(Mat::from_fn(p, p, |i, j| covariance[j * p + i])).ok()?;
        let precision = factor.inverse();
        let inflations = (0..p).map(|j| precision[(j, j)] * covariance[j * p + j]);
        if !inflations.clone().all(|inflation| inflation * COLLAPSED < 1.0) {
            return None;
        }

        // Given the rest of its row, a missing block has the precision J_mm and mean −J_mm⁻¹J_mo x_o.
        let deviation =
            |i: usize, row: usize| Some(self.samples[(i, row)] - mean[i]).filter(|x| !x.is_nan());
        let mut filled = Mat::from_fn(p, rows, |i, row| deviation(i, row).unwrap_or(0.0));
        let cost = |pattern: usize| {
            let (missing, rows) = &self.patterns[pattern];
            (missing.len() * (rows.len() * p + missing.len().pow(2))).max(64)
        };
        let pieces = parallel::balanced(self.patterns.len(), cost);
        let conditionals = parallel::map(&pieces, |piece| {
            Conditionals::new(&self.patterns[piece.clone()], &precision, &filled)
        });
        let (mut spread, mut log_dets) = (Mat::<f64>::zeros(p, p), 0.0);
        for (piece, found) in pieces.into_iter().zip(conditionals) {
            let found = found?;
            log_dets += found.log_det;
            let (mut means, mut covariances) = (found.means.iter(), found.covariances.iter());
            for (missing, rows) in &self.patterns[piece] {
                for &row in rows {
                    let cells = filled.col_as_slice_mut(row);
                    missing.iter().zip(&mut means).for_each(|(&i, mean)| cells[i] = *mean);
                }
                for &j in missing {
                    let column = spread.col_as_slice_mut(j);
                    missing
                        .iter()
                        .zip(&mut covariances)
                        .for_each(|(&i, entry)| column[i] += rows.len() as f64 * entry);
                }
            }
        }

        let ((whole, sums, products), mut scatter) =
            (&self.complete, dense::gram(filled.transpose()));
        let n = whole + rows as f64;
        let filled_sums = dense::apply(filled.as_ref(), &vec![1.0; rows]);
        let shift: Vec<f64> =
            (0..p).map(|i| (filled_sums[i] + sums[i] - whole * mean[i]) / n).collect();
        let mut next: Vec<f64> = (0..p).map(|i| mean[i] + shift[i]).collect();
        let mut distance = 0.0;
        for (j, i) in (0..p).flat_map(|j| (0..p).map(move |i| (j, i))) {
            scatter[(i, j)] += products[(i, j)] - (sums[i] * mean[j] + mean[i] * sums[j])
                + whole * (mean[i] * mean[j]);
            distance += scatter[(i, j)] * precision[(i, j)];
            next.push((scatter[(i, j)] + spread[(i, j)]) / n - shift[i] * shift[j]);
        }
        let (log_det, inflation) = (factor.log_det(), inflations.fold(1.0, f64::max));
        Some(Step { next, likelihood: -(n * log_det + log_dets + distance), log_det, inflation })
    }
}

/// The missing cells of some patterns given the rest of their rows, one after another.
#[derive(Default)]
struct Conditionals {
    means: Vec<f64>,
    covariances: Vec<f64>,
    /// The sum over rows of log det J_mm.
    log_det: f64,
}

impl Conditionals {
    /// Above this size, faer's factor repays its dispatch.
    const SMALL: usize = 24;

    fn new(
        patterns: &[(Vec<usize>, Vec<usize>)],
        precision: &Mat<f64>,
        deviations: &Mat<f64>,
    ) -> Option<Self> {
        let (mut found, mut block, mut pulls) = (Self::default(), Vec::new(), Vec::new());
        for (missing, rows) in patterns {
            let (size, start) = (Dynamic(missing.len()), found.covariances.len());
            let log_det = if missing.len() > Self::SMALL {
                let factor =
                    Cholesky::from_lower(dense::submatrix(precision.as_ref(), missing, missing))
                        .ok()?;
                found
                    .covariances
                    .extend(factor.inverse().col_iter().flat_map(|column| column.iter()));
                factor.log_det()
            } else {
                block.clear();
                missing
                    .iter()
                    .for_each(|&j| block.extend(missing.iter().map(|&i| precision[(i, j)])));
                kernel::factor(size, &mut block).ok()?;
                found.covariances.resize(start + block.len(), 0.0);
                kernel::invert(size, &block, &mut found.covariances[start..]);
                kernel::log_det(size, &block)
            };
            found.log_det += rows.len() as f64 * log_det;
            for &row in rows {
                let pull = |&j: &usize| {
                    -vector::dot_serial(precision.col_as_slice(j), deviations.col_as_slice(row))
                };
                pulls.clear();
                pulls.extend(missing.iter().map(pull));
                let covariance = found.covariances[start..].chunks_exact(missing.len());
                found.means.extend(covariance.map(|row| vector::dot_serial(row, &pulls)));
            }
        }
        Some(found)
    }
}
