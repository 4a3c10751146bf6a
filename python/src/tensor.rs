//! Tensors to and from Python.

use feedrace::{
    Buffer, Bytes, DType, Dense, Element, Error, Number, Ragged, Sparse, Tensor, Typed, with_typed,
};
use feedrace_ops::{ensure, error};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyList, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use crate::array;
use crate::dtype::{self, with_numeric};
use crate::error::Failure;
use crate::strings::{self, Strings};

/// A class or a function of `feedrace.tensors`, imported on first use.
macro_rules! imported {
    ($py:expr, $name:literal) => {{
        static IMPORTED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        IMPORTED.import($py, "feedrace.tensors", $name)
    }};
}

/// Hands a tensor's buffers to Python, with no copy.
pub(crate) fn to_python(py: Python<'_>, tensor: Tensor) -> PyResult<Bound<'_, PyAny>> {
    let is_dense = with_typed!(&tensor, typed => matches!(typed, Typed::Dense(_)));
    match tensor {
        Tensor::Bytes(Typed::Dense(dense)) if dense.rank() == 0 => {
            Ok(PyBytes::new(py, &dense[0]).into_any())
        }
        Tensor::Bytes(Typed::Dense(dense)) => {
            imported!(py, "ByteStrings")?.call1((Strings(dense),))
        }
        Tensor::Bool(Typed::Dense(dense)) => array::from_dense(py, dense),
        tensor if is_dense => with_numeric!(
            tensor.dtype(),
            T => array::from_dense(py, tensor.into_dense::<T>().map_err(Failure::from)?),
            DType::Bool | DType::Bytes => unreachable!("these have their own arms")
        ),
        tensor => with_typed!(tensor, typed => composite_to_python(py, typed)),
    }
}

fn composite_to_python<T: Element>(py: Python<'_>, typed: Typed<T>) -> PyResult<Bound<'_, PyAny>> {
    match typed {
        Typed::Dense(dense) => to_python(py, dense.into()),
        Typed::Ragged(ragged) => {
            let (flat, splits) = ragged.into_parts();
            let level = |splits| array::from_dense(py, Dense::<i64>::vector(splits));
            let splits = splits.into_iter().map(level).collect::<PyResult<Vec<_>>>()?;
            let parts = (to_python(py, flat.into())?, PyTuple::new(py, splits)?);
            imported!(py, "_ragged")?.call1(parts)
        }
        Typed::Sparse(sparse) => {
            let shape = PyTuple::new(py, sparse.dense_shape())?;
            let (indices, values) = sparse.into_parts();
            let parts = (array::from_dense(py, indices)?, to_python(py, values.into())?, shape);
            imported!(py, "_sparse")?.call1(parts)
        }
    }
}

/// Copies anything that stands for a tensor. Python's `int` is `int64`, and its `float` `float32`.
pub(crate) fn from_python(value: &Bound<'_, PyAny>) -> Result<Tensor, Failure> {
    let py = value.py();
    let is_numpy = |dtype| {
        dtype::to_numpy(py, dtype).is_ok_and(|dtype| value.is_exact_instance(&dtype.typeobj()))
    };
    if let Ok(array) = value.cast::<PyUntypedArray>() {
        from_array(array)
    } else if value.is_exact_instance_of::<PyInt>() || is_numpy(DType::Int64) {
        Ok(Dense::scalar(integer(value)?).into())
    } else if value.is_exact_instance_of::<PyFloat>() || is_numpy(DType::Float32) {
        Ok(Dense::scalar(narrow(value.extract()?)?).into())
    } else if let Ok(flag) = value.cast::<PyBool>() {
        Ok(Dense::scalar(flag.is_true()).into())
    } else if let Some(string) = strings::borrow(value)? {
        Ok(Dense::<Bytes>::new([], [string])?.into())
    } else if let Some(flat) = value.cast::<PyList>().ok().and_then(from_flat_list) {
        Ok(flat)
    } else if value.is_instance(imported!(py, "ByteStrings")?)? {
        let strings: PyRef<'_, Strings> =
            value.getattr(intern!(py, "_native"))?.extract().map_err(PyErr::from)?;
        Ok(strings.0.clone().into())
    } else if value.is_instance(imported!(py, "RaggedTensor")?)? {
        from_ragged(value)
    } else if value.is_instance(imported!(py, "SparseTensor")?)? {
        from_sparse(value)
    } else {
        // As our own error, it can be told which feature it is about.
        let own = |error: PyErr| match error.is_instance_of::<PyValueError>(py) {
            true => Failure::from(error!(WrongType, "{}", error.value(py))),
            false => error.into(),
        };
        let array = imported!(py, "_as_array")?.call1((value,)).map_err(own)?;
        from_array(array.cast().map_err(PyErr::from)?)
    }
}

/// A dense tensor, which must be of this dtype.
pub(crate) fn dense<T: Element>(value: &Bound<'_, PyAny>) -> Result<Dense<T>, Failure> {
    Ok(from_python(value)?.into_dense()?)
}

#[inline]
pub(crate) fn integer(value: &Bound<'_, PyAny>) -> Result<i64, Error> {
    value.extract().map_err(|_| error!(WrongType, "an integer does not fit int64"))
}

#[inline]
pub(crate) fn narrow(wide: f64) -> Result<f32, Error> {
    let float = wide as f32;
    ensure!(float.is_finite() || !wide.is_finite(), WrongType, "{wide:e} does not fit float32");
    Ok(float)
}

pub(crate) fn type_name(value: &Bound<'_, PyAny>) -> String {
    value.get_type().name().map(|name| name.to_string()).unwrap_or_default()
}

/// The common lists, such as a tokeniser's, at a fraction of what NumPy takes for them.
fn from_flat_list(list: &Bound<'_, PyList>) -> Option<Tensor> {
    fn numbers<T: Number>(
        list: &Bound<'_, PyList>,
        read: impl Fn(Bound<'_, PyAny>) -> Option<T>,
    ) -> Option<Tensor> {
        let mut numbers = Buffer::with_capacity(list.len());
        list.iter().try_for_each(|item| read(item).map(|number| numbers.push(number)))?;
        Some(Dense::<T>::vector(numbers).into())
    }
    match list.iter().next() {
        Some(first) if first.is_exact_instance_of::<PyFloat>() => {
            numbers(list, |item| narrow(item.cast_exact::<PyFloat>().ok()?.value()).ok())
        }
        Some(first) if !first.is_exact_instance_of::<PyInt>() => {
            strings::borrow(&first).ok()??;
            Some(Dense::<Bytes>::vector(strings::collect(list).ok()?).into())
        }
        _ => numbers::<i64>(list, |item| item.cast_exact::<PyInt>().ok()?.extract().ok()),
    }
}

fn from_array(array: &Bound<'_, PyUntypedArray>) -> Result<Tensor, Failure> {
    let dtype = array.dtype();
    let is_text = matches!(dtype.kind(), b'O' | b'S' | b'U' | b'T');
    let unknown = || error!(WrongType, "a tensor cannot hold values of dtype {dtype}");
    let dtype =
        dtype::from_numpy(&dtype).or(is_text.then_some(DType::Bytes)).ok_or_else(unknown)?;
    Ok(with_numeric!(
        dtype,
        T => array::to_dense::<T>(array)?.into(),
        DType::Bool => array::to_dense::<u8>(array)?.cast::<bool>()?.into(),
        DType::Bytes => {
            let flat = array.call_method0("ravel")?.call_method0("tolist")?;
            Dense::<Bytes>::new(array.shape(), strings::collect(&flat)?)?.into()
        }
    ))
}

fn from_ragged(ragged: &Bound<'_, PyAny>) -> Result<Tensor, Failure> {
    let py = ragged.py();
    let level = |splits: PyResult<_>| Ok(dense::<i64>(&splits?)?.into_values());
    let levels = ragged.getattr(intern!(py, "nested_row_splits"))?.try_iter()?;
    let splits = levels.map(level).collect::<Result<_, Failure>>()?;
    let flat = from_python(&ragged.getattr(intern!(py, "flat_values"))?)?;
    with_typed!(flat, flat => {
        Ok(Ragged::from_nested_row_splits(flat.into_dense()?, splits)?.into())
    })
}

fn from_sparse(sparse: &Bound<'_, PyAny>) -> Result<Tensor, Failure> {
    fn join<T: Element>(
        at: Dense<i64>,
        values: Typed<T>,
        shape: &[usize],
    ) -> feedrace::Result<Tensor> {
        Ok(Sparse::<T>::new(at.into_values(), values.into_dense()?.into_values(), shape)?.into())
    }
    let py = sparse.py();
    let indices = dense::<i64>(&sparse.getattr(intern!(py, "indices"))?)?;
    let shape: Vec<usize> = sparse.getattr(intern!(py, "dense_shape"))?.extract()?;
    let values = from_python(&sparse.getattr(intern!(py, "values"))?)?;
    Ok(with_typed!(values, values => join(indices, values, &shape))?)
}

/// A partial shape as a tuple with `None` for what is unknown, or `None` if its rank is.
pub(crate) fn shape_to_python<'py>(
    py: Python<'py>,
    shape: &feedrace::Shape,
) -> PyResult<Bound<'py, PyAny>> {
    shape.dims().map(|dims| PyTuple::new(py, dims)).transpose()?.into_bound_py_any(py)
}
