//! The number types that images decode to.

use crate::Number;

/// One channel of a decoded pixel: `u8` or `u16`. Both span the range from black to white.
///
/// ```
/// use feedrace::image::{Decoder, encode_png};
/// use feedrace::prelude::*;
///
/// let white = encode_png(&Dense::<u8>::new([1, 1, 1], [255])?)?;
/// assert_eq!(Decoder::new().decode::<u16>(&white)?.as_slice(), [65_535]);
/// # Result::<()>::Ok(())
/// ```
pub trait Sample: Number + Into<f32> + private::Sealed {}

impl Sample for u8 {}
impl Sample for u16 {}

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
