//! Kernels for x86-64, each offered only where the processor can run it.

mod avx2;
mod avx512;

use super::Kernel;

pub(super) fn kernels() -> impl Iterator<Item = (&'static str, Kernel)> {
    let has_avx2 = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt");
    let has_avx512 = has_avx2
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512vbmi2");
    // SAFETY: handed out only if `has_avx512`, which covers every feature that it enables.
    let avx512: Kernel = |run, out| unsafe { avx512::decode(run, out) };
    // SAFETY: handed out only if `has_avx2`, which covers every feature that it enables.
    let avx2: Kernel = |run, out| unsafe { avx2::decode(run, out) };
    [has_avx512.then_some(("avx512", avx512)), has_avx2.then_some(("avx2", avx2))]
        .into_iter()
        .flatten()
}

/// Multipliers for `maddubs` that join two 7-bit groups: the bytes 1 and 128.
const JOIN_BYTES: i16 = 0x8001_u16 as i16;
/// Multipliers for `madd` that join two 14-bit groups: the words 1 and 16,384.
const JOIN_WORDS: i32 = 0x4000_0001;

/// Marks each bit that starts a run of eight set bits: a varint of more than eight bytes.
#[inline(always)]
fn runs_of_eight(bits: u64) -> u64 {
    let bits = bits & bits >> 1;
    let bits = bits & bits >> 2;
    bits & bits >> 4
}
