//! One component, in units that make the solution's covariance W a correlation matrix.

use gauss_core::faer::Mat;

use super::{Rule, unit};
use crate::square::Square;
use crate::{GraphicalLasso, Moments};

/// The dual problem: maximise log det W over |Wᵢⱼ − Sᵢⱼ| ≤ Λᵢⱼ off the diagonal, with Wᵢᵢ = 1.
pub(super) struct Problem {
    /// S, with the penalty on the diagonal added.
    pub(super) target: Square,
    pub(super) penalty: Rule,
    /// What the correlation scale was divided by: √(1 + Λᵢᵢ).
    pub(super) roots: Vec<f64>,
    pub(super) is_semidefinite: bool,
}

impl Problem {
    pub(super) fn new(
        options: &GraphicalLasso,
        moments: &Moments,
        rule: &Rule,
        variables: &[usize],
    ) -> Self {
        let p = variables.len();
        let given = |i: usize, j: usize| {
            let penalty = match rule {
                &Rule::Uniform(penalty) if i != j || options.penalize_diagonal => penalty,
                Rule::Matrix(matrix) => matrix[(variables[i], variables[j])],
                _ => 0.0,
            };
            penalty / (unit(options, moments, variables[i]) * unit(options, moments, variables[j]))
        };
        let roots: Vec<f64> = (0..p).map(|i| (1.0 + given(i, i)).sqrt()).collect();
        let mut target = moments.correlation_of(variables);
        if roots.iter().any(|&root| root != 1.0) {
            target = Square::from_fn(p, |i, j| {
                if i == j { 1.0 } else { target[(i, j)] / (roots[i] * roots[j]) }
            });
        }
        let penalty = match rule {
            Rule::Graph(neighbors) => induced(neighbors, variables),
            Rule::Uniform(0.0) => Rule::Graph(
                (0..p as u32).map(|i| (0..p as u32).filter(|&j| j != i).collect()).collect(),
            ),
            &Rule::Uniform(penalty) if !options.raw_scale => {
                Rule::Uniform(penalty / roots[0].powi(2))
            }
            _ => Rule::Matrix(Mat::from_fn(p, p, |i, j| given(i, j) / (roots[i] * roots[j]))),
        };
        Self { target, penalty, roots, is_semidefinite: moments.is_semidefinite }
    }

    /// The problem on some variables of a given graph, in increasing order.
    pub(super) fn select(&self, variables: &[usize]) -> Self {
        let penalty = if let Rule::Graph(neighbors) = &self.penalty {
            induced(neighbors, variables)
        } else {
            self.penalty.clone()
        };
        Self {
            target: self.target.select(variables),
            penalty,
            roots: vec![1.0; variables.len()],
            ..*self
        }
    }

    pub(super) fn size(&self) -> usize {
        self.roots.len()
    }

    /// Λᵢⱼ off the diagonal.
    #[inline]
    pub(super) fn penalty(&self, i: usize, j: usize) -> f64 {
        match &self.penalty {
            Rule::Uniform(penalty) => *penalty,
            Rule::Matrix(matrix) => matrix[(i, j)],
            Rule::Graph(neighbors) if neighbors[j].binary_search(&(i as u32)).is_ok() => 0.0,
            Rule::Graph(_) => f64::INFINITY,
        }
    }

    /// Calls `visit(i, excess)` wherever `column`, a candidate for column j of W, is outside its
    /// box by more than `margin`. It starts at row `first`, and skips the diagonal and the sorted
    /// `members`.
    #[inline(always)]
    pub(super) fn violations(
        &self,
        j: usize,
        column: &[f64],
        first: usize,
        margin: f64,
        members: impl Iterator<Item = u32>,
        mut visit: impl FnMut(usize, f64),
    ) {
        let (target, mut members) = (self.target.column(j), members.peekable());
        let mut check = |i: usize, penalty: f64| {
            let excess = (column[i] - target[i]).abs() - penalty;
            if excess > margin && i != j {
                while members.next_if(|&member| member < i as u32).is_some() {}
                if members.peek() != Some(&(i as u32)) {
                    visit(i, excess);
                }
            }
        };
        match &self.penalty {
            &Rule::Uniform(penalty) => {
                // Violations are rare, so runs are first tested without a branch.
                const RUN: usize = 16;
                let is_outside =
                    |entry: f64, target: f64| (entry - target).abs() - penalty > margin;
                let ((runs, rest), (targets, _)) =
                    (column[first..].as_chunks::<RUN>(), target[first..].as_chunks::<RUN>());
                for (run, (entries, target)) in runs.iter().zip(targets).enumerate() {
                    let bit = |at: usize| u32::from(is_outside(entries[at], target[at])) << at;
                    let mut outside = (0..RUN).fold(0, |bits, at| bits | bit(at));
                    while outside != 0 {
                        check(first + run * RUN + outside.trailing_zeros() as usize, penalty);
                        outside &= outside - 1;
                    }
                }
                (column.len() - rest.len()..column.len())
                    .filter(|&i| is_outside(column[i], target[i]))
                    .for_each(|i| check(i, penalty));
            }
            Rule::Matrix(matrix) => (first..column.len()).for_each(|i| check(i, matrix[(i, j)])),
            Rule::Graph(neighbors) => neighbors[j]
                .iter()
                .map(|&i| i as usize)
                .filter(|&i| i >= first)
                .for_each(|i| check(i, 0.0)),
        }
    }
}

/// The graph among `variables`, numbered by their positions.
fn induced(neighbors: &[Vec<u32>], variables: &[usize]) -> Rule {
    let local = |&other: &u32| Some(variables.binary_search(&(other as usize)).ok()? as u32);
    Rule::Graph(
        variables
            .iter()
            .map(|&variable| neighbors[variable].iter().filter_map(local).collect())
            .collect(),
    )
}
