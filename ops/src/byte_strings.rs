//! Lists of byte strings.

use std::fmt;
use std::ops::{Index, Range};

use bytes::Bytes;

use crate::{Buffer, Values};

/// From this length on, a string that is already in a [`Bytes`] is shared and not copied.
const SHARED_FROM: usize = 8 << 10;
/// Or from this length on, in a list that has [`SHARED_FROM`] bytes in all.
const SHARED_IN_LIST_FROM: usize = 1 << 10;
/// A shorter string costs less to copy than to share.
const SEPARATE_FROM: usize = 256;
/// The most room that is set aside for a string whose length is only a guess.
const GUESSED_BYTES: usize = 32;
const SHORT_COPY: usize = 32;

/// Byte strings in one buffer, with offsets. Large strings stay where they were read.
///
/// ```
/// use feedrace::ByteStrings;
///
/// let mut strings = ByteStrings::from(["mill", "wheel"]);
/// strings.push("race");
/// assert_eq!(&strings[1], b"wheel");
/// assert_eq!(strings.iter().map(<[u8]>::len).sum::<usize>(), 13);
/// ```
#[derive(Clone, Default)]
pub struct ByteStrings {
    data: Buffer<u8>,
    /// Where each string ends in `data`. A shared string is empty there.
    ends: Buffer<u64>,
    /// The shared strings, by rising index.
    shared: Vec<(usize, Bytes)>,
}

impl ByteStrings {
    /// An empty list with room for `strings` strings of `bytes` bytes in all.
    pub fn with_capacities(strings: usize, bytes: usize) -> Self {
        let (data, ends) = (Buffer::with_capacity(bytes), Buffer::with_capacity(strings));
        Self { data, ends, shared: Vec::new() }
    }

    /// The number of strings.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no strings.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The string at `index`, if there is one.
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        (index < self.len()).then(|| &self[index])
    }

    /// The strings in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|index| &self[index])
    }

    /// Appends a copy of `string`.
    #[inline]
    pub fn push(&mut self, string: impl AsRef<[u8]>) {
        self.data.reserve_elements(string.as_ref().len());
        self.data.extend_from_slice(string.as_ref());
        self.ends.push(self.data.len() as u64);
    }

    /// Appends `string`, which is a part of `owner`, with no copy if it is large.
    ///
    /// # Panics
    ///
    /// May panic if `string` lies outside `owner`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn push_slice_of(&mut self, owner: &Bytes, string: &[u8]) {
        self.push_member_of(owner, string, string.len());
    }

    /// As [`push_slice_of`](Self::push_slice_of), for one of a list of `list_len` bytes.
    #[doc(hidden)]
    #[inline(always)]
    pub fn push_member_of(&mut self, owner: &Bytes, string: &[u8], list_len: usize) {
        if string.len() < SHARED_IN_LIST_FROM || list_len < SHARED_FROM {
            let start = string.as_ptr().addr().wrapping_sub(owner.as_ptr().addr());
            self.push_prefix(owner.get(start..).unwrap_or(string), string.len());
        } else {
            self.shared.push((self.len(), owner.slice_ref(string)));
            self.push([]);
        }
    }

    /// Moves each string that is not short into memory of its own, which copies then share.
    pub(crate) fn separate(&mut self) {
        if self.iter().all(|string| string.len() < SEPARATE_FROM) {
            return;
        }
        let mut separate = Self::with_capacity(self.len());
        for string in self.forward() {
            if string.len() < SEPARATE_FROM {
                separate.push(string);
            } else {
                separate.shared.push((separate.len(), Bytes::copy_from_slice(string)));
                separate.push([]);
            }
        }
        *self = separate;
    }

    /// Appends the first `len` bytes of `text`.
    ///
    /// A short string is copied with what follows it, since a copy of fixed size needs no branch.
    #[inline(always)]
    pub(crate) fn push_prefix(&mut self, text: &[u8], len: usize) {
        let end = self.data.len() + len;
        match text.first_chunk::<SHORT_COPY>() {
            Some(chunk) if len <= SHORT_COPY && self.data.capacity() >= end + SHORT_COPY => {
                self.data.extend_from_slice(chunk);
                self.data.truncate(end);
            }
            _ => {
                self.data.reserve_elements(len);
                self.data.extend_from_slice(&text[..len]);
            }
        }
        self.ends.reserve_elements(1);
        self.ends.push(end as u64);
    }

    /// As [`iter`](Self::iter), and faster for going only one way.
    #[inline]
    pub(crate) fn forward(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let (data, ranges) = self.inline_ranges();
        ranges.enumerate().map(move |(index, range)| match &data[range] {
            [] => self.shared_at(index),
            inline => inline,
        })
    }

    /// The one buffer, and where each string lies in it. A shared string is empty there.
    #[inline]
    pub(crate) fn inline_ranges(&self) -> (&[u8], impl ExactSizeIterator<Item = Range<usize>>) {
        let mut start = 0;
        let range = move |&end| std::mem::replace(&mut start, end as usize)..end as usize;
        (&self.data, self.ends.iter().map(range))
    }

    /// The shared string at `index`, or else the empty one.
    #[inline(never)]
    fn shared_at(&self, index: usize) -> &[u8] {
        let found = self.shared.binary_search_by_key(&index, |&(shared, _)| shared);
        found.map_or(&[], |found| &self.shared[found].1)
    }

    /// The bytes of all strings, end to end, unless some are shared.
    pub(crate) fn contiguous(&self) -> Option<&[u8]> {
        self.shared.is_empty().then_some(&self.data)
    }

    /// Where the string at `index` starts in `data`.
    #[inline]
    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize)
    }

    fn shared_before(&self, index: usize) -> usize {
        self.shared.partition_point(|&(shared, _)| shared < index)
    }
}

