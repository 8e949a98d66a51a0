//! The solved components together.

use gauss_core::Outcome;
use gauss_graph::sprs::{CsMat, TriMat};

use super::Rule;
use super::certificate::Certificate;
use super::component::Solved;
use super::symmetric::Symmetric;
use crate::{Failure, Moments};

#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) variables: Vec<usize>,
    pub(super) roots: Vec<f64>,
    pub(super) solved: Solved,
}

/// A certified solution, which can start another. The default is a cold start.
#[derive(Clone, Debug, Default)]
pub(crate) struct Solution {
    parts: Vec<Part>,
}

impl Solution {
    pub(super) fn converged(parts: Vec<Part>, moments: &Moments) -> Result<Self, Failure> {
        let solution = Self { parts };
        let has_failed = |part: &&Part| {
            part.solved.convergence.outcome != Outcome::Converged && !part.solved.is_abandoned
        };
        let Some(part) = solution.parts.iter().find(has_failed) else { return Ok(solution) };
        let (first, size) = (moments.names().get(part.variables[0]), part.variables.len());
        Err(Failure::NotConverged {
            method: format!("the fit of the {size} variables that are connected with {first}"),
            convergence: part.solved.convergence,
            last: Box::new(solution.precision(moments.deviation())),
        })
    }

    /// Whether a part was given up, so that only a lower bound on the loss is known.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.parts.iter().any(|part| part.solved.is_abandoned)
    }

    pub(super) fn sum(&self, term: impl Fn(&Certificate) -> f64) -> f64 {
        self.parts.iter().map(|part| term(&part.solved.certificate)).sum()
    }

    /// Between components both Θ and W are zero and S is within its bounds, so only the parts count.
    pub(super) fn kkt(&self) -> f64 {
        self.parts.iter().map(|part| part.solved.certificate.kkt).fold(0.0, f64::max)
    }

    /// Each edge once, as (lower variable, higher variable).
    pub(crate) fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.parts.iter().flat_map(|Part { variables, solved, .. }| {
            solved
                .precision
                .lower()
                .filter(|(i, j, _)| i != j)
                .map(|(i, j, _)| (variables[j], variables[i]))
        })
    }

    /// The rule that frees its edges and forbids all others.
    pub(crate) fn graph(&self, dimension: usize) -> Rule {
        Rule::graph(dimension, self.edges())
    }

    /// Θ for variables with these deviations.
    pub(crate) fn precision(&self, deviation: &[f64]) -> CsMat<f64> {
        let mut matrix = TriMat::new((deviation.len(), deviation.len()));
        for Part { variables, roots, solved } in &self.parts {
            let scale = |local: usize| roots[local] * deviation[variables[local]];
            for (j, column) in solved.precision.0.iter().enumerate() {
                for (i, value) in column.iter().map(|&(i, value)| (i as usize, value)) {
                    matrix.add_triplet(variables[j], variables[i], value / (scale(i) * scale(j)));
                }
            }
        }
        matrix.to_csr()
    }

    /// The part that holds each variable, and its position there. It is empty for a cold start.
    pub(super) fn places(&self, dimension: usize) -> Vec<(usize, usize)> {
        let mut places = vec![(0, 0); if self.parts.is_empty() { 0 } else { dimension }];
        for (index, part) in self.parts.iter().enumerate() {
            part.variables
                .iter()
                .enumerate()
                .for_each(|(local, &variable)| places[variable] = (index, local));
        }
        places
    }

    /// Its precision on the `variables` of a new component. Any principal part of Θ is definite, so
    /// components may have merged or split.
    pub(super) fn start(
        &self,
        places: &[(usize, usize)],
        variables: &[usize],
    ) -> Option<Symmetric> {
        let column = |&variable: &usize| {
            let &(part, local) = places.get(variable)?;
            let (part, old) = (&self.parts[part], &self.parts[part].solved.precision.0[local]);
            let moved = |&(i, value): &(u32, f64)| match part.variables[i as usize] {
                other if variables.get(i as usize) == Some(&other) => Some((i, value)),
                other => Some((variables.binary_search(&other).ok()? as u32, value)),
            };
            Some(old.iter().filter_map(moved).collect())
        };
        variables.iter().map(column).collect::<Option<_>>().map(Symmetric)
    }
}
