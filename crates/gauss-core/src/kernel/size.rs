//! Block sizes known at compile time or at run time.

/// The side of a block.
pub trait Size: Copy + Send + Sync {
    /// The side, if the type fixes it.
    const FIXED: Option<usize>;
    /// Room for one square block: on the stack when the size is fixed.
    type Buffer: Clone + Send + Sync;

    /// The size `side`, which a fixed type ignores.
    fn new(side: usize) -> Self;
    /// The side as a number.
    fn get(self) -> usize;
    /// A zeroed buffer.
    fn buffer(self) -> Self::Buffer;
    /// The entries of a buffer.
    fn entries(buffer: &Self::Buffer) -> &[f64];
    /// The entries of a buffer, for writing.
    fn entries_mut(buffer: &mut Self::Buffer) -> &mut [f64];
}

/// A size known at compile time.
#[derive(Clone, Copy, Debug)]
pub struct Fixed<const N: usize>;

impl<const N: usize> Size for Fixed<N> {
    const FIXED: Option<usize> = Some(N);
    type Buffer = [[f64; N]; N];

    #[inline(always)]
    fn new(_: usize) -> Self {
        Self
    }
    #[inline(always)]
    fn get(self) -> usize {
        N
    }
    #[inline(always)]
    fn buffer(self) -> Self::Buffer {
        [[0.0; N]; N]
    }
    #[inline(always)]
    fn entries(buffer: &Self::Buffer) -> &[f64] {
        buffer.as_flattened()
    }
    #[inline(always)]
    fn entries_mut(buffer: &mut Self::Buffer) -> &mut [f64] {
        buffer.as_flattened_mut()
    }
}

/// A size known at run time.
#[derive(Clone, Copy, Debug)]
pub struct Dynamic(pub usize);

impl Size for Dynamic {
    const FIXED: Option<usize> = None;
    type Buffer = Vec<f64>;

    #[inline(always)]
    fn new(side: usize) -> Self {
        Self(side)
    }
    #[inline(always)]
    fn get(self) -> usize {
        self.0
    }
    fn buffer(self) -> Self::Buffer {
        vec![0.0; self.0 * self.0]
    }
    #[inline(always)]
    fn entries(buffer: &Self::Buffer) -> &[f64] {
        buffer
    }
    #[inline(always)]
    fn entries_mut(buffer: &mut Self::Buffer) -> &mut [f64] {
        buffer
    }
}

/// Evaluates an expression with a type name bound to the [`Size`] that suits an `Option<usize>`:
/// the side that all blocks share, if they do.
///
/// ```
/// use gauss_core::{kernel::Size, with_size};
///
/// assert_eq!(with_size!(Some(3), S => S::FIXED), Some(3));
/// assert_eq!(with_size!(Some(40), S => S::FIXED), None);
/// ```
#[macro_export]
macro_rules! with_size {
    ($side:expr, $size:ident => $body:expr) => {
        $crate::with_size!(@among [1 2 3 4 6] $side, $size => $body)
    };
    (@among [$($n:literal)*] $side:expr, $size:ident => $body:expr) => {
        match $side {
            $(Some($n) => {
                type $size = $crate::kernel::Fixed<$n>;
                $body
            })*
            _ => {
                type $size = $crate::kernel::Dynamic;
                $body
            }
        }
    };
}
