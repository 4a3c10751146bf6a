//! The size of an element, for the types that we know.

use std::any::Any;

use feedrace_ops::{Bytes, Dense, Features, Piled, Ragged, Sparse, Tensor, Values, bf16, f16};

/// The bytes that an element holds. All but one of the tests fall away when this is compiled.
#[inline]
pub(crate) fn weigh<T: 'static>(element: &T) -> Option<usize> {
    macro_rules! known {
        ($($type:ty => $size:expr),*) => {$(
            if let Some(known) = (element as &dyn Any).downcast_ref::<$type>() {
                return Some(($size as fn(&$type) -> usize)(known));
            }
        )*};
    }
    macro_rules! known_tensors {
        ($($item:ty),*) => {$(known!(
            $item => |item| size_of_val(item),
            Vec<$item> => |items| size_of_val(items.as_slice()),
            Dense<$item> => |dense| dense.values().byte_size(),
            Ragged<$item> => |ragged| ragged.values().byte_size() + size_of_val(ragged.row_splits()),
            Sparse<$item> => |sparse| sparse.values().byte_size() + size_of_val(sparse.indices())
        );)*};
    }
    known!(
        Bytes => Bytes::len,
        String => String::len,
        Vec<Bytes> => |records| records.iter().map(Bytes::len).sum(),
        Tensor => Tensor::byte_size,
        Features => weigh_features,
        Piled => |piled| {
            let (rest, row_bytes) = piled.parts();
            weigh_features(rest) + row_bytes
        }
    );
    known_tensors!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, Bytes);
    None
}

fn weigh_features(features: &Features) -> usize {
    features.byte_size() + features.len() * size_of::<Tensor>()
}
