//! Every exact answer from one factor of a posterior.

use gauss_core::faer::Mat;
use gauss_core::vector::add_scaled;
use gauss_core::{Error, dense, parallel};
use sprs::{CsMat, CsMatView};

use crate::exact::Constrained;
use crate::{Marginals, Pattern, Posterior, constraints, ensure_memory};

/// A factored [`Posterior`]. Like that, it speaks of the prior's visible variables.
///
/// Beyond the sparse factor, k constraints or long measurements on n linked variables cost up to
/// 2k solves, O(nk²) operations and O(nk) memory. Parts of the model that nothing links count
/// separately, so one constraint on each of many components costs as little as one in all. Where
/// many short constraints are linked, each is instead substituted into J, as a dense block.
///
/// ```
/// use gauss_graph::{Evidence, Model};
///
/// let walk = Model::random_walk(50, 1, 4.0)?;
/// let posterior = walk.condition(&Evidence { sum_to_zero: true, ..Evidence::default() })?;
/// let solver = posterior.solver()?;
/// // Each step of the walk has the variance 1/4, whatever its level.
/// let ends = solver.covariance(&[0, 49])?;
/// assert!((ends[(0, 0)] + ends[(1, 1)] - 2.0 * ends[(0, 1)] - 49.0 / 4.0).abs() < 1e-10);
/// assert!(solver.sample(3, 0)?.matrix().row(2).sum().abs() < 1e-10);
/// # Ok::<(), gauss_graph::gauss_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Solver<'a> {
    pub(crate) posterior: &'a Posterior<'a>,
    pub(crate) exact: Constrained<'a>,
}

impl Posterior<'_> {
    /// Factors the posterior. It fails as [`crate::Factor::new`] does, but J need only be positive
    /// definite on the subspace that the constraints leave.
    pub fn solver(&self) -> Result<Solver<'_>, Error> {
        Ok(Solver { posterior: self, exact: Constrained::new(self, None)? })
    }

    /// As [`Posterior::solver`], with a `pattern` that was made from [`Posterior::model`] of a
    /// posterior that differs only in its numbers. Substituted constraints change the graph, which
    /// is then analysed afresh.
    pub fn solver_with(&self, pattern: &Pattern) -> Result<Solver<'_>, Error> {
        Ok(Solver { posterior: self, exact: Constrained::new(self, Some(pattern))? })
    }
}

impl Solver<'_> {
    /// The mean, for one solve.
    pub fn mean(&self) -> Result<Vec<f64>, Error> {
        Ok(self.posterior.restore_mean(self.exact.mean()?))
    }

    /// The exact marginals, for about twice the work of the factorisation.
    pub fn marginals(&self) -> Result<Marginals, Error> {
        self.posterior.restore_marginals(self.exact.marginals()?)
    }

    /// As [`Marginals::log_det`].
    pub fn log_det(&self) -> Result<f64, Error> {
        self.posterior.restore_log_det(self.exact.log_det())
    }

    /// As [`Marginals::rounding_error`].
    pub fn rounding_error(&self) -> f64 {
        self.exact.rounding_error
    }

    /// The covariance of any few `variables`, for one solve each.
    pub fn covariance(&self, variables: &[usize]) -> Result<Mat<f64>, Error> {
        let (count, n) = (variables.len(), self.posterior.prior.visible_count());
        variables.iter().try_for_each(|&variable| Error::check_index("variable", variable, n))?;
        let picks =
            CsMat::new((count, n), (0..=count).collect(), variables.to_vec(), vec![1.0; count]);
        self.covariance_of(picks.view())
    }

    /// The covariance BΣBᵀ of the linear combinations Bx, for one solve per row of B.
    pub fn covariance_of(&self, combinations: CsMatView<f64>) -> Result<Mat<f64>, Error> {
        const WHAT: &str = "the matrix of combinations";
        const BATCH: usize = 64;
        let (prior, count) = (self.posterior.prior, combinations.rows());
        prior.check_columns(WHAT, combinations.cols())?;
        let rows = constraints::equations(WHAT, combinations, &vec![0.0; count])?;
        let entries = (count as f64).powi(2) + (prior.variable_count() * count.min(BATCH)) as f64;
        ensure_memory("the covariance of this many variables", 8.0 * entries)?;
        let mut covariance = Mat::zeros(count, count);
        for batch in parallel::ranges(0..count, BATCH) {
            let width = batch.len();
            let mut images = vec![0.0; prior.variable_count() * width];
            for (lane, row) in rows[batch.clone()].iter().enumerate() {
                let free = row.terms.iter().filter(|term| self.posterior.known(term.0).is_none());
                free.for_each(|&(variable, weight)| images[variable * width + lane] = weight);
            }
            self.exact.solve_lanes(self.free_lanes(images.chunks_exact_mut(width)));
            for (column, row) in rows.iter().enumerate() {
                let target = &mut covariance.col_as_slice_mut(column)[batch.clone()];
                row.terms
                    .iter()
                    .for_each(|&(j, weight)| add_scaled(target, weight, &images[j * width..]));
            }
        }
        // A combination that the constraints fix can round to just below zero.
        (0..count).for_each(|i| covariance[(i, i)] = covariance[(i, i)].abs());
        dense::mirror_lower(covariance.as_mut());
        Ok(covariance)
    }

    /// Of one slice for each of the prior's variables, those of the variables that are not observed.
    pub(crate) fn free_lanes<'b>(
        &self,
        lanes: impl IntoIterator<Item = &'b mut [f64]>,
    ) -> Vec<&'b mut [f64]> {
        let free =
            lanes.into_iter().enumerate().filter(|(i, _)| self.posterior.known(*i).is_none());
        free.map(|(_, lane)| lane).collect()
    }
}
