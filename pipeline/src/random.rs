//! Counter-based draws and fingerprints. Orders and checkpoints depend on these staying as they are.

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
