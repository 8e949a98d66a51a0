//! The preconditioner of conjugate gradients: incomplete Cholesky that changes only the diagonal.
//!
//! Scaled by its pivots, the matrix is Δ + L + Lᵀ + X, and the preconditioner is (I + L)(I + L)ᵀ.
//! By Eisenstat's trick, the preconditioned operator then costs one pass over the matrix, as a
//! plain product does.
//!
//! Rows are cut into *pieces*, and a *stage* of consecutive pieces is swept in parallel. X holds
//! the entries between pieces of one stage, which the preconditioner therefore leaves out.

use std::ops::Range;

use gauss_core::{Error, parallel};

use crate::{UnitDiagonal, ensure_memory};

const PIECES_PER_STAGE: usize = 8;
const MOST_PIECES: usize = 48;
const LEAST_ROWS: usize = 1 << 16;

/// The share of the dropped fill that is moved to the diagonal, which helps with smooth errors.
const COMPENSATION: f64 = 0.95;
/// Any positive pivots are valid. This one is over-relaxation by nearly 2.
const LEAST_PIVOT: f64 = 0.52;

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
    fn row(&self, local: usize) -> impl DoubleEndedIterator<Item = (usize, f64)> {
        let range = self.starts[local] as usize..self.starts[local + 1] as usize;
        let entries = self.columns[range.clone()].iter().zip(&self.values[range]);
        entries.map(|(&column, &value)| (column as usize, value))
    }
}

struct Piece {
    rows: Range<usize>,
    lower: Entries,
    upper: Entries,
    /// Row within the piece, column and value.
    crossing: Vec<(u32, u32, f64)>,
}

impl Piece {
    fn new(unit: &UnitDiagonal, rows: Range<usize>, stage: Range<usize>) -> Self {
        let half = unit.model.entry_count() * rows.len() / unit.scale.len() / 2;
        let (mut lower, mut upper) =
            (Entries::new(rows.len(), half), Entries::new(rows.len(), half));
        let mut crossing = Vec::new();
        for (row, local) in rows.clone().zip(0..) {
            unit.model.visit_row(row, |column, value| {
                if column == row || value == 0.0 {
                } else if rows.contains(&column) || !stage.contains(&column) {
                    let side = if column < row { &mut lower } else { &mut upper };
                    side.columns.push(column as u32);
                    side.values.push(value);
                } else {
                    crossing.push((local, column as u32, value));
                }
            });
            lower.starts.push(lower.values.len() as u32);
            upper.starts.push(upper.values.len() as u32);
        }
        Self { rows, lower, upper, crossing }
    }

    /// Finds each row's inverse pivot from those of earlier rows of this piece.
    fn find_pivots(&self, scale: &[f64], inverse_pivots: &mut [f64]) {
        let first = self.rows.start;
        // For each row, the sum of its negative entries above the diagonal.
        let mut attraction = Vec::with_capacity(self.rows.len());
        for (local, row) in self.rows.clone().enumerate() {
            let mut pivot = 1.0_f64;
            for (column, value) in self.lower.row(local).filter(|entry| entry.0 >= first) {
                let value = value * scale[row] * scale[column];
                let fill = value.min(0.0) * (attraction[column - first] - value);
                pivot -= (value * value + COMPENSATION * fill) * inverse_pivots[column - first];
            }
            inverse_pivots[local] = pivot.max(LEAST_PIVOT).recip();
            let negative = self.upper.row(local).filter(|entry| entry.1 < 0.0);
            attraction.push(scale[row] * negative.map(|(j, value)| value * scale[j]).sum::<f64>());
        }
    }

