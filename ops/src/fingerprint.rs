//! FarmHash's Fingerprint64, whose values are fixed for good.
//!
//! The `farmhash` crate gives other values for strings of 128, 192, 256... bytes.

use std::hint::select_unpredictable;
use std::num::Wrapping;

type Word = Wrapping<u64>;

const K0: Word = Wrapping(0xc3a5_c85c_97cb_3127);
const K1: Word = Wrapping(0xb492_b66f_be98_f273);
const K2: Word = Wrapping(0x9ae1_6a3b_2f90_404f);
const SEED: Word = Wrapping(81);
const BLOCK: usize = 64;

#[inline(always)]
pub(crate) fn fingerprint64(bytes: &[u8]) -> u64 {
    let hash = match bytes.len() {
        4..=16 => up_to_16(bytes),
        0 => K2,
        1..=3 => up_to_3(bytes),
        17..=BLOCK => up_to_64(bytes),
        _ => in_blocks(bytes),
    };
    hash.0
}

/// The little-endian number in `N` bytes.
#[inline(always)]
fn load<const N: usize>(bytes: &[u8], at: usize) -> Word {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&bytes[at..at + N]);
    Wrapping(u64::from_le_bytes(word))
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

#[inline(always)]
fn up_to_3(bytes: &[u8]) -> Word {
    let [first, middle, last] =
        [0, bytes.len() / 2, bytes.len() - 1].map(|at| load::<1>(bytes, at));
    fold(((first + (middle << 8)) * K2) ^ ((length(bytes) + (last << 2)) * K0)) * K2
}

/// Strings under and over eight bytes have different rules. Words fall on both sides at random,
/// so working out both is faster than a branch.
#[inline(always)]
fn up_to_16(bytes: &[u8]) -> Word {
    let (len, factor) = (bytes.len(), K2 + (length(bytes) << 1));
    let (first, last) = (load::<4>(bytes, 0), load::<4>(bytes, len - 4));
    let short = (length(bytes) + (first << 3), last);

    let inward = 4 * usize::from(len >= 8);
    let head = (first | load::<4>(bytes, inward) << 32) + K2;
    let tail = load::<4>(bytes, len - 4 - inward) | last << 32;
    let long = (rotate(tail, 37) * factor + head, (rotate(head, 25) + tail) * factor);

    let (low, high) = select_unpredictable(len >= 8, long, short);
    combine(low, high, factor)
}

fn up_to_64(bytes: &[u8]) -> Word {
    let (len, factor) = (bytes.len(), K2 + (length(bytes) << 1));
    let word = |at| load::<8>(bytes, at);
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
        let word = |index: usize| load::<8>(block, 8 * index);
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
    let (x, z) = (SEED * K2 + load::<8>(bytes, 0), fold(y * K2 + Wrapping(113)) * K2);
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
