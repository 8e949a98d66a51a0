//! Forward and backward substitution in one front, for several right-hand sides.
//!
//! The right-hand sides are *lanes*: each place of the front has `width` consecutive numbers.

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef};
use gauss_core::dense;
use gauss_core::vector::{add_scaled, dot_serial};

use super::front::Front;

impl Front {
    /// Whether a pass over the panel for each lane beats faer's dispatch.
    fn suits_loops(self, width: usize) -> bool {
        width == 1 || self.side * self.columns * width <= 400
    }

    /// Overwrites (b₁, b₂) with (y, b₂ − L₂y), where y = L₁⁻¹b₁.
    pub(super) fn forward(self, panel: &[f64], b: &mut [f64], width: usize) {
        if !self.suits_loops(width) {
            let ((top, bottom), (mut own, later)) = (self.blocks(panel), self.lanes(b, width));
            let par = dense::threads(width, self.columns, self.columns / 2);
            solve_lower_triangular_in_place(top, own.rb_mut(), par);
            return dense::multiply(later, Accum::Add, -1.0, bottom, own.rb());
        }
        for (k, column) in panel.chunks_exact(self.side).enumerate() {
            let (solved, later) = b[k * width..].split_at_mut(width);
            solved.iter_mut().for_each(|entry| *entry /= column[k]);
            if let [solved] = *solved {
                add_scaled(later, -solved, &column[k + 1..]);
            } else {
                let rows = later.chunks_exact_mut(width).zip(&column[k + 1..]);
                rows.for_each(|(row, entry)| add_scaled(row, -entry, solved));
            }
        }
    }

    /// Overwrites y in (y, x₂) with L₁⁻ᵀ(y − L₂ᵀx₂).
    pub(super) fn backward(self, panel: &[f64], x: &mut [f64], width: usize) {
        if !self.suits_loops(width) {
            let ((top, bottom), (mut own, later)) = (self.blocks(panel), self.lanes(x, width));
            dense::multiply(own.rb_mut(), Accum::Add, -1.0, bottom.transpose(), later.rb());
            let par = dense::threads(width, self.columns, self.columns / 2);
            return solve_upper_triangular_in_place(top.transpose(), own, par);
        }
        for (k, column) in panel.chunks_exact(self.side).enumerate().rev() {
            let (own, later) = x[k * width..].split_at_mut(width);
            if let [own] = own {
                *own -= dot_serial(&column[k + 1..], later);
            } else {
                let rows = later.chunks_exact(width).zip(&column[k + 1..]);
                rows.for_each(|(row, entry)| add_scaled(own, -entry, row));
            }
            own.iter_mut().for_each(|entry| *entry /= column[k]);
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
