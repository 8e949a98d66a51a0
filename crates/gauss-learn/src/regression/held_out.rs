//! The exact residuals of each row when its group is left out, with no refitting.
//!
//! For the hat matrix H they are (I − H_GG)⁻¹ times the group's own residuals. Here
//! I − H = Q + U diag(λ / (s + λ)) Uᵀ, where Q projects off U and the constant. Both terms are
//! positive, and Q vanishes on wide data, so a tiny λ loses nothing to cancellation.

use std::ops::Range;

use gauss_core::faer::{Accum, Mat, MatMut, MatRef};
use gauss_core::{Cholesky, dense, parallel};

use super::spectrum::Spectrum;

/// A pivot within this multiple of U's error would leave fewer than five digits.
const DIGITS: f64 = 1e5;

pub(super) struct HeldOut<'a> {
    spectrum: &'a Spectrum,
    /// UᵀY.
    pub(super) projected: Mat<f64>,
    /// QY, the residuals of least squares.
    pub(super) outside: Mat<f64>,
    /// The diagonal of Q, with exact zeros.
    room: Vec<f64>,
    /// The rows in the order of their groups, and where each group ends.
    order: Vec<usize>,
    ends: Vec<usize>,
}

/// Whole groups that are worked on together.
struct Piece<'a> {
    rows: &'a [usize],
    left: Mat<f64>,
    groups: Vec<(Range<usize>, Shape)>,
}

/// What a group needs for every penalty.
enum Shape {
    Single,
    /// Q_GG.
    Small(Mat<f64>),
    /// B = [U_G, constant] and BᵀB, which is the smaller matrix.
    Large(Mat<f64>, Mat<f64>),
}

impl<'a> HeldOut<'a> {
    /// For centred outputs, and a label for each row unless each is its own group.
    pub(super) fn new(
        spectrum: &'a Spectrum,
        outputs: MatRef<f64>,
        groups: Option<&[usize]>,
    ) -> Self {
        let (left, n) = (spectrum.left.as_ref(), outputs.nrows());
        let projected = dense::long_product(left.transpose(), outputs);
        let (mut outside, mut room) = (Mat::zeros(n, outputs.ncols()), vec![0.0; n]);
        if !spectrum.is_complete() {
            outside.copy_from(outputs);
            dense::multiply(outside.as_mut(), Accum::Add, -1.0, left, projected.as_ref());
            for (i, squares) in dense::squared_row_norms(left).into_iter().enumerate() {
                match 1.0 - 1.0 / n as f64 - squares {
                    rest if rest > spectrum.accuracy => room[i] = rest,
                    _ => outside.row_mut(i).fill(0.0),
                }
            }
        }
        let (label, mut order) =
            (|i: usize| groups.map_or(i, |groups| groups[i]), Vec::from_iter(0..n));
        order.sort_by_key(|&i| label(i));
        let ends =
            (1..=n).filter(|&end| end == n || label(order[end]) != label(order[end - 1])).collect();
        Self { spectrum, projected, outside, room, order, ends }
    }

    /// The rows of each group.
    pub(super) fn groups(&self) -> Vec<&[usize]> {
        (0..self.ends.len()).map(|group| &self.order[self.start(group)..self.ends[group]]).collect()
    }

