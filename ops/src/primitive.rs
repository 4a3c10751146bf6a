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

/// The fraction bits that an `f32` has and an `f16` lacks.
const EXTRA_BITS: u32 = f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS;
/// The gap between the exponent biases of the two types, where an `f32` keeps its exponent.
const BIAS_GAP: u32 = ((f32::MAX_EXP - f16::MAX_EXP) as u32) << (f32::MANTISSA_DIGITS - 1);
/// The last bit of this `f32` is worth as much as that of a subnormal `f16`.
const SUBNORMAL_SHIFT: f32 = 0.5;

/// `f16::to_f32` with no check of the processor for each value, so that loops vectorise.
#[inline(always)]
fn widen_f16(value: f16) -> f32 {
    let (sign, size) = (u32::from(value.to_bits() & 0x8000), u32::from(value.to_bits() & 0x7fff));
    let size = if size < f16::MIN_POSITIVE.to_bits().into() {
        (f32::from_bits(SUBNORMAL_SHIFT.to_bits() + size) - SUBNORMAL_SHIFT).to_bits()
    } else if size < f16::INFINITY.to_bits().into() {
        (size << EXTRA_BITS) + BIAS_GAP
    } else {
        size << EXTRA_BITS | f32::INFINITY.to_bits()
    };
    f32::from_bits(sign << 16 | size)
}

/// `f16::from_f32`, likewise.
#[inline(always)]
fn narrow_to_f16(value: f32) -> f16 {
    let (sign, size) = (value.to_bits() >> 16 & 0x8000, value.abs());
    let size = if size < const { f16::MIN_POSITIVE.to_f32_const() } {
        (size + SUBNORMAL_SHIFT).to_bits() - SUBNORMAL_SHIFT.to_bits()
    } else if size.is_nan() {
        f16::NAN.to_bits().into()
    } else {
        let to_even = (1 << (EXTRA_BITS - 1)) - 1 + (size.to_bits() >> EXTRA_BITS & 1);
        ((size.to_bits() - BIAS_GAP + to_even) >> EXTRA_BITS).min(f16::INFINITY.to_bits().into())
    };
    f16::from_bits((sign | size) as u16)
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
    ($($float:ty: through $native:ty, $widen:expr, $narrow:expr;)*) => {$(
        impl Primitive for $float {
            #[inline(always)]
            fn to_wide(self) -> Wide {
                Wide::Float($widen(self).into())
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
    f16: through f32, widen_f16, narrow_to_f16;
    bf16: through f32, f32::from, bf16::from_f32;
    f32: through f32, f32::from, f32::from;
    f64: through f64, f64::from, f64::from;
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
    fn every_f16_and_every_tie_converts_as_the_half_crate_does() {
        let assert_same = |ours: f32, theirs: f32| {
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
        };
        for half in (0..=u16::MAX).map(f16::from_bits) {
            assert_same(widen_f16(half), half.to_f32());
            let next = f16::from_bits(half.to_bits().wrapping_add(1));
            let tie = half.to_f32().midpoint(next.to_f32().clamp(-65536.0, 65536.0));
            for value in [half.to_f32(), tie.next_down(), tie, tie.next_up(), tie * 1e9] {
                assert_same(narrow_to_f16(value).to_f32(), f16::from_f32(value).to_f32());
            }
        }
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
