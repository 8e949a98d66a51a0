//! Sparse symmetric matrices on one component, such as its precision Θ.

use gauss_core::faer::Mat;
use gauss_core::{Cholesky, parallel};
use gauss_graph::sprs::CsMat;
use gauss_graph::{Factor, Model};

use super::column::Regression;
use super::problem::Problem;
use super::sweep::Iterate;
use crate::square::Square;

/// Below this size, or above this mean degree, the factor is as good as dense.
const SPARSE_SIZE: usize = 150;
const SPARSE_DEGREE: usize = 30;

/// A symmetric matrix by its columns: sorted (row, value) pairs of both triangles and the diagonal.
#[derive(Clone, Debug, Default)]
pub(super) struct Symmetric(pub(super) Vec<Vec<(u32, f64)>>);

impl Symmetric {
    /// The sum of entries that each stand for themselves and their mirror image.
    pub(super) fn from_entries(
        size: usize,
        entries: impl Iterator<Item = (usize, usize, f64)>,
    ) -> Self {
        let mut columns = vec![Vec::with_capacity(size.min(32)); size];
        for (i, j, value) in entries {
            columns[j].push((i as u32, value));
            if i != j {
                columns[i].push((j as u32, value));
            }
        }
        for column in &mut columns {
            // The sort is stable, so mirror images add up in the same order.
            column.sort_by_key(|entry: &(u32, f64)| entry.0);
            column.dedup_by(|later, first| {
                let is_repeat = later.0 == first.0;
                first.1 += if is_repeat { later.1 } else { 0.0 };
                is_repeat
            });
            column.retain(|entry| entry.1 != 0.0);
        }
        Self(columns)
    }

    /// Each pair has two estimates, one from each regression. They are averaged, or the entry is
    /// zero if a penalty took either to zero.
    pub(super) fn from_regressions(problem: &Problem, regressions: &[Regression]) -> Self {
        // Columns are visited in order, so each meets its mirror images in order too.
        let mut cursors = vec![0; regressions.len()];
        let column = |(regression, j): (&Regression, u32)| {
            let mut column = Vec::with_capacity(regression.terms.len() + 1);
            for &(i, own) in &regression.terms {
                let (other, cursor) = (&regressions[i as usize], &mut cursors[i as usize]);
                while other.terms.get(*cursor).is_some_and(|term| term.0 < j) {
                    *cursor += 1;
                }
                if let Some(&(_, mirror)) = other.terms.get(*cursor).filter(|term| term.0 == j) {
                    let value = -0.5
                        * (own / regression.residual_variance + mirror / other.residual_variance);
                    let is_kept = own * mirror > 0.0
                        || (value != 0.0 && problem.penalty(i as usize, j as usize) == 0.0);
                    column.extend(is_kept.then_some((i, value)));
                }
            }
            column.insert(
                column.partition_point(|entry| entry.0 < j),
                (j, regression.residual_variance.recip()),
            );
            column
        };
        Self(regressions.iter().zip(0..).map(column).collect())
    }

    pub(super) fn size(&self) -> usize {
        self.0.len()
    }

    /// The entries (row, column, value) on and below the diagonal.
    pub(super) fn lower(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.0.iter().enumerate().flat_map(|(j, column)| {
            column[column.partition_point(|entry| (entry.0 as usize) < j)..]
                .iter()
                .map(move |&(i, value)| (i as usize, j, value))
        })
    }

    pub(super) fn diagonal(&self, j: usize) -> f64 {
        self.0[j]
            .binary_search_by_key(&(j as u32), |entry| entry.0)
            .map_or(0.0, |at| self.0[j][at].1)
    }

    /// Calls `visit(j, column)` on each column of the inverse, and also returns log det, unless the
    /// matrix is not positive definite.
    pub(super) fn map_inverse<T: Send>(
        &self,
        visit: impl Fn(usize, &[f64]) -> T + Sync,
    ) -> Option<(Vec<T>, f64)> {
        let (p, entries) = (self.size(), self.0.iter().map(Vec::len).sum::<usize>());
        if p >= SPARSE_SIZE && entries <= SPARSE_DEGREE * p {
            let starts = std::iter::once(0).chain(self.0.iter().scan(0, |end, column| {
                *end += column.len();
                Some(*end)
            }));
            let (rows, values) =
                self.0.iter().flatten().map(|&(i, value)| (i as usize, value)).unzip();
            let model = Model::from_sparse(
                CsMat::new((p, p), starts.collect(), rows, values).view(),
                vec![0.0; p],
            )
            .ok()?;
            let factor = Factor::new(&model).ok()?;
            return Some((factor.map_covariance(visit), factor.log_det()));
        }
        let mut lower = Mat::zeros(p, p);
        self.lower().for_each(|(i, j, value)| lower[(i, j)] = value);
        let factor = Cholesky::from_lower(lower).ok()?;
        let inverse = factor.inverse();
        let visit_all = |columns: std::ops::Range<usize>| {
            Vec::from_iter(columns.map(|j| visit(j, inverse.col_as_slice(j))))
        };
        Some((
            parallel::map(parallel::balanced(p, |_| p / 2), visit_all)
                .into_iter()
                .flatten()
                .collect(),
            factor.log_det(),
        ))
    }

    /// The state of an ascent on the `kept` variables, in increasing order, that this precision implies.
    pub(super) fn to_iterate(&self, kept: &[usize]) -> Option<Iterate> {
        let mut local = vec![None; self.size()];
        kept.iter().zip(0..).for_each(|(&variable, at)| local[variable] = Some(at));
        let (columns, _) = self.map_inverse(|j, column| {
            local[j].map_or_else(Vec::new, |_| kept.iter().map(|&i| column[i]).collect())
        })?;
        let regression = |&j: &usize| {
            let residual_variance = self.diagonal(j).recip();
            let others = self.0[j].iter().filter(|entry| entry.0 as usize != j);
            let terms = others
                .filter_map(|&(i, value)| Some((local[i as usize]?, -value * residual_variance)));
            Regression { terms: terms.collect(), residual_variance }
        };
        let covariance = Square::from_fn(kept.len(), |i, j| columns[kept[j]][i]);
        Some(Iterate { covariance, regressions: kept.iter().map(regression).collect() })
    }
}
