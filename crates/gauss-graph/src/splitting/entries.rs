//! The two layouts of a piece's entries. Rows and columns count from the start of their piece.

/// Some entries of each row, within the piece.
pub(super) struct Triangle {
    pub(super) starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Triangle {
    pub(super) fn new(rows: usize, capacity: usize) -> Self {
        let mut starts = Vec::with_capacity(rows + 1);
        starts.push(0);
        Self { starts, columns: Vec::with_capacity(capacity), values: Vec::with_capacity(capacity) }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, column: usize, value: f64) {
        self.columns.push(column as u32);
        self.values.push(value);
    }

    #[inline(always)]
    pub(super) fn end_row(&mut self) {
        self.starts.push(self.values.len() as u32);
    }

    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        (self.starts[row] as usize..self.starts[row + 1] as usize)
            .map(|at| (self.columns[at] as usize, self.values[at]))
    }

    pub(super) fn rescale(&mut self, scale: &[f64]) {
        for (ends, own) in self.starts.windows(2).zip(scale) {
            for entry in ends[0] as usize..ends[1] as usize {
                self.values[entry] *= own * scale[self.columns[entry] as usize];
            }
        }
    }

    /// `sum` less the product of x with the row that has these two `ends`.
    #[inline(always)]
    pub(super) fn subtract(&self, sum: f64, ends: &[u32], x: &[f64]) -> f64 {
        let values = &self.values[..self.columns.len()];
        (ends[0] as usize..ends[1] as usize)
            .fold(sum, |sum, at| sum - x[self.columns[at] as usize] * values[at])
    }
}

/// The entries between the piece and one other, as (row, column, value).
///
/// They are sorted by column, so even on a graph without locality the other piece is read in order,
/// and only the piece's own rows, which stay in cache, are visited at random.
#[derive(Clone, Default)]
pub(super) struct Tile(pub(super) Vec<(u32, u32, f64)>);

impl Tile {
    #[inline(always)]
    pub(super) fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.0.iter().map(|&(i, j, value)| (i as usize, j as usize, value))
    }

    pub(super) fn rescale(&mut self, rows: &[f64], columns: &[f64]) {
        self.0
            .iter_mut()
            .for_each(|(i, j, value)| *value *= rows[*i as usize] * columns[*j as usize]);
    }

    /// y += αTx.
    #[inline(always)]
    pub(super) fn add_product(&self, y: &mut [f64], alpha: f64, x: &[f64]) {
        self.entries().for_each(|(i, j, value)| y[i] += alpha * value * x[j]);
    }
}
