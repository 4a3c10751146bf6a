//! Vectors whose memory is recycled.

mod depot;
mod shelf;
mod spare;

use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::time::Instant;

pub(crate) use self::depot::Depot;
pub(crate) use self::shelf::Shelf;
use self::shelf::{MOST_IDLE_BYTES, ThreadMark, allocated, this_thread};
pub(crate) use self::spare::Spare;
use crate::element::{BLOCKS_AHEAD, WORD_BITS};
use crate::simd::{CACHE_LINE, prefetch_shared, vectorized};
use crate::{Number, Values};

/// Smaller vectors stay with the thread that drops them.
const SMALLEST_SHARED_BYTES: usize = 32 << 10;
/// A buffer grows into recycled memory, unless it is so large that the kernel moves it for less.
const LARGEST_MOVED_BYTES: usize = 16 << 20;
/// Fits the first level of cache.
const FILLED_AHEAD_BYTES: usize = 16 << 10;
/// Blocks of these sizes end before the processor starts to fetch ahead by itself.
const PREFETCHED_BLOCK_BYTES: Range<usize> = CACHE_LINE..8 << 10;

/// A vector of numbers whose memory returns to a bounded pool when it is dropped.
///
/// It dereferences to a [`Vec`].
///
/// ```
/// use feedrace::Buffer;
///
/// let mut buffer = Buffer::with_capacity(3);
/// buffer.extend([1_i64, 2, 3]);
/// assert_eq!(buffer, [1, 2, 3]);
/// let detached: Vec<i64> = buffer.into_vec();
/// assert_eq!(detached.len(), 3);
/// ```
#[derive(Default)]
pub struct Buffer<T: Number> {
    vec: Vec<T>,
    filler: ThreadMark,
}

impl<T: Number> Buffer<T> {
    /// An empty buffer with room for `capacity` values.
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        let mut buffer = Self::recycled(capacity);
        buffer.clear();
        buffer
    }

    /// A buffer of `len` values left over from an earlier use, for the caller to overwrite.
    #[doc(hidden)]
    pub fn stale(len: usize) -> Self {
        let mut buffer = Self::recycled(len);
        buffer.resize(len, T::default());
        buffer
    }

    #[inline]
    fn recycled(capacity: usize) -> Self {
        if capacity < SMALLEST_SHARED_BYTES / size_of::<T>() {
            let spare = (capacity > 0).then(|| T::with_spare(|spare| spare.take(capacity)));
            return spare.flatten().unwrap_or_else(|| Vec::with_capacity(capacity)).into();
        }
        // Rounding up lets the next request of about this size reuse the vector.
        let rounded = || capacity.next_multiple_of(1 << (capacity.ilog2() - 3));
        let filler = this_thread();
        let vec =
            T::shelf().take(capacity, filler).unwrap_or_else(|| Vec::with_capacity(rounded()));
        Self { vec, filler }
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, count: usize) {
        if size_of_val(self.as_slice()) > LARGEST_MOVED_BYTES {
            return self.reserve(count);
        }
        let mut larger = Self::with_capacity(self.len().saturating_add(count).max(2 * self.len()));
        larger.extend_from_slice(self);
        *self = larger;
    }

    /// Takes the vector out of the pool's care, with no copy.
    pub fn into_vec(mut self) -> Vec<T> {
        std::mem::take(&mut self.vec)
    }
}

impl<T: Number> Drop for Buffer<T> {
    #[inline]
    fn drop(&mut self) {
        let vec = std::mem::take(&mut self.vec);
        match allocated(&vec) {
            0 => {}
            1..SMALLEST_SHARED_BYTES => _ = T::with_spare(|spare| spare.put(vec)),
            bytes if bytes <= MOST_IDLE_BYTES / 2 => {
                T::shelf().put(vec, self.filler, Instant::now())
            }
            _ => {}
        }
    }
}

impl<T: Number> Values<T> for Buffer<T> {
    #[inline]
    fn with_capacity(capacity: usize) -> Self {
        Self::with_capacity(capacity)
    }

    #[inline]
    fn len(&self) -> usize {
        self.vec.len()
    }

    #[inline]
    fn at(&self, index: usize) -> &T {
        &self.vec[index]
    }

    #[inline]
    fn push_item(&mut self, item: &T) {
        self.vec.push(*item);
    }

