//! A large square matrix that is filled in parallel.

use std::ops::{Index, IndexMut};

use gauss_core::faer::{MatMut, MatRef};
use gauss_core::{Buffer, parallel};

/// A column-major square.
#[derive(Clone, Debug)]
pub(crate) struct Square {
    size: usize,
    entries: Buffer,
}

impl Square {
    /// The matrix whose strips of columns `fill(first column, entries)` writes.
    pub(crate) fn from_strips(size: usize, fill: impl Fn(usize, &mut [f64]) + Sync) -> Self {
        let mut square = Self { size, entries: Buffer::zeros(size * size) };
        parallel::map(square.strips(), |(first, strip)| fill(first, strip));
        square
    }

    pub(crate) fn from_fn(size: usize, entry: impl Fn(usize, usize) -> f64 + Sync) -> Self {
        Self::from_strips(size, |first, strip| {
            for (column, j) in strip.chunks_exact_mut(size).zip(first..) {
                column.iter_mut().enumerate().for_each(|(i, target)| *target = entry(i, j));
            }
        })
    }

    /// Strips of whole columns, each with the index of its first. A small matrix is one strip.
    pub(crate) fn strips(&mut self) -> impl Iterator<Item = (usize, &mut [f64])> {
        let width = if self.size < 200 { 200 } else { (self.size / 8).min(256) };
        self.entries
            .chunks_mut((width * self.size).max(1))
            .enumerate()
            .map(move |(strip, entries)| (strip * width, entries))
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    #[inline(always)]
    pub(crate) fn column(&self, j: usize) -> &[f64] {
        &self.entries[j * self.size..(j + 1) * self.size]
    }

    pub(crate) fn view(&self) -> MatRef<'_, f64> {
        self.entries.columns(self.size)
    }

    pub(crate) fn view_mut(&mut self) -> MatMut<'_, f64> {
        self.entries.columns_mut(self.size)
    }

    /// The rows and columns at `indices`.
    pub(crate) fn select(&self, indices: &[usize]) -> Self {
        Self::from_fn(indices.len(), |i, j| self[(indices[i], indices[j])])
    }
}

impl Index<(usize, usize)> for Square {
    type Output = f64;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.entries[j * self.size + i]
    }
}

impl IndexMut<(usize, usize)> for Square {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.entries[j * self.size + i]
    }
}
