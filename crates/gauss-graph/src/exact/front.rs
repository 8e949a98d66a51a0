//! The dense algebra of one supernode.
//!
//! Its *panel* holds the factor's columns, column-major: a triangle L₁ on top of a rectangle L₂.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef};
use gauss_core::dense;
use gauss_core::vector::{add_scaled, dot_serial};

use super::buffers::Buffers;
use super::pins::{Pinning, Pins};

/// Below this many multiplications, plain loops beat faer's dispatch.
const SMALL: usize = 4000;

/// The front is scaled to a diagonal near 1, where entries this small change nothing. Their
/// products would be subnormal, which many processors take a hundred times longer over.
const NEGLIGIBLE: f64 = 1e-150;

/// The sizes of a front.
#[derive(Clone, Copy)]
pub(super) struct Front {
    pub(super) side: usize,
    pub(super) columns: usize,
}

impl Front {
    pub(super) fn rows(self) -> usize {
        self.side - self.columns
    }

    fn is_small(self) -> bool {
        self.side * self.side * self.columns <= SMALL
    }

    /// Zeroes the lower triangle of this front's message.
    pub(super) fn clear(self, update: &mut [f64]) {
        update
            .chunks_exact_mut(self.rows().max(1))
            .enumerate()
            .for_each(|(j, column)| column[j..].fill(0.0));
    }

    /// Adds the lower triangle of a child's message to the panel and to this front's own message.
    pub(super) fn absorb(self, panel: &mut [f64], update: &mut [f64], message: &[f64], at: &[u32]) {
        let size = at.len();
        for (j, &column) in at.iter().enumerate() {
            let (target, skipped) = match (column as usize).checked_sub(self.columns) {
                None => (&mut panel[column as usize * self.side..], 0),
                Some(column) => (&mut update[column * self.rows()..], self.columns),
            };
            for (&row, value) in at[j..].iter().zip(&message[j * size + j..]) {
                target[row as usize - skipped] += value;
            }
        }
    }

    /// Factors the assembled panel and subtracts L₂L₂ᵀ from the lower triangle of `update`. Returns
    /// the pins that it added, or the column whose pivot is not positive.
    pub(super) fn eliminate(
        self,
        panel: &mut [f64],
        update: &mut [f64],
        pinning: Pinning,
    ) -> Result<Pins, usize> {
        let (Self { side, columns }, rows) = (self, self.rows());
        if self.is_small() {
            return self.eliminate_small(panel, update, pinning);
        }
        let (mut top, mut bottom) =
            MatMut::from_column_major_slice_mut(panel, side, columns).split_at_row_mut(columns);
        let pins = pinning.factor(top.rb_mut())?;
        let par = dense::threads(rows, columns, columns / 2);
        solve_lower_triangular_in_place(top.rb(), bottom.rb_mut().transpose_mut(), par);
        panel.chunks_exact_mut(side).for_each(|column| flush(&mut column[columns..]));
        let bottom = MatRef::from_column_major_slice(panel, side, columns).subrows(columns, rows);
        let update = MatMut::from_column_major_slice_mut(update, rows, rows);
        dense::multiply_lower(update, Accum::Add, -1.0, bottom, bottom.transpose());
        Ok(pins)
    }

    fn eliminate_small(
        self,
        panel: &mut [f64],
        update: &mut [f64],
        pinning: Pinning,
    ) -> Result<Pins, usize> {
        let (Self { side, columns }, rows) = (self, self.rows());
        let mut pins = Pins::new();
        for k in 0..columns {
            let (done, rest) = panel.split_at_mut(k * side);
            let column = &mut rest[k..side];
            for earlier in done.chunks_exact(side).filter(|earlier| earlier[k] != 0.0) {
                add_scaled(column, -earlier[k], &earlier[k..]);
            }
            if pinning.is_weak(column[0]) {
                column[0] += pinning.pin(&mut pins, k, pinning.weight + 2.0 * column[0].abs())?;
            }
            let scale = column[0].sqrt().recip();
            column.iter_mut().for_each(|entry| *entry *= scale);
            flush(column);
            let below = &column[columns - k..];
            for j in (0..rows).filter(|&j| below[j] != 0.0) {
                add_scaled(&mut update[j * rows + j..(j + 1) * rows], -below[j], &below[j..]);
            }
        }
        Ok(pins)
    }

