//! Numbers written as text.

use std::hint::select_unpredictable;

use fast_float2::FastFloat;

use crate::primitive::{Primitive, convert};

/// Whether the text is negative, and the rest of it.
#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    let first = text.first().copied();
    let (minus, plus) = (first == Some(b'-'), first == Some(b'+'));
    (minus, &text[usize::from(minus | plus)..])
}

/// A sign and decimal digits, whose magnitude fits in 64 bits.
#[inline(always)]
pub fn parse_integer(text: &[u8]) -> Option<i128> {
    let (negative, digits) = split_sign(text);
    let magnitude = match Digits::load(digits) {
        Some(digits) => digits.value(),
        None => parse_digits(digits),
    };
    magnitude.map(i128::from).map(|value| select_unpredictable(negative, -value, value))
}

/// The plain twin of [`Digits`].
#[inline]
fn parse_digits(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0_u64, |sum, &byte| {
        sum.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into())
    })
}

/// A decimal or hexadecimal float, an infinity or NaN.
#[inline(always)]
pub(crate) fn parse_float<T: FastFloat + Primitive>(text: &[u8]) -> Option<T> {
    match parse_short_decimal(text) {
        Some(value) => Some(convert(value)),
        None => fast_float2::parse(text).ok().or_else(|| parse_hexadecimal(text).map(convert)),
    }
}

/// The `f32` nearest to a numeral, as `parse_float` reads it.
#[inline(always)]
pub fn parse_f32(text: &[u8]) -> Option<f32> {
    parse_float(text)
}

/// A numeral such as `-12.625`, if one division gives both its `f64` and its `f32`.
#[inline(always)]
fn parse_short_decimal(text: &[u8]) -> Option<f64> {
    const SCALES: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    const BITS_PAST_F32: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let (negative, digits) = split_sign(text);
    let (digits, decimals) = Digits::load(digits)?.without_point()?;
    // Fifteen digits at most, so both sides of the division are exact.
    let bits = (digits.value()? as i64 as f64 / SCALES[decimals]).to_bits();
    // Halfway between two `f32`s, a second rounding could go the wrong way.
    let is_halfway = bits.trailing_zeros() == BITS_PAST_F32 - 1;
    (!is_halfway).then(|| f64::from_bits(bits | u64::from(negative) << 63))
}

/// Four to sixteen digits, one in each byte with the last one lowest, to be read all at once.
#[derive(Clone, Copy)]
struct Digits(u128);

impl Digits {
    const EACH_BYTE: u128 = u128::MAX / 0xff;

    #[inline(always)]
    fn load(text: &[u8]) -> Option<Self> {
        const ZEROS: u64 = u64::from_be_bytes(*b"00000000");
        // Each text is covered by two loads, which may overlap.
        let (high, low) = match text.len() {
            len @ 4..=8 => {
                let [head, tail] = [text.first_chunk()?, text.last_chunk()?]
                    .map(|&four| u64::from(u32::from_be_bytes(four) ^ ZEROS as u32));
                (0, head << (8 * (len - 4)) | tail)
            }
            len @ 9..=16 => {
                let [head, tail] = [text.first_chunk()?, text.last_chunk()?]
                    .map(|&eight| u64::from_be_bytes(eight) ^ ZEROS);
                (head >> (8 * (16 - len)), tail)
            }
            _ => return None,
        };
        Some(Self(u128::from(high) << 64 | u128::from(low)))
    }

    /// The digits around a decimal point, and how many follow it.
    #[inline(always)]
    fn without_point(self) -> Option<(Self, usize)> {
        // A point has this bit, and no digit does.
        let marks = self.0 >> 4 & Self::EACH_BYTE;
        let place = marks.isolate_lowest_one();
        let is_point = place != 0 && self.0 & (place * 0xff) == place * u128::from(b'.' ^ b'0');
        is_point.then(|| {
            let joined = (self.0 >> 8 & place.wrapping_neg()) | (self.0 & (place - 1));
            (Self(joined), place.trailing_zeros() as usize / 8)
        })
    }

    #[inline(always)]
    fn value(self) -> Option<u64> {
        // Each step joins neighbours into lanes twice as wide.
        let eight = |digits: u64| {
            let pairs = digits - (digits >> 8 & 0x00ff_00ff_00ff_00ff) * (0x100 - 10);
            let fours = pairs - (pairs >> 16 & 0x0000_ffff_0000_ffff) * (0x1_0000 - 100);
            fours - (fours >> 32) * (0x1_0000_0000 - 10_000)
        };
        let over_nine = self.0 | self.0.wrapping_add((0x80 - 10) * Self::EACH_BYTE);
        (over_nine & (0x80 * Self::EACH_BYTE) == 0).then(|| match u64::try_from(self.0) {
            Ok(low) => eight(low),
            Err(_) => eight((self.0 >> 64) as u64) * 100_000_000 + eight(self.0 as u64),
        })
    }
}

/// C's form, such as `-0x1.8p3`, in which the point and the exponent are optional.
#[cold]
fn parse_hexadecimal(text: &[u8]) -> Option<f64> {
    let (negative, [b'0', b'x' | b'X', text @ ..]) = split_sign(text) else { return None };
    let mut parts = text.splitn(2, |byte| byte.eq_ignore_ascii_case(&b'p'));
    let (digits, mut exponent) = (parts.next()?, parts.next().map_or(Some(0), parse_integer)?);
    let mut parts = digits.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    exponent -= 4 * fraction.len() as i128;
    let mut mantissa = 0_u64;
    for &byte in whole.iter().chain(fraction) {
        let digit = u64::from(char::from(byte).to_digit(16)?);
        if mantissa.leading_zeros() >= 4 {
            mantissa = mantissa << 4 | digit;
        } else {
            // A digit this far down can only break a tie in rounding.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    // Two steps keep each factor finite.
    let exponent = exponent.clamp(-2000, 2000) as i32;
    let value = mantissa as f64 * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2);
    Some(if negative { -value } else { value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_numerals_with_any_byte_in_any_place_read_as_the_standard_library_reads_them() {
        for digits in ["98765432109876543", "-0040302010506070", "+9999999999999999", "16777217.0"]
        {
            for (len, place) in (1..=digits.len()).flat_map(|len| (0..len).map(move |at| (len, at)))
            {
                for byte in (0..=u8::MAX).filter(|byte| !byte.eq_ignore_ascii_case(&b'x')) {
                    let mut bytes = digits.as_bytes()[..len].to_vec();
                    bytes[place] = byte;
                    let text = String::from_utf8_lossy(&bytes);
                    assert_eq!(parse_integer(&bytes), text.parse().ok(), "{text}");
                    assert_eq!(parse_float::<f32>(&bytes), text.parse().ok(), "{text}");
                    assert_eq!(parse_float::<f64>(&bytes), text.parse().ok(), "{text}");
                }
            }
        }
    }

    #[test]
    fn hexadecimal_floats_follow_c() {
        let parse = |text: &str| parse_float::<f64>(text.as_bytes());
        assert_eq!(parse("-0x1.8p3"), Some(-12.0));
        assert_eq!(parse("0X.1"), Some(0.0625));
        assert_eq!(parse("0x1p-1074"), Some(f64::from_bits(1)));
        assert_eq!(parse("0x1p99999"), Some(f64::INFINITY));
        assert_eq!(parse("0x1.00000000000008000001"), Some(1_f64.next_up()));
        for bad in ["0x", "0x.", "0x1p", "0x1.2.3", "0xg", "0x-1"] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }
}
