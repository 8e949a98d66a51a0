//! The whole covariance matrix, a few columns at a time.

use gauss_core::{kernel, parallel};

use super::Factor;

/// The right-hand sides that share one pass over the factor. A row of them fits in registers.
const WIDTH: usize = 32;

type Row = [f64; WIDTH];

impl Factor<'_> {
    /// Calls `visit(j, column)` on every column of Σ = J⁻¹, in parallel, and returns the results in
    /// order. Each column costs about one multiplication per entry of the factor, and only a few
    /// are in memory at a time.
    pub fn map_covariance<T: Send>(&self, visit: impl Fn(usize, &[f64]) -> T + Sync) -> Vec<T> {
        let (variables, n) = (&self.analysis.variables, self.scale.len());
        // Consecutive places share most of their path to the root, which is all that the forward
        // pass touches.
        let groups =
            (parallel::GRAIN / self.analysis.panels.total().max(1)).max(n / (32 * WIDTH)).max(1);
        let pieces = parallel::map(parallel::ranges(0..n, groups * WIDTH), |piece| {
            let (mut rows, mut columns) = (vec![[0.0; WIDTH]; n], vec![0.0; 8 * n]);
            let mut results = Vec::new();
            for places in parallel::ranges(piece, WIDTH) {
                rows.fill([0.0; WIDTH]);
                places.clone().enumerate().for_each(|(lane, place)| {
                    rows[place][lane] = self.scale[variables[place] as usize]
                });
                kernel::vectorized(
                    #[inline(always)]
                    || self.solve_rows(&mut rows),
                );
                for (eighth, group) in variables[places].chunks(8).enumerate() {
                    for (row, &variable) in rows.iter().zip(variables) {
                        let (variable, lanes) =
                            (variable as usize, &row[8 * eighth..8 * eighth + 8]);
                        lanes.iter().enumerate().for_each(|(lane, value)| {
                            columns[lane * n + variable] = value * self.scale[variable]
                        });
                    }
                    results.extend(
                        group
                            .iter()
                            .zip(columns.chunks(n))
                            .map(|(&j, column)| (j, visit(j as usize, column))),
                    );
                }
            }
            results
        });
        let mut results: Vec<_> = pieces.into_iter().flatten().collect();
        results.sort_unstable_by_key(|&(j, _)| j);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Solves the scaled system for each lane of `rows`, which are by place.
    #[inline(always)]
    fn solve_rows(&self, rows: &mut [Row]) {
        let supernodes = &self.analysis.supernodes;
        for (index, supernode) in supernodes.iter().enumerate() {
            for (k, column) in self.panel(index).chunks_exact(supernode.side()).enumerate() {
                let place = supernode.columns().start + k;
                if rows[place].iter().fold(true, |all, &value| all & (value == 0.0)) {
                    continue;
                }
                let (mut solved, inverse) = (rows[place], column[k].recip());
                solved.iter_mut().for_each(|value| *value *= inverse);
                rows[place] = solved;
                let (own, later) = column[k + 1..].split_at(supernode.columns().len() - k - 1);
                for (entry, row) in own.iter().zip(&mut rows[place + 1..]) {
                    subtract(row, *entry, &solved);
                }
                for (entry, &row) in later.iter().zip(&supernode.rows) {
                    subtract(&mut rows[row as usize], *entry, &solved);
                }
            }
        }
        for (index, supernode) in supernodes.iter().enumerate().rev() {
            for (k, column) in self.panel(index).chunks_exact(supernode.side()).enumerate().rev() {
                let place = supernode.columns().start + k;
                let (mut sum, inverse) = (rows[place], column[k].recip());
                let (own, later) = column[k + 1..].split_at(supernode.columns().len() - k - 1);
                for (entry, row) in own.iter().zip(&rows[place + 1..]) {
                    subtract(&mut sum, *entry, row);
                }
                for (entry, &row) in later.iter().zip(&supernode.rows) {
                    subtract(&mut sum, *entry, &rows[row as usize]);
                }
                sum.iter_mut().for_each(|value| *value *= inverse);
                rows[place] = sum;
            }
        }
    }
}

#[inline(always)]
fn subtract(target: &mut Row, multiple: f64, source: &Row) {
    // Merged supernodes hold many zeros.
    if multiple != 0.0 {
        for lane in 0..WIDTH {
            target[lane] -= multiple * source[lane];
        }
    }
}