    fn rescale(&mut self, scale: &[f64]) {
        let own = &scale[self.rows.clone()];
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
}

/// D^-½JD^-½, preconditioned on both sides.
pub(crate) struct Splitting {
    pieces: Vec<Piece>,
    /// Δ, the inverse pivots.
    diagonal: Vec<f64>,
    /// The result of the latest backward sweep.
    swept: Vec<f64>,
}

impl Splitting {
    pub(crate) fn new(unit: &UnitDiagonal) -> Result<Self, Error> {
        let n = unit.scale.len();
        let bytes = 12.0 * unit.model.entry_count() as f64 + 64.0 * n as f64;
        ensure_memory("the iteration for the means", bytes)?;
        let length = n.div_ceil(n.div_ceil(LEAST_ROWS).clamp(1, MOST_PIECES)).max(1);
        let (mut diagonal, mut swept) = (vec![0.0; n], vec![0.0; n]);
        let stage_length = length * PIECES_PER_STAGE;
        let targets = diagonal.chunks_mut(length).zip(swept.chunks_mut(length));
        let mut pieces = parallel::map(
            parallel::ranges(0..n, length).zip(targets),
            |(rows, (diagonal, scale))| {
                let first = rows.start - rows.start % stage_length;
                let piece = Piece::new(unit, rows.clone(), first..first + stage_length);
                piece.find_pivots(&unit.scale, diagonal);
                for ((scale, inverse), row) in scale.iter_mut().zip(diagonal).zip(rows) {
                    *scale = unit.scale[row] * inverse.sqrt();
                }
                piece
            },
        );
        parallel::map(&mut pieces, |piece| piece.rescale(&swept));
        Ok(Self { pieces, diagonal, swept })
    }

    /// The right-hand side (I + L)⁻¹Δ^½ b of the preconditioned system.
    pub(crate) fn precondition(&self, b: &[f64]) -> Vec<f64> {
        let mut result = vec![0.0; b.len()];
        forward(&self.pieces, &mut result, |piece, own| {
            own.iter_mut()
                .zip(piece.rows.clone())
                .for_each(|(x, i)| *x = b[i] * self.diagonal[i].sqrt());
        });
        result
    }

    /// Sets `x` to Δ^½(I + L)⁻ᵀy, the solution of the original system.
    pub(crate) fn recover(&self, y: &[f64], x: &mut [f64]) {
        backward(&self.pieces, y, x);
        parallel::update(x, |i, x| *x *= self.diagonal[i].sqrt());
    }

    /// y = t + (I + L)⁻¹(x + (Δ − 2I + X)t), where t = (I + L)⁻ᵀx.
    pub(crate) fn apply(&mut self, x: &[f64], y: &mut [f64]) {
        backward(&self.pieces, x, &mut self.swept);
        let (t, diagonal) = (&self.swept[..], &self.diagonal[..]);
        forward(&self.pieces, y, |piece, own| {
            let rows = piece.rows.clone();
            let terms = x[rows.clone()].iter().zip(&diagonal[rows.clone()]).zip(&t[rows]);
            own.iter_mut().zip(terms).for_each(|(y, ((x, d), t))| *y = x + (d - 2.0) * t);
            for &(local, column, value) in &piece.crossing {
                own[local as usize] += value * t[column as usize];
            }
        });
        parallel::update(y, |i, y| *y += t[i]);
    }
}

/// Solves (I + L)y = b, where `fill` writes each piece's part of b.
fn forward(pieces: &[Piece], y: &mut [f64], fill: impl Fn(&Piece, &mut [f64]) + Sync) {
    for stage in pieces.chunks(PIECES_PER_STAGE) {
        let (earlier, rest) = y.split_at_mut(stage[0].rows.start);
        let parts = parallel::split(rest, stage.iter().map(|piece| piece.rows.len()));
        parallel::map(stage.iter().zip(parts), |(piece, own)| {
            fill(piece, own);
            let first = piece.rows.start;
            for local in 0..own.len() {
                let known =
                    |j: usize| *own.get(j.wrapping_sub(first)).unwrap_or_else(|| &earlier[j]);
                own[local] =
                    piece.lower.row(local).fold(own[local], |sum, (j, a)| sum - a * known(j));
            }
        });
    }
}

/// Solves (I + L)ᵀx = b.
fn backward(pieces: &[Piece], b: &[f64], x: &mut [f64]) {
    for stage in pieces.chunks(PIECES_PER_STAGE).rev() {
        let end = stage[stage.len() - 1].rows.end;
        let (rest, later) = x.split_at_mut(end);
        let lengths = stage.iter().map(|piece| piece.rows.len());
        let parts = parallel::split(&mut rest[stage[0].rows.start..], lengths);
        parallel::map(stage.iter().zip(parts), |(piece, own)| {
            let first = piece.rows.start;
            for (local, &b) in b[piece.rows.clone()].iter().enumerate().rev() {
                let known = |j: usize| *own.get(j - first).unwrap_or_else(|| &later[j - end]);
                // The nearest entry was solved last, so it is needed last.
                own[local] = piece.upper.row(local).rfold(b, |sum, (j, a)| sum - a * known(j));
            }
        });
    }
}
