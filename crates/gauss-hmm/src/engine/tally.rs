//! The running counts of a filter, small enough to stay in registers.

#[derive(Clone, Copy)]
pub(super) struct Tally {
    /// The cells that count, and the product of their variances as `product` × exp(`logarithm`).
    pub(super) cells: usize,
    pub(super) product: f64,
    pub(super) logarithm: f64,
    /// The rows in a row with the same gaps, and whether P has settled under them.
    pub(super) run: usize,
    pub(super) is_steady: bool,
}

impl Tally {
    /// A logarithm costs more than a small step, so one is taken only before the product overflows.
    #[inline(always)]
    pub(super) fn count(&mut self, variance: f64) {
        let product = self.product * variance;
        self.cells += 1;
        if (1e-200..1e200).contains(&product) {
            self.product = product;
        } else {
            (self.logarithm, self.product) =
                (self.logarithm + self.product.ln() + variance.ln(), 1.0);
        }
    }
}
