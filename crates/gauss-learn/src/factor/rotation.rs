//! Turning factors toward simple structure.

use gauss_core::faer::{Mat, MatRef};
use gauss_core::spectral::Eigen;
use gauss_core::{Cholesky, Convergence, Error, Outcome, Point, dense, random};

use super::climb::{Goal, Objective, climb, largest};

const GOAL: Goal = Goal { tolerance: 1e-8, max_iterations: 10_000 };

/// How factors are turned. Every choice gives the same covariance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rotation {
    /// ΛᵀΨ⁻¹Λ is diagonal.
    None,
    /// Uncorrelated factors that maximise the variance of the squared loadings, with each row
    /// scaled to unit length (Kaiser's normalisation).
    #[default]
    Varimax,
    /// Correlated factors fitted to the fourth powers of the varimax loadings, as R's `factanal`.
    Promax,
    /// Correlated factors that minimise the products of each row's squared loadings (direct
    /// quartimin), with no normalisation, as R's GPArotation.
    Oblimin,
}

/// The loadings are ΛU, and the factors have the correlations (UᵀU)⁻¹.
pub(super) struct Turn {
    pub(super) matrix: Mat<f64>,
    /// How the search ended, if it did not converge.
    pub(super) unfinished: Option<Convergence>,
}

impl Rotation {
    pub(super) fn is_oblique(self) -> bool {
        matches!(self, Self::Promax | Self::Oblimin)
    }

    /// The turn, with the factors by falling sum of squared loadings, each with a positive sum.
    pub(super) fn of(self, loadings: MatRef<f64>) -> Result<Turn, Error> {
        let k = loadings.ncols();
        let turn = match self {
            Self::Varimax if k > 1 => varimax(loadings),
            Self::Promax if k > 1 => varimax(loadings).and_then(|turn| promax(loadings, turn)),
            Self::Oblimin if k > 1 => oblimin(loadings),
            _ => Some(Turn { matrix: Mat::identity(k, k), unfinished: None }),
        };
        let Turn { matrix, unfinished } = turn.ok_or_else(|| {
            Error::Invalid(
                "the factors cannot be rotated, because one of them is empty: use fewer".into(),
            )
        })?;
        let turned = dense::product(loadings, matrix.as_ref());
        let sizes = Vec::from_iter(
            turned.col_iter().map(|column| (column.squared_norm_l2(), column.sum())),
        );
        let mut order = Vec::from_iter(0..k);
        order.sort_by(|&a, &b| sizes[b].0.total_cmp(&sizes[a].0));
        let entry = |i: usize, j: usize| matrix[(i, order[j])] * sizes[order[j]].1.signum();
        Ok(Turn { matrix: Mat::from_fn(k, k, entry), unfinished })
    }
}

fn varimax(loadings: MatRef<f64>) -> Option<Turn> {
    let (mut normalized, k) = (loadings.to_owned(), loadings.ncols());
    let lengths = dense::squared_row_norms(loadings).into_iter();
    let scale = Vec::from_iter(
        lengths.map(|squares| if squares > 0.0 { squares.sqrt().recip() } else { 0.0 }),
    );
    dense::scale_rows(normalized.as_mut(), &scale);
    best_turn(normalized.as_ref(), Mat::identity(k, k), |loadings| {
        (Varimax(loadings), vec![0.0; k * k])
    })
}

fn promax(loadings: MatRef<f64>, varimax: Turn) -> Option<Turn> {
    let mut simple = dense::product(loadings, varimax.matrix.as_ref());
    simple /= simple.norm_max();
    let target = Mat::from_fn(simple.nrows(), simple.ncols(), |i, j| {
        simple[(i, j)] * simple[(i, j)].abs().powi(3)
    });
    let mut fitted = dense::product(simple.transpose(), target.as_ref());
    Cholesky::new(dense::gram(simple.as_ref()).as_ref()).ok()?.solve(fitted.as_mut());
    let variances = Cholesky::new(dense::gram(fitted.as_ref()).as_ref()).ok()?.inverse_diagonal();
    dense::scale_columns(fitted.as_mut(), &Vec::from_iter(variances.into_iter().map(f64::sqrt)));
    Some(Turn { matrix: dense::product(varimax.matrix.as_ref(), fitted.as_ref()), ..varimax })
}

fn oblimin(loadings: MatRef<f64>) -> Option<Turn> {
    Cholesky::new(dense::gram(loadings).as_ref()).ok()?;
    let (k, scaled) = (loadings.ncols(), loadings / loadings.norm_max());
    let size = gauss_core::vector::norm(&dense::squared_row_norms(scaled.as_ref())).sqrt();
    let identity = Vec::from_iter((0..k * k).map(|at| f64::from(at % (k + 1) == 0)));
    best_turn((scaled / size).as_ref(), varimax(loadings)?.matrix, |loadings| {
        (Quartimin(loadings), identity.clone())
    })
}

