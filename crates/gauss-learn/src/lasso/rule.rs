//! The penalty on each entry.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::{Error, Names, symmetric};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Rule {
    Uniform(f64),
    Matrix(Mat<f64>),
    /// No penalty between these sorted lists of neighbours, and a forced zero elsewhere.
    Graph(Vec<Vec<u32>>),
}

impl Rule {
    pub(crate) fn uniform(penalty: f64) -> Result<Self, Error> {
        if penalty >= 0.0 && penalty.is_finite() {
            return Ok(Self::Uniform(penalty));
        }
        Err(Error::Invalid(format!("the penalty must be a number from 0 up, not {penalty}")))
    }

    pub(crate) fn matrix(given: MatRef<f64>, names: &Names) -> Result<Self, Error> {
        let p = names.len();
        Error::check_size("the penalty's number of rows", p, given.nrows())?;
        Error::check_size("the penalty's number of columns", p, given.ncols())?;
        let mut matrix = given.to_owned();
        for (j, i) in (0..p).flat_map(|j| (j..p).map(move |i| (j, i))) {
            let (value, mirror) = (given[(i, j)], given[(j, i)]);
            let fail = |why| {
                Err(Error::Invalid(format!(
                    "the penalty between {} and {} {why}",
                    names.get(j),
                    names.get(i)
                )))
            };
            if !(value >= 0.0 && mirror >= 0.0) {
                return fail("is missing or negative");
            } else if i == j && value.is_infinite() {
                return fail("is infinite, but a diagonal entry cannot be zero");
            } else if value != mirror {
                match symmetric::average((i, j), value, mirror, 0.0) {
                    Ok(mean) if mean.is_finite() => (matrix[(i, j)], matrix[(j, i)]) = (mean, mean),
                    _ => return fail("is not symmetric"),
                }
            }
        }
        Ok(Self::Matrix(matrix))
    }

    pub(crate) fn checked_graph(names: &Names, edges: &[(usize, usize)]) -> Result<Self, Error> {
        for &(i, j) in edges {
            Error::check_index("variable", i.max(j), names.len())?;
            if i == j {
                return Err(Error::Invalid(format!("an edge joins {} to itself", names.get(i))));
            }
        }
        Ok(Self::graph(names.len(), edges.iter().copied()))
    }

    pub(crate) fn graph(dimension: usize, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut neighbors = vec![Vec::new(); dimension];
        edges.flat_map(|(i, j)| [(i, j), (j, i)]).for_each(|(i, j)| neighbors[i].push(j as u32));
        for list in &mut neighbors {
            list.sort_unstable();
            list.dedup();
        }
        Self::Graph(neighbors)
    }

    /// The number of edges that are free, if nothing is shrunk.
    pub(crate) fn free_edges(&self, dimension: usize) -> Option<usize> {
        match self {
            Self::Uniform(penalty) => (*penalty == 0.0).then(|| dimension * (dimension - 1) / 2),
            Self::Matrix(_) => None,
            Self::Graph(neighbors) => Some(neighbors.iter().map(Vec::len).sum::<usize>() / 2),
        }
    }
}
