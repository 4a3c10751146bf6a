//! Counter-based draws and fingerprints. Orders and checkpoints depend on these staying as they are.

use rand_core::TryRng;

/// The generator that [`map_seeded`](crate::Dataset::map_seeded) hands out for one element.
///
/// Its own methods draw the same in every release. It also works with the `rand` crate's.
///
/// ```
/// let mut random = feedrace::Random::new(7);
/// let (left, flip) = (random.below(32), random.chance(0.5));
/// assert_eq!((left, flip), (29, true));
/// ```
#[derive(Clone, Debug)]
pub struct Random {
    key: u64,
    drawn: u64,
}

impl Random {
    /// A generator of its own, as for testing a function.
    pub fn new(seed: u64) -> Self {
        Self::keyed(mix(0, seed))
    }

    pub(crate) fn keyed(key: u64) -> Self {
        Self { key, drawn: 0 }
    }

    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.drawn += 1;
        mix(self.key, self.drawn - 1)
    }

    /// A number from `0..bound`, or zero if that is empty.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        self.drawn += 1;
        below(self.key, self.drawn - 1, bound)
    }

    /// A number from `0.0..1.0`.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        unit(self.bits())
    }

    /// `true` with this probability.
    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        self.uniform() < probability
    }
}

impl TryRng for Random {
    type Error = !;

    fn try_next_u32(&mut self) -> Result<u32, !> {
        Ok((self.bits() >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, !> {
        Ok(self.bits())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), !> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

/// The finaliser of SplitMix64.
#[inline]
fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// The `counter`-th output of the SplitMix64 stream that `key` seeds.
#[inline]
pub fn mix(key: u64, counter: u64) -> u64 {
    scramble(key.wrapping_add(counter.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

/// The `counter`-th draw from `0..bound`. The bias is below `bound / 2^64`.
#[inline]
pub fn below(key: u64, counter: u64, bound: usize) -> usize {
    ((u128::from(mix(key, counter)) * bound as u128) >> 64) as usize
}

/// Random bits as a number from `0.0..1.0`.
#[inline]
pub(crate) fn unit(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

/// Where the permutation of `0..len` that `key` chooses sends `index`.
///
/// A Feistel network permutes the numbers below the next power of two, and is applied again
/// until the result is in range. It mixes few bits badly, so those get padding and more rounds.
#[inline]
pub(crate) fn permute(key: u64, mut index: u64, len: u64) -> u64 {
    let bits = len.next_power_of_two().ilog2().max(8);
    let (low_bits, rounds) = (bits / 2, if bits < 16 { 12 } else { 4 });
    let (low_mask, high_mask) = ((1 << low_bits) - 1, (1 << (bits - low_bits)) - 1);
    loop {
        let (mut high, mut low) = (index >> low_bits, index & low_mask);
        for round in 0..rounds {
            high ^= mix(key, (2 * round) << 32 | low) & high_mask;
            low ^= mix(key, (2 * round + 1) << 32 | high) & low_mask;
        }
        index = high << low_bits | low;
        if index < len {
            return index;
        }
    }
}

/// Tells apart things that a checkpoint was not made for. It fits the numbers of any JSON tool.
pub(crate) fn fingerprint(parts: impl IntoIterator<Item: Into<u64>>) -> u64 {
    parts.into_iter().fold(0, |key, part| mix(key, part.into())) >> 16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_are_those_of_splitmix64() {
        let outputs = [0, 1, 2].map(|counter| mix(0, counter));
        assert_eq!(outputs, [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4, 0x06c4_5d18_8009_454f]);
    }
}
