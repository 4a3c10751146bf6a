//! The numbers that can be added up, read from text or used as indices.

use half::{bf16, f16};

use crate::Number;
use crate::numerals::{parse_float, parse_integer};
use crate::primitive::convert;

/// An integer or a float: any [`Number`] but `bool`.
///
/// ```
/// use feedrace::{DType, Element, Numeric};
///
/// assert_eq!(<i32 as Numeric>::Mean::DTYPE, DType::Float64);
/// assert_eq!(<f32 as Numeric>::LOWEST, f32::MIN);
/// ```
pub trait Numeric: Number {
    /// The lowest finite value.
    const LOWEST: Self;
    /// The type of a mean: `f64` for an integer, and otherwise this type.
    type Mean: Numeric;
    /// The type that sums are kept in: `f32` for a half type, and otherwise this type.
    type Total: Numeric;

    #[doc(hidden)]
    fn wrapping_sum(self, other: Self) -> Self;
    #[doc(hidden)]
    fn from_numeral(text: &[u8]) -> Option<Self>;
}

/// A signed or unsigned integer, such as an index.
///
/// ```
/// use feedrace::{Dense, Integer, Result};
///
/// fn encode<I: Integer>(labels: &Dense<I>) -> Result<Dense<f32>> {
///     labels.one_hot(10)
/// }
/// assert_eq!(encode(&Dense::scalar(3_u8))?[3], 1.0);
/// # Result::<()>::Ok(())
/// ```
pub trait Integer: Numeric {}

/// An index as a `usize`. A negative one becomes too large for any tensor.
#[inline(always)]
pub(crate) fn position(index: impl Integer) -> usize {
    usize::try_from(convert::<_, u64>(index)).unwrap_or(usize::MAX)
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Integer for $integer {}

        impl Numeric for $integer {
            const LOWEST: Self = Self::MIN;
            type Mean = f64;
            type Total = Self;

            #[inline(always)]
            fn wrapping_sum(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn from_numeral(text: &[u8]) -> Option<Self> {
                parse_integer(text)?.try_into().ok()
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! floats {
    ($($float:ty: through $native:ty),*) => {$(
        impl Numeric for $float {
            const LOWEST: Self = Self::MIN;
            type Mean = Self;
            type Total = $native;

            #[inline(always)]
            fn wrapping_sum(self, other: Self) -> Self {
                self + other
            }

            #[inline(always)]
            fn from_numeral(text: &[u8]) -> Option<Self> {
                parse_float::<$native>(text).map(convert)
            }
        }
    )*};
}

floats!(f16: through f32, bf16: through f32, f32: through f32, f64: through f64);
