//! The consecutive rows that one thread sweeps.

use std::cmp::Ordering;
use std::ops::Range;

use gauss_core::kernel::Size;
use gauss_core::{parallel, with_size};

use super::entries::{Tile, Triangle};
use super::stages::Stages;
use crate::{Blocks, Model};

/// Any positive pivots are valid. This one is over-relaxation by nearly 2.
const LEAST_PIVOT: f64 = 0.52;

/// A row's inverse pivot, and the sum of its negative entries in later rows. The choice of pivots is
/// free, so their precision is not that of the result.
pub(super) type Pivot = [f32; 2];

pub(super) struct Piece {
    pub(super) rows: Range<usize>,
    /// The entry between each row and the one before. Each row of a sweep waits for that
    /// neighbour, so it is passed on in a register. One more zero ends the list.
    adjacent: Vec<f64>,
    lower: Triangle,
    upper: Triangle,
    /// By the other piece.
    tiles: Vec<Tile>,
    pub(super) stages: Stages,
}

impl Piece {
    /// Sorts all entries into pieces.
    pub(super) fn all(model: &Model, stages: Stages) -> Vec<Self> {
        let ranges =
            Vec::from_iter(parallel::ranges(0..model.variable_count(), stages.first_row(1)));
        let mut pieces = parallel::map(&ranges, |rows| {
            with_size!(model.nodes.shared_length(), S => {
                Self::new(Blocks::<S>::new(model), stages, rows.clone(), ranges.len())
            })
        });
        // By symmetry, each piece has listed the others' tiles, already sorted by column.
        for later in 1..pieces.len() {
            let (before, rest) = pieces.split_at_mut(later);
            for (piece, tile) in before.iter_mut().zip(&mut rest[0].tiles) {
                std::mem::swap(&mut piece.tiles[later], tile);
            }
        }
        pieces
    }

    fn new(blocks: Blocks<impl Size>, stages: Stages, rows: Range<usize>, pieces: usize) -> Self {
        let (count, first, index) = (rows.len(), rows.start, stages.locate(rows.start).0);
        let half = blocks.model.entry_count() * count / blocks.model.variable_count() / 2;
        let (mut lower, mut upper) = (Triangle::new(count, half), Triangle::new(count, half));
        let (mut adjacent, mut tiles) = (vec![0.0; count + 1], vec![Tile::default(); pieces]);
        for (i, before) in adjacent[..count].iter_mut().enumerate() {
            blocks.visit_variable(
                first + i,
                #[inline(always)]
                |column, value| match stages.locate(column) {
                    _ if value == 0.0 => {}
                    (piece, j) if piece != index => {
                        tiles[piece].0.push((j as u32, i as u32, value))
                    }
                    (_, j) if j + 1 < i => lower.push(j, value),
                    (_, j) if j > i + 1 => upper.push(j, value),
                    (_, j) if j < i => *before = value,
                    _ => {}
                },
            );
            lower.end_row();
            upper.end_row();
        }
        Self { rows, adjacent, lower, upper, tiles, stages }
    }

