//! Factoring past weak pivots, by adding a weight to their diagonal entries.
//!
//! A pin is no jitter: it is as large as the entry itself, and `correction` takes it out again
//! exactly. So the choice of pins changes the cost and the rounding, but not the answer.

use faer::MatMut;
use faer::prelude::ReborrowMut;
use gauss_core::dense;

/// Columns of a front, each with a weight that was added to it.
pub(super) type Pins = Vec<(usize, f64)>;

/// Which pivots of a front, scaled to a diagonal near 1, get a pin.
#[derive(Clone, Copy)]
pub(super) struct Pinning {
    /// Pivots up to this are weak.
    pub(super) floor: f64,
    /// The most pins in one front.
    pub(super) most: usize,
    /// The least weight of a pin.
    pub(super) weight: f64,
}

impl Pinning {
    /// A pivot that is not positive ends the factorisation.
    pub(super) const NONE: Self = Self { floor: 0.0, most: 0, weight: 1.0 };

    #[inline(always)]
    pub(super) fn is_weak(self, pivot: f64) -> bool {
        pivot.is_nan() || pivot <= self.floor
    }

    /// Records a pin and returns its weight, or returns the column if it can have none.
    pub(super) fn pin(self, pins: &mut Pins, column: usize, weight: f64) -> Result<f64, usize> {
        if pins.len() >= self.most || !weight.is_finite() {
            return Err(column);
        }
        pins.push((column, weight));
        Ok(weight)
    }

    /// Factors a dense block in place, starting again after each pin.
    pub(super) fn factor(self, mut block: MatMut<f64>) -> Result<Pins, usize> {
        let mut pins = Pins::new();
        if self.most == 0 {
            return dense::factor_in_place(block).map(|()| pins);
        }
        let mut original = block.to_owned();
        loop {
            let failed = dense::factor_in_place(block.rb_mut()).err();
            let mut finished = 0..failed.unwrap_or(block.ncols());
            let Some(column) = finished.find(|&j| self.is_weak(block[(j, j)].powi(2))).or(failed)
            else {
                return Ok(pins);
            };
            // A pivot far below zero needs more than one try.
            let tried = pins.last().filter(|pin| pin.0 == column).map_or(0.0, |pin| pin.1);
            original[(column, column)] += self.pin(&mut pins, column, self.weight + 8.0 * tried)?;
            block.copy_from(&original);
        }
    }
}
