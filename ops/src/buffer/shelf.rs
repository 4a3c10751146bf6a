//! Large idle vectors, which all threads share.
//!
//! The allocator hands large blocks back to the kernel, and faulting them in again costs more
//! than parsing into them.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Idle bytes, over all element types.
pub(super) const MOST_IDLE_BYTES: usize = 256 << 20;
/// Bounds the search for a fitting vector.
const MOST_IDLE_PER_TYPE: usize = 256;
/// Without it the shelf would creep towards the sum of the rarest peaks of all sizes.
const LONGEST_IDLE: Duration = Duration::from_millis(500);

static IDLE_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Tells threads apart, by the address of a variable that each has.
pub(super) type ThreadMark = usize;

pub(super) fn this_thread() -> ThreadMark {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

#[derive(Debug)]
struct Idle<T> {
    vec: Vec<T>,
    filler: ThreadMark,
    since: Instant,
}

/// The idle vectors of one element type, oldest first.
///
/// Nobody waits for the lock, so a process that forks while it is held does not hang.
#[derive(Debug)]
pub struct Shelf<T>(Mutex<VecDeque<Idle<T>>>);

impl<T> Shelf<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    /// The newest vector that fits, since it is the likeliest to be in cache.
    /// This thread's own come first, as writing to memory that another core has cached is slow.
    pub(super) fn take(&self, capacity: usize, thread: ThreadMark) -> Option<Vec<T>> {
        let mut shelved = self.0.try_lock().ok()?;
        let fits = capacity..=capacity.saturating_add(capacity / 2);
        let fits = |idle: &Idle<T>| fits.contains(&idle.vec.capacity());
        let own = shelved.iter().rposition(|idle| idle.filler == thread && fits(idle));
        let index = own.or_else(|| shelved.iter().rposition(fits))?;
        let Idle { vec, .. } = shelved.remove(index)?;
        IDLE_BYTES.fetch_sub(allocated(&vec), Relaxed);
        Some(vec)
    }

    pub(super) fn put(&self, vec: Vec<T>, filler: ThreadMark, now: Instant) {
        let Ok(mut shelved) = self.0.try_lock() else { return };
        IDLE_BYTES.fetch_add(allocated(&vec), Relaxed);
        shelved.push_back(Idle { vec, filler, since: now });
        let mut forgotten = Vec::new();
        loop {
            let is_full =
                IDLE_BYTES.load(Relaxed) > MOST_IDLE_BYTES || shelved.len() > MOST_IDLE_PER_TYPE;
            let is_stale = |idle: &Idle<T>| now.duration_since(idle.since) > LONGEST_IDLE;
            let Some(oldest) = shelved.pop_front_if(|idle| is_full || is_stale(idle)) else {
                break;
            };
            IDLE_BYTES.fetch_sub(allocated(&oldest.vec), Relaxed);
            forgotten.push(oldest);
        }
        // Giving memory back to the kernel takes too long to hold the lock for.
        drop(shelved);
    }
}

pub(super) fn allocated<T>(vec: &Vec<T>) -> usize {
    vec.capacity() * size_of::<T>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shelf_gives_back_only_a_vector_that_fits() {
        let shelf = Shelf::<u8>::new();
        let vec = Vec::with_capacity(1000);
        let address = vec.as_ptr();
        shelf.put(vec, 0, Instant::now());
        assert!(shelf.take(1001, 0).is_none());
        assert!(shelf.take(100, 0).is_none());
        assert_eq!(shelf.take(900, 0).map(|vec| vec.as_ptr()), Some(address));
        assert!(shelf.take(900, 0).is_none());
    }

    #[test]
    fn a_full_shelf_forgets_its_oldest_vector() {
        let shelf = Shelf::<u8>::new();
        shelf.put(Vec::with_capacity(1000), 0, Instant::now());
        (0..MOST_IDLE_PER_TYPE).for_each(|_| shelf.put(Vec::with_capacity(10), 0, Instant::now()));
        assert!(shelf.take(1000, 0).is_none());
        assert!(shelf.take(10, 0).is_some());
    }

    #[test]
    fn a_vector_that_nobody_asks_for_is_forgotten() {
        let (shelf, start) = (Shelf::<u8>::new(), Instant::now());
        for (turns, capacity) in [(0, 1000), (1, 100), (2, 10)] {
            shelf.put(Vec::with_capacity(capacity), 0, start + turns * LONGEST_IDLE);
        }
        assert!(shelf.take(1000, 0).is_none());
        assert!(shelf.take(100, 0).is_some());
    }
}
