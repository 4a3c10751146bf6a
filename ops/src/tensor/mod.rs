//! Dense, sparse and ragged tensors, and the types that hold any of them.

mod axes;
mod cast;
mod dense;
mod proto;
mod ragged;
mod sparse;
mod stack;
mod strings;

use bytes::Bytes;
use half::{bf16, f16};

pub(crate) use axes::size_of_shape;
pub use dense::Dense;
pub use ragged::Ragged;
pub use sparse::Sparse;
pub(crate) use stack::first;
pub use strings::ByteOrder;

use crate::{Buffer, DType, Element, Error, Layout, Result, Shape, Values, error};

/// A tensor of a known dtype and any layout.
#[derive(Clone, Debug, PartialEq)]
pub enum Typed<T: Element> {
    /// Every element is stored.
    Dense(Dense<T>),
    /// Only the listed elements are stored.
    Sparse(Sparse<T>),
    /// Rows differ in length.
    Ragged(Ragged<T>),
}

impl<T: Element> Typed<T> {
    /// The stored values, flat.
    pub fn values(&self) -> &T::Values {
        match self {
            Self::Dense(dense) => dense.values(),
            Self::Sparse(sparse) => sparse.values(),
            Self::Ragged(ragged) => ragged.values(),
        }
    }

    /// The dense tensor inside, or an error if the layout is another.
    pub fn into_dense(self) -> Result<Dense<T>> {
        Tensor::from(self).into_dense()
    }

    /// The ragged tensor inside, or an error if the layout is another.
    pub fn into_ragged(self) -> Result<Ragged<T>> {
        Tensor::from(self).into_ragged()
    }

    /// `flat` under levels that are known to fit it, of which there may be none.
    fn from_levels(splits: Vec<Buffer<i64>>, flat: Dense<T>) -> Self {
        if splits.is_empty() { Self::Dense(flat) } else { Self::Ragged(Ragged { splits, flat }) }
    }

    fn dtype(&self) -> DType {
        T::DTYPE
    }

    fn layout(&self) -> Layout {
        match self {
            Self::Dense(_) => Layout::Dense,
            Self::Sparse(_) => Layout::Sparse,
            Self::Ragged(_) => Layout::Ragged,
        }
    }

    fn byte_size(&self) -> usize {
        let structure = match self {
            Self::Dense(_) => 0,
            Self::Sparse(sparse) => sparse.indices().len(),
            Self::Ragged(ragged) => ragged.nested_row_splits().iter().map(Values::len).sum(),
        };
        self.values().byte_size() + structure * size_of::<i64>()
    }
}

/// A tensor of any dtype and layout.
///
/// It serializes as tensor JSON, the form that `feedrace parse` prints.
///
/// ```
/// use feedrace::{DType, Dense, Tensor};
///
/// let tensor = Tensor::from(Dense::from(vec![0.5_f32, 1.5]));
/// assert_eq!(tensor.dtype(), DType::Float32);
/// assert_eq!(tensor.dense::<f32>()?[1], 1.5);
/// assert!(tensor.ragged::<f32>().is_err());
/// assert_eq!(
///     serde_json::to_string(&tensor).unwrap(),
///     r#"{"dtype":"float32","shape":[2],"values":[0.5,1.5]}"#
/// );
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant is named after its dtype")]
pub enum Tensor {
    Bool(Typed<bool>),
    Int8(Typed<i8>),
    Int16(Typed<i16>),
    Int32(Typed<i32>),
    Int64(Typed<i64>),
    UInt8(Typed<u8>),
    UInt16(Typed<u16>),
    UInt32(Typed<u32>),
    UInt64(Typed<u64>),
    Float16(Typed<f16>),
    BFloat16(Typed<bf16>),
    Float32(Typed<f32>),
    Float64(Typed<f64>),
    Bytes(Typed<Bytes>),
}

