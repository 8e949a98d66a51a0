//! The recursions.
//!
//! The prior is kept out of them, after de Jong. The first state is μ + Xδ, and the filter starts
//! from P = 0 with the columns of X beside the means, while `start` gathers what the data say of δ.
//! Once that is safe, δ is folded into P. Cells are taken one at a time, so no matrix is inverted,
//! and `sensors` first makes correlated ones independent. `backward` smooths in the (r, N) form from
//! the filtered moments, recomputing each row's gains so that none are stored.
//!
//! Series with the same gaps share P, and their means are so many more columns. States are padded
//! with zeros to one of a few sizes, for which `kernels` is compiled; larger ones use `blocked`. Once
//! `steady` finds that the covariances have settled, `cruise` takes over. `stretches` shares one long
//! series among threads.

mod backward;
mod blocked;
mod careful;
mod cruise;
mod decorrelated;
mod detail;
mod forward;
mod kernels;
mod packed;
mod rebase;
mod record;
mod seam;
mod sensors;
mod start;
mod steady;
mod step;
mod step_back;
mod stretches;
mod tally;
mod unfolded;

pub(crate) use backward::smooth;
pub(crate) use detail::{Detail, Disturbance};
pub(crate) use forward::{Forward, forward};
pub(crate) use packed::Packed;
pub(crate) use record::{Keep, Record};
pub(crate) use sensors::Rows;
pub(crate) use stretches::in_stretches;

/// The padded sizes with kernels of their own. [`with_padded_size`] lists them too.
const FIXED_SIZES: [usize; 6] = [1, 2, 4, 6, 8, 12];

/// Evaluates an expression with the size of a model's padded state, in the widest instructions.
macro_rules! with_padded_size {
    ($side:expr, $size:ident => $body:expr) => {
        gauss_core::with_size!(@among [1 2 4 6 8 12] Some($side), S => {
            let $size = <S as gauss_core::kernel::Size>::new($side);
            if const { matches!(<S as gauss_core::kernel::Size>::FIXED, Some(..4)) } {
                $body
            } else {
                gauss_core::kernel::vectorized(#[inline(always)] || $body)
            }
        })
    };
}
use with_padded_size;