    /// Fills the `pivots`, which start as zeros, for the matrix that is scaled by `scale`.
    pub(super) fn find_pivots(
        &self,
        scale: &[f64],
        compensation: f64,
        pivots: &mut [Pivot],
        others: &[&[Pivot]],
    ) {
        let own = &scale[self.rows.clone()];
        let loss = |value: f64, [inverse, pull]: Pivot| {
            (value * value + compensation * value.min(0.0) * (f64::from(pull) - value))
                * f64::from(inverse)
        };
        // Until a row's turn comes, its place holds the sums from the tiles.
        for (piece, tile) in self.tiles(Ordering::Less) {
            let scale = &scale[self.stages.first_row(piece)..];
            for (i, j, value) in tile.entries() {
                pivots[i][0] += loss(value * own[i] * scale[j], others[piece][j]) as f32;
            }
        }
        for (piece, tile) in self.tiles(Ordering::Greater) {
            let scale = &scale[self.stages.first_row(piece)..];
            tile.entries().for_each(|(i, j, value)| {
                pivots[i][1] += (value * own[i] * scale[j]).min(0.0) as f32
            });
        }
        for i in 0..own.len() {
            let scaled = |(j, value): (usize, f64)| (j, value * own[i] * own[j]);
            let before = self.lower.row(i).chain(i.checked_sub(1).map(|j| (j, self.adjacent[i])));
            let after =
                self.upper.row(i).chain((i + 1 < own.len()).then(|| (i + 1, self.adjacent[i + 1])));
            let lost: f64 = before.map(scaled).map(|(j, value)| loss(value, pivots[j])).sum();
            let attraction: f64 = after.map(|entry| scaled(entry).1.min(0.0)).sum();
            let pivot = (1.0 - lost - f64::from(pivots[i][0])).clamp(LEAST_PIVOT, 1.0);
            pivots[i] = [pivot.recip() as f32, pivots[i][1] + attraction as f32];
        }
    }

    /// The tiles of the pieces whose stage compares with this one's as `order` says.
    fn tiles(&self, order: Ordering) -> impl Iterator<Item = (usize, &Tile)> {
        let (stages, own) =
            (self.stages, self.stages.stage_of(self.stages.locate(self.rows.start).0));
        self.tiles
            .iter()
            .enumerate()
            .filter(move |&(piece, _)| stages.stage_of(piece).cmp(&own) == order)
    }

    /// How many of its entries lead to other pieces.
    pub(super) fn far_entries(&self) -> usize {
        self.tiles.iter().map(|tile| tile.0.len()).sum()
    }

    pub(super) fn rescale(&mut self, scale: &[f64]) {
        let own = &scale[self.rows.clone()];
        self.adjacent[1..]
            .iter_mut()
            .zip(own.windows(2))
            .for_each(|(entry, pair)| *entry *= pair[0] * pair[1]);
        self.lower.rescale(own);
        self.upper.rescale(own);
        for (piece, tile) in self.tiles.iter_mut().enumerate() {
            tile.rescale(own, &scale[self.stages.first_row(piece)..]);
        }
    }

    /// Solves this piece's rows of (I + L)y = b + Xt, where X is left out if t is empty.
    pub(super) fn forward(
        &self,
        b: impl Iterator<Item = f64>,
        t: &[f64],
        own: &mut [f64],
        others: &[&[f64]],
    ) {
        own.iter_mut().zip(b).for_each(|(entry, b)| *entry = b);
        for (piece, tile) in self.tiles(Ordering::Equal).filter(|_| !t.is_empty()) {
            tile.add_product(own, 1.0, &t[self.stages.first_row(piece)..]);
        }
        self.tiles(Ordering::Less)
            .for_each(|(piece, tile)| tile.add_product(own, -1.0, others[piece]));
        let mut previous = 0.0;
        for (i, (ends, adjacent)) in self.lower.starts.windows(2).zip(&self.adjacent).enumerate() {
            previous = self.lower.subtract(own[i], ends, own) - adjacent * previous;
            own[i] = previous;
        }
    }

    /// Solves this piece's rows of (I + L)ᵀx = b.
    pub(super) fn backward(&self, b: &[f64], own: &mut [f64], others: &[&[f64]]) {
        own.copy_from_slice(&b[self.rows.clone()]);
        self.tiles(Ordering::Greater)
            .for_each(|(piece, tile)| tile.add_product(own, -1.0, others[piece]));
        let mut next = 0.0;
        for (i, (ends, adjacent)) in
            self.upper.starts.windows(2).zip(&self.adjacent[1..]).enumerate().rev()
        {
            next = self.upper.subtract(own[i], ends, own) - adjacent * next;
            own[i] = next;
        }
    }
}
