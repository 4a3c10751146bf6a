//! Splitting strings into tokens.

use bytes::Bytes;
use memchr::memmem::Finder;

use super::{is_space, trim_start};
use crate::tensor::ragged::splits_of;
use crate::{ByteStrings, Dense, Result, Typed, element_count};

/// Sizes the first guess at the number of tokens.
const USUAL_TOKEN_BYTES: usize = 4;

impl Dense<Bytes> {
    /// Splits each string at `separator`, at most `max_splits` times, along a new last axis.
    ///
    /// An empty separator stands for any run of ASCII whitespace, and then no token is empty.
    /// A scalar gives a dense vector, and any other tensor a ragged one.
    ///
    /// ```
    /// use feedrace::{Bytes, Dense};
    ///
    /// let lines = Dense::<Bytes>::vector(["mill  race", "wheel"]);
    /// let words = lines.split("", None)?.into_ragged()?;
    /// assert_eq!(*words.values(), ["mill", "race", "wheel"]);
    /// assert_eq!(words.row_splits(), [0, 2, 3]);
    ///
    /// let setting = Dense::scalar(Bytes::from("a=b=c"));
    /// assert_eq!(*setting.split("=", Some(1))?.values(), ["a", "b=c"]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn split(
        &self,
        separator: impl AsRef<[u8]>,
        max_splits: Option<usize>,
    ) -> Result<Typed<Bytes>> {
        // Every axis but the first becomes a level whose rows are all of one length.
        let mut levels = Vec::with_capacity(self.rank());
        for axis in 1..self.rank() {
            let rows = element_count(&self.shape[..axis])?;
            levels.push(splits_of(std::iter::repeat_n(self.shape[axis], rows)));
        }
        let finder = Finder::new(separator.as_ref());
        let limit = max_splits.unwrap_or(usize::MAX);
        let bytes = self.values.forward().map(<[u8]>::len).sum();
        let mut tokens =
            ByteStrings::with_capacities(self.len() + bytes / USUAL_TOKEN_BYTES, bytes);
        let splits = splits_of(self.values.forward().map(|text| {
            let before = tokens.len();
            if finder.needle().is_empty() && limit > 0 {
                split_at_spaces(text, limit, &mut tokens);
            } else {
                split_at(&finder, text, limit, &mut tokens);
            }
            tokens.len() - before
        }));
        levels.extend((self.rank() > 0).then_some(splits));
        Ok(Typed::from_levels(levels, Self::vector(tokens)))
    }
}

fn split_at(separator: &Finder<'_>, text: &[u8], limit: usize, tokens: &mut ByteStrings) {
    let mut start = 0;
    for end in separator.find_iter(text).take(limit) {
        tokens.push_prefix(&text[start..], end - start);
        start = end + separator.needle().len();
    }
    tokens.push(&text[start..]);
}

fn split_at_spaces(text: &[u8], limit: usize, tokens: &mut ByteStrings) {
    let mut rest = trim_start(text);
    for _ in 0..limit {
        let Some(end) = rest.iter().position(is_space) else { break };
        tokens.push_prefix(rest, end);
        rest = trim_start(&rest[end..]);
    }
    if !rest.is_empty() {
        tokens.push(rest);
    }
}
