//! The order in which pieces of rows are swept.

use gauss_core::parallel;

/// Pieces go to the stages in turn, so that neighbouring pieces of a mesh are never in one stage.
const STAGES: usize = 4;
const MOST_PIECES: usize = 64;
/// Pieces have the first of these lengths at least, and the second if that leaves sixteen.
const LEAST_ROWS: [usize; 2] = [1 << 13, 1 << 15];

/// A cut of the rows into pieces whose length is a power of two. It depends on their number alone.
#[derive(Clone, Copy)]
pub(super) struct Stages {
    shift: u32,
    count: usize,
}

impl Stages {
    pub(super) fn new(rows: usize) -> Self {
        let least = (rows / 16).clamp(LEAST_ROWS[0], LEAST_ROWS[1]);
        Self { shift: (rows / MOST_PIECES).max(least).next_power_of_two().ilog2(), count: STAGES }
    }

    /// Where every piece touches every other, fewer to a stage leave out fewer entries.
    pub(super) fn for_scattered(self, pieces: usize) -> Self {
        Self { count: pieces.div_ceil(4).max(STAGES), ..self }
    }

    pub(super) fn first_row(self, piece: usize) -> usize {
        piece << self.shift
    }

    /// The piece of a row, and its place there.
    #[inline(always)]
    pub(super) fn locate(self, row: usize) -> (usize, usize) {
        (row >> self.shift, row & ((1 << self.shift) - 1))
    }

    pub(super) fn stage_of(self, piece: usize) -> usize {
        piece % self.count
    }

    /// Gives `work` each piece's number and part of `target`, with the parts of other stages, a stage
    /// at a time, last stage first if `reversed`.
    pub(super) fn sweep<T: Send + Sync>(
        self,
        target: &mut [T],
        reversed: bool,
        work: impl Fn(usize, &mut [T], &[&[T]]) + Sync,
    ) {
        for turn in 0..self.count {
            let stage = if reversed { self.count - 1 - turn } else { turn };
            let (mut own, mut others) = (Vec::new(), Vec::<&[T]>::new());
            for (piece, part) in target.chunks_mut(1 << self.shift).enumerate() {
                if self.stage_of(piece) == stage {
                    own.push((piece, part));
                    others.push(&[]);
                } else {
                    others.push(part);
                }
            }
            parallel::map(own, |(piece, part)| work(piece, part, &others));
        }
    }
}
