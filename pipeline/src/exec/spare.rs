//! Memory for records that are copied out of their blocks, kept by the thread that parsed them.
//!
//! A shuffled record is made on one core and used up on another. An allocator would send it back
//! to the first, at a cache miss each way. Here the next record is copied over the last one that
//! this core has read, which is still in its cache.

use std::cell::RefCell;

use bytes::{Buf, Bytes};
use feedrace_ops::memory::prefetch;

const LARGEST_RECORD: usize = 256 << 10;
const MOST_BYTES_PER_THREAD: usize = 4 << 20;
/// Capacities have this many bits below their highest, so under an eighth of one is unused.
const CLASS_BITS: u32 = 3;

#[derive(Default)]
struct Spare {
    /// By size class, newest last.
    classes: Vec<Vec<Vec<u8>>>,
    bytes: usize,
}

thread_local!(static SPARE: RefCell<Spare> = RefCell::default());

/// The smallest class that holds `len` bytes, and its capacity.
#[inline]
fn class_of(len: usize) -> (usize, usize) {
    let shift = len.max(256).ilog2() - CLASS_BITS;
    let steps = len.div_ceil(1 << shift);
    (((shift as usize - 5) << CLASS_BITS) + steps, steps << shift)
}

/// A copy of `record` that shares memory with nothing.
#[inline]
pub(crate) fn copy_record(record: &[u8]) -> Bytes {
    if record.len() > LARGEST_RECORD {
        return Bytes::copy_from_slice(record);
    }
    let (class, capacity) = class_of(record.len());
    let spare = SPARE.with_borrow_mut(|spare| {
        let vecs = spare.classes.get_mut(class)?;
        // That of a record or two later may have gone cold, or to another core.
        vecs.iter().nth_back(2).into_iter().for_each(|later| prefetch(later.as_ptr(), capacity));
        vecs.pop().inspect(|_| spare.bytes -= capacity)
    });
    let mut vec = spare.unwrap_or_else(|| Vec::with_capacity(capacity));
    // `Bytes` takes a full vector without allocating, so the slack goes before the record.
    let slack = capacity - record.len();
    vec.resize(slack, 0);
    vec.extend_from_slice(record);
    let mut copy = Bytes::from(vec);
    copy.advance(slack);
    copy
}

/// Drops records, keeping the memory of those that own theirs.
pub(crate) fn recycle_records(records: impl IntoIterator<Item = Bytes>) {
    for mut record in records.into_iter().filter(Bytes::is_unique) {
        // With nothing left to move, this gives the empty vector back as it is.
        record.advance(record.len());
        let vec = Vec::from(record);
        let (class, capacity) = class_of(vec.capacity().min(LARGEST_RECORD));
        SPARE.with_borrow_mut(|spare| {
            if capacity == vec.capacity() && capacity > 0 && spare.bytes < MOST_BYTES_PER_THREAD {
                spare.classes.resize_with(spare.classes.len().max(class + 1), Vec::new);
                spare.classes[class].push(vec);
                spare.bytes += capacity;
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_has_one_capacity_and_wastes_little() {
        for len in 0..=LARGEST_RECORD {
            let (class, capacity) = class_of(len);
            assert!((len..len + 32.max(len / 8)).contains(&capacity), "{len}");
            assert_eq!(class_of(capacity), (class, capacity));
            assert_eq!(class_of(capacity + 1).0, class + 1);
        }
    }

    #[test]
    fn only_memory_that_nobody_else_holds_is_used_again() {
        let first = copy_record(&[1; 1000]);
        let end = first.as_ptr_range().end;
        recycle_records([first]);
        let second = copy_record(&[2; 990]);
        assert_eq!((second.as_ptr_range().end, second.as_ref()), (end, [2; 990].as_slice()));

        recycle_records([second.clone()]);
        assert_ne!(copy_record(&[3; 990]).as_ptr_range().end, end);
        assert_eq!(second, [2; 990].as_slice());
    }
}
