//! Small idle vectors, which each thread keeps for itself.
//!
//! Elements are made on one core and used up on another. An allocator would send their memory
//! back to the first, through a lock or at a cache miss each way. Here it stays where it was last
//! read, and the next element is made in it.

use crate::memory::{prefetch, prefetch_pages};

const MOST_BYTES_PER_TYPE: usize = 4 << 20;
/// Capacities have this many bits below their highest, so under an eighth of one is unused.
const CLASS_BITS: u32 = 3;
/// The smallest step between capacities is 32 bytes.
const SMALLEST_STEP_BITS: u32 = 5;

/// One thread's vectors of one element type.
#[derive(Debug)]
pub struct Spare<T> {
    /// By size class, newest last.
    classes: Vec<Vec<Vec<T>>>,
    bytes: usize,
}

/// The smallest class that holds `bytes`, and its capacity in bytes.
#[inline]
fn class_of(bytes: usize) -> (usize, usize) {
    let shift = bytes.max(1 << (SMALLEST_STEP_BITS + CLASS_BITS)).ilog2() - CLASS_BITS;
    let steps = bytes.div_ceil(1 << shift);
    ((((shift - SMALLEST_STEP_BITS) as usize) << CLASS_BITS) + steps, steps << shift)
}

impl<T> Spare<T> {
    pub(crate) const fn new() -> Self {
        Self { classes: Vec::new(), bytes: 0 }
    }

    /// A vector with room for `capacity` values, which may hold old ones.
    #[inline]
    pub(super) fn take(&mut self, capacity: usize) -> Vec<T> {
        let (class, bytes) = class_of(capacity * size_of::<T>());
        let Some(vecs) = self.classes.get_mut(class).filter(|vecs| !vecs.is_empty()) else {
            return Vec::with_capacity(bytes / size_of::<T>());
        };
        // The one for an element or two later may have gone cold, or be with another core.
        if let Some(later) = vecs.iter().nth_back(1) {
            prefetch(later.as_ptr().cast(), bytes);
        }
        if let Some(later) = vecs.iter().nth_back(5) {
            prefetch_pages(later.as_ptr().cast(), bytes);
        }
        self.bytes -= bytes;
        vecs.pop().unwrap_or_default()
    }

    /// Keeps a vector that came from [`take`](Self::take), or is as good as one that did.
    #[inline]
    pub(super) fn put(&mut self, vec: Vec<T>) {
        let (class, bytes) = class_of(vec.capacity() * size_of::<T>());
        if bytes == vec.capacity() * size_of::<T>() && self.bytes < MOST_BYTES_PER_TYPE {
            if self.classes.len() <= class {
                self.classes.resize_with(class + 1, Vec::new);
            }
            self.classes[class].push(vec);
            self.bytes += bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_has_one_capacity_and_wastes_little() {
        for len in 0..=100_000 {
            let (class, capacity) = class_of(len);
            assert!((len..len + 32.max(len / 8)).contains(&capacity), "{len}");
            assert_eq!(class_of(capacity), (class, capacity));
            assert_eq!(class_of(capacity + 1).0, class + 1);
        }
    }

    #[test]
    fn no_more_is_kept_than_the_limit() {
        let mut spare = Spare::<f32>::new();
        let vecs: Vec<_> = (0..2000).map(|_| spare.take(1024)).collect();
        vecs.into_iter().for_each(|vec| spare.put(vec));
        assert_eq!(spare.classes.concat().len() * 4096, MOST_BYTES_PER_TYPE);
    }
}
