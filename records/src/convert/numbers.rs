//! JSON lists of numbers, which are most of most files.
//!
//! `serde_json` walks them a byte at a time. Here their ends are found by words, and each number
//! is checked only as it is read.

use feedrace_ops::{Result, ensure};

use super::scan::{self, Word};
use super::typing::read_int;
use crate::words::excerpt;

/// A list that, if it is valid JSON, has nothing but numbers.
#[derive(Clone, Copy)]
pub(super) struct NumberList<'a> {
    /// With its brackets.
    pub(super) json: &'a str,
    pub(super) has_digits: bool,
    /// Whether it has a point or an exponent.
    pub(super) has_floats: bool,
}

impl<'a> NumberList<'a> {
    /// The list that `text` starts with, if it is one.
    #[inline(always)]
    pub(super) fn starting(text: &'a str) -> Option<Self> {
        let rest = text.strip_prefix('[')?.as_bytes();
        let is_other = |word: Word| word.letter_or_bracket() | word.equal(b'"');
        let mut end = scan::find(rest, |word| is_other(word) | word.equal(b'.'));
        let has_floats = matches!(rest.get(end)?, b'.' | b'e' | b'E');
        while matches!(rest.get(end)?, b'.' | b'e' | b'E') {
            end += 1 + scan::find(&rest[end + 1..], is_other);
        }
        let has_digits = rest[..end].iter().any(u8::is_ascii_digit);
        let is_list = rest[end] == b']' && (has_digits || rest[..end].trim_ascii().is_empty());
        is_list.then(|| Self { json: &text[..end + 2], has_digits, has_floats })
    }

    /// The first items of a long list, as a list.
    pub(super) fn shortened(self) -> Option<String> {
        const SAMPLE_BYTES: usize = 1 << 10;
        let (head, _) = self.json.get(..SAMPLE_BYTES)?.rsplit_once(',')?;
        Some(format!("{head}]"))
    }

    fn items(self) -> Option<&'a [u8]> {
        self.has_digits.then(|| &self.json.as_bytes()[1..self.json.len() - 1])
    }

    #[inline]
    pub(super) fn for_each(self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut rest = self.items();
        while let Some(items) = rest {
            visit(split_numeral(items, &mut rest)?)?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn read_ints(self, out: &mut Vec<i64>) -> Result<()> {
        let mut rest = self.items();
        while let Some(mut items) = rest {
            while let Some((digits, after)) = split_four_digits(items) {
                out.extend_from_slice(&digits);
                items = after;
            }
            while let Some((int, after)) = split_short_int(items) {
                out.push(int);
                items = after.strip_prefix(b" ").unwrap_or(after);
            }
            out.push(read_int(split_numeral(items, &mut rest)?)?);
        }
        Ok(())
    }
}

/// The first of `items`. Those after its comma, if it has one, go into `rest`.
#[inline(always)]
fn split_numeral<'a>(items: &'a [u8], rest: &mut Option<&'a [u8]>) -> Result<&'a [u8]> {
    let end = scan::find(items, |word| word.equal(b','));
    let numeral = items[..end].trim_ascii();
    *rest = items.get(end + 1..);
    // Signs and first digits are as good as random, so no branch depends on them.
    let byte = |index: usize| numeral.get(index).copied().unwrap_or(0);
    let sign = usize::from(byte(0) == b'-');
    let (first, second) = (byte(sign), byte(sign + 1));
    let starts_well = first.is_ascii_digit() & ((first != b'0') | !second.is_ascii_digit());
    ensure!(starts_well, Malformed, "invalid JSON: {} is no number", excerpt(numeral));
    Ok(numeral)
}

/// Reads such as `0,1,1,0,`, of which masks are made.
#[inline(always)]
fn split_four_digits(items: &[u8]) -> Option<([i64; 4], &[u8])> {
    const EACH_PAIR: u64 = u64::MAX / 0xffff;
    let (&bytes, after) = items.split_first_chunk()?;
    let pairs = u64::from_le_bytes(bytes) ^ u64::from_le_bytes(*b"0,0,0,0,");
    let is_digits = (pairs | pairs.wrapping_add(6 * EACH_PAIR)) & (0xfff0 * EACH_PAIR) == 0;
    is_digits.then(|| ([0, 16, 32, 48].map(|shift| (pairs >> shift & 0xf) as i64), after))
}

/// Reads up to seven digits and a comma at once, with no branch on how many there are.
#[inline(always)]
fn split_short_int(items: &[u8]) -> Option<(i64, &[u8])> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let word = u64::from_le_bytes(*items.first_chunk()?) ^ (0x30 * EACH_BYTE);
    let over_nine = (word | word.wrapping_add((0x80 - 10) * EACH_BYTE)) & (0x80 * EACH_BYTE);
    let len = over_nine.trailing_zeros() as usize / 8;
    if !(1..8).contains(&len) || items[len] != b',' || (len > 1) & (items[0] == b'0') {
        return None;
    }
    // Each step joins neighbours into lanes twice as wide.
    let digits = word << (64 - 8 * len);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let int = (fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff;
    Some((int as i64, &items[len + 1..]))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn integers_are_those_that_serde_json_reads(
            parts in vec(select(&["0", "7", "90", "999", "12345", ",", ",", "1,", "9,0,7,", ":,", "86,", " ", "-1"][..]), 0..12),
        ) {
            let (json, mut ints) = (format!("[{}]", parts.concat()), Vec::new());
            let read = NumberList::starting(&json).and_then(|list| list.read_ints(&mut ints).ok());
            prop_assert_eq!(read.map(|()| ints), serde_json::from_str(&json).ok());
        }
    }
}