    /// Fills the rows' part of this `front` from the `parent`'s covariance.
    pub(super) fn gather(self, front: &mut [f64], parent: &[f64], parent_side: usize, at: &[u32]) {
        for (target, &column) in front.chunks_exact_mut(self.side).skip(self.columns).zip(at) {
            let source = &parent[column as usize * parent_side..][..parent_side];
            target[self.columns..]
                .iter_mut()
                .zip(at)
                .for_each(|(entry, &row)| *entry = source[row as usize]);
        }
    }

    /// Completes the front's covariance from Σ₂₂, by Takahashi's recurrences with U = L₂L₁⁻¹:
    /// Σ₂₁ = −Σ₂₂U and Σ₁₁ = (L₁L₁ᵀ)⁻¹ − UᵀΣ₂₁.
    pub(super) fn invert(self, panel: &[f64], covariance: &mut [f64], buffers: &Buffers) {
        let (Self { side, columns }, rows) = (self, self.rows());
        if self.is_small() {
            return self.invert_small(panel, covariance);
        }
        let (top, bottom) =
            MatRef::from_column_major_slice(panel, side, columns).split_at_row(columns);
        let mut scratch = buffers.take(side * columns);
        let (inverse, gain) = scratch.split_at_mut(columns * columns);
        let mut inverse = MatMut::from_column_major_slice_mut(inverse, columns, columns);
        let mut gain = MatMut::from_column_major_slice_mut(gain, rows, columns);
        let front = MatMut::from_column_major_slice_mut(covariance, side, side);
        let (mut own, _, mut cross, known) = front.split_at_mut(columns, columns);

        dense::invert_factored(own.rb_mut(), inverse.rb_mut(), top);
        dense::multiply_by_lower(gain.rb_mut(), bottom, inverse.rb());
        dense::multiply(cross.rb_mut(), Accum::Replace, -1.0, known.rb(), gain.rb());
        dense::multiply_lower(own, Accum::Add, -1.0, gain.rb().transpose(), cross.rb());
        buffers.give(scratch);
        self.mirror_columns(covariance);
    }

    /// Copies the lower part of the columns into the rows, eight at a time to fill cache lines.
    fn mirror_columns(self, covariance: &mut [f64]) {
        let side = self.side;
        for first in (0..self.columns).step_by(8) {
            let last = self.columns.min(first + 8);
            let (strip, later) = covariance[first * side..].split_at_mut((last - first) * side);
            flush(strip);
            for (j, i) in (first..last).flat_map(|j| (first..j).map(move |i| (j, i))) {
                strip[(j - first) * side + i] = strip[(i - first) * side + j];
            }
            for (target, row) in later.chunks_exact_mut(side).zip(last..) {
                target[first..last]
                    .iter_mut()
                    .zip(strip.chunks_exact(side))
                    .for_each(|(entry, column)| *entry = column[row]);
            }
        }
    }

    /// A small front is mostly padding, which this passes over.
    fn invert_small(self, panel: &[f64], covariance: &mut [f64]) {
        let side = self.side;
        for (k, factor) in panel.chunks_exact(side).enumerate().rev() {
            let (column, later) = covariance[k * side..].split_at_mut(side);
            let (inverse, below, cross) =
                (factor[k].recip(), &factor[k + 1..], &mut column[k + 1..]);
            cross.fill(0.0);
            for (&entry, known) in below.iter().zip(later.chunks_exact(side)) {
                if entry != 0.0 {
                    add_scaled(cross, -inverse * entry, &known[k + 1..]);
                }
            }
            for (entry, known) in cross.iter_mut().zip(later.chunks_exact_mut(side)) {
                *entry = flushed(*entry);
                known[k] = *entry;
            }
            column[k] = inverse * (inverse - dot_serial(below, cross));
        }
    }
}

#[inline(always)]
fn flushed(entry: f64) -> f64 {
    if entry.abs() < NEGLIGIBLE { 0.0 } else { entry }
}

fn flush(entries: &mut [f64]) {
    entries.iter_mut().for_each(|entry| *entry = flushed(*entry));
}