/// The best maximum from the orthogonal turn `first`, and from random ones where those are cheap.
fn best_turn<O: Objective<Extra = Mat<f64>>>(
    loadings: MatRef<f64>,
    first: Mat<f64>,
    criterion: impl Fn(Mat<f64>) -> (O, Vec<f64>),
) -> Option<Turn> {
    let ((d, k), mut rng) = (loadings.shape(), random::seeded(0));
    let random = (0..(2_000_000 / ((d + 4 * k) * k * k)).min(3 * k).min(12)).filter_map(|_| {
        let noise = random::standard_normal(&mut rng, k * k);
        Some(Eigen::new(MatRef::from_column_major_slice(&noise, k, k)).ok()?.vectors)
    });
    let maxima = std::iter::once(first).chain(random).filter_map(|start| {
        let (mut objective, position) = criterion(dense::product(loadings, start.as_ref()));
        let (point, convergence) = climb(&mut objective, position, Vec::new(), GOAL)?;
        let unfinished = Some(convergence).filter(|_| convergence.outcome != Outcome::Converged);
        Some((
            point.value,
            Turn { matrix: dense::product(start.as_ref(), point.extra.as_ref()), unfinished },
        ))
    });
    maxima
        .reduce(|best, next| if next.0 > best.0 + 1e-9 { next } else { best })
        .map(|(_, turn)| turn)
}

/// A⁻¹, unless A is nearly singular.
fn inverse(matrix: MatRef<f64>) -> Option<Mat<f64>> {
    let mut inverse = matrix.transpose().to_owned();
    Cholesky::from_lower(dense::gram(matrix)).ok()?.solve(inverse.as_mut());
    Some(inverse)
}

fn point(
    position: Vec<f64>,
    value: f64,
    gradient: Mat<f64>,
    turn: Mat<f64>,
) -> Option<Point<Mat<f64>>> {
    let gradient = gradient.col_iter().flat_map(|column| column.iter().copied()).collect();
    value.is_finite().then_some(Point { position, value, gradient, extra: turn })
}

/// The criterion over Cayley's turns U = (I − S)⁻¹(I + S), for the skew part S of the position.
struct Varimax(Mat<f64>);

impl Objective for Varimax {
    type Extra = Mat<f64>;

    fn evaluate(&mut self, position: Vec<f64>, _: f64) -> Option<Point<Mat<f64>>> {
        let (d, k) = self.0.shape();
        let (free, identity) =
            (MatRef::from_column_major_slice(&position, k, k), Mat::<f64>::identity(k, k));
        let skew = (free - free.transpose()) * 0.25;
        let left = inverse((&identity - &skew).as_ref())?;
        let turn = dense::product(left.as_ref(), (&identity + &skew).as_ref());

        let (mut slopes, weight, mut value) =
            (dense::product(self.0.as_ref(), turn.as_ref()), 0.25 * k as f64 / d as f64, 0.0);
        for j in 0..k {
            let column = slopes.col_as_slice_mut(j);
            let mean = gauss_core::vector::dot_serial(column, column) / d as f64;
            column
                .iter_mut()
                .for_each(|loading| *loading *= 4.0 * weight * (*loading * *loading - mean));
        }
        let in_turn = dense::long_product(self.0.transpose(), slopes.as_ref());
        // The criterion is a quartic form in the turn.
        (0..k).for_each(|j| {
            value +=
                0.25 * gauss_core::vector::dot_serial(in_turn.col_as_slice(j), turn.col_as_slice(j))
        });
        let in_skew = dense::product(
            left.transpose(),
            dense::product(in_turn.as_ref(), (&turn + identity).transpose()).as_ref(),
        );
        point(position, value, (&in_skew - in_skew.transpose()) * 0.25, turn)
    }

    fn residual(_: &Point<Mat<f64>>, gradient: Vec<f64>) -> f64 {
        largest(gradient)
    }

    fn rounding(point: &Point<Mat<f64>>) -> f64 {
        1e-12 * point.value.max(1.0)
    }
}

/// Minus the criterion, over U = T⁻ᵀ, for the position T with its columns scaled to unit length.
struct Quartimin(Mat<f64>);

impl Objective for Quartimin {
    type Extra = Mat<f64>;

    fn evaluate(&mut self, position: Vec<f64>, _: f64) -> Option<Point<Mat<f64>>> {
        let k = self.0.ncols();
        let mut axes = MatRef::from_column_major_slice(&position, k, k).to_owned();
        let shrink = Vec::from_iter(axes.col_iter().map(|axis| axis.norm_l2().recip()));
        dense::scale_columns(axes.as_mut(), &shrink);
        let turn = inverse(axes.transpose())?;

        let loadings = dense::product(self.0.as_ref(), turn.as_ref());
        let squares = dense::squared_row_norms(loadings.as_ref());
        let slope = |i: usize, j: usize| {
            k as f64 * loadings[(i, j)] * (squares[i] - loadings[(i, j)].powi(2))
        };
        let moments = dense::long_product(
            Mat::from_fn(squares.len(), k, slope).transpose(),
            loadings.as_ref(),
        );
        let mut gradient = dense::product(turn.as_ref(), moments.as_ref());
        for j in 0..k {
            let (axis, column) = (axes.col_as_slice(j), gradient.col_as_slice_mut(j));
            gauss_core::vector::add_scaled(
                column,
                -gauss_core::vector::dot_serial(axis, column),
                axis,
            );
        }
        dense::scale_columns(gradient.as_mut(), &shrink);
        point(position, -0.25 * moments.diagonal().column_vector().sum(), gradient, turn)
    }

    fn residual(_: &Point<Mat<f64>>, gradient: Vec<f64>) -> f64 {
        largest(gradient)
    }

    fn rounding(point: &Point<Mat<f64>>) -> f64 {
        1e-12 * point.value.abs().max(1.0)
    }
}
