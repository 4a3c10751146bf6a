//! The storage behind `feedrace.ByteStrings`.

use feedrace::{Buffer, ByteStrings, Bytes, Dense, Error};
use feedrace_ops::error;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};

use crate::error::{Failure, invalid};
use crate::{array, tensor};

#[pyclass(frozen, module = "feedrace._native")]
pub(crate) struct Strings(pub(crate) Dense<Bytes>);

#[pymethods]
impl Strings {
    #[new]
    fn new(values: &Bound<'_, PyAny>, shape: Vec<usize>) -> Result<Self, Failure> {
        Ok(Self(Dense::new(shape, collect(values)?)?))
    }

    /// The strings that lie between `offsets` in `data`.
    #[staticmethod]
    fn from_buffers(
        offsets: &Bound<'_, PyAny>,
        data: &Bound<'_, PyAny>,
        shape: Vec<usize>,
    ) -> Result<Self, Failure> {
        let (offsets, data) = (tensor::dense::<i64>(offsets)?, tensor::dense::<u8>(data)?);
        let string = |&[start, end]: &[i64; 2]| data.as_slice().get(start as usize..end as usize);
        let strings: Option<ByteStrings> = offsets.as_slice().array_windows().map(string).collect();
        Ok(Self(Dense::new(
            shape,
            strings.ok_or_else(|| invalid("offsets lie outside the data"))?,
        )?))
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    fn row<'py>(&self, py: Python<'py>, row: isize) -> Result<Bound<'py, PyAny>, Failure> {
        Ok(tensor::to_python(py, self.0.row(row)?.into())?)
    }

    fn rows(&self, start: isize, stop: isize) -> Result<Self, Failure> {
        Ok(Self(self.0.slice(start..stop, 0)?))
    }

    fn flat<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.0.values().iter().map(|string| PyBytes::new(py, string)))
    }

    /// Offsets and data, as Arrow lays them out.
    fn buffers<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let strings = self.0.values();
        let mut data = Buffer::<u8>::with_capacity(strings.iter().map(<[u8]>::len).sum());
        let ends = strings.iter().map(|string| {
            data.extend_from_slice(string);
            data.len() as i64
        });
        let offsets: Dense<i64> = [0].into_iter().chain(ends).collect();
        Ok((array::from_dense(py, offsets)?, array::from_dense(py, Dense::<u8>::vector(data))?))
    }
}

/// The content of a `bytes`, or of a `str` in UTF-8.
#[inline]
pub(crate) fn borrow<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<Option<&'a [u8]>> {
    match (value.cast::<PyBytes>(), value.cast::<PyString>()) {
        (Ok(bytes), _) => Ok(Some(bytes.as_bytes())),
        (_, Ok(text)) => Ok(Some(text.to_str()?.as_bytes())),
        _ => Ok(None),
    }
}

/// The strings of a flat iterable.
pub(crate) fn collect(values: &Bound<'_, PyAny>) -> Result<ByteStrings, Failure> {
    let mut strings = ByteStrings::default();
    for value in values.try_iter()? {
        let value = value?;
        strings.push(borrow(&value)?.ok_or_else(|| refusal(&value, values))?);
    }
    Ok(strings)
}

#[cold]
fn refusal(value: &Bound<'_, PyAny>, among: &Bound<'_, PyAny>) -> Error {
    let is_string = |other: Bound<'_, PyAny>| matches!(borrow(&other), Ok(Some(_)));
    let name = tensor::type_name(value);
    if among.try_iter().is_ok_and(|all| all.flatten().any(is_string)) {
        error!(WrongType, "a tensor has one dtype, but here strings are mixed with {name}")
    } else if value.is_instance_of::<PyList>() {
        error!(WrongType, "the rows of a list differ in length; make a RaggedTensor of them")
    } else {
        error!(WrongType, "a tensor cannot hold a value of type {name}")
    }
}
