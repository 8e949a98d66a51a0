//! The sparse block model.

use std::borrow::Cow;
use std::ops::Range;

use gauss_core::faer::MatRef;
use gauss_core::kernel::{Dynamic, Size};
use gauss_core::{Error, Names, definiteness, parallel, with_size};

use crate::{Blocks, Graph, Offsets};

/// The potential exp(−½ xᵀJx + hᵀx) with a sparse symmetric J, cut into nodes of consecutive
/// variables. Two nodes are neighbours where their block of J is not zero.
///
/// Every number is finite, but J need not be positive definite: inference checks that.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) graph: Graph,
    pub(crate) names: Names,
    pub(crate) nodes: Offsets,
    pub(crate) potential: Vec<f64>,
    /// J⁻¹h, where that is known. Far from zero, h = Jμ holds fewer of its digits.
    pub(crate) mean: Option<Vec<f64>>,
    /// The row-major blocks Jᵢᵢ, by node.
    pub(crate) diagonal: Vec<f64>,
    pub(crate) diagonal_offsets: Offsets,
    /// The row-major blocks Jᵢⱼ, by arc from i to j.
    pub(crate) couplings: Vec<f64>,
    pub(crate) coupling_offsets: Offsets,
    /// Ranges of nodes with about equally many entries, for parallel products.
    pub(crate) pieces: Vec<Range<usize>>,
    pub(crate) hidden: usize,
}

impl Model {
    /// The number of scalar variables.
    pub fn variable_count(&self) -> usize {
        self.potential.len()
    }

    /// The number of variables before the hidden ones.
    pub fn visible_count(&self) -> usize {
        self.variable_count() - self.hidden
    }

    /// Hides the last `count` variables, which must be whole nodes, such as the factors of a
    /// factor model. A [`crate::Posterior`] integrates them out: evidence does not mention them,
    /// and results leave them out. The model's own methods and its [`crate::Factor`] still see all.
    pub fn with_hidden(mut self, count: usize) -> Result<Self, Error> {
        let starts_node = |first| self.nodes.start(self.nodes.item_at(first)) == first;
        if count > 0 && !self.variable_count().checked_sub(count).is_some_and(starts_node) {
            return Err(Error::Invalid(format!(
                "the last {count} variables cannot be hidden, as they are not whole nodes"
            )));
        }
        self.hidden = count;
        Ok(self)
    }

    /// The graph of the nodes.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The variables of each node.
    pub fn nodes(&self) -> &Offsets {
        &self.nodes
    }

