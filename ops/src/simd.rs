//! Plain loops, compiled for each width of vector and chosen at run time.

use fearless_simd::{Level, dispatch};

/// Runs `work` with the widest vectors that the processor has.
///
/// Only code that is inlined gains, so mark the closure `#[inline(always)]` and use `for` loops.
#[inline]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    dispatch!(Level::new(), _ => work())
}
