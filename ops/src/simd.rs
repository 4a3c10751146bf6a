//! Plain loops, compiled for each width of vector and chosen at run time.

use fearless_simd::{Level, dispatch};

pub(crate) use crate::memory::CACHE_LINE;

/// Runs `work` with the widest vectors that the processor has.
///
/// Only code that is inlined gains, so mark the closure `#[inline(always)]` and use `for` loops.
#[inline]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    dispatch!(Level::new(), _ => work())
}

/// Starts fetching `len` values from `start`, which need not be valid.
///
/// Unlike [`crate::memory::prefetch`], it leaves other cores their copies of a shared table.
#[inline]
pub fn prefetch_shared<T>(start: *const T, len: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline]
            fn fetch(_sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        if let Some(sse2) = Level::baseline().as_sse2() {
            for offset in (0..len * size_of::<T>()).step_by(CACHE_LINE) {
                fetch(sse2, start.cast::<i8>().wrapping_add(offset));
            }
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, len);
}