impl Index<usize> for ByteStrings {
    type Output = [u8];

    #[inline]
    fn index(&self, index: usize) -> &[u8] {
        let inline = &self.data[self.start(index)..self.ends[index] as usize];
        if inline.is_empty() && !self.shared.is_empty() { self.shared_at(index) } else { inline }
    }
}

impl Values<Bytes> for ByteStrings {
    fn with_capacity(capacity: usize) -> Self {
        Self::with_capacities(capacity, 0)
    }

    fn with_room(capacity: usize, bytes: usize) -> Self {
        Self::with_capacities(capacity, bytes)
    }

    fn copied_bytes(&self) -> usize {
        self.data.len()
    }

    fn empty_like(&self, capacity: usize) -> Self {
        // One long string must not make a large guess out of many that are short.
        let usual = self.data.len().div_ceil(self.len().max(1));
        let most = self.data.len().max(capacity.saturating_mul(GUESSED_BYTES));
        Self::with_capacities(capacity, capacity.saturating_mul(usual).min(most))
    }

    #[inline]
    fn len(&self) -> usize {
        self.len()
    }

    #[inline]
    fn at(&self, index: usize) -> &[u8] {
        &self[index]
    }

    #[inline]
    fn push_item(&mut self, item: &[u8]) {
        self.push(item);
    }

    fn push_repeated(&mut self, item: &[u8], count: usize) {
        (0..count).for_each(|_| self.push(item));
    }

    fn push_range(&mut self, from: &Self, range: Range<usize>) {
        let shared = &from.shared[from.shared_before(range.start)..from.shared_before(range.end)];
        let first = self.len();
        self.shared
            .extend(shared.iter().map(|(i, bytes)| (i - range.start + first, bytes.clone())));

        let bytes = from.start(range.start)..from.start(range.end);
        let (old_base, new_base) = (bytes.start as u64, self.data.len() as u64);
        self.ends.extend(from.ends[range].iter().map(|end| end - old_base + new_base));
        self.data.reserve_elements(bytes.len());
        self.data.extend_from_slice(&from.data[bytes]);
    }

    fn push_elements(&mut self, elements: &[Bytes]) {
        elements.iter().for_each(|string| self.push_slice_of(string, string));
    }

    fn reserve_elements(&mut self, count: usize) {
        self.ends.reserve_elements(count);
    }

    #[inline]
    fn push_each(&mut self, from: &Self, indices: impl Iterator<Item = usize>) {
        if from.shared.is_empty() {
            for index in indices {
                let start = from.start(index);
                self.push_prefix(&from.data[start..], from.ends[index] as usize - start);
            }
        } else {
            indices.for_each(|index| self.push_range(from, index..index + 1));
        }
    }

    fn truncate(&mut self, len: usize) {
        if len < self.len() {
            let bytes = self.start(len);
            self.shared.truncate(self.shared_before(len));
            self.data.truncate(bytes);
            self.ends.truncate(len);
        }
    }

    fn byte_size(&self) -> usize {
        let shared: usize = self.shared.iter().map(|(_, bytes)| bytes.len()).sum();
        self.data.len() + self.ends.byte_size() + shared
    }
}

impl<S: AsRef<[u8]>> FromIterator<S> for ByteStrings {
    fn from_iter<I: IntoIterator<Item = S>>(strings: I) -> Self {
        let mut list = Self::default();
        strings.into_iter().for_each(|string| list.push(string));
        list
    }
}

impl<S: AsRef<[u8]>> From<Vec<S>> for ByteStrings {
    fn from(strings: Vec<S>) -> Self {
        strings.into_iter().collect()
    }
}

impl<S: AsRef<[u8]>, const N: usize> From<[S; N]> for ByteStrings {
    fn from(strings: [S; N]) -> Self {
        strings.into_iter().collect()
    }
}

impl PartialEq for ByteStrings {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<S: AsRef<[u8]>, const N: usize> PartialEq<[S; N]> for ByteStrings {
    fn eq(&self, other: &[S; N]) -> bool {
        self.iter().eq(other.iter().map(S::as_ref))
    }
}

impl fmt::Debug for ByteStrings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(Bytes::copy_from_slice)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_strings_stay_shared_through_copies_and_cuts() {
        let owner = Bytes::from(vec![7; SHARED_FROM]);
        let mut strings = ByteStrings::from(["a", ""]);
        strings.push_slice_of(&owner, &owner);
        strings.push_slice_of(&owner, &owner[..2]);

        let mut copy = ByteStrings::from(["first"]);
        copy.push_range(&strings, 1..4);
        assert_eq!(copy, [b"first".as_slice(), b"", &owner, &[7, 7]]);
        assert_eq!(copy[2].as_ptr(), owner.as_ptr());

        copy.truncate(2);
        copy.push("");
        assert_eq!(copy, ["first", "", ""]);
    }
}
