//! FarmHash's Fingerprint64, whose values are fixed for good.
//!
//! The `farmhash` crate gives other values for strings of 128, 192, 256... bytes.

use std::hint::select_unpredictable;
use std::num::Wrapping;
use std::ops::Range;

use crate::ByteStrings;
use crate::simd::vectorized;

type Word = Wrapping<u64>;

const K0: Word = Wrapping(0xc3a5_c85c_97cb_3127);
const K1: Word = Wrapping(0xb492_b66f_be98_f273);
const K2: Word = Wrapping(0x9ae1_6a3b_2f90_404f);
const SEED: Word = Wrapping(81);
const BLOCK: usize = 64;
/// How many short strings are hashed side by side.
const LANES: usize = 32;

/// Writes the fingerprint of each string, as `finish` turns it.
pub(crate) fn fingerprint_each<T>(strings: &ByteStrings, out: &mut [T], finish: impl Fn(u64) -> T) {
    let (data, mut ranges) = strings.inline_ranges();
    for (group, out) in out.chunks_mut(LANES).enumerate() {
        // A length of zero leaves a string to the plain twin.
        let (mut heads, mut tails, mut lengths) = ([0; LANES], [0; LANES], [0; LANES]);
        for (lane, Range { start, end }) in (0..LANES).zip(&mut ranges) {
            if let (Some(head), Some(tail)) =
                (data[start..].first_chunk(), data[..end].last_chunk())
            {
                (heads[lane], tails[lane]) = (u64::from_le_bytes(*head), u64::from_le_bytes(*tail));
                lengths[lane] = (end - start) as u64;
            }
        }
        let mut hashes = [0; LANES];
        vectorized(
            #[inline(always)]
            || {
                for lane in 0..LANES {
                    hashes[lane] = up_to_16(heads[lane], tails[lane], lengths[lane]).0;
                }
            },
        );
        for (lane, out) in out.iter_mut().enumerate() {
            *out = finish(match lengths[lane] {
                1..=16 => hashes[lane],
                _ => fingerprint(&strings[group * LANES + lane]).0,
            });
        }
    }
}

fn fingerprint(bytes: &[u8]) -> Word {
    match bytes.len() {
        0 => K2,
        len @ 1..=16 => {
            let mut padded = [0; 32];
            padded[8..8 + len].copy_from_slice(bytes);
            up_to_16(load(&padded, 8).0, load(&padded, len).0, len as u64)
        }
        17..=BLOCK => up_to_64(bytes),
        _ => in_blocks(bytes),
    }
}

#[inline(always)]
fn load(bytes: &[u8], at: usize) -> Word {
    Wrapping(u64::from_le_bytes(*bytes[at..].first_chunk().expect("eight more bytes")))
}

#[inline(always)]
fn rotate(word: Word, bits: u32) -> Word {
    Wrapping(word.0.rotate_right(bits))
}

#[inline(always)]
fn fold(word: Word) -> Word {
    word ^ (word >> 47)
}

#[inline(always)]
fn combine(low: Word, high: Word, factor: Word) -> Word {
    fold((high ^ fold((low ^ high) * factor)) * factor) * factor
}

#[inline(always)]
fn length(bytes: &[u8]) -> Word {
    Wrapping(bytes.len() as u64)
}

/// The hash of a string that starts `head` and ends `tail`, whatever else those words hold.
///
/// There are three rules, by length. Working out all of them is faster than a branch.
#[inline(always)]
fn up_to_16(head: u64, tail: u64, len: u64) -> Word {
    let (head, tail, length) = (Wrapping(head), Wrapping(tail), Wrapping(len));
    let factor = K2 + (length << 1);

    let [first, middle] =
        [head, head >> (8 * usize::from(len > 1))].map(|word| word & Wrapping(0xff));
    let under_4 = fold(((first + (middle << 8)) * K2) ^ ((length + (tail >> 56 << 2)) * K0)) * K2;

    let under_8 = (length + (head << 32 >> 29), tail >> 32);
    let head = head + K2;
    let from_8 = (rotate(tail, 37) * factor + head, (rotate(head, 25) + tail) * factor);
    let (low, high) = select_unpredictable(len < 8, under_8, from_8);
    select_unpredictable(len < 4, under_4, combine(low, high, factor))
}

fn up_to_64(bytes: &[u8]) -> Word {
    let (len, factor) = (bytes.len(), K2 + (length(bytes) << 1));
    let word = |at| load(bytes, at);
    let round = |[a, b, c, d]: [Word; 4], salt: Word| {
        let low = rotate(a + b, 43) + rotate(c, 30) + d;
        (low, combine(low, a + rotate(b + salt, 18) + c, factor))
    };
    let head = word(0) * if len <= 32 { K1 } else { K2 };
    let (low, hash) = round([head, word(8), word(len - 8) * factor, word(len - 16) * K2], K2);
    if len <= 32 {
        return hash;
    }
    let (c, d) = ((low + word(len - 32)) * factor, (hash + word(len - 24)) * factor);
    round([word(16) * factor, word(24), c, d], head).1
}

/// What a long string carries from block to block.
#[derive(Default)]
struct State {
    x: Word,
    y: Word,
    z: Word,
    v: [Word; 2],
    w: [Word; 2],
}

impl State {
    #[inline(always)]
    fn absorb(self, block: &[u8; BLOCK], factor: Word, weight: Word) -> Self {
        let word = |index: usize| load(block, 8 * index);
        let half = |first: usize, a: Word, b: Word| {
            let start = a + word(first);
            let sum = start + word(first + 1) + word(first + 2);
            let last = word(first + 3);
            [sum + last, rotate(b + start + last, 21) + rotate(sum, 44) + start]
        };
        let Self { x, y, z, v, w } = self;
        let x = (rotate(x + y + v[0] + word(1), 37) * factor) ^ (w[1] * weight);
        let y = rotate(y + v[1] + word(6), 42) * factor + v[0] * weight + word(5);
        let z = rotate(z + w[0], 33) * factor;
        Self {
            x: z,
            y,
            z: x,
            v: half(0, v[1] * factor, x + w[0]),
            w: half(4, z + w[1], y + word(2)),
        }
    }
}

fn in_blocks(bytes: &[u8]) -> Word {
    let y = SEED * K1 + Wrapping(113);
    let (x, z) = (SEED * K2 + load(bytes, 0), fold(y * K2 + Wrapping(113)) * K2);
    // The last byte always goes to the last block, which may overlap the one before.
    let (blocks, rest) = bytes[..bytes.len() - 1].as_chunks();
    let start = State { x, y, z, ..State::default() };
    let mut state = blocks.iter().fold(start, |state, block| state.absorb(block, K1, Wrapping(1)));

    let factor = K1 + ((state.z & Wrapping(0xff)) << 1);
    state.w[0] += length(rest);
    state.v[0] += state.w[0];
    state.w[0] += state.v[0];
    let last = bytes.last_chunk().expect("there is more than a block");
    let State { x, y, z, v, w } = state.absorb(last, factor, Wrapping(9));
    let low = combine(v[0], w[0], factor) + fold(y) * K0 + z;
    combine(low, combine(v[1], w[1], factor) + x, factor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_side_by_side_hash_as_they_do_alone() {
        let string = |at: usize| (0..at * 7 % 20).map(|byte| (at * 31 + byte * 97) as u8).collect();
        let strings: ByteStrings = (0..300).map::<Vec<u8>, _>(string).collect();
        let mut hashes = [0; 300];
        fingerprint_each(&strings, &mut hashes, |hash| hash);
        assert!(strings.iter().map(|string| fingerprint(string).0).eq(hashes));
    }
}
