//! The part of a given graph that has a closed form.
//!
//! If a variable's neighbours are all adjacent, its regression on them is the sample's, and the
//! rest of the graph can be fitted without it. With C their clique, and D what stays of C, that adds
//! S_C⁻¹ − S_D⁻¹ to Θ. A decomposable graph peels away entirely; any other leaves a *core*.

use gauss_core::{Cholesky, Error, Variable, dense};

use super::problem::Problem;

pub(super) struct Peeled {
    /// The variables that are left, in increasing order.
    pub(super) core: Vec<usize>,
    /// What the others add to Θ, each entry once, and to the loss tr SΘ − log det Θ.
    pub(super) entries: Vec<(usize, usize, f64)>,
    pub(super) loss: f64,
}

/// A singular or indefinite clique rules out a solution on any graph, so it is an error.
pub(super) fn peel(problem: &Problem, neighbors: &[Vec<u32>]) -> Result<Peeled, Error> {
    let factor = |variables: &[usize]| {
        let renamed = |error: Error| error.renamed(|local| Variable::numbered(variables[local]));
        Cholesky::new(dense::submatrix(problem.target.view(), variables, variables).as_ref())
            .map_err(renamed)
    };
    let p = neighbors.len();
    let (mut degree, mut is_left) = (Vec::from_iter(neighbors.iter().map(Vec::len)), vec![true; p]);
    let mut peeled = Peeled { core: Vec::new(), entries: Vec::new(), loss: 0.0 };
    let mut waiting = Vec::from_iter(0..p);
    while let Some(node) = waiting.pop() {
        if !is_left[node] {
            continue;
        }
        let clique = Vec::from_iter(
            neighbors[node]
                .iter()
                .map(|&other| other as usize)
                .filter(|&other| is_left[other])
                .chain([node]),
        );
        if !(0..clique.len()).all(|at| is_adjacent_to_all(neighbors, clique[at], &clique[..at])) {
            continue;
        }
        let (leaving, staying): (Vec<usize>, Vec<usize>) =
            clique.iter().partition(|&&member| degree[member] == degree[node]);
        for (variables, sign) in [(&clique, 1.0), (&staying, -1.0)] {
            let factor = factor(variables)?;
            let (inverse, pairs) =
                (factor.inverse(), (0..variables.len()).flat_map(|a| (0..=a).map(move |b| (a, b))));
            peeled
                .entries
                .extend(pairs.map(|(a, b)| (variables[a], variables[b], sign * inverse[(a, b)])));
            peeled.loss += sign * (variables.len() as f64 + factor.log_det());
        }
        leaving.iter().for_each(|&member| is_left[member] = false);
        staying.iter().for_each(|&member| degree[member] -= leaving.len());
        waiting.extend(staying);
    }
    peeled.core = (0..p).filter(|&node| is_left[node]).collect();
    peeled
        .core
        .iter()
        .try_for_each(|&node| factor(&greedy_clique(problem, neighbors, node)).map(drop))?;
    Ok(peeled)
}

fn is_adjacent_to_all(neighbors: &[Vec<u32>], node: usize, others: &[usize]) -> bool {
    others.iter().all(|&other| neighbors[node].binary_search(&(other as u32)).is_ok())
}

/// A maximal clique around `node`, of its most correlated neighbours first.
fn greedy_clique(problem: &Problem, neighbors: &[Vec<u32>], node: usize) -> Vec<usize> {
    let mut candidates = Vec::from_iter(neighbors[node].iter().map(|&other| other as usize));
    candidates.sort_by(|&a, &b| {
        problem.target[(b, node)].abs().total_cmp(&problem.target[(a, node)].abs())
    });
    let mut clique = vec![node];
    for candidate in candidates {
        if is_adjacent_to_all(neighbors, candidate, &clique) {
            clique.push(candidate);
        }
    }
    clique
}
