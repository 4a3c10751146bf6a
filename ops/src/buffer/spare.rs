//! Small idle vectors, which each thread keeps for itself.
//!
//! Elements are made on one core and used up on another. An allocator would send their memory
//! back to the first, through a lock or at a cache miss each way. Here it stays where it was last
//! read, and the next element is made in it.

use super::Depot;
use super::shelf::allocated;
use crate::memory::{prefetch, prefetch_pages};

const MOST_BYTES_PER_TYPE: usize = 2 << 20;
const BUNDLE_BYTES: usize = 256 << 10;
/// What keeping a vector counts for, beside its capacity. Each pins a piece of the allocator's
/// heap, so many tiny ones cost far more than their bytes.
const UPKEEP_BYTES: usize = 256;
/// Capacities have this many bits below their highest, so under an eighth of one is unused.
const CLASS_BITS: u32 = 3;
/// The smallest step between capacities is 32 bytes.
const SMALLEST_STEP_BITS: u32 = 5;

/// One thread's vectors of one element type.
#[derive(Debug)]
pub struct Spare<T: 'static> {
    /// By size class, newest last.
    classes: Vec<Vec<Vec<T>>>,
    bytes: usize,
    depot: &'static Depot<T>,
}

/// The smallest class that holds `bytes`, and its capacity in bytes.
#[inline]
fn class_of(bytes: usize) -> (usize, usize) {
    let shift = bytes.max(1 << (SMALLEST_STEP_BITS + CLASS_BITS)).ilog2() - CLASS_BITS;
    let steps = bytes.div_ceil(1 << shift);
    ((((shift - SMALLEST_STEP_BITS) as usize) << CLASS_BITS) + steps, steps << shift)
}

impl<T> Spare<T> {
    pub(crate) const fn new(depot: &'static Depot<T>) -> Self {
        Self { classes: Vec::new(), bytes: 0, depot }
    }

    /// A vector with room for `capacity` values, which may hold old ones.
    #[inline]
    pub(super) fn take(&mut self, capacity: usize) -> Vec<T> {
        let (class, bytes) = class_of(capacity * size_of::<T>());
        if self.classes.get(class).is_none_or(Vec::is_empty) {
            let Some(bundle) = self.depot.take(class) else {
                return Vec::with_capacity(bytes / size_of::<T>());
            };
            self.bytes += (bytes + UPKEEP_BYTES) * bundle.len();
            *self.class(class) = bundle;
        }
        let vecs = &mut self.classes[class];
        // The one for an element or two later may have gone cold, or be with another core.
        if let Some(later) = vecs.iter().nth_back(1) {
            prefetch(later.as_ptr().cast(), bytes);
        }
        if let Some(later) = vecs.iter().nth_back(5) {
            prefetch_pages(later.as_ptr().cast(), bytes);
        }
        self.bytes -= bytes + UPKEEP_BYTES;
        vecs.pop().unwrap_or_default()
    }

    /// Keeps a vector that came from [`take`](Self::take), or is as good as one that did.
    #[inline]
    pub(super) fn put(&mut self, vec: Vec<T>) {
        let (class, bytes) = class_of(vec.capacity() * size_of::<T>());
        if bytes == vec.capacity() * size_of::<T>() {
            self.class(class).push(vec);
            self.bytes += bytes + UPKEEP_BYTES;
            if self.bytes > MOST_BYTES_PER_TYPE {
                self.hand_over();
            }
        }
    }

    #[inline]
    fn class(&mut self, class: usize) -> &mut Vec<Vec<T>> {
        if self.classes.len() <= class {
            self.classes.resize_with(class + 1, Vec::new);
        }
        &mut self.classes[class]
    }

    /// Gives the oldest vectors of the fullest class to the depot.
    #[cold]
    fn hand_over(&mut self) {
        let size = |vecs: &Vec<Vec<T>>| vecs.first().map_or(0, |vec| allocated(vec) + UPKEEP_BYTES);
        let classes = self.classes.iter_mut().enumerate();
        if let Some((class, vecs)) = classes.max_by_key(|(_, vecs)| size(vecs) * vecs.len()) {
            let count = BUNDLE_BYTES.div_ceil(size(vecs)).min(vecs.len());
            self.bytes -= count * size(vecs);
            self.depot.put(class, vecs.drain(..count).collect());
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
    fn what_is_over_the_limit_serves_another_thread() {
        static DEPOT: Depot<f32> = Depot::new();
        let (mut full, mut empty) = (Spare::new(&DEPOT), Spare::new(&DEPOT));
        let vecs: Vec<_> = (0..1000).map(|_| full.take(1024)).collect();
        let addresses: Vec<_> = vecs.iter().map(|vec| vec.as_ptr()).collect();
        vecs.into_iter().for_each(|vec| full.put(vec));
        let kept = full.classes.concat().len();
        assert!(kept * 4096 <= MOST_BYTES_PER_TYPE);
        let reused: Vec<_> = (kept..1000).map(|_| empty.take(1024)).collect();
        assert!(reused.iter().all(|vec| addresses.contains(&vec.as_ptr())));
    }
}
