//! Reusing the memory of large messages.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError};

/// Allocators hand blocks of this many entries back to the system, which must then map and clear
/// their pages again for the next message.
const LARGE: usize = 8192;

/// Spent buffers, shared by the threads of one pass.
#[derive(Default)]
pub(super) struct Buffers(Mutex<Vec<Vec<f64>>>);

impl Buffers {
    /// A buffer of `length` entries, which hold anything.
    pub(super) fn take(&self, length: usize) -> Buffer {
        let mut entries = if length < LARGE { Vec::new() } else { self.closest(length) };
        entries.reserve_exact(length.saturating_sub(entries.len()));
        entries.resize(length.max(entries.len()), 0.0);
        Buffer { entries, length }
    }

    /// The smallest buffer that is large enough without being wasted, or else the largest smaller one.
    fn closest(&self, length: usize) -> Vec<f64> {
        let mut spent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let usable = (0..spent.len()).filter(|&at| spent[at].len() <= 8 * length);
        let best =
            usable.min_by_key(|&at| (spent[at].len() < length, spent[at].len().abs_diff(length)));
        best.map(|at| spent.swap_remove(at)).unwrap_or_default()
    }

    pub(super) fn give(&self, Buffer { entries, .. }: Buffer) {
        const MOST_KEPT: usize = 32;
        if entries.len() >= LARGE {
            let mut spent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if spent.len() < MOST_KEPT {
                spent.push(entries);
            }
        }
    }
}

/// The start of an allocation that keeps its full length, so that reusing it writes nothing.
pub(super) struct Buffer {
    entries: Vec<f64>,
    length: usize,
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.entries[..self.length]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.entries[..self.length]
    }
}