    #[inline]
    fn push_repeated(&mut self, item: &T, count: usize) {
        self.vec.resize(self.vec.len() + count, *item);
    }

    #[inline]
    fn push_range(&mut self, from: &Self, range: Range<usize>) {
        match &from[range] {
            // Spares scalars a call to `memcpy`.
            [one] => self.vec.push(*one),
            many => self.vec.extend_from_slice(many),
        }
    }

    #[inline]
    fn push_elements(&mut self, elements: &[T]) {
        self.vec.extend_from_slice(elements);
    }

    #[inline]
    fn reserve_elements(&mut self, count: usize) {
        if self.vec.capacity() - self.vec.len() < count {
            self.grow(count);
        }
    }

    #[inline(always)]
    fn as_elements(&self) -> Option<&[T]> {
        Some(self)
    }

    #[inline(always)]
    fn as_mut_elements(&mut self) -> Option<&mut [T]> {
        Some(self)
    }

    #[inline]
    fn push_each(&mut self, from: &Self, indices: impl Iterator<Item = usize>) {
        let from = from.as_slice();
        self.vec.extend(indices.map(|index| from[index]));
    }

    #[inline]
    fn truncate(&mut self, len: usize) {
        self.vec.truncate(len);
    }

    fn byte_size(&self) -> usize {
        size_of_val(self.as_slice())
    }

    #[inline]
    fn push_block(&mut self, from: &Self, range: Range<usize>, upcoming: usize) {
        let len = range.len();
        if PREFETCHED_BLOCK_BYTES.contains(&(len * size_of::<T>())) {
            prefetch_shared(from.as_ptr().wrapping_add(upcoming), len);
            prefetch_shared(self.as_ptr().wrapping_add(self.vec.len() + BLOCKS_AHEAD * len), len);
        }
        self.push_range(from, range);
    }

    fn nonzero_bits(&self) -> Buffer<u64> {
        let mut words = Buffer::stale(self.vec.len().div_ceil(WORD_BITS));
        vectorized(
            #[inline(always)]
            || {
                for (word, values) in words.iter_mut().zip(self.chunks(WORD_BITS)) {
                    let mut bits = 0;
                    for (bit, &value) in values.iter().enumerate() {
                        bits |= u64::from(value != T::default()) << bit;
                    }
                    *word = bits;
                }
            },
        );
        words
    }

    fn spread(&self, places: impl Iterator<Item = usize>, len: usize, filler: &T) -> Self {
        let mut spread = Self::with_capacity(len);
        for (place, &value) in places.zip(self) {
            if place >= spread.len() {
                // Filling only a little ahead leaves the place in cache for its value.
                spread.resize(len.min(place + FILLED_AHEAD_BYTES / size_of::<T>()), *filler);
            }
            spread[place] = value;
        }
        spread.resize(len, *filler);
        spread
    }
}

impl<T: Number> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        self.as_slice().into()
    }
}

impl<T: Number> Deref for Buffer<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.vec
    }
}

impl<T: Number> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.vec
    }
}

impl<T: Number> AsRef<[T]> for Buffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Number> From<Vec<T>> for Buffer<T> {
    fn from(vec: Vec<T>) -> Self {
        Self { vec, filler: 0 }
    }
}

impl<T: Number> From<&[T]> for Buffer<T> {
    fn from(values: &[T]) -> Self {
        let mut buffer = Self::with_capacity(values.len());
        buffer.extend_from_slice(values);
        buffer
    }
}

impl<T: Number, const N: usize> From<[T; N]> for Buffer<T> {
    fn from(values: [T; N]) -> Self {
        Vec::from(values).into()
    }
}

impl<T: Number> FromIterator<T> for Buffer<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = values.into_iter();
        let mut buffer = Self::with_capacity(values.size_hint().0);
        buffer.extend(values);
        buffer
    }
}

impl<'a, T: Number> IntoIterator for &'a Buffer<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.vec.iter()
    }
}

impl<T: Number> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        self.vec == other.vec
    }
}

impl<T: Number, const N: usize> PartialEq<[T; N]> for Buffer<T> {
    fn eq(&self, other: &[T; N]) -> bool {
        self.vec == other
    }
}

impl<T: Number> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.vec.fmt(f)
    }
}
