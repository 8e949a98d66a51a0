//! The best column of W given the others, which is a lasso: minimise
//! ½ βᵀWβ − sᵀβ + Σ λᵢ|βᵢ| over the other variables, and the column is Wβ.

use gauss_core::Cholesky;
use gauss_core::faer::Mat;
use gauss_core::vector::add_scaled;
use pulp::Simd;

use super::problem::Problem;
use crate::square::Square;

/// The fewest violators that join the working set at once.
const NEWCOMERS: usize = 8;

/// The regression of one variable on the others.
#[derive(Clone, Debug, Default)]
pub(super) struct Regression {
    /// The variables with a coefficient that is not zero, in increasing order.
    pub(super) terms: Vec<(u32, f64)>,
    /// The variance that it leaves, 1 / Θⱼⱼ.
    pub(super) residual_variance: f64,
}

impl Regression {
    #[inline]
    pub(super) fn predict(&self, values: &[f64]) -> f64 {
        self.terms.iter().map(|&(i, coefficient)| coefficient * values[i as usize]).sum()
    }
}

/// The lasso on a small working set, with its part of W packed. Vectors and columns are padded with
/// zeros to whole SIMD vectors, because on short vectors a loop's remainder costs more than its body.
#[derive(Default)]
pub(super) struct Workspace {
    set: Vec<u32>,
    coefficients: Vec<f64>,
    penalties: Vec<f64>,
    /// s − Wβ.
    slopes: Vec<f64>,
    gram: Vec<f64>,
    violators: Vec<(f64, u32)>,
}

/// The arguments of [`Workspace::solve`], for pulp to call back with the processor's instructions.
struct Call<'a> {
    workspace: &'a mut Workspace,
    problem: &'a Problem,
    w: &'a Square,
    j: usize,
    accuracy: f64,
    terms: &'a mut Vec<(u32, f64)>,
    column: &'a mut [f64],
}

impl pulp::WithSimd for Call<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { workspace, problem, w, j, accuracy, terms, column } = self;
        for _ in 0..20 + problem.size() {
            workspace.pack(simd, problem, w, j, terms);
            workspace.minimize(simd, accuracy);
            terms
                .iter_mut()
                .zip(&workspace.coefficients)
                .for_each(|(term, &coefficient)| term.1 = coefficient);
            terms.retain(|term| term.1 != 0.0);
            combine(simd, w, terms, column);
            if !workspace.admit_violators(problem, j, column, accuracy, terms) {
                break;
            }
        }
    }
}

impl Workspace {
    /// Solves column `j` to `accuracy`, from and into `regression`, and sets `column` to Wβ.
    pub(super) fn solve(
        &mut self,
        problem: &Problem,
        w: &Square,
        j: usize,
        accuracy: f64,
        regression: &mut Regression,
        column: &mut [f64],
    ) {
        pulp::Arch::new().dispatch(Call {
            workspace: self,
            problem,
            w,
            j,
            accuracy,
            terms: &mut regression.terms,
            column,
        });
    }

