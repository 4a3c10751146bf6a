//! Searching text a word at a time. Most cells and lists end before `memchr` has paid for its call.

const EACH_BYTE: u64 = u64::MAX / 0xff;
const HIGH_BITS: u64 = 0x80 * EACH_BYTE;

/// Eight bytes of text. Its tests mark the first byte that passes, and maybe any after it.
#[derive(Clone, Copy)]
pub(super) struct Word(u64);

impl Word {
    #[inline(always)]
    pub(super) fn equal(self, byte: u8) -> u64 {
        Self(self.0 ^ (u64::from(byte) * EACH_BYTE)).below(1)
    }

    /// `limit` is ASCII.
    #[inline(always)]
    pub(super) fn below(self, limit: u8) -> u64 {
        self.0.wrapping_sub(u64::from(limit) * EACH_BYTE) & !self.0 & HIGH_BITS
    }

    /// Marks what comes after `?`: letters, brackets, braces, and all that is not ASCII.
    #[inline(always)]
    pub(super) fn letter_or_bracket(self) -> u64 {
        (self.0 | self.0 << 1) & HIGH_BITS
    }
}

/// The place of the first byte that `test` marks, or else the length.
#[inline(always)]
pub(super) fn find(text: &[u8], test: impl Fn(Word) -> u64) -> usize {
    let first = |bytes| test(Word(u64::from_le_bytes(bytes))).trailing_zeros() as usize / 8;
    let (words, rest) = text.as_chunks();
    for (index, &word) in words.iter().enumerate() {
        if let found @ ..8 = first(word) {
            return 8 * index + found;
        }
    }
    let last = rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    8 * words.len() + first(last.to_le_bytes()).min(rest.len())
}

/// The length of the quoted text that `text` starts with, with its quotes, unless it has a
/// backslash or a control character.
#[inline(always)]
pub(super) fn plain_quoted(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"\"")?;
    let len = find(inside, |word| word.equal(b'"') | word.equal(b'\\') | word.below(b' '));
    (inside.get(len) == Some(&b'"')).then_some(len + 2)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn words_find_what_bytes_do(text in vec(select(&b"0000,,-?@\x00\x1f \x80\xac"[..]), 0..20)) {
            let plain = |test: fn(&u8) -> bool| text.iter().position(test).unwrap_or(text.len());
            prop_assert_eq!(find(&text, |word| word.equal(b'-')), plain(|&byte| byte == b'-'));
            prop_assert_eq!(find(&text, |word| word.below(b' ')), plain(|&byte| byte < b' '));
            prop_assert_eq!(find(&text, Word::letter_or_bracket), plain(|&byte| byte > b'?'));
        }
    }
}
