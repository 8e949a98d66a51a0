//! The preconditioner of conjugate gradients: incomplete Cholesky that changes only the diagonal.
//!
//! Scaled by its pivots, the matrix is Δ + L + Lᵀ + X, and the preconditioner is (I + L)(I + L)ᵀ.
//! By Eisenstat's trick, the preconditioned operator then costs one pass over the matrix, as a
//! plain product does.
//!
//! Rows are cut into *pieces*, and the pieces of one *stage* are swept in parallel. L is lower
//! triangular in that order. X holds the entries between pieces of one stage, which the
//! preconditioner leaves out.

mod entries;
mod piece;
mod stages;

use gauss_core::{Error, parallel, vector};

use self::piece::{Piece, Pivot};
use self::stages::Stages;
use crate::{UnitDiagonal, ensure_memory};

/// The share of the dropped fill that is moved to the diagonal. That helps with the smooth errors of
/// a mesh, and harms on a graph without locality.
const COMPENSATION: f64 = 0.95;

/// D^-½JD^-½, preconditioned on both sides.
pub(crate) struct Splitting {
    stages: Stages,
    pieces: Vec<Piece>,
    /// Their inverses are Δ.
    pivots: Vec<Pivot>,
    /// The result of the latest backward sweep.
    swept: Vec<f64>,
}

impl Splitting {
    pub(crate) fn new(unit: &UnitDiagonal) -> Result<Self, Error> {
        let n = unit.scale.len();
        let bytes = 18.0 * unit.model.entry_count() as f64 + 72.0 * n as f64;
        ensure_memory("the iteration for the means", bytes)?;
        let (mut stages, mut pivots) = (Stages::new(n), vec![[0.0; 2]; n]);
        let mut pieces = Piece::all(unit.model, stages);
        let mut compensation = COMPENSATION;
        if 2 * pieces.iter().map(Piece::far_entries).sum::<usize>() > unit.model.entry_count() - n {
            (stages, compensation) = (stages.for_scattered(pieces.len()), 0.0);
            pieces.iter_mut().for_each(|piece| piece.stages = stages);
        }
        stages.sweep(&mut pivots, false, |piece, own, others| {
            pieces[piece].find_pivots(&unit.scale, compensation, own, others)
        });
        let scale = parallel::from_fn(n, |i| unit.scale[i] * root(pivots[i]));
        parallel::map(&mut pieces, |piece| piece.rescale(&scale));
        Ok(Self { stages, pieces, pivots, swept: scale })
    }

    /// The right-hand side (I + L)⁻¹Δ^½b of the preconditioned system.
    pub(crate) fn precondition(&self, b: &[f64]) -> Vec<f64> {
        let mut result = vec![0.0; b.len()];
        self.stages.sweep(&mut result, false, |piece, own, others| {
            let piece = &self.pieces[piece];
            piece.forward(
                piece.rows.clone().map(|i| b[i] * root(self.pivots[i])),
                &[],
                own,
                others,
            );
        });
        result
    }

    /// Sets `x` to Δ^½(I + L)⁻ᵀy, the solution of the original system.
    pub(crate) fn recover(&self, y: &[f64], x: &mut [f64]) {
        self.stages
            .sweep(x, true, |piece, own, others| self.pieces[piece].backward(y, own, others));
        parallel::update(x, |i, x| *x *= root(self.pivots[i]));
    }

    /// y = t + (I + L)⁻¹(x + (Δ − 2I + X)t), where t = (I + L)⁻ᵀx.
    pub(crate) fn apply(&mut self, x: &[f64], y: &mut [f64]) {
        let Self { stages, pieces, pivots, swept: t } = self;
        stages.sweep(t, true, |piece, own, others| pieces[piece].backward(x, own, others));
        let t = &t[..];
        stages.sweep(y, false, |piece, own, others| {
            let rows = || pieces[piece].rows.clone();
            let terms = x[rows()].iter().zip(&pivots[rows()]).zip(&t[rows()]);
            let b = terms.map(|((x, pivot), t)| x + (f64::from(pivot[0]) - 2.0) * t);
            pieces[piece].forward(b, t, own, others);
        });
        let parts = y.chunks_mut(parallel::GRAIN).zip(t.chunks(parallel::GRAIN));
        parallel::map(parts, |(y, t)| vector::add_scaled(y, 1.0, t));
    }
}

/// One entry of Δ^½.
#[inline(always)]
fn root(pivot: Pivot) -> f64 {
    f64::from(pivot[0]).sqrt()
}
