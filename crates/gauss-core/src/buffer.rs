//! Large arrays that are cheap to map.

use std::ops::{Deref, DerefMut};

use faer::{MatMut, MatRef};
use memmap2::MmapMut;

/// Smaller arrays come from the allocator, which can reuse their pages.
const LEAST_MAPPED: usize = 1 << 19;

/// An array of numbers that starts as untouched zeros.
///
/// Mapping fresh pages is most of the cost of filling a large array. Here the threads that fill it
/// share that cost, and on Linux it asks for huge pages, which cut it several times.
#[derive(Debug)]
pub struct Buffer(Storage);

#[derive(Debug)]
enum Storage {
    Heap(Vec<f64>),
    Mapped(MmapMut),
}

impl Buffer {
    /// `length` zeros.
    pub fn zeros(length: usize) -> Self {
        let pages =
            (length >= LEAST_MAPPED).then(|| huge_pages(length.checked_mul(size_of::<f64>())?));
        Self(pages.flatten().map_or_else(|| Storage::Heap(vec![0.0; length]), Storage::Mapped))
    }

    /// The numbers as a matrix whose columns have `height` entries, which must divide their count.
    pub fn columns(&self, height: usize) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(self, height, self.len() / height.max(1))
    }

    /// As [`Buffer::columns`], for writing.
    pub fn columns_mut(&mut self, height: usize) -> MatMut<'_, f64> {
        let width = self.len() / height.max(1);
        MatMut::from_column_major_slice_mut(self, height, width)
    }
}

fn huge_pages(bytes: usize) -> Option<MmapMut> {
    let pages = MmapMut::map_anon(bytes).ok()?;
    // It is only advice: ordinary pages serve as well.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Some(pages)
}

impl Deref for Buffer {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        match &self.0 {
            Storage::Heap(numbers) => numbers,
            Storage::Mapped(pages) => pulp::bytemuck::cast_slice(pages),
        }
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        match &mut self.0 {
            Storage::Heap(numbers) => numbers,
            Storage::Mapped(pages) => pulp::bytemuck::cast_slice_mut(pages),
        }
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<f64>> for Buffer {
    fn from(numbers: Vec<f64>) -> Self {
        Self(Storage::Heap(numbers))
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}
