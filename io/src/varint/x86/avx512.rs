//! Decodes 64 bytes at a time: compress the positions of the varints, permute each into a lane
//! of its own, and join the 7-bit groups with multiply-adds.

use std::arch::x86_64::*;
use std::array::from_fn;

use feedrace_ops::memory::prefetch_line;

use super::{JOIN_BYTES, JOIN_WORDS, runs_of_eight};

/// The output is up to eight times the input, and would otherwise be what the kernel waits for.
const SLOTS_AHEAD: usize = 512;

#[target_feature(enable = "avx512f,avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,lzcnt,popcnt")]
pub(super) fn decode(mut run: &[u8], out: &mut Vec<i64>) -> Option<()> {
    let places = load(&from_fn::<_, 64, _>(|place| place as u8));
    let lane_of_place = load(&from_fn::<_, 64, _>(|place| place as u8 / 8));
    let place_in_lane = _mm512_and_si512(places, _mm512_set1_epi8(7));
    let eight = _mm512_set1_epi8(8);

    while !run.is_empty() {
        if let Some(window) = run.first_chunk::<64>()
            && _mm512_movepi8_mask(load(window)) == 0
        {
            let mut eights = window.as_chunks::<8>().0.iter();
            let mut next = || eights.next().map_or(0, |&bytes| i64::from_le_bytes(bytes));
            append(out, 64, || _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(next())));
            run = &run[64..];
            continue;
        }
        let window = load(run);
        let continues = _mm512_movepi8_mask(window);
        let ends = !continues & low_bits(run.len().min(64));
        let long = runs_of_eight(continues);
        if ends == 0 || long & long >> 2 != 0 {
            return None;
        }
        let groups = _mm512_and_si512(window, _mm512_set1_epi8(0x7f));
        let firsts = _mm512_maskz_compress_epi8(ends << 1 | 1, places);
        let lasts = _mm512_maskz_compress_epi8(ends, places);
        let count = ends.count_ones() as usize;

        let mut varint_of_lane = lane_of_place;
        append(out, count, || {
            let last = _mm512_permutexvar_epi8(varint_of_lane, lasts);
            let gather = |from| {
                let inside = _mm512_cmple_epu8_mask(from, last);
                join(_mm512_maskz_permutexvar_epi8(inside, from, groups))
            };
            let first = _mm512_permutexvar_epi8(varint_of_lane, firsts);
            let from = _mm512_add_epi8(first, place_in_lane);
            varint_of_lane = _mm512_add_epi8(varint_of_lane, eight);
            if long == 0 {
                return gather(from);
            }
            let high = _mm512_slli_epi64::<56>(gather(_mm512_add_epi8(from, eight)));
            _mm512_or_si512(gather(from), high)
        });
        run = &run[ends.bit_width() as usize..];
    }
    Some(())
}

/// Joins the eight 7-bit groups of each lane.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn join(groups: __m512i) -> __m512i {
    let words = _mm512_maddubs_epi16(_mm512_set1_epi16(JOIN_BYTES), groups);
    let halves = _mm512_madd_epi16(words, _mm512_set1_epi32(JOIN_WORDS));
    let high = _mm512_slli_epi64::<28>(_mm512_srli_epi64::<32>(halves));
    _mm512_or_si512(_mm512_maskz_mov_epi32(0x5555, halves), high)
}

#[inline]
#[target_feature(enable = "bmi2")]
fn low_bits(count: usize) -> u64 {
    _bzhi_u64(u64::MAX, count as u32)
}

/// Up to 64 bytes, then zeros.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,bmi2")]
fn load(bytes: &[u8]) -> __m512i {
    // SAFETY: the mask selects only bytes of the slice, and the others are not accessed.
    unsafe { _mm512_maskz_loadu_epi8(low_bits(bytes.len().min(64)), bytes.as_ptr().cast()) }
}

/// Appends `count` values, which `next` gives eight at a time.
#[inline]
#[target_feature(enable = "avx512f,bmi2")]
fn append(out: &mut Vec<i64>, count: usize, mut next: impl FnMut() -> __m512i) {
    out.reserve(count);
    for slots in out.spare_capacity_mut()[..count].chunks_mut(8) {
        prefetch_line(slots.as_ptr().wrapping_add(SLOTS_AHEAD));
        // SAFETY: the mask selects only the slots of this chunk, and the others are not accessed.
        unsafe {
            _mm512_mask_storeu_epi64(slots.as_mut_ptr().cast(), low_bits(slots.len()) as u8, next())
        };
    }
    // SAFETY: the loop has written the first `count` spare slots.
    unsafe { out.set_len(out.len() + count) };
}