    /// The names of the variables, which errors use.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The names of the variables that are not hidden.
    pub fn visible_names(&self) -> Cow<'_, Names> {
        match self.hidden {
            0 => Cow::Borrowed(&self.names),
            _ => Cow::Owned(self.names.select(&Vec::from_iter(0..self.visible_count()))),
        }
    }

    /// Names the variables.
    pub fn with_names(mut self, names: Names) -> Result<Self, Error> {
        Error::check_size("the number of names", self.variable_count(), names.len())?;
        self.names = names;
        Ok(self)
    }

    /// The potential vector h.
    pub fn potential(&self) -> &[f64] {
        &self.potential
    }

    /// Replaces h.
    pub fn with_potential(mut self, potential: Vec<f64>) -> Result<Self, Error> {
        self.check_vector("the potential vector", &potential)?;
        (self.potential, self.mean) = (potential, None);
        Ok(self)
    }

    /// Replaces h with Jμ, and keeps μ itself, so that a mean far from zero loses no digits.
    pub fn with_mean(self, mean: Vec<f64>) -> Result<Self, Error> {
        self.check_vector("the mean", &mean)?;
        let potential = self.multiply(&mean)?;
        Ok(Self { mean: Some(mean), ..self.with_potential(potential)? })
    }

    /// Fails unless `vector` holds one finite number per variable.
    pub fn check_vector(&self, what: &'static str, vector: &[f64]) -> Result<(), Error> {
        if vector.len() != self.variable_count() {
            let (found, count) = (vector.len(), self.variable_count());
            return Err(Error::Invalid(format!(
                "{what} has {found} entries, but the model has {count} variables"
            )));
        }
        Error::check_finite(what, vector).map_err(|error| self.names.label(error))
    }

    /// The block of J between two nodes, or of one node with itself, unless it is zero or absent.
    pub fn block(&self, row_node: usize, column_node: usize) -> Option<MatRef<'_, f64>> {
        let entries = if row_node == column_node && row_node < self.nodes.count() {
            &self.diagonal[self.diagonal_offsets.range(row_node)]
        } else {
            &self.couplings[self.coupling_offsets.range(self.graph.arc(row_node, column_node)?)]
        };
        let size = |node| self.nodes.range(node).len();
        Some(MatRef::from_row_major_slice(entries, size(row_node), size(column_node)))
    }

    /// The diagonal of J.
    pub fn diagonal(&self) -> Vec<f64> {
        diagonal_of(&self.nodes, &self.diagonal)
    }

    /// The product Jx, in parallel.
    pub fn multiply(&self, x: &[f64]) -> Result<Vec<f64>, Error> {
        self.check_vector("the vector", x)?;
        Ok(self.row_sums(|_, column, value| value * x[column]))
    }

    /// Each pair of variables i < j with Jᵢⱼ ≠ 0, and its partial correlation −Jᵢⱼ / √(JᵢᵢJⱼⱼ),
    /// which is NaN unless both diagonal entries are positive.
    pub fn partial_correlations(&self) -> Vec<(usize, usize, f64)> {
        let roots: Vec<f64> = self
            .diagonal()
            .into_iter()
            .map(|entry| if entry > 0.0 { entry.sqrt() } else { f64::NAN })
            .collect();
        let mut pairs = Vec::new();
        for i in 0..self.variable_count() {
            self.visit_row(i, |j, value| {
                if j > i && value != 0.0 {
                    pairs.push((i, j, -value / (roots[i] * roots[j])));
                }
            });
        }
        pairs
    }

    /// How far rounding may have moved each diagonal entry; see [`definiteness`].
    pub fn slack(&self) -> Vec<f64> {
        let mut slack = self.diagonal();
        let lengths = self.row_sums(|_, _, value| f64::from(value != 0.0));
        parallel::update(&mut slack, |i, entry| {
            *entry = definiteness::slack(*entry, lengths[i] as usize)
        });
        slack
    }

    /// For each row of J, the sum of `term(row, column, value)` over its stored entries.
    pub(crate) fn row_sums(&self, term: impl Fn(usize, usize, f64) -> f64 + Sync) -> Vec<f64> {
        let mut sums = vec![0.0; self.variable_count()];
        self.fill_row_sums(&mut sums, term, |_, sum| sum);
        sums
    }

    /// The entries of J that are stored.
    pub(crate) fn entry_count(&self) -> usize {
        self.diagonal.len() + self.couplings.len()
    }

    /// Calls `visit(column, value)` on the stored entries of one row of J, its own node's first.
    #[inline(always)]
    pub(crate) fn visit_row(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        if self.nodes.shared_length() == Some(1) {
            visit(row, self.diagonal[row]);
            let couplings = &self.couplings[self.graph.arcs(row)];
            self.graph.neighbors(row).zip(couplings).for_each(|(j, &value)| visit(j, value));
        } else {
            Blocks::<Dynamic>::new(self).visit_variable(row, visit);
        }
    }

    /// As [`Model::row_sums`], into `target`, with `finish(row, sum)` applied to each.
    pub(crate) fn fill_row_sums(
        &self,
        target: &mut [f64],
        term: impl Fn(usize, usize, f64) -> f64 + Sync,
        finish: impl Fn(usize, f64) -> f64 + Sync,
    ) {
        let length =
            |piece: &Range<usize>| self.nodes.start(piece.end) - self.nodes.start(piece.start);
        let targets = parallel::split(target, self.pieces.iter().map(length));
        parallel::map(self.pieces.iter().zip(targets), |(piece, target)| {
            with_size!(self.nodes.shared_length(), S => {
                let blocks = Blocks::<S>::new(self);
                let first = blocks.start(piece.start);
                for node in piece.clone() {
                    for local in 0..blocks.size(node).get() {
                        let (row, mut sum) = (blocks.start(node) + local, 0.0);
                        blocks.visit_row(node, local, |column, value| sum += term(row, column, value));
                        target[row - first] = finish(row, sum);
                    }
                }
            });
        });
    }
}

/// The diagonal entries of one square block per node.
pub(crate) fn diagonal_of(nodes: &Offsets, mut blocks: &[f64]) -> Vec<f64> {
    if nodes.shared_length() == Some(1) {
        return parallel::from_fn(blocks.len(), |i| blocks[i]);
    }
    let mut diagonal = Vec::with_capacity(nodes.total());
    for size in nodes.lengths() {
        diagonal.extend((0..size).map(|i| blocks[i * (size + 1)]));
        blocks = &blocks[size * size..];
    }
    diagonal
}
