//! Algebra on small blocks, for the inner loops of the other gauss crates.
//!
//! Each kernel has one body, generic over a [`Size`]. With [`Fixed`] sizes the compiler unrolls it
//! and keeps blocks in registers; with [`Dynamic`] it serves every other size. Choose once per
//! pass with [`with_size!`](crate::with_size).
//!
//! Blocks are row-major slices, and a slice that is too short is a bug that panics. Of a symmetric
//! block, kernels read only the lower triangle.

mod block;
mod size;

pub use block::{factor, invert, log_det, multiply_add, solve, transmit};
pub use size::{Dynamic, Fixed, Size};

/// Runs `work` compiled for AVX2 if this processor has it. Only code that is inlined into `work`
/// gains, so mark the closure `#[inline(always)]`. Results do not change. Blocks this small gain
/// nothing from AVX-512, and a third copy of every kernel would slow the build.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        return simd.vectorize(work);
    }
    work()
}