    #[inline(always)]
    fn pack<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        w: &Square,
        j: usize,
        terms: &[(u32, f64)],
    ) {
        let Self { set, coefficients, penalties, slopes, gram, .. } = self;
        let padded = terms.len().next_multiple_of(S::F64_LANES);
        for vector in [&mut *coefficients, penalties, slopes] {
            vector.clear();
            vector.resize(padded, 0.0);
        }
        set.clear();
        set.extend(terms.iter().map(|term| term.0));
        for (a, &(i, coefficient)) in terms.iter().enumerate() {
            (coefficients[a], penalties[a], slopes[a]) =
                (coefficient, problem.penalty(i as usize, j), problem.target[(i as usize, j)]);
        }
        gram.resize(gram.len().max(padded * terms.len()), 0.0);
        for (packed, &i) in gram.chunks_exact_mut(padded.max(1)).zip(set.iter()) {
            let source = w.column(i as usize);
            S::as_mut_simd_f64s(packed)
                .0
                .last_mut()
                .into_iter()
                .for_each(|last| *last = simd.splat_f64s(0.0));
            packed
                .iter_mut()
                .zip(set.iter())
                .for_each(|(entry, &other)| *entry = source[other as usize]);
        }
        for (packed, term) in gram.chunks_exact(padded.max(1)).zip(terms) {
            add_multiple(simd, slopes, -term.1, packed);
        }
    }

    /// Coordinate descent, with a Newton step whenever that has cost as much as one.
    #[inline(always)]
    fn minimize(&mut self, simd: impl Simd, accuracy: f64) {
        let k = self.set.len();
        for _ in 0..20 {
            for _ in 0..8 + k / 8 {
                if self.descend(simd) <= accuracy {
                    return;
                }
            }
            if self.newton().is_none() {
                return;
            }
        }
    }

    /// One pass over the coordinates. Returns the largest violation that is left.
    #[inline(always)]
    fn descend<S: Simd>(&mut self, simd: S) -> f64 {
        let Self { set, coefficients, penalties, slopes, gram, .. } = self;
        for (a, column) in gram.chunks_exact(slopes.len().max(1)).take(set.len()).enumerate() {
            let (pull, penalty) = (slopes[a] + column[a] * coefficients[a], penalties[a]);
            let inverse = column[a].recip();
            let new = inverse
                * (pull
                    - if pull > penalty {
                        penalty
                    } else if pull < -penalty {
                        -penalty
                    } else {
                        pull
                    });
            add_multiple(simd, slopes, coefficients[a] - new, column);
            coefficients[a] = new;
        }
        let (zero, mut most) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
        let (coefficients, penalties) =
            (S::as_simd_f64s(coefficients).0, S::as_simd_f64s(penalties).0);
        for ((&slope, &coefficient), &penalty) in
            S::as_simd_f64s(slopes).0.iter().zip(coefficients).zip(penalties)
        {
            // The slope must lie between two bounds, which meet where the coefficient is not zero.
            let negative = simd.neg_f64s(penalty);
            let low =
                simd.select_f64s(simd.greater_than_f64s(coefficient, zero), penalty, negative);
            let high = simd.select_f64s(simd.less_than_f64s(coefficient, zero), negative, penalty);
            most = simd.max_f64s(
                most,
                simd.max_f64s(simd.sub_f64s(low, slope), simd.sub_f64s(slope, high)),
            );
        }
        simd.reduce_max_f64s(most)
    }

    /// Minimises exactly with the present signs, dropping each coefficient that reaches zero on
    /// the way. Fails if W has lost its definiteness.
    fn newton(&mut self) -> Option<()> {
        let Self { coefficients, penalties, slopes, gram, .. } = self;
        let k = slopes.len();
        loop {
            let active: Vec<usize> = (0..k).filter(|&a| coefficients[a] != 0.0).collect();
            let block =
                Mat::from_fn(active.len(), active.len(), |a, b| gram[active[b] * k + active[a]]);
            let mut step: Vec<f64> = active
                .iter()
                .map(|&a| slopes[a] - penalties[a].copysign(coefficients[a]))
                .collect();
            Cholesky::from_lower(block).ok()?.solve_vector(&mut step);
            let reach = active
                .iter()
                .zip(&step)
                .filter(|&(&a, _)| penalties[a] > 0.0)
                .map(|(&a, step)| (-coefficients[a] / step, a));
            let blocked = reach
                .filter(|&(length, _)| length > 0.0 && length < 1.0)
                .min_by(|a, b| a.0.total_cmp(&b.0));
            for (&a, step) in active.iter().zip(step) {
                let step = step * blocked.map_or(1.0, |(length, _)| length);
                coefficients[a] += step;
                add_scaled(slopes, -step, &gram[a * k..(a + 1) * k]);
            }
            match blocked {
                Some((_, a)) => coefficients[a] = 0.0,
                None => return Some(()),
            }
        }
    }

    /// Adds the worst violators outside the working set to `terms`, and returns whether there were any.
    #[inline(always)]
    fn admit_violators(
        &mut self,
        problem: &Problem,
        j: usize,
        column: &[f64],
        accuracy: f64,
        terms: &mut Vec<(u32, f64)>,
    ) -> bool {
        let Self { set, violators, .. } = self;
        violators.clear();
        problem.violations(j, column, 0, accuracy, set.iter().copied(), |i, excess| {
            violators.push((excess, i as u32))
        });
        if violators.is_empty() {
            return false;
        }
        let room = NEWCOMERS.max(terms.len());
        if violators.len() > room && !matches!(problem.penalty, super::Rule::Graph(_)) {
            violators.select_nth_unstable_by(room, |a, b| b.0.total_cmp(&a.0));
            violators.truncate(room);
        }
        terms.extend(violators.iter().map(|&(_, i)| (i, 0.0)));
        terms.sort_unstable_by_key(|term| term.0);
        true
    }
}

/// y += αx, for padded vectors.
#[inline(always)]
fn add_multiple<S: Simd>(simd: S, y: &mut [f64], alpha: f64, x: &[f64]) {
    let alpha = simd.splat_f64s(alpha);
    for (y, &x) in S::as_mut_simd_f64s(y).0.iter_mut().zip(S::as_simd_f64s(x).0) {
        *y = simd.mul_add_e_f64s(alpha, x, *y);
    }
}

/// column = Wβ, four terms at a time so that it is written a quarter as often.
#[inline(always)]
fn combine<S: Simd>(simd: S, w: &Square, terms: &[(u32, f64)], column: &mut [f64]) {
    column.fill(0.0);
    let (head, tail) = S::as_mut_simd_f64s(column);
    for group in terms.chunks(4) {
        let term = |at: usize| group.get(at).copied().unwrap_or((group[0].0, 0.0));
        let [a, b, c, d] = [term(0), term(1), term(2), term(3)];
        let source = |(i, _): (u32, f64)| S::as_simd_f64s(w.column(i as usize));
        let sources = [source(a), source(b), source(c), source(d)];
        let weights = [
            simd.splat_f64s(a.1),
            simd.splat_f64s(b.1),
            simd.splat_f64s(c.1),
            simd.splat_f64s(d.1),
        ];
        let rows =
            head.iter_mut().zip(sources[0].0).zip(sources[1].0).zip(sources[2].0).zip(sources[3].0);
        for ((((sum, &a), &b), &c), &d) in rows {
            let half = simd.mul_add_e_f64s(weights[0], a, simd.mul_add_e_f64s(weights[1], b, *sum));
            *sum = simd.mul_add_e_f64s(weights[2], c, simd.mul_add_e_f64s(weights[3], d, half));
        }
        for (i, sum) in tail.iter_mut().enumerate() {
            *sum += (a.1 * sources[0].1[i] + b.1 * sources[1].1[i])
                + (c.1 * sources[2].1[i] + d.1 * sources[3].1[i]);
        }
    }
}
