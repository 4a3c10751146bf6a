//! Finds the varints of 64 bytes at once, then decodes four at a time, one to a lane.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::super::portable::{self, REACH};
use super::{JOIN_BYTES, JOIN_WORDS, runs_of_eight};

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub(super) fn decode(mut run: &[u8], out: &mut Vec<i64>) -> Option<()> {
    while let Some(window) = run.first_chunk::<REACH>() {
        let (halves, _) = window.as_chunks::<32>();
        let top_bits = |half| u64::from(_mm256_movemask_epi8(from_bytes(half)) as u32);
        let continues = top_bits(halves[0]) | top_bits(halves[1]) << 32;
        let used = if continues == 0 {
            out.extend(window[..64].iter().map(|&byte| i64::from(byte)));
            64
        } else if runs_of_eight(continues) == 0 {
            decode_short(window, !continues, out)
        } else {
            portable::decode_mixed(window, !continues, out)?
        };
        run = &run[used..];
    }
    portable::decode(run, out)
}

/// Decodes varints of up to eight bytes that end at the set bits. Returns the bytes used.
#[inline]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
fn decode_short(window: &[u8; REACH], mut ends: u64, out: &mut Vec<i64>) -> usize {
    let mut start = 0;
    for _ in 0..ends.count_ones() / 4 {
        let mut next = || {
            let word = window[start..].first_chunk().map_or(0, |&bytes| i64::from_le_bytes(bytes));
            start = ends.trailing_zeros() as usize % 64 + 1;
            ends &= ends - 1;
            word
        };
        let words = _mm256_setr_epi64x(next(), next(), next(), next());
        let stops = _mm256_andnot_si256(words, _mm256_set1_epi8(i8::MIN));
        let inside = _mm256_xor_si256(stops, _mm256_sub_epi64(stops, _mm256_set1_epi64x(1)));
        let groups = _mm256_and_si256(_mm256_and_si256(words, inside), _mm256_set1_epi8(0x7f));
        let pairs = _mm256_maddubs_epi16(_mm256_set1_epi16(JOIN_BYTES), groups);
        let halves = _mm256_madd_epi16(pairs, _mm256_set1_epi32(JOIN_WORDS));
        let low = _mm256_blend_epi32::<0xaa>(halves, _mm256_setzero_si256());
        let high = _mm256_slli_epi64::<28>(_mm256_srli_epi64::<32>(halves));
        out.extend_from_slice(&to_values(_mm256_or_si256(low, high)));
    }
    start
}

#[inline(always)]
fn from_bytes(bytes: [u8; 32]) -> __m256i {
    // SAFETY: both types are 32 bytes for which every bit pattern is valid.
    unsafe { transmute(bytes) }
}

#[inline(always)]
fn to_values(lanes: __m256i) -> [i64; 4] {
    // SAFETY: both types are 32 bytes for which every bit pattern is valid.
    unsafe { transmute(lanes) }
}
