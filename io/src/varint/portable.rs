//! A kernel for any processor, which works on eight bytes at a time in a plain register.

use crate::wire;

/// The bit of each byte that says that its varint goes on.
pub(crate) const CONTINUES: u64 = 0x8080_8080_8080_8080;

/// Joins the 7-bit groups of a varint of up to eight bytes, the rest of `word` being zero.
#[inline(always)]
pub(crate) fn fold(word: u64) -> u64 {
    let word = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let word = word & 0x0000_3fff_0000_3fff | (word & 0x3fff_0000_3fff_0000) >> 2;
    word & 0x0fff_ffff | (word >> 32) << 28
}

pub(super) fn decode(mut run: &[u8], out: &mut Vec<i64>) -> Option<()> {
    while !run.is_empty() {
        let word = run.first_chunk().map_or(CONTINUES, |&bytes| u64::from_le_bytes(bytes));
        let ends = !word & CONTINUES;
        if ends == CONTINUES {
            out.extend(word.to_le_bytes().map(i64::from));
            run = &run[8..];
        } else if ends == 0 {
            // A long varint, or the last few bytes.
            let value;
            (value, run) = wire::varint(run)?;
            out.push(value as i64);
        } else {
            let first = ends ^ (ends - 1);
            let first_bits = ends.trailing_zeros() + 1;
            out.push(fold(word & first) as i64);
            // The next word cannot be loaded until this one is measured, so take two where it has two.
            let later = ends & !first;
            let mut bits = first_bits;
            if later != 0 {
                out.push(fold((word & (later ^ (later - 1))) >> first_bits) as i64);
                bits = later.trailing_zeros() + 1;
            }
            run = &run[bits as usize / 8..];
        }
    }
    Some(())
}
