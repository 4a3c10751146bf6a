//! The arguments of tensor ops.

use feedrace::{Buffer, DType, Dense, Element, Result, Tensor, Typed};
use feedrace_ops::ensure;
use pyo3::prelude::*;

use crate::error::{Failure, invalid};
use crate::{dtype, tensor};

pub(crate) trait Argument: Sized {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self, Failure>;

    fn read(value: Option<Bound<'_, PyAny>>) -> Result<Self, Failure> {
        Self::from_python(&value.ok_or_else(|| invalid("an argument is missing"))?)
    }
}

macro_rules! extracted {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            fn from_python(value: &Bound<'_, PyAny>) -> Result<Self, Failure> {
                Ok(value.extract()?)
            }
        }
    )*};
}

extracted!(bool, isize, usize, u64, Option<usize>, Option<Vec<Option<usize>>>);
extracted!(Vec<u8>, Vec<f32>, Vec<isize>, Vec<[usize; 2]>);

impl Argument for DType {
    fn from_python(name: &Bound<'_, PyAny>) -> Result<Self, Failure> {
        dtype::named(name.extract()?)
    }
}

fn is_float(dtype: DType) -> bool {
    matches!(dtype, DType::Float16 | DType::BFloat16 | DType::Float32 | DType::Float64)
}

/// Integers of any dtype.
pub(crate) struct Indices(pub(crate) Dense<i64>);

impl Indices {
    pub(crate) fn cast(tensor: &Tensor) -> Result<Self> {
        let dtype = tensor.dtype();
        ensure!(!is_float(dtype), WrongType, "expected integers, found {dtype} values");
        tensor.cast(DType::Int64)?.into_dense().map(Self)
    }

    pub(crate) fn flat(&self) -> &Buffer<i64> {
        self.0.values()
    }
}

impl Argument for Indices {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self, Failure> {
        Ok(Self::cast(&tensor::from_python(value)?)?)
    }
}

/// A scalar to pad with, in whichever dtype the tensor turns out to have. `None` is its zero.
#[derive(Clone)]
pub(crate) struct Filler(pub(crate) Option<Tensor>);

impl Filler {
    pub(crate) fn of<T: Element>(&self) -> Result<Dense<T>> {
        let filler = match &self.0 {
            None => Dense::zeros([])?,
            Some(filler) if filler.dtype() == T::DTYPE => filler.dense::<T>()?.clone(),
            Some(filler) => {
                let cast = filler.cast(T::DTYPE)?;
                let is_kept = is_float(T::DTYPE) || cast.cast(filler.dtype())? == *filler;
                ensure!(is_kept, WrongType, "the value to pad with does not fit {}", T::DTYPE);
                cast.into_dense()?
            }
        };
        ensure!(filler.rank() == 0, WrongShape, "a value to pad with must be a scalar");
        Ok(filler)
    }

    pub(crate) fn like<T: Element>(&self, _: &Dense<T>) -> Result<Dense<T>> {
        self.of()
    }
}

impl Argument for Filler {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self, Failure> {
        Ok(Self(match value.cast_exact::<pyo3::types::PyFloat>() {
            Ok(float) => Some(Dense::scalar(float.value()).into()),
            Err(_) if value.is_none() => None,
            Err(_) => Some(tensor::from_python(value)?),
        }))
    }
}

/// The one value of a tensor of rank zero.
pub(crate) fn scalar<T: Element>(tensor: Typed<T>) -> Result<T> {
    let dense = tensor.into_dense()?;
    ensure!(dense.rank() == 0, WrongShape, "expected a scalar, found shape {:?}", dense.shape());
    Ok(T::from_item(&dense[0]))
}
