//! The numeric factorisation, and the diagnosis of a matrix that has none.

use std::sync::{Arc, Mutex, PoisonError};

use gauss_core::kernel::Size;
use gauss_core::{Error, definiteness, parallel, with_size};

use super::analysis::Analysis;
use super::buffers::{Buffer, Buffers};
use super::front::Front;
use super::pattern::{Panels, Pattern};
use super::pins::Pinning;
use crate::{Blocks, Model, UnitDiagonal, ensure_memory};

/// The sparse Cholesky factor of a positive definite model.
///
/// With n nodes it costs O(n) on a forest, O(n^1.5) on a planar mesh and O(n²) on a solid one.
///
/// ```
/// use gauss_graph::{Factor, Model, sprs::CsMat};
///
/// let precision = CsMat::new((2, 2), vec![0, 2, 4], vec![0, 1, 0, 1], vec![2.0, -1.0, -1.0, 2.0]);
/// let model = Model::from_sparse(precision.view(), vec![3.0, 0.0])?;
/// let factor = Factor::new(&model)?;
/// assert!((factor.mean()?[0] - 2.0).abs() < 1e-14);
/// assert!((factor.log_det() - 3.0_f64.ln()).abs() < 1e-14);
///
/// let (_, edges) = factor.marginals_with_edges()?;
/// assert!((edges.between(0, 1).unwrap()[(0, 0)] - 1.0 / 3.0).abs() < 1e-14);
/// # Ok::<(), gauss_graph::gauss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Factor<'a> {
    pub(super) model: &'a Model,
    pub(super) analysis: Arc<Analysis>,
    /// What is factored is SJS. These are the powers of two in S, so scaling rounds nothing.
    pub(super) scale: Vec<f64>,
    panels: Panels,
    /// Known once the factor has been checked.
    rounding_error: Option<f64>,
}

impl<'a> Factor<'a> {
    /// Orders and factors J.
    ///
    /// It fails if J is indefinite, if it is singular (naming the free variables), or, before it
    /// starts, if the factor would not fit in memory.
    pub fn new(model: &'a Model) -> Result<Self, Error> {
        Self::with_positive_pivots(model)?.checked()
    }

    /// As [`Factor::new`], but rounding may have hidden that J is singular.
    pub(crate) fn with_positive_pivots(model: &'a Model) -> Result<Self, Error> {
        Self::unfactored(model, None)?.factored()
    }

    /// Analyses the model, unless its `pattern` is known.
    pub(super) fn unfactored(model: &'a Model, pattern: Option<&Pattern>) -> Result<Self, Error> {
        let (analysis, panels) = match pattern {
            Some(pattern) => pattern.lend(model)?,
            None => (Arc::new(Analysis::new(model)?), Panels::default()),
        };
        Ok(Self { model, analysis, scale: Vec::new(), panels, rounding_error: None })
    }

    pub(super) fn factored(mut self) -> Result<Self, Error> {
        match self.factor(None, Pinning::NONE) {
            Ok(_) => Ok(self),
            Err(_) => Err(self.into_diagnosis()),
        }
    }

    /// Rules out that J is singular.
    pub(super) fn checked(self) -> Result<Self, Error> {
        // Clear diagonal dominance bounds the rounding error without any solve.
        let rows = UnitDiagonal::new(self.model).map(|unit| unit.row_bounds());
        let bound = rows.ok().map(|rows| rows.slack / (1.0 - rows.radius));
        let bound = bound.filter(|bound| (0.0..1e-6).contains(bound));
        let rounding_error = Some(bound.map_or_else(|| self.rounding_error(), Ok)?);
        Ok(Self { rounding_error, ..self })
    }

