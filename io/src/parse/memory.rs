//! Two things that safe Rust cannot yet ask of memory: to fetch early, and to copy unaligned.

/// Beyond this, the processor has seen the pattern and fetches ahead by itself.
const PREFETCHED_BYTES: usize = 16 << 10;
const CACHE_LINE: usize = 64;

/// Starts loading `bytes` into cache. A record is often in another core's cache or, after a
/// shuffle, in none, and walking it would otherwise wait for one line after another.
#[inline(always)]
pub(super) fn prefetch(bytes: &[u8]) {
    let head = &bytes[..bytes.len().min(PREFETCHED_BYTES)];
    head.iter().step_by(CACHE_LINE).chain(head.last()).for_each(prefetch_line);
}

#[inline(always)]
fn prefetch_line(byte: &u8) {
    let address = std::ptr::from_ref(byte);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch has no effect that a program can see.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Appends little-endian floats. `memcpy` picks the widest moves at run time, which a loop cannot.
#[inline(always)]
pub(super) fn append_floats(floats: &[[u8; 4]], out: &mut Vec<f32>) {
    if cfg!(target_endian = "big") {
        return out.extend(floats.iter().map(|&bytes| f32::from_le_bytes(bytes)));
    }
    out.reserve(floats.len());
    let spare = out.spare_capacity_mut().as_mut_ptr().cast::<[u8; 4]>();
    // SAFETY: the room was just reserved and is borrowed exclusively, and any four bytes are an
    // `f32`, so the new length covers only initialised values.
    unsafe {
        spare.copy_from_nonoverlapping(floats.as_ptr(), floats.len());
        out.set_len(out.len() + floats.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_at_any_alignment_append_as_they_do_one_by_one() {
        let bytes: Vec<u8> = (0..=255).cycle().take(600).collect();
        for (start, len) in (0..8).flat_map(|start| (0..140).map(move |len| (start, len))) {
            let floats = &bytes[start..].as_chunks().0[..len];
            let mut out = vec![f32::from_bits(7)];
            prefetch(floats.as_flattened());
            append_floats(floats, &mut out);
            let twin = floats.iter().map(|&bytes| u32::from_le_bytes(bytes));
            assert!(out.iter().map(|value| value.to_bits()).eq([7].into_iter().chain(twin)));
        }
    }
}
