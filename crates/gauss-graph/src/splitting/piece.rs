//! The consecutive rows that one thread sweeps.

use std::ops::Range;

use super::stages::{Others, Stages};
use crate::UnitDiagonal;

/// The share of the dropped fill that is moved to the diagonal, which helps with smooth errors.
const COMPENSATION: f64 = 0.95;
/// Any positive pivots are valid. This one is over-relaxation by nearly 2.
const LEAST_PIVOT: f64 = 0.52;

/// A row's inverse pivot, and the sum of its negative entries in later rows. The choice of pivots is
/// free, so their precision is not that of the result.
pub(super) type Pivot = [f32; 2];

/// Some entries of each row of a piece.
struct Entries {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Entries {
    fn new(rows: usize, capacity: usize) -> Self {
        let mut starts = Vec::with_capacity(rows + 1);
        starts.push(0);
        Self { starts, columns: Vec::with_capacity(capacity), values: Vec::with_capacity(capacity) }
    }

    #[inline(always)]
    fn push(&mut self, column: usize, value: f64) {
        self.columns.push(column as u32);
        self.values.push(value);
    }

    /// `sum` less the product of x with the row that has these two `ends`.
    #[inline(always)]
    fn subtract(&self, sum: f64, ends: &[u32], x: impl Fn(usize) -> f64) -> f64 {
        let values = &self.values[..self.columns.len()];
        (ends[0] as usize..ends[1] as usize)
            .fold(sum, |sum, at| sum - x(self.columns[at] as usize) * values[at])
    }
}

pub(super) struct Piece {
    pub(super) rows: Range<usize>,
    /// The entry between each row and the one before. Each row of a sweep waits for that
    /// neighbour, so it is passed on in a register. One more zero ends the list.
    adjacent: Vec<f64>,
    lower: Entries,
    upper: Entries,
    /// Row within the piece, column and value.
    crossing: Vec<(u32, u32, f64)>,
}

impl Piece {
    /// Sorts the entries of the rows from `first` on, and finds their pivots.
    pub(super) fn new(
        unit: &UnitDiagonal,
        stages: Stages,
        first: usize,
        pivots: &mut [Pivot],
        others: &Others<Pivot>,
    ) -> Self {
        let (UnitDiagonal { model, scale }, count) = (unit, pivots.len());
        let (rows, stage) = (first..first + count, stages.stage_of(first));
        let half = model.entry_count() * count / scale.len() / 2;
        let (mut lower, mut upper) = (Entries::new(count, half), Entries::new(count, half));
        let (mut adjacent, mut crossing) = (Vec::with_capacity(count + 1), Vec::new());
        for (local, row) in rows.clone().enumerate() {
            let (mut pivot, mut attraction, mut before) = (1.0_f64, 0.0, 0.0);
            model.visit_row(
                row,
                #[inline(always)]
                |column, value| {
                    let (is_own, its_stage) = (rows.contains(&column), stages.stage_of(column));
                    let is_earlier = (its_stage, column) < (stage, row);
                    if column == row || value == 0.0 {
                        return;
                    } else if !is_own && its_stage == stage {
                        return crossing.push((local as u32, column as u32, value));
                    } else if !is_own || row.abs_diff(column) > 1 {
                        if is_earlier { &mut lower } else { &mut upper }.push(column, value);
                    } else if is_earlier {
                        before = value;
                    }
                    let value = value * scale[row] * scale[column];
                    if is_earlier {
                        let [inverse, pull] =
                            if is_own { pivots[column - first] } else { others.get(column) }
                                .map(f64::from);
                        pivot -= (value * value + COMPENSATION * value.min(0.0) * (pull - value))
                            * inverse;
                    } else {
                        attraction += value.min(0.0);
                    }
                },
            );
            pivots[local] = [pivot.clamp(LEAST_PIVOT, 1.0).recip() as f32, attraction as f32];
            adjacent.push(before);
            lower.starts.push(lower.values.len() as u32);
            upper.starts.push(upper.values.len() as u32);
        }
        adjacent.push(0.0);
        Self { rows, adjacent, lower, upper, crossing }
    }

    pub(super) fn rescale(&mut self, scale: &[f64]) {
        let own = &scale[self.rows.clone()];
        self.adjacent[1..]
            .iter_mut()
            .zip(own.windows(2))
            .for_each(|(entry, pair)| *entry *= pair[0] * pair[1]);
        for Entries { starts, columns, values } in [&mut self.lower, &mut self.upper] {
            for (ends, own) in starts.windows(2).zip(own) {
                for entry in ends[0] as usize..ends[1] as usize {
                    values[entry] *= own * scale[columns[entry] as usize];
                }
            }
        }
        for (local, column, value) in &mut self.crossing {
            *value *= own[*local as usize] * scale[*column as usize];
        }
    }

    /// Solves this piece's rows of (I + L)y = b + Xt, where X is left out if t is empty.
    pub(super) fn forward(
        &self,
        b: impl Iterator<Item = f64>,
        t: &[f64],
        own: &mut [f64],
        others: &Others<f64>,
    ) {
        let (first, mut previous) = (self.rows.start, 0.0);
        let mut crossing = if t.is_empty() { &[] } else { &self.crossing[..] };
        let rows = self.lower.starts.windows(2).zip(&self.adjacent).zip(b);
        for (local, ((ends, adjacent), mut b)) in rows.enumerate() {
            while let [(row, column, value), rest @ ..] = crossing
                && *row as usize == local
            {
                (b, crossing) = (b + value * t[*column as usize], rest);
            }
            let known =
                |j: usize| own.get(j.wrapping_sub(first)).copied().unwrap_or_else(|| others.get(j));
            previous = self.lower.subtract(b, ends, known) - adjacent * previous;
            own[local] = previous;
        }
    }

    /// Solves this piece's rows of (I + L)ᵀx = b.
    pub(super) fn backward(&self, b: &[f64], own: &mut [f64], others: &Others<f64>) {
        let (first, mut next) = (self.rows.start, 0.0);
        let rows = self.upper.starts.windows(2).zip(&self.adjacent[1..]).zip(&b[self.rows.clone()]);
        for (local, ((ends, adjacent), &b)) in rows.enumerate().rev() {
            let known =
                |j: usize| own.get(j.wrapping_sub(first)).copied().unwrap_or_else(|| others.get(j));
            next = self.upper.subtract(b, ends, known) - adjacent * next;
            own[local] = next;
        }
    }
}