/// Evaluates an expression on the [`Typed`] inside a [`Tensor`], whatever its dtype.
///
/// ```
/// use feedrace::{Dense, Tensor, Values, with_typed};
///
/// let tensor = Tensor::from(Dense::from(vec![true, false]));
/// assert_eq!(with_typed!(&tensor, typed => typed.values().len()), 2);
/// ```
#[macro_export]
macro_rules! with_typed {
    ($tensor:expr, $typed:pat => $body:expr) => {
        match $tensor {
            $crate::Tensor::Bool($typed) => $body,
            $crate::Tensor::Int8($typed) => $body,
            $crate::Tensor::Int16($typed) => $body,
            $crate::Tensor::Int32($typed) => $body,
            $crate::Tensor::Int64($typed) => $body,
            $crate::Tensor::UInt8($typed) => $body,
            $crate::Tensor::UInt16($typed) => $body,
            $crate::Tensor::UInt32($typed) => $body,
            $crate::Tensor::UInt64($typed) => $body,
            $crate::Tensor::Float16($typed) => $body,
            $crate::Tensor::BFloat16($typed) => $body,
            $crate::Tensor::Float32($typed) => $body,
            $crate::Tensor::Float64($typed) => $body,
            $crate::Tensor::Bytes($typed) => $body,
        }
    };
}

impl Tensor {
    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        with_typed!(self, typed => typed.dtype())
    }

    /// The shape, in which ragged dimensions are unknown.
    pub fn partial_shape(&self) -> Shape {
        with_typed!(self, typed => match typed {
            Typed::Dense(dense) => dense.shape().into(),
            Typed::Sparse(sparse) => sparse.dense_shape().into(),
            Typed::Ragged(ragged) => ragged.partial_shape(),
        })
    }

    /// The length of the first dimension, unless this is a scalar.
    pub fn row_count(&self) -> Option<usize> {
        with_typed!(self, typed => match typed {
            Typed::Dense(dense) => dense.shape().first().copied(),
            Typed::Sparse(sparse) => sparse.dense_shape().first().copied(),
            Typed::Ragged(ragged) => Some(ragged.row_count()),
        })
    }

    /// The bytes that values, indices and row splits take.
    pub fn byte_size(&self) -> usize {
        with_typed!(self, typed => typed.byte_size())
    }

    pub(crate) fn layout(&self) -> Layout {
        with_typed!(self, typed => typed.layout())
    }
}

#[cold]
pub(crate) fn mismatch(expected: (Layout, DType), found: (Layout, DType)) -> Error {
    let ((layout, dtype), (found_layout, found_dtype)) = (expected, found);
    error!(
        WrongType,
        "expected a {layout} {dtype} tensor, found a {found_layout} {found_dtype} one"
    )
}

macro_rules! layouts {
    ($($Layout:ident $borrow:ident $borrow_mut:ident $into:ident,)*) => {$(
        impl Tensor {
            #[doc = concat!("Borrows this as a [`", stringify!($Layout), "`], if it is one of `T`.")]
            #[inline]
            pub fn $borrow<T: Element>(&self) -> Result<&$Layout<T>> {
                match T::downcast_ref(self) {
                    Some(Typed::$Layout(tensor)) => Ok(tensor),
                    _ => Err(mismatch((Layout::$Layout, T::DTYPE), (self.layout(), self.dtype()))),
                }
            }

            #[doc = concat!("As [`", stringify!($borrow), "`](Self::", stringify!($borrow), "), mutably.")]
            pub fn $borrow_mut<T: Element>(&mut self) -> Result<&mut $Layout<T>> {
                let found = (self.layout(), self.dtype());
                match T::downcast_mut(self) {
                    Some(Typed::$Layout(tensor)) => Ok(tensor),
                    _ => Err(mismatch((Layout::$Layout, T::DTYPE), found)),
                }
            }

            #[doc = concat!("As [`", stringify!($borrow), "`](Self::", stringify!($borrow), "), by value.")]
            pub fn $into<T: Element>(self) -> Result<$Layout<T>> {
                let found = (self.layout(), self.dtype());
                match T::downcast(self) {
                    Ok(Typed::$Layout(tensor)) => Ok(tensor),
                    _ => Err(mismatch((Layout::$Layout, T::DTYPE), found)),
                }
            }
        }

        impl<T: Element> From<$Layout<T>> for Tensor {
            #[inline]
            fn from(tensor: $Layout<T>) -> Self {
                T::erase(Typed::$Layout(tensor))
            }
        }
    )*};
}

layouts! {
    Dense dense dense_mut into_dense,
    Sparse sparse sparse_mut into_sparse,
    Ragged ragged ragged_mut into_ragged,
}

impl<T: Element> From<Typed<T>> for Tensor {
    fn from(tensor: Typed<T>) -> Self {
        T::erase(tensor)
    }
}
