//! The order in which pieces of rows are swept.

use gauss_core::parallel;

/// Pieces go to the stages in turn, so that neighbouring pieces of a mesh are never in one stage.
const STAGES: usize = 4;
const MOST_PIECES: usize = 64;
const LEAST_ROWS: usize = 1 << 15;

/// A cut of the rows into pieces whose length is a power of two. It depends on their number alone.
#[derive(Clone, Copy)]
pub(super) struct Stages {
    shift: u32,
}

/// A vector's entries in the pieces of other stages.
pub(super) struct Others<'a, T> {
    parts: Vec<&'a [T]>,
    shift: u32,
}

impl<T: Copy> Others<'_, T> {
    #[inline(always)]
    pub(super) fn get(&self, row: usize) -> T {
        self.parts[row >> self.shift][row & ((1 << self.shift) - 1)]
    }
}

impl Stages {
    pub(super) fn new(rows: usize) -> Self {
        Self { shift: (rows / MOST_PIECES).max(LEAST_ROWS).next_power_of_two().ilog2() }
    }

    pub(super) fn first_row(self, piece: usize) -> usize {
        piece << self.shift
    }

    #[inline(always)]
    pub(super) fn stage_of(self, row: usize) -> usize {
        (row >> self.shift) % STAGES
    }

    /// Gives `work` each piece's number and part of `target`, a stage at a time, last stage first if
    /// `reversed`. Returns the results by piece.
    pub(super) fn sweep<T: Send + Sync, R: Send>(
        self,
        target: &mut [T],
        reversed: bool,
        work: impl Fn(usize, &mut [T], &Others<T>) -> R + Sync,
    ) -> Vec<R> {
        let mut results = Vec::new();
        for turn in 0..STAGES {
            let stage = if reversed { STAGES - 1 - turn } else { turn };
            let (mut own, mut others) =
                (Vec::new(), Others { parts: Vec::new(), shift: self.shift });
            for (piece, part) in target.chunks_mut(1 << self.shift).enumerate() {
                if piece % STAGES == stage {
                    own.push((piece, part));
                    others.parts.push(&[]);
                } else {
                    others.parts.push(part);
                }
            }
            results.extend(parallel::map(own, |(piece, part)| (piece, work(piece, part, &others))));
        }
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}
