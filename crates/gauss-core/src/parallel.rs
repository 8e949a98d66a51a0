//! Parallel loops whose results do not depend on the number of threads.
//!
//! Work is cut by its size alone and results are combined in order. Work that makes a single
//! piece runs on the calling thread, so small problems never start rayon's pool.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use rayon::join;
use rayon::prelude::*;

/// About as many simple operations as repay handing a piece of work to another thread.
pub const GRAIN: usize = 1 << 15;

/// Applies `work` to every piece, and returns the results in order.
pub fn map<T: Send, R: Send>(
    pieces: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let slots = Vec::from_iter(pieces.into_iter().map(|piece| Mutex::new((Some(piece), None))));
    for_each_index(slots.len(), &|index| {
        let (piece, result) = &mut *slots[index].lock().unwrap_or_else(PoisonError::into_inner);
        *result = piece.take().map(&work);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// It is not generic, so that rayon's machinery is compiled once and not for every caller.
fn for_each_index(count: usize, work: &(dyn Fn(usize) + Sync)) {
    if count <= 1 {
        (0..count).for_each(work);
    } else {
        (0..count).into_par_iter().with_max_len(1).for_each(work);
    }
}

/// Runs two jobs, side by side if they `are_large`.
pub fn join_if<A: Send, B: Send>(
    are_large: bool,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if are_large { join(first, second) } else { (first(), second()) }
}

/// Cuts `range` into consecutive ranges of at most `step`.
pub fn ranges(range: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let (end, step) = (range.end, step.max(1));
    range.step_by(step).map(move |start| start..end.min(start + step))
}

/// Cuts `0..count` into consecutive ranges that each cost about [`GRAIN`].
pub fn balanced(count: usize, cost: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let (mut start, mut load) = (0, 0);
    for index in 0..count {
        load += cost(index);
        if load >= GRAIN || index + 1 == count {
            pieces.push(start..index + 1);
            (start, load) = (index + 1, 0);
        }
    }
    pieces
}

/// Cuts consecutive slices of the given lengths from the front of `slice`.
pub fn split<T>(
    mut slice: &mut [T],
    lengths: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lengths.into_iter().map(move |length| {
        slice.split_off_mut(..length).expect("the lengths add up to at most the slice's")
    })
}

/// Sets each entry of `target` through `update`, which also gets the entry's index.
pub fn update<T: Send>(target: &mut [T], update: impl Fn(usize, &mut T) + Sync) {
    map(target.chunks_mut(GRAIN).enumerate(), |(piece, chunk)| {
        chunk.iter_mut().zip(piece * GRAIN..).for_each(|(entry, index)| update(index, entry));
    });
}

/// The vector with the given entries. Fresh pages cost more than simple arithmetic does, and here
/// the threads share that cost.
pub fn from_fn(length: usize, entry: impl Fn(usize) -> f64 + Sync) -> Vec<f64> {
    let mut vector = vec![0.0; length];
    update(&mut vector, |index, target| *target = entry(index));
    vector
}

/// Runs `work` on one of the pool's threads, from where starting many short parallel loops is
/// several times cheaper.
pub fn within_pool<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    rayon::scope(|_| work())
}
