//! The number types that images decode to.

use bytemuck::Pod;

use crate::Number;

/// One channel of a decoded pixel: `u8` or `u16`. Both span the range from black to white.
///
/// ```
/// use feedrace::image::Sample;
///
/// assert_eq!((u8::WHITE, u16::WHITE), (255, 65_535));
/// ```
pub trait Sample: Number + Into<f32> + private::Sealed {
    /// The brightest value.
    const WHITE: Self;
}

impl Sample for u8 {
    const WHITE: Self = Self::MAX;
}

impl Sample for u16 {
    const WHITE: Self = Self::MAX;
}

mod private {
    pub trait Sealed: super::Pod {
        /// Keeps the high bits.
        fn from_u16(sample: u16) -> Self;
    }

    impl Sealed for u8 {
        #[inline(always)]
        fn from_u16(sample: u16) -> Self {
            (sample >> 8) as u8
        }
    }

    impl Sealed for u16 {
        #[inline(always)]
        fn from_u16(sample: u16) -> Self {
            sample
        }
    }
}

/// `samples` themselves, if they have the type `T`.
pub(super) fn as_type<T: Number + Pod, U: Number + Pod>(samples: &mut [U]) -> Option<&mut [T]> {
    (T::DTYPE == U::DTYPE).then(|| bytemuck::cast_slice_mut(samples))
}
