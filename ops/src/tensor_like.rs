//! Values that can be taken as a dense tensor without making one.

use std::ops::Range;

use ndarray::{ArrayBase, Data, Dimension};

use crate::{DType, Dense, Element, Result, Row, Values};

/// What can be written to a [`TensorArray`](crate::TensorArray) or a [`Variable`](crate::Variable).
///
/// That is one element, as a scalar; a slice, array or `Vec`, as a vector; a [`Dense`] tensor; a
/// [`Row`]; or an `ndarray` array or view.
///
/// ```
/// use feedrace::ndarray::array;
/// use feedrace::{Dense, TensorArray};
///
/// let mut pairs = TensorArray::<i64>::growing();
/// pairs.push([1, 2])?;
/// pairs.push(&Dense::from(vec![3, 4]))?;
/// pairs.push(array![[5, 7], [6, 8]].column(0))?;
/// assert_eq!(pairs.stack()?.as_slice(), [1, 2, 3, 4, 5, 6]);
/// # feedrace::Result::<()>::Ok(())
/// ```
pub trait TensorLike<T: Element> {
    /// Calls `use_parts` with the dimensions and the elements.
    #[doc(hidden)]
    fn with_parts<R>(&self, use_parts: impl FnOnce(Parts<'_, T>) -> Result<R>) -> Result<R>;

    /// The element, if this type is always a scalar, which lets a loop skip all else.
    #[doc(hidden)]
    #[inline(always)]
    fn as_scalar(&self) -> Option<&T> {
        None
    }
}

/// A dense tensor's dimensions and elements, borrowed.
#[derive(Debug)]
pub struct Parts<'a, T: Element> {
    pub(crate) dims: &'a [usize],
    elements: Elements<'a, T>,
}

#[derive(Debug)]
enum Elements<'a, T: Element> {
    Slice(&'a [T]),
    Stored(&'a T::Values, Range<usize>),
}

impl<'a, T: Element> Parts<'a, T> {
    #[inline]
    pub(crate) fn stored(dims: &'a [usize], values: &'a T::Values, range: Range<usize>) -> Self {
        let slice = values.as_elements().map(|all| Elements::Slice(&all[range.clone()]));
        Self { dims, elements: slice.unwrap_or(Elements::Stored(values, range)) }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        match &self.elements {
            Elements::Slice(slice) => slice.len(),
            Elements::Stored(_, range) => range.len(),
        }
    }

    /// The bytes of the strings, in a tensor of byte strings.
    #[inline]
    pub(crate) fn string_bytes(&self) -> usize {
        match &self.elements {
            _ if T::DTYPE != DType::Bytes => 0,
            Elements::Slice(slice) => slice.iter().map(|string| size_of_val(string.item())).sum(),
            Elements::Stored(values, range) => {
                range.clone().map(|at| size_of_val(values.at(at))).sum()
            }
        }
    }

    /// The elements of a tensor of numbers.
    #[inline]
    pub(crate) fn as_slice(&self) -> Option<&'a [T]> {
        if let Elements::Slice(slice) = self.elements { Some(slice) } else { None }
    }

    #[inline]
    pub(crate) fn append_to(&self, values: &mut T::Values) {
        match &self.elements {
            Elements::Slice(slice) => values.push_elements(slice),
            Elements::Stored(from, range) => values.push_range(from, range.clone()),
        }
    }

    pub(crate) fn to_dense(&self) -> Dense<T> {
        let mut values = T::Values::with_capacity(self.len());
        self.append_to(&mut values);
        Dense { shape: self.dims.into(), values }
    }
}

impl<T: Element> TensorLike<T> for T {
    #[inline]
    fn with_parts<R>(&self, use_parts: impl FnOnce(Parts<'_, T>) -> Result<R>) -> Result<R> {
        use_parts(Parts { dims: &[], elements: Elements::Slice(std::slice::from_ref(self)) })
    }

    #[inline(always)]
    fn as_scalar(&self) -> Option<&T> {
        Some(self)
    }
}

macro_rules! tensor_like {
    ($([$($generics:tt)*] $($type:ty),+: |$own:ident, $use_parts:ident| $body:expr;)*) => {$(
        tensor_like!(@each [$($generics)*] $($type),+: |$own, $use_parts| $body);
    )*};
    (@each $generics:tt $($type:ty),+: |$own:ident, $use_parts:ident| $body:expr) => {$(
        tensor_like!(@one $generics $type: |$own, $use_parts| $body);
    )+};
    (@one [$($generics:tt)*] $type:ty: |$own:ident, $use_parts:ident| $body:expr) => {
        impl<T: Element, $($generics)*> TensorLike<T> for $type {
            #[inline]
            fn with_parts<R>(&self, $use_parts: impl FnOnce(Parts<'_, T>) -> Result<R>) -> Result<R> {
                let $own = self;
                $body
            }
        }
    };
}

tensor_like! {
    [] &[T], Vec<T>, &Vec<T>: |own, use_parts| {
        use_parts(Parts { dims: &[own.len()], elements: Elements::Slice(own) })
    };
    [const N: usize] [T; N], &[T; N]: |own, use_parts| own.as_slice().with_parts(use_parts);
    [] Dense<T>, &Dense<T>: |own, use_parts| {
        use_parts(Parts::stored(own.shape(), own.values(), 0..own.len()))
    };
    [] Row<'_, T>, &Row<'_, T>: |own, use_parts| {
        let (values, range) = own.flat();
        use_parts(Parts::stored(&own.dims()?, values, range))
    };
    [S: Data<Elem = T>, D: Dimension] ArrayBase<S, D>, &ArrayBase<S, D>: |own, use_parts| {
        let in_order = own.as_standard_layout();
        let slice = in_order.as_slice().expect("the standard layout is one slice");
        use_parts(Parts { dims: own.shape(), elements: Elements::Slice(slice) })
    };
}