    fn start(&self, group: usize) -> usize {
        group.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// The mean squared residuals, penalties by outputs. They are NaN for a penalty at which the
    /// other rows do not determine the prediction of some group.
    pub(super) fn errors(&self, penalties: &[f64]) -> Mat<f64> {
        let outputs = self.projected.ncols();
        let parts = self.for_each_piece(|piece| {
            let (outside, mut sums) = (
                dense::pick_rows(self.outside.as_ref(), piece.rows),
                Mat::zeros(penalties.len(), outputs),
            );
            let mut residuals = outside.clone();
            for (at, &penalty) in penalties.iter().enumerate() {
                residuals.copy_from(&outside);
                let is_known = self
                    .solve(&piece, penalty, self.projected.as_ref(), residuals.as_mut())
                    .is_some();
                for j in 0..outputs {
                    let column = residuals.col_as_slice(j);
                    sums[(at, j)] = if is_known {
                        gauss_core::vector::dot_serial(column, column)
                    } else {
                        f64::NAN
                    };
                }
            }
            sums
        });
        parts.into_iter().fold(Mat::zeros(penalties.len(), outputs), |sum, part| sum + part)
            / self.order.len() as f64
    }

    /// Each output's residuals at its own penalty: held out, or at penalty zero, in the sample.
    pub(super) fn residuals(&self, penalties: &[f64]) -> Mat<f64> {
        let mut outputs = Vec::from_iter((0..penalties.len()).filter(|&j| penalties[j] > 0.0));
        outputs.sort_by(|&a, &b| penalties[a].total_cmp(&penalties[b]));
        let mut all = self.outside.clone();
        let projected = dense::pick_rows(self.projected.transpose(), &outputs);
        let parts = self.for_each_piece(|piece| {
            let (mut residuals, mut first) =
                (dense::submatrix(self.outside.as_ref(), piece.rows, &outputs), 0);
            for alike in outputs.chunk_by(|&a, &b| penalties[a] == penalties[b]) {
                let projected = projected.subrows(first, alike.len()).transpose();
                self.solve(
                    &piece,
                    penalties[alike[0]],
                    projected,
                    residuals.subcols_mut(first, alike.len()),
                );
                first += alike.len();
            }
            residuals
        });
        for (place, &j) in outputs.iter().enumerate() {
            let cells = parts.iter().flat_map(|part| part.col_as_slice(place));
            self.order.iter().zip(cells).for_each(|(&i, &cell)| all[(i, j)] = cell);
        }
        all
    }

    fn for_each_piece<T: Send>(&self, work: impl Fn(Piece) -> T + Sync) -> Vec<T> {
        let start = |group| self.start(group);
        let width = self.spectrum.left.ncols().clamp(64, 400);
        let pieces =
            parallel::balanced(self.ends.len(), |group| (self.ends[group] - start(group)) * width);
        parallel::map(pieces, |groups| {
            let first = start(groups.start);
            let rows = &self.order[first..start(groups.end)];
            let left = dense::pick_rows(self.spectrum.left.as_ref(), rows);
            let groups = groups.map(|group| start(group) - first..self.ends[group] - first);
            let groups = groups
                .map(|at| (at.clone(), self.shape(&rows[at.clone()], left.get(at, ..))))
                .collect();
            work(Piece { rows, left, groups })
        })
    }

    fn shape(&self, rows: &[usize], left: MatRef<f64>) -> Shape {
        let ((size, rank), share) = (left.shape(), 1.0 / self.order.len() as f64);
        if size == 1 {
            return Shape::Single;
        } else if size > rank + 1 {
            let basis =
                Mat::from_fn(
                    size,
                    rank + 1,
                    |i, j| if j < rank { left[(i, j)] } else { share.sqrt() },
                );
            let gram = dense::gram(basis.as_ref());
            return Shape::Large(basis, gram);
        }
        let inside = dense::gram(left.transpose());
        let entry = |i: usize, j: usize| match self.room[rows[i]] > 0.0 && self.room[rows[j]] > 0.0
        {
            true => f64::from(i == j) - share - inside[(i, j)],
            false => 0.0,
        };
        Shape::Small(Mat::from_fn(size, size, entry))
    }

    /// Turns a piece's rows of QY into its held-out residuals.
    fn solve(
        &self,
        piece: &Piece,
        penalty: f64,
        projected: MatRef<f64>,
        mut residuals: MatMut<f64>,
    ) -> Option<()> {
        let values = &self.spectrum.values;
        let mut weighted = piece.left.clone();
        dense::scale_columns(weighted.as_mut(), &self.spectrum.left_over(penalty));
        dense::multiply(residuals.as_mut(), Accum::Add, 1.0, weighted.as_ref(), projected);

        let least = DIGITS * self.spectrum.accuracy;
        let least_at = |i: usize| if self.room[piece.rows[i]] > 0.0 { least } else { 0.0 };
        let factor = |matrix: Mat<f64>, least: &dyn Fn(usize) -> f64| {
            let factor = Cholesky::from_lower(matrix).ok()?;
            (0..factor.lower().nrows())
                .all(|i| factor.lower()[(i, i)].powi(2) > least(i))
                .then_some(factor)
        };
        let mut scale = Vec::from_iter(piece.rows.iter().map(|&row| self.room[row]));
        for j in 0..values.len() {
            let terms = weighted.col_as_slice(j).iter().zip(piece.left.col_as_slice(j));
            scale.iter_mut().zip(terms).for_each(|(sum, (a, b))| *sum += a * b);
        }
        for (at, shape) in &piece.groups {
            let first = at.start;
            match shape {
                Shape::Single => {
                    scale[first] =
                        (scale[first] > least_at(first)).then_some(scale[first].recip())?;
                    continue;
                }
                Shape::Small(outside) => {
                    let (mut block, left) = (outside.clone(), piece.left.get(at.clone(), ..));
                    dense::multiply_lower(
                        block.as_mut(),
                        Accum::Add,
                        1.0,
                        weighted.get(at.clone(), ..),
                        left.transpose(),
                    );
                    factor(block, &|i| least_at(first + i))?
                        .solve(residuals.as_mut().get_mut(at.clone(), ..));
                }
                // Woodbury: (I − BDBᵀ)⁻¹ = I + BD^½(I − D^½BᵀBD^½)⁻¹D^½Bᵀ.
                Shape::Large(basis, gram) => {
                    let roots = Vec::from_iter(
                        values.iter().map(|value| (value / (value + penalty)).sqrt()).chain([1.0]),
                    );
                    let entry =
                        |i: usize, j: usize| f64::from(i == j) - roots[i] * gram[(i, j)] * roots[j];
                    let own = residuals.as_mut().get_mut(at.clone(), ..);
                    let mut pull = dense::product(basis.transpose(), own.as_ref());
                    dense::scale_rows(pull.as_mut(), &roots);
                    factor(Mat::from_fn(roots.len(), roots.len(), entry), &|_| least)?
                        .solve(pull.as_mut());
                    dense::scale_rows(pull.as_mut(), &roots);
                    dense::multiply(own, Accum::Add, 1.0, basis.as_ref(), pull.as_ref());
                }
            }
            scale[at.clone()].fill(1.0);
        }
        dense::scale_rows(residuals, &scale);
        Some(())
    }
}
