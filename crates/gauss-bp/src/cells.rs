//! Numbers that several threads write at scattered places.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gauss_core::parallel;

/// An array of `f64` that is written through a shared reference.
///
/// Within a pass each cell belongs to one thread, and passes are joined, so relaxed ordering is
/// enough. It compiles to plain loads and stores.
#[derive(Debug, Default)]
pub(crate) struct Cells(Box<[AtomicU64]>);

impl Cells {
    pub(crate) fn zeros(length: usize) -> Self {
        Self((0..length).map(|_| AtomicU64::new(0)).collect())
    }

    pub(crate) fn view(&self) -> View<'_> {
        View(&self.0)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn clear(&mut self) {
        self.0.iter_mut().for_each(|cell| *cell.get_mut() = 0);
    }

    pub(crate) fn copy_to(&self, target: &mut [f64]) {
        parallel::update(target, |index, value| *value = self.view().get(index));
    }
}

/// The cells as a slice, which a loop can keep in registers.
#[derive(Clone, Copy)]
pub(crate) struct View<'a>(&'a [AtomicU64]);

impl View<'_> {
    #[inline(always)]
    pub(crate) fn get(self, index: usize) -> f64 {
        f64::from_bits(self.0[index].load(Relaxed))
    }

    /// Calls `combine(entry, cell)` on each entry of `target` with the cells from `start` on.
    #[inline(always)]
    pub(crate) fn read(self, start: usize, target: &mut [f64], combine: impl Fn(f64, f64) -> f64) {
        let cells = &self.0[start..start + target.len()];
        for (entry, cell) in target.iter_mut().zip(cells) {
            *entry = combine(*entry, f64::from_bits(cell.load(Relaxed)));
        }
    }

    #[inline(always)]
    pub(crate) fn write(self, start: usize, values: &[f64]) {
        for (cell, value) in self.0[start..start + values.len()].iter().zip(values) {
            cell.store(value.to_bits(), Relaxed);
        }
    }
}
