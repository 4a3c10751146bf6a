//! Run-time shapes.

use smallvec::SmallVec;

use crate::{DType, Element, Result, error};

/// The dimensions of a tensor, outermost first.
pub(crate) type Dims = SmallVec<usize, 4>;

/// The most elements that a tensor made from a shape, a default or padding may have.
// Fuzzing lowers this, so that any large allocation shows a way around it.
pub const MAX_ELEMENTS: usize = if cfg!(fuzzing) { 1 << 16 } else { i32::MAX as usize };

/// The number of elements in a shape that is about to be allocated.
///
/// ```
/// assert_eq!(feedrace_ops::element_count(&[2, 3]).unwrap(), 6);
/// assert!(feedrace_ops::element_count(&[1 << 20, 1 << 20]).is_err());
/// ```
///
/// # Errors
///
/// [`Limit`](crate::ErrorKind::Limit) if there are more than [`MAX_ELEMENTS`].
#[inline]
pub fn element_count(shape: &[usize]) -> Result<usize> {
    product(shape)
        .filter(|&count| count <= MAX_ELEMENTS)
        .ok_or_else(|| error!(Limit, "shape {shape:?} has more than {MAX_ELEMENTS} elements"))
}

/// Refuses to repeat a value into over 2 GiB, as a few bytes can ask of a long string.
#[doc(hidden)]
pub fn check_repeats<T: Element>(item: &T::Item, count: usize) -> Result<()> {
    let offset = if T::DTYPE == DType::Bytes { size_of::<u64>() } else { 0 };
    element_count(&[count, size_of_val(item) + offset])
        .map(drop)
        .map_err(|_| error!(Limit, "repeating a value {count} times takes over 2 GiB"))
}

/// The product of the dimensions, unless those that are not zero overflow an `isize`.
#[inline]
pub(crate) fn product(shape: &[usize]) -> Option<usize> {
    let span = shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size.max(1)))?;
    isize::try_from(span).is_ok().then_some(if shape.contains(&0) { 0 } else { span })
}

/// A copy of `shape`.
#[inline]
pub(crate) fn copied(shape: &[usize]) -> Dims {
    shape.split_first().map_or_default(|(&size, rest)| prepend(size, rest))
}

/// `shape` behind one more leading dimension.
#[inline]
pub(crate) fn prepend(size: usize, shape: &[usize]) -> Dims {
    // Collecting a `SmallVec` costs as much as the rest of making a small tensor.
    match *shape {
        [] => Dims::inline([size]),
        [a] => Dims::inline([size, a]),
        [a, b] => Dims::inline([size, a, b]),
        _ => std::iter::once(size).chain(shape.iter().copied()).collect(),
    }
}
