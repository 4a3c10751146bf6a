//! Dtypes, in Rust and in NumPy.

use feedrace::DType;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use serde::Deserialize;
use serde::de::value::{Error as NameError, StrDeserializer};

use crate::error::{Failure, invalid};

/// Evaluates `$body` with `$T` as the number that a [`DType`] names.
///
/// Those of `bool` and byte strings, which are not numeric, have arms of their own.
macro_rules! with_numeric {
    ($dtype:expr, $T:ident => $body:expr, $($other:pat => $otherwise:expr),+) => {
        with_numeric!(
            @match $dtype, $T, $body, [$($other => $otherwise),+],
            Int8 i8, Int16 i16, Int32 i32, Int64 i64, UInt8 u8, UInt16 u16, UInt32 u32, UInt64 u64,
            Float16 feedrace::f16, BFloat16 feedrace::bf16, Float32 f32, Float64 f64
        )
    };
    (@match $dtype:expr, $T:ident, $body:expr, [$($arms:tt)+], $($variant:ident $type:ty),*) => {
        match $dtype {
            $(feedrace::DType::$variant => {
                type $T = $type;
                $body
            })*
            $($arms)+
        }
    };
}
pub(crate) use with_numeric;

/// The dtype that prints as `name`.
pub(crate) fn named(name: &str) -> Result<DType, Failure> {
    DType::deserialize(StrDeserializer::<NameError>::new(name))
        .map_err(|_| invalid(format_args!("tensors cannot hold {name}")))
}

/// NumPy's form of a dtype of fixed size.
#[inline]
pub(crate) fn to_numpy(py: Python<'_>, dtype: DType) -> PyResult<&Bound<'_, PyArrayDescr>> {
    const COUNT: usize = DType::Bytes as usize;
    static KNOWN: [PyOnceLock<Py<PyArrayDescr>>; COUNT] = [const { PyOnceLock::new() }; COUNT];
    let look_up = || {
        if dtype == DType::BFloat16 {
            // NumPy has no such type until this package adds it.
            py.import("ml_dtypes")?;
        }
        PyArrayDescr::new(py, dtype.to_string()).map(Bound::unbind)
    };
    Ok(KNOWN[dtype as usize].get_or_try_init(py, look_up)?.bind(py))
}

/// The dtype of fixed size that NumPy's stands for, in either byte order.
pub(crate) fn from_numpy(dtype: &Bound<'_, PyArrayDescr>) -> Option<DType> {
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'b', 1) => DType::Bool,
        (b'i', 1) => DType::Int8,
        (b'i', 2) => DType::Int16,
        (b'i', 4) => DType::Int32,
        (b'i', 8) => DType::Int64,
        (b'u', 1) => DType::UInt8,
        (b'u', 2) => DType::UInt16,
        (b'u', 4) => DType::UInt32,
        (b'u', 8) => DType::UInt64,
        (b'f', 2) => DType::Float16,
        (b'f', 4) => DType::Float32,
        (b'f', 8) => DType::Float64,
        (b'V', 2) if dtype.to_string() == "bfloat16" => DType::BFloat16,
        _ => return None,
    })
}
