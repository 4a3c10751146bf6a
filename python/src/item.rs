//! Any element of a Python pipeline.

use std::path::PathBuf;
use std::sync::Arc;

use feedrace::{Batchable, Bytes, Dataset, Dense, Error, Features, Result, Tensor, Value};
use feedrace_ops::error;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyTuple};

use crate::error::Failure;
use crate::plan::Plan;
use crate::{array, structure};

/// An element, in whichever form it was made. It is converted only when a stage needs another.
#[derive(Clone)]
pub(crate) enum Item {
    Record(Bytes),
    Integer(i64),
    Path(PathBuf),
    Tensors(Features),
    Tuple(Vec<Self>),
    /// A dataset to Python, and a batch to a stage that needs tensors.
    Window(Vec<Features>),
    /// What a Python function returned, untouched.
    Object(Arc<Py<PyAny>>),
    /// A `feedrace.Dataset`, and its plan.
    Dataset(Arc<(Py<PyAny>, Plan)>),
}

impl Item {
    pub(crate) fn into_python(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        match self {
            Self::Record(record) => Ok(PyBytes::new(py, &record).into_any()),
            Self::Integer(integer) => array::scalar(py, integer),
            Self::Path(path) => Ok(path.into_os_string().into_pyobject(py)?.into_any()),
            Self::Tensors(features) => structure::to_python(py, structure::unwrap(features)),
            Self::Tuple(items) => {
                let items = items.into_iter().map(|item| item.into_python(py));
                Ok(PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
            }
            Self::Window(elements) => {
                static WINDOW: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
                let plan = Plan::of_tensors(Dataset::from_iter(elements));
                WINDOW.import(py, "feedrace.data.dataset", "_window")?.call1((plan,))
            }
            Self::Object(object) => Ok(object.bind(py).clone()),
            Self::Dataset(dataset) => Ok(dataset.0.bind(py).clone()),
        }
    }

    /// A copy of a Python object that needs no GIL.
    pub(crate) fn copy_of(object: &Bound<'_, PyAny>) -> Result<Self, Failure> {
        match object.cast::<PyBytes>() {
            Ok(record) => Ok(Self::Record(Bytes::copy_from_slice(record.as_bytes()))),
            Err(_) => structure::from_python(object).map(Self::Tensors),
        }
    }

    /// The same element, with copies in place of any Python objects.
    pub(crate) fn without_objects(self, py: Python<'_>) -> Result<Self, Failure> {
        match self {
            Self::Object(object) => Self::copy_of(object.bind(py)),
            Self::Tuple(items) => {
                let items = items.into_iter().map(|item| item.without_objects(py));
                Ok(Self::Tuple(items.collect::<Result<_, _>>()?))
            }
            plain => Ok(plain),
        }
    }

    #[inline]
    pub(crate) fn into_tensors(self) -> Result<Features> {
        let string = |string: &[u8]| Dense::<Bytes>::new([], [string]).map(structure::wrap);
        match self {
            Self::Tensors(features) => Ok(features),
            Self::Record(record) => string(&record),
            Self::Integer(integer) => Ok(structure::wrap(Dense::scalar(integer))),
            Self::Path(path) => string(path.as_os_str().as_encoded_bytes()),
            Self::Tuple(items) => {
                let items = items.into_iter().map(Self::into_tensors);
                Ok(structure::tuple(items.collect::<Result<Vec<_>>>()?))
            }
            Self::Window(elements) => Features::batch(elements),
            Self::Object(_) | Self::Dataset(_) => Err(error!(WrongType, "expected tensors")),
        }
    }

    #[inline]
    pub(crate) fn into_record(self) -> Result<Bytes> {
        if let Self::Record(record) = self {
            return Ok(record);
        }
        match structure::unwrap(self.into_tensors()?) {
            Value::Tensor(tensor) if tensor.row_count().is_none() => {
                Ok(Bytes::copy_from_slice(&tensor.dense::<Bytes>()?[0]))
            }
            Value::Tensor(tensor) => Err(no_record(&tensor)),
            Value::Group(_) => Err(error!(WrongType, "expected a record, found a dict or a tuple")),
        }
    }

    /// Roughly the bytes that it holds, leaving out Python's.
    pub(crate) fn byte_size(&self) -> usize {
        match self {
            Self::Record(record) => record.len(),
            Self::Tensors(features) => features.byte_size() + features.len() * size_of::<Tensor>(),
            Self::Tuple(items) => items.iter().map(Self::byte_size).sum(),
            _ => size_of::<Self>(),
        }
    }
}

#[cold]
fn no_record(tensor: &Tensor) -> Error {
    let (dtype, shape) = (tensor.dtype(), tensor.partial_shape());
    error!(
        WrongType,
        "expected a record, found a {dtype} tensor of shape {shape}; parse a batch of records \
         after the `batch` that makes it, before any function"
    )
}
