//! The model in units that give J a unit diagonal, where norms mean something.

use std::ops::Range;

use gauss_core::kernel::Size;
use gauss_core::{Error, Lanczos, definiteness, parallel, vector, with_size};

use crate::{Blocks, Model};

/// The operator D^-½ J D^-½, where D = diag J.
#[derive(Clone, Debug)]
pub struct UnitDiagonal<'a> {
    pub(crate) model: &'a Model,
    /// D^-½.
    pub(crate) scale: Vec<f64>,
}

impl<'a> UnitDiagonal<'a> {
    /// Fails, naming the variable, unless the diagonal is positive.
    pub fn new(model: &'a Model) -> Result<Self, Error> {
        let mut scale = model.diagonal();
        if let Some(index) = scale.iter().position(|&entry| entry <= 0.0) {
            return Err(Error::NotPositiveDefinite { variable: model.names.variable(index) });
        }
        parallel::update(&mut scale, |_, entry| *entry = entry.sqrt().recip());
        Ok(Self { model, scale })
    }

    /// D^-½ v.
    pub fn scaled(&self, v: &[f64]) -> Vec<f64> {
        parallel::from_fn(v.len().min(self.scale.len()), |i| v[i] * self.scale[i])
    }

    /// Sets `residual` to D^-½(h − Jμ) and returns its norm. All three have one entry per variable.
    pub fn residual(&self, potential: &[f64], mean: &[f64], residual: &mut [f64]) -> f64 {
        // At a stiff anchor the rounding of h can be many standard deviations, and no μ removes it.
        let finish = |row: usize, product: f64| match potential[row] - product {
            excess if excess.abs() <= 4.0 * f64::EPSILON * potential[row].abs() => 0.0,
            excess => excess * self.scale[row],
        };
        self.model.fill_row_sums(residual, |_, column, value| value * mean[column], finish);
        vector::norm(residual)
    }

    /// y = D^-½ J D^-½ x.
    pub(crate) fn apply(&self, x: &[f64], y: &mut [f64]) {
        let term = |_, column: usize, value: f64| value * self.scale[column] * x[column];
        self.model.fill_row_sums(y, term, |row, sum| sum * self.scale[row]);
    }

    /// What the rows of this operator say of its spectrum, in one pass over J.
    pub(crate) fn row_bounds(&self) -> RowBounds {
        let model = self.model;
        let of_piece = |nodes: &Range<usize>| {
            let rows = model.nodes.start(nodes.start)..model.nodes.start(nodes.end);
            with_size!(model.nodes.shared_length(), S => self.largest_sums(Blocks::<S>::new(model), rows))
        };
        let [symmetric, by_rows, length] =
            parallel::map(&model.pieces, of_piece).into_iter().fold([0.0; 3], larger);
        RowBounds {
            radius: symmetric.min(by_rows),
            slack: definiteness::slack(1.0, length as usize),
        }
    }

    /// The largest sums off the diagonal of this operator and of D⁻¹J, and the most entries.
    fn largest_sums(&self, blocks: Blocks<impl Size>, rows: Range<usize>) -> [f64; 3] {
        let scale = &self.scale;
        rows.fold([0.0; 3], |largest, row| {
            let (mut symmetric, mut plain, mut length) = (0.0, 0.0, 0);
            blocks.visit_variable(row, |column, value| {
                length += u32::from(value != 0.0);
                if column != row {
                    symmetric += value.abs() * scale[column];
                    plain += value.abs();
                }
            });
            larger(
                largest,
                [symmetric * scale[row], plain * scale[row] * scale[row], length.into()],
            )
        })
    }

    #[inline(always)]
    fn walk_weight(&self, row: usize, column: usize, value: f64) -> f64 {
        if row == column { 0.0 } else { value.abs() * self.scale[row] * self.scale[column] }
    }
}

pub(crate) struct RowBounds {
    /// An upper bound on the walk radius: the largest absolute row sum off the diagonal, of the
    /// operator or of the similar D⁻¹J.
    pub(crate) radius: f64,
    /// The largest slack of any variable on this scale.
    pub(crate) slack: f64,
}

#[inline(always)]
fn larger(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    std::array::from_fn(|i| a[i].max(b[i]))
}

impl Model {
    /// The spectral radius of |I − D^-½ J D^-½|, to within 5e-4 (relative, above 100).
    ///
    /// Below 1 the model is walk-summable, and belief propagation converges. It costs at most a
    /// few hundred products with J, and needs a positive diagonal.
    pub fn walk_radius(&self) -> Result<f64, Error> {
        const ACCURACY: f64 = 5e-4;
        let unit = UnitDiagonal::new(self)?;
        let (bound, n) = (unit.row_bounds().radius, self.variable_count());
        if bound == 0.0 || !bound.is_finite() {
            return Ok(bound);
        }
        let mut lanczos = Lanczos::new(vec![1.0; n]);
        loop {
            let grew = lanczos.step(|x, y| {
                let term = |i, j: usize, value| unit.walk_weight(i, j, value) / bound * x[j];
                self.fill_row_sums(y, term, |_, sum| sum);
            });
            let radius = bound * lanczos.largest_eigenvalue();
            // The Perron vector is not negative, so it holds at least 1/n of the start's weight.
            let beyond = radius + ACCURACY * (radius / 100.0).max(1.0);
            let is_ruled_out = lanczos.weight_above(beyond / bound) < 0.5 / n as f64;
            if !grew || bound <= beyond || is_ruled_out {
                return Ok(radius);
            }
        }
    }
}
