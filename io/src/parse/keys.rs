//! Looks up map keys by hash, since their order changes from record to record.

use std::array::from_fn;

use foldhash::HashMap;

const WORDS: usize = 4;
/// How many bytes from a key's start a lookup reads.
pub(super) const KEY_WINDOW: usize = WORDS * 8;
/// Keys up to this length fit in a [`Packed`] beside their length.
pub(super) const SHORT: usize = KEY_WINDOW - 1;

/// A short key, padded with zeros, with its length plus one in the last byte.
#[derive(Clone, Copy, Default)]
struct Packed([u64; WORDS]);

/// For each length, the bits of a window that belong to the key.
static MASKS: [[u64; WORDS]; KEY_WINDOW] = {
    let mut masks = [[0; WORDS]; KEY_WINDOW];
    let mut len = 1;
    while len < KEY_WINDOW {
        masks[len] = masks[len - 1];
        masks[len][(len - 1) / 8] |= 0xff << ((len - 1) % 8 * 8);
        len += 1;
    }
    masks
};

impl Packed {
    #[inline(always)]
    fn new(window: &[u8; KEY_WINDOW], len: usize) -> Self {
        let (words, _) = window.as_chunks();
        let mut packed = from_fn(|word| u64::from_le_bytes(words[word]) & MASKS[len][word]);
        packed[WORDS - 1] |= (len as u64 + 1) << 56;
        Self(packed)
    }

    #[inline(always)]
    fn hash(self, seed: &[u64; WORDS]) -> u64 {
        let mix = |(word, seed): (&u64, &u64)| word.wrapping_mul(*seed);
        self.0.iter().zip(seed).map(mix).fold(0, u64::wrapping_add)
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
    }
}

/// Gives each distinct key a slot.
#[derive(Default)]
pub(super) struct Builder(HashMap<Box<[u8]>, usize>);

impl Builder {
    pub(super) fn slot(&mut self, key: &str) -> usize {
        let next = self.0.len();
        *self.0.entry(key.as_bytes().into()).or_insert(next)
    }

    pub(super) fn build(self) -> Keys {
        let mut packed = vec![Packed::default(); self.0.len()];
        let mut short = Vec::new();
        for (key, &slot) in self.0.iter().filter(|(key, _)| key.len() <= SHORT) {
            packed[slot] = Packed::new(&from_fn(|at| key.get(at).copied().unwrap_or(0)), key.len());
            short.push(slot);
        }
        // A collision is a mispredicted branch on every record, so try for a table with none.
        let mut best = Table::new(&packed, &short, 1);
        for attempt in 2..=32 {
            if best.collisions > 0 {
                best = std::cmp::min_by_key(best, Table::new(&packed, &short, attempt), |t| {
                    t.collisions
                });
            }
        }
        let mut long = self.0;
        long.retain(|key, _| key.len() > SHORT);
        Keys { table: best, packed, long }
    }
}

/// Open addressing, kept sparse.
struct Table {
    slots: Box<[u32]>,
    seed: [u64; WORDS],
    shift: u32,
    collisions: usize,
}

impl Table {
    const EMPTY: u32 = u32::MAX;

    fn new(packed: &[Packed], short: &[usize], attempt: u64) -> Self {
        use std::hash::BuildHasher;
        let size = (16 * short.len().max(16)).next_power_of_two();
        let state = foldhash::quality::FixedState::with_seed(attempt);
        let seed = from_fn(|word| state.hash_one(word) | 1);
        let slots = vec![Self::EMPTY; size].into();
        let mut table = Self { slots, seed, shift: 64 - size.ilog2(), collisions: 0 };
        for &slot in short {
            let mut bucket = table.home(packed[slot]);
            while table.slots[bucket] != Self::EMPTY {
                bucket = table.after(bucket);
                table.collisions += 1;
            }
            table.slots[bucket] = slot as u32;
        }
        table
    }

    #[inline(always)]
    fn home(&self, key: Packed) -> usize {
        (key.hash(&self.seed) >> self.shift) as usize
    }

    #[inline(always)]
    fn after(&self, bucket: usize) -> usize {
        (bucket + 1) & (self.slots.len() - 1)
    }
}

/// The slots of the keys that a spec reads.
pub(super) struct Keys {
    table: Table,
    /// By slot. A long key's entry matches nothing.
    packed: Vec<Packed>,
    long: HashMap<Box<[u8]>, usize>,
}

impl Keys {
    pub(super) fn len(&self) -> usize {
        self.packed.len()
    }

    /// The slot of the key in the first `len` bytes of `window`, at most [`SHORT`].
    #[inline(always)]
    pub(super) fn find_short(&self, window: &[u8; KEY_WINDOW], len: usize) -> Option<usize> {
        let key = Packed::new(window, len);
        let mut bucket = self.table.home(key);
        loop {
            let slot = self.table.slots[bucket] as usize;
            if self.packed.get(slot)?.equals(key) {
                return Some(slot);
            }
            bucket = self.table.after(bucket);
        }
    }

    #[inline]
    pub(super) fn find_long(&self, key: &[u8]) -> Option<usize> {
        self.long.get(key).copied()
    }
}
