//! What casts and raw bytes need to know about each type of number.

use half::{bf16, f16};

/// Holds any number exactly. Every cast passes through it, and the compiler removes the detour.
#[derive(Clone, Copy, Debug)]
pub enum Wide {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

/// The private half of [`Number`](crate::Number).
pub trait Primitive: Copy {
    fn to_wide(self) -> Wide;
    /// Wraps integers and rounds floats. The result means nothing unless [`Self::can_hold`].
    fn from_wide(wide: Wide) -> Self;
    /// False only for a float whose whole part is not a value of this integer type.
    #[inline(always)]
    fn can_hold(_: Wide) -> bool {
        true
    }
    /// These three take exactly `size_of::<Self>()` bytes.
    fn read_little_endian(bytes: &[u8]) -> Self;
    fn read_big_endian(bytes: &[u8]) -> Self;
    fn write_little_endian(self, bytes: &mut [u8]);
}

/// Rust's `as`, for any two numbers.
#[inline(always)]
pub(crate) fn convert<T: Primitive, U: Primitive>(value: T) -> U {
    U::from_wide(value.to_wide())
}

/// The whole part of a float of at most 64 whole bits, in two's complement.
///
/// `as` saturates, which keeps a loop from being vectorised.
#[inline(always)]
fn whole_part<const BITS: u32>(value: f64) -> u64 {
    /// Adding this leaves a whole number below 2^51 in the low bits of the sum.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    const WORD: f64 = (1_u64 << 32) as f64;
    let bits = |whole: f64| (whole + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits());
    if BITS <= 32 {
        return bits(value.trunc());
    }
    let high = (value / WORD).trunc();
    (bits(high) << 32).wrapping_add(bits((value - high * WORD).trunc()))
}

macro_rules! raw_bytes {
    () => {
        #[inline(always)]
        fn read_little_endian(bytes: &[u8]) -> Self {
            Self::from_le_bytes(bytes.try_into().expect("the bytes of one number"))
        }

        #[inline(always)]
        fn read_big_endian(bytes: &[u8]) -> Self {
            Self::from_be_bytes(bytes.try_into().expect("the bytes of one number"))
        }

        #[inline(always)]
        fn write_little_endian(self, bytes: &mut [u8]) {
            bytes.copy_from_slice(&self.to_le_bytes());
        }
    };
}

macro_rules! integers {
    ($Kind:ident: $($integer:ty),*) => {$(
        impl Primitive for $integer {
            #[inline(always)]
            fn to_wide(self) -> Wide {
                Wide::$Kind(self.into())
            }

            #[inline(always)]
            fn from_wide(wide: Wide) -> Self {
                match wide {
                    Wide::Signed(value) => value as Self,
                    Wide::Unsigned(value) => value as Self,
                    Wide::Float(value) => whole_part::<{ Self::BITS }>(value) as Self,
                }
            }

            #[inline(always)]
            fn can_hold(wide: Wide) -> bool {
                let Wide::Float(value) = wide else { return true };
                // Both limits are zero or powers of two, and so exact.
                (value.trunc() >= Self::MIN as f64) & (value < (Self::MAX as u128 + 1) as f64)
            }

            raw_bytes!();
        }
    )*};
}

integers!(Signed: i8, i16, i32, i64);
integers!(Unsigned: u8, u16, u32, u64);

macro_rules! floats {
    ($($float:ty: through $native:ty, $narrow:expr;)*) => {$(
        impl Primitive for $float {
            #[inline(always)]
            fn to_wide(self) -> Wide {
                Wide::Float(<$native>::from(self).into())
            }

            #[inline(always)]
            fn from_wide(wide: Wide) -> Self {
                $narrow(match wide {
                    Wide::Signed(value) => value as $native,
                    Wide::Unsigned(value) => value as $native,
                    Wide::Float(value) => value as $native,
                })
            }

            raw_bytes!();
        }
    )*};
}

// TensorFlow also rounds to `f32` on the way to a half type.
floats! {
    f16: through f32, f16::from_f32;
    bf16: through f32, bf16::from_f32;
    f32: through f32, f32::from;
    f64: through f64, f64::from;
}

impl Primitive for bool {
    #[inline(always)]
    fn to_wide(self) -> Wide {
        Wide::Unsigned(self.into())
    }

    #[inline(always)]
    fn from_wide(wide: Wide) -> Self {
        match wide {
            Wide::Signed(value) => value != 0,
            Wide::Unsigned(value) => value != 0,
            Wide::Float(value) => value != 0.0,
        }
    }

    #[inline(always)]
    fn read_little_endian(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }

    #[inline(always)]
    fn read_big_endian(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }

    #[inline(always)]
    fn write_little_endian(self, bytes: &mut [u8]) {
        bytes[0] = self.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_agrees_with_as<T>(value: f64)
    where
        T: Primitive + TryFrom<i128> + PartialEq + std::fmt::Debug,
    {
        let expected = T::try_from(value as i128).ok().filter(|_| !value.is_nan());
        let actual = T::can_hold(Wide::Float(value)).then(|| convert::<f64, T>(value));
        assert_eq!(actual, expected, "{value:?}");
    }

    #[test]
    fn floats_around_every_power_of_two_truncate_as_the_language_does() {
        let powers = (-2..70).map(|exponent| 2_f64.powi(exponent));
        let near = |x: f64| [x, x.next_down(), x.next_up(), x - 1.0, x + 0.5, x + 1.0, x * 1.37];
        for value in powers.flat_map(near).chain([f64::NAN, f64::INFINITY]).flat_map(|x| [x, -x]) {
            assert_agrees_with_as::<i8>(value);
            assert_agrees_with_as::<u8>(value);
            assert_agrees_with_as::<i32>(value);
            assert_agrees_with_as::<u32>(value);
            assert_agrees_with_as::<i64>(value);
            assert_agrees_with_as::<u64>(value);
        }
    }
}
