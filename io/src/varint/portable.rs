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

/// A window of 64 bytes, and what a load of 16 from its end reaches.
pub(super) const REACH: usize = 64 + 16;

/// A bit for each byte of the window that ends a varint.
#[inline(always)]
fn ends_in(window: &[u8; REACH]) -> u64 {
    let gather =
        |&word| ((!u64::from_le_bytes(word) & CONTINUES) >> 7).wrapping_mul(0x0102_0408_1020_4080);
    window[..64]
        .as_chunks()
        .0
        .iter()
        .map(gather)
        .fold(0, |ends, eight| ends >> 8 | eight & 0xff << 56)
}

/// Decodes the varints that end at the set bits, and returns the bytes used. It takes no branch
/// on their widths, which among negative numbers would be mispredicted.
#[inline(always)]
pub(super) fn decode_mixed(
    window: &[u8; REACH],
    mut ends: u64,
    out: &mut Vec<i64>,
) -> Option<usize> {
    let (mut start, mut widest) = (0, 0);
    out.extend((0..ends.count_ones()).map(|_| {
        let end = ends.trailing_zeros() as usize % 64 + 1;
        let bytes = window[start..].first_chunk().map_or(0, |&bytes| u128::from_le_bytes(bytes));
        let own = bytes & OWN_BYTES[(end - start) % OWN_BYTES.len()];
        (widest, start, ends) = (widest.max(end - start), end, ends & (ends - 1));
        let last_two = (own >> 64) as u64;
        (fold(own as u64) | (last_two & 0x7f | last_two >> 1 & 0x80) << 56) as i64
    }));
    (1..=10).contains(&widest).then_some(start)
}

/// By width, the bits of a varint among the bytes that start with it.
const OWN_BYTES: [u128; 16] = {
    let (mut masks, mut width) = ([0; 16], 0);
    while width < 16 {
        masks[width] = (1 << (8 * width)) - 1;
        width += 1;
    }
    masks
};

pub(super) fn decode(mut run: &[u8], out: &mut Vec<i64>) -> Option<()> {
    while !run.is_empty() {
        let word = run.first_chunk().map_or(CONTINUES, |&bytes| u64::from_le_bytes(bytes));
        let ends = !word & CONTINUES;
        if ends == CONTINUES {
            out.extend(word.to_le_bytes().map(i64::from));
            run = &run[8..];
        } else if ends == 0
            && let Some(window) = run.first_chunk()
        {
            run = &run[decode_mixed(window, ends_in(window), out)?..];
        } else if ends == 0 {
            // One of the last few.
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
