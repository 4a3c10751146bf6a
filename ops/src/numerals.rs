//! Numbers written as text.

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
#[inline]
pub(crate) fn parse_integer(text: &[u8]) -> Option<i128> {
    let (negative, digits) = split_sign(text);
    let magnitude = digits.iter().try_fold(0_u64, |sum, &byte| {
        sum.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into())
    })?;
    let magnitude = i128::from(magnitude);
    (!digits.is_empty()).then_some(if negative { -magnitude } else { magnitude })
}

/// A decimal or hexadecimal float, an infinity or NaN.
#[inline]
pub(crate) fn parse_float<T: FastFloat + Primitive>(text: &[u8]) -> Option<T> {
    fast_float2::parse(text).ok().or_else(|| parse_hexadecimal(text).map(convert))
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
