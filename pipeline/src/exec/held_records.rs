//! Records that are copied out of their blocks, in memory that parsing gives back.

use std::any::Any;

use bytes::{Buf, Bytes};
use feedrace_ops::Buffer;

/// A larger record is given exactly its size, and the allocator's cost is small beside its own.
const LARGEST_RECYCLED: usize = 28 << 10;

/// A copy of `record` that shares memory with nothing.
#[inline]
pub(crate) fn copy_record(record: &[u8]) -> Bytes {
    if record.len() > LARGEST_RECYCLED {
        return Bytes::copy_from_slice(record);
    }
    let mut vec = Buffer::<u8>::with_capacity(record.len()).into_vec();
    // `Bytes` takes a full vector without allocating, so the slack goes before the record.
    let slack = vec.capacity() - record.len();
    vec.resize(slack, 0);
    vec.extend_from_slice(record);
    let mut copy = Bytes::from(vec);
    copy.advance(slack);
    copy
}

/// Drops records, keeping the memory of those that own theirs.
#[inline]
pub(crate) fn recycle_records(records: impl IntoIterator<Item = Bytes>) {
    let is_reusable = |record: &Bytes| record.len() <= LARGEST_RECYCLED && record.is_unique();
    for mut record in records.into_iter().filter(is_reusable) {
        // With nothing left to move, this gives the empty vector back as it is.
        record.advance(record.len());
        drop(Buffer::from(Vec::from(record)));
    }
}

/// Drops an element, keeping its memory if it is a record that owns some.
#[inline]
pub(crate) fn discard<T: 'static>(mut element: T) {
    if let Some(record) = (&mut element as &mut dyn Any).downcast_mut::<Bytes>() {
        recycle_records([std::mem::take(record)]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