    /// Factors J, with `shift` added to its diagonal. Returns the variables that it pinned, with
    /// their weights, or else the variable of a bad pivot.
    pub(super) fn factor(
        &mut self,
        shift: Option<&[f64]>,
        pinning: Pinning,
    ) -> Result<Vec<(usize, f64)>, usize> {
        self.scale = self.model.diagonal();
        parallel::update(&mut self.scale, |i, entry| {
            *entry = power_of_two_scale(*entry + shift.map_or(0.0, |shift| shift[i]))
        });
        let Analysis { tree, supernodes, variables, panels: offsets, .. } = &*self.analysis;
        let mut storage = self.panels.take(offsets.total());
        let mut panels: Vec<_> = parallel::split(&mut storage, offsets.lengths()).collect();
        let (buffers, pinned) = (Buffers::default(), Mutex::new(Vec::new()));
        let result = tree.upward::<_, Buffer, usize>(&mut panels, |index, panel, children| {
            let front = self.front(index);
            with_size!(@among [1] self.model.nodes.shared_length(), S => {
                self.assemble(Blocks::<S>::new(self.model), index, panel, shift)
            });
            let mut update = buffers.take(front.rows().pow(2));
            front.clear(&mut update);
            for (child, message) in children {
                front.absorb(panel, &mut update, &message, &supernodes[child].in_parent);
                buffers.give(message);
            }
            let variable = |column| variables[supernodes[index].columns().start + column] as usize;
            for (column, weight) in
                front.eliminate(panel, &mut update, pinning).map_err(variable)?
            {
                let pin = (variable(column), weight / self.scale[variable(column)].powi(2));
                pinned.lock().unwrap_or_else(PoisonError::into_inner).push(pin);
            }
            Ok(update)
        });
        self.panels.entries = storage;
        result.map(|()| pinned.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn assemble(
        &self,
        blocks: Blocks<impl Size>,
        index: usize,
        panel: &mut [f64],
        shift: Option<&[f64]>,
    ) {
        let side = self.front(index).side;
        // Writing first makes the system map each fresh page once, not once more after a read.
        panel.fill(0.0);
        self.analysis.visit_blocks(
            blocks,
            index,
            true,
            #[inline(always)]
            |placed| {
                let (values, other) = match placed.arc {
                    Some(arc) => (blocks.coupling(arc), self.model.graph.target(arc)),
                    None => (blocks.diagonal(placed.node), placed.node),
                };
                let row_scales = &self.scale[blocks.variables(other)];
                let variables = blocks.variables(placed.node);
                for ((column, variable), values) in
                    placed.columns.zip(variables).zip(values.chunks_exact(row_scales.len()))
                {
                    let (target, scale) = (&mut panel[column * side..], self.scale[variable]);
                    for ((row, value), row_scale) in placed.rows.clone().zip(values).zip(row_scales)
                    {
                        target[row] = value * scale * row_scale;
                    }
                    if let (Some(shift), None) = (shift, placed.arc) {
                        target[column] += shift[variable] * scale * scale;
                    }
                }
            },
        );
    }

    /// Tells singular from indefinite by whether rounding-sized additions make J definite.
    fn into_diagnosis(mut self) -> Error {
        let (names, slack) = (&self.model.names, self.model.slack());
        let shift: Vec<f64> = slack.iter().map(|slack| definiteness::SHIFT * slack).collect();
        match self.factor(Some(&shift), Pinning::NONE) {
            Ok(_) => names.label(definiteness::singular(&slack, |b| self.solve_in_place(b))),
            Err(variable) => Error::NotPositiveDefinite { variable: names.variable(variable) },
        }
    }

    /// An estimate of the relative error that rounding can cause in any result, from at most three
    /// solves. It is below 1, or the matrix counts as singular.
    pub fn rounding_error(&self) -> Result<f64, Error> {
        let estimate =
            || definiteness::rounding_error(&self.model.slack(), |b| self.solve_in_place(b));
        let error = self.rounding_error.unwrap_or_else(estimate);
        if error < 1.0 {
            return Ok(error);
        }
        let what = "the search for the free variables of this singular matrix";
        ensure_memory(what, 8.0 * self.analysis.panels.total() as f64)?;
        Err(self.clone().into_diagnosis())
    }

    /// log det J.
    pub fn log_det(&self) -> f64 {
        let Analysis { supernodes, variables, .. } = &*self.analysis;
        let of_supernode = |index: usize| -> f64 {
            let pivots = self.panel(index).iter().step_by(supernodes[index].side() + 1);
            let scales =
                variables[supernodes[index].columns()].iter().map(|&i| self.scale[i as usize]);
            pivots.zip(scales).map(|(pivot, scale)| (pivot / scale).ln()).sum()
        };
        let pieces =
            parallel::balanced(supernodes.len(), |index| supernodes[index].columns().len());
        2.0 * parallel::map(pieces, |piece| piece.map(of_supernode).sum::<f64>())
            .iter()
            .sum::<f64>()
            + 0.0
    }

    pub(super) fn front(&self, index: usize) -> Front {
        let supernode = &self.analysis.supernodes[index];
        Front { side: supernode.side(), columns: supernode.columns().len() }
    }

    pub(super) fn panel(&self, index: usize) -> &[f64] {
        &self.panels.entries[self.analysis.panels.range(index)]
    }
}

/// A power of two near |diagonal|^-½.
fn power_of_two_scale(diagonal: f64) -> f64 {
    let size =
        if diagonal == 0.0 { definiteness::slack(0.0, 0) / f64::EPSILON } else { diagonal.abs() };
    const EXPONENT: u64 = 0x7ff << 52;
    f64::from_bits(size.sqrt().recip().to_bits() & EXPONENT)
}
