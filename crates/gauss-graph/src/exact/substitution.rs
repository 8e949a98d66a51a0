//! Forward and backward substitution in one front, for several right-hand sides.
//!
//! The right-hand sides are *lanes*: each place of the front has `width` consecutive numbers.

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef};
use gauss_core::vector::{add_scaled, dot_serial};
use gauss_core::{dense, kernel};

use super::front::Front;

impl Front {
    /// Whether a pass over the panel for each lane beats faer's dispatch.
    fn suits_loops(self, width: usize) -> bool {
        self.side * self.columns * width <= 400
    }

    /// Overwrites (b₁, b₂) with (y, b₂ − L₂y), where y = L₁⁻¹b₁.
    pub(super) fn forward(self, panel: &[f64], b: &mut [f64], width: usize) {
        if width == 1 {
            return kernel::vectorized(
                #[inline(always)]
                || self.forward_one(panel, b),
            );
        }
        if !self.suits_loops(width) {
            let ((top, bottom), (mut own, later)) = (self.blocks(panel), self.lanes(b, width));
            let par = dense::threads(width, self.columns, self.columns / 2);
            solve_lower_triangular_in_place(top, own.rb_mut(), par);
            return dense::multiply(later, Accum::Add, -1.0, bottom, own.rb());
        }
        for (k, column) in panel.chunks_exact(self.side).enumerate() {
            let (solved, later) = b[k * width..].split_at_mut(width);
            solved.iter_mut().for_each(|entry| *entry /= column[k]);
            let rows = later.chunks_exact_mut(width).zip(&column[k + 1..]);
            rows.for_each(|(row, entry)| add_scaled(row, -entry, solved));
        }
    }

    #[inline(always)]
    fn forward_one(self, panel: &[f64], b: &mut [f64]) {
        for (k, column) in panel.chunks_exact(self.side).enumerate() {
            let solved = b[k] / column[k];
            b[k] = solved;
            add_scaled(&mut b[k + 1..], -solved, &column[k + 1..]);
        }
    }

    /// Overwrites y in (y, x₂) with L₁⁻ᵀ(y − L₂ᵀx₂).
    pub(super) fn backward(self, panel: &[f64], x: &mut [f64], width: usize) {
        if width == 1 {
            return kernel::vectorized(
                #[inline(always)]
                || self.backward_one(panel, x),
            );
        }
        if !self.suits_loops(width) {
            let ((top, bottom), (mut own, later)) = (self.blocks(panel), self.lanes(x, width));
            dense::multiply(own.rb_mut(), Accum::Add, -1.0, bottom.transpose(), later.rb());
            let par = dense::threads(width, self.columns, self.columns / 2);
            return solve_upper_triangular_in_place(top.transpose(), own, par);
        }
        for (k, column) in panel.chunks_exact(self.side).enumerate().rev() {
            let (own, later) = x[k * width..].split_at_mut(width);
            let rows = later.chunks_exact(width).zip(&column[k + 1..]);
            rows.for_each(|(row, entry)| add_scaled(own, -entry, row));
            own.iter_mut().for_each(|entry| *entry /= column[k]);
        }
    }

    /// L₂ goes first, in the order of memory and with no sum waiting for another.
    #[inline(always)]
    fn backward_one(self, panel: &[f64], x: &mut [f64]) {
        let (own, later) = x.split_at_mut(self.columns);
        for (entry, column) in own.iter_mut().zip(panel.chunks_exact(self.side)) {
            *entry -= dot_serial(&column[self.columns..], later);
        }
        for (k, column) in panel.chunks_exact(self.side).enumerate().rev() {
            let known = dot_serial(&column[k + 1..self.columns], &own[k + 1..]);
            own[k] = (own[k] - known) / column[k];
        }
    }

    fn blocks(self, panel: &[f64]) -> (MatRef<'_, f64>, MatRef<'_, f64>) {
        MatRef::from_column_major_slice(panel, self.side, self.columns).split_at_row(self.columns)
    }

    fn lanes(self, front: &mut [f64], width: usize) -> (MatMut<'_, f64>, MatMut<'_, f64>) {
        let lanes = MatMut::from_column_major_slice_mut(front, width, self.side);
        lanes.transpose_mut().split_at_row_mut(self.columns)
    }
}
