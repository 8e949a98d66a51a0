//! Telling when a recursion of covariances has stopped moving.

/// The change, relative to the states' own scales, that counts as none.
pub(super) const SETTLED: f64 = 1e-13;
const FIRST_CHECK: usize = 12;

/// It compares the matrix with a copy from a third of the run ago, not from the last step. The
/// slower the recursion converges, the longer that span has grown, so a crawl is not taken for rest.
#[derive(Clone, Debug)]
pub(super) struct Watch {
    snapshot: Vec<f64>,
    next_check: usize,
}

impl Watch {
    pub(super) fn new(size: usize) -> Self {
        Self { snapshot: vec![0.0; size * size], next_check: FIRST_CHECK }
    }

    /// Whether [`Watch::has_settled`] should be asked after `run` like steps in a row.
    #[inline(always)]
    pub(super) fn is_due(&self, run: usize) -> bool {
        run == FIRST_CHECK || run == self.next_check
    }

    #[inline(always)]
    pub(super) fn has_settled(&mut self, run: usize, size: usize, matrix: &[f64]) -> bool {
        let matrix = &matrix[..size * size];
        let settled = run > FIRST_CHECK && is_unchanged(size, matrix, &self.snapshot);
        self.snapshot.copy_from_slice(matrix);
        self.next_check = run + run / 2;
        settled
    }
}

/// Whether two covariances are the same, on the scales of the first one's states.
#[inline(always)]
pub(super) fn is_unchanged(size: usize, matrix: &[f64], other: &[f64]) -> bool {
    is_close(size, [matrix, other], SETTLED, |i| matrix[i * size + i].abs())
}

/// Whether two covariances differ by at most a `share` of the scales that each `variance` sets.
#[inline(always)]
pub(super) fn is_close(
    size: usize,
    [one, other]: [&[f64]; 2],
    share: f64,
    variance: impl Fn(usize) -> f64,
) -> bool {
    let is_same = |i: usize, j: usize| {
        let difference = one[i * size + j] - other[i * size + j];
        difference.abs() <= share * variance(i).sqrt() * variance(j).sqrt()
    };
    (0..size).all(|i| (0..size).all(|j| is_same(i, j)))
}
