//! Two things that safe Rust cannot yet ask of memory: to fetch early, and to copy unaligned.

use crate::{Buffer, Values};

/// Beyond this, the processor has seen the pattern and fetches ahead by itself.
const PREFETCHED_BYTES: usize = 16 << 10;
pub(crate) const CACHE_LINE: usize = 64;
const PAGE: usize = 4096;

/// Starts moving the cache line at `address`, which need not be valid, to this core.
///
/// It asks for the line as a writer would. Memory that is read here is recycled and written
/// soon after, and a line that another core still shares would then have to move twice.
#[inline(always)]
pub fn prefetch_line<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and has no effect that a program can see.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Starts moving `len` bytes to this core, so that walking them need not wait for each line.
#[inline(always)]
pub fn prefetch(start: *const u8, len: usize) {
    prefetch_every(CACHE_LINE, start, len);
}

/// Starts looking up the pages of `len` bytes. Until they are known, prefetches get dropped.
#[inline(always)]
pub fn prefetch_pages(start: *const u8, len: usize) {
    prefetch_every(PAGE, start, len);
}

#[inline(always)]
fn prefetch_every(step: usize, start: *const u8, len: usize) {
    let len = len.min(PREFETCHED_BYTES);
    let mut offset = 0;
    while offset < len {
        prefetch_line(start.wrapping_add(offset));
        offset += step;
    }
    prefetch_line(start.wrapping_add(len.saturating_sub(1)));
}

/// Appends little-endian floats. `memcpy` picks the widest moves at run time, which a loop cannot.
#[inline(always)]
pub fn append_floats(floats: &[[u8; 4]], out: &mut Buffer<f32>) {
    if cfg!(target_endian = "big") {
        return out.extend(floats.iter().map(|&bytes| f32::from_le_bytes(bytes)));
    }
    out.reserve_elements(floats.len());
    let out: &mut Vec<f32> = out;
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
            let mut out = Buffer::from([f32::from_bits(7)]);
            prefetch(bytes.as_ptr(), 10 * bytes.len());
            append_floats(floats, &mut out);
            let twin = floats.iter().map(|&bytes| u32::from_le_bytes(bytes));
            assert!(out.iter().map(|value| value.to_bits()).eq([7].into_iter().chain(twin)));
        }
    }
}
