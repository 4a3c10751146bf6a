//! The number types that images decode to.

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
    pub trait Sealed: Sized {
        /// Keeps the high bits.
        fn from_u16(sample: u16) -> Self;

        /// `samples` themselves, if they are bytes.
        fn as_bytes(_samples: &mut [Self]) -> Option<&mut [u8]> {
            None
        }
    }

    impl Sealed for u8 {
        #[inline(always)]
        fn from_u16(sample: u16) -> Self {
            (sample >> 8) as u8
        }

        fn as_bytes(samples: &mut [Self]) -> Option<&mut [u8]> {
            Some(samples)
        }
    }

    impl Sealed for u16 {
        #[inline(always)]
        fn from_u16(sample: u16) -> Self {
            sample
        }
    }
}
