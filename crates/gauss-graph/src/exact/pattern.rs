//! Factoring many models that share one graph.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use gauss_core::Error;

use super::Factor;
use super::analysis::Analysis;
use crate::{Graph, Model, Offsets};

/// The ordering and symbolic analysis of a graph, which are most of the cost of a first factor.
///
/// It serves every model with the same nodes and no other edges. It also keeps the memory of the
/// last factor that was dropped, for the next.
///
/// ```
/// use gauss_graph::{Graph, Model, Pattern};
///
/// let grid = Graph::grid(&[20, 20])?;
/// let pattern = Pattern::new(&Model::autoregressive(&grid, 1.0, 0.5)?)?;
/// let log_det = |weight| Ok(pattern.factor(&Model::autoregressive(&grid, weight, 0.5)?)?.log_det());
/// assert!((log_det(2.0)? - log_det(1.0)? - 400.0 * 2.0_f64.ln()).abs() < 1e-10);
/// # let _: Result<f64, gauss_core::Error> = log_det(1.0);
/// # Ok::<(), gauss_graph::gauss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pattern {
    graph: Graph,
    nodes: Offsets,
    analysis: Arc<Analysis>,
    spare: Arc<Mutex<Vec<f64>>>,
}

impl Pattern {
    /// Analyses the graph of `model`, whose values do not matter. It fails if a factor would not
    /// fit in memory.
    pub fn new(model: &Model) -> Result<Self, Error> {
        let (analysis, spare) = (Arc::new(Analysis::new(model)?), Arc::default());
        Ok(Self { graph: model.graph.clone(), nodes: model.nodes.clone(), analysis, spare })
    }

    /// As [`Factor::new`], for the cost of the arithmetic alone.
    pub fn factor<'a>(&self, model: &'a Model) -> Result<Factor<'a>, Error> {
        Factor::unfactored(model, Some(self))?.factored()?.checked()
    }

    pub(super) fn lend(&self, model: &Model) -> Result<(Arc<Analysis>, Panels), Error> {
        Error::check_size("the number of variables", self.nodes.total(), model.variable_count())?;
        if model.nodes != self.nodes {
            return Err(Error::Invalid("the model's nodes differ from the pattern's".into()));
        } else if model.graph != self.graph
            && let Some((a, b)) = model.graph.edges().find(|&(a, b)| self.graph.arc(a, b).is_none())
        {
            let name = |node| model.names.get(model.nodes.start(node));
            return Err(Error::Invalid(format!(
                "the model joins variables {} and {}, which the pattern does not",
                name(a),
                name(b)
            )));
        }
        let entries =
            std::mem::take(&mut *self.spare.lock().unwrap_or_else(PoisonError::into_inner));
        Ok((self.analysis.clone(), Panels { entries, home: Arc::downgrade(&self.spare) }))
    }
}

/// The entries of a factor. Fresh pages cost as much as the arithmetic on them, so they go back to
/// the pattern that lent them.
#[derive(Clone, Debug, Default)]
pub(super) struct Panels {
    pub(super) entries: Vec<f64>,
    home: Weak<Mutex<Vec<f64>>>,
}

impl Panels {
    /// Room for `length` entries, which hold anything.
    pub(super) fn take(&mut self, length: usize) -> Vec<f64> {
        let entries = std::mem::take(&mut self.entries);
        if entries.len() == length { entries } else { vec![0.0; length] }
    }
}

impl Drop for Panels {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade() {
            *home.lock().unwrap_or_else(PoisonError::into_inner) =
                std::mem::take(&mut self.entries);
        }
    }
}
