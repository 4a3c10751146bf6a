//! NumPy arrays over our buffers, and copies of NumPy's. All of the crate's `unsafe` is here.

use std::any::Any;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::slice;

use feedrace::{Buffer, Dense, Number, Numeric};
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, npy_intp};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::dtype;
use crate::error::{Failure, invalid};

/// The base of an array. Its buffer is recycled only once the last view of it has gone.
#[pyclass(frozen, module = "feedrace._native")]
pub(crate) struct Memory(
    #[expect(dead_code, reason = "it is only held")] Box<dyn Any + Send + Sync>,
);

/// An array that owns the tensor's buffer, or a NumPy scalar if it has no dimensions.
pub(crate) fn from_dense<T: Number>(py: Python<'_>, dense: Dense<T>) -> PyResult<Bound<'_, PyAny>> {
    if dense.rank() == 0 {
        return scalar(py, dense[0]);
    }
    let dtype = dtype::to_numpy(py, T::DTYPE)?.clone();
    let dims: SmallVec<npy_intp, 4> = dense.shape().iter().map(|&size| size as _).collect();
    let mut values = Box::new(dense.into_values());
    let data = values.as_mut_ptr();
    let memory = Bound::new(py, Memory(values))?;
    // SAFETY: `data` has one aligned value of `dtype` for each place in `dims`, in row-major order.
    // It lies on the heap, where nothing else touches it for as long as `memory` lives, and the
    // array keeps that alive. Each call steals the reference that it is given.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype.into_dtype_ptr(),
            dims.len() as c_int,
            dims.as_ptr().cast_mut(),
            null_mut(),
            data.cast(),
            NPY_ARRAY_WRITEABLE,
            null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), memory.into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

#[inline]
pub(crate) fn scalar<T: Number>(py: Python<'_>, mut value: T) -> PyResult<Bound<'_, PyAny>> {
    let dtype = dtype::to_numpy(py, T::DTYPE)?.as_dtype_ptr();
    // SAFETY: `value` is of `dtype`. The call copies it, and only borrows the dtype.
    unsafe {
        let scalar = PY_ARRAY_API.PyArray_Scalar(py, (&raw mut value).cast(), dtype, null_mut());
        Bound::from_owned_ptr_or_err(py, scalar)
    }
}

/// A copy of an array whose items are as large as a `T`.
pub(crate) fn to_dense<T: Numeric>(array: &Bound<'_, PyUntypedArray>) -> Result<Dense<T>, Failure> {
    let is_plain = |array: &Bound<'_, PyUntypedArray>| {
        let dtype = array.dtype();
        array.is_c_contiguous()
            && array.is_aligned()
            && dtype.is_native_byteorder() != Some(false)
            && (dtype.itemsize(), dtype.has_object()) == (size_of::<T>(), false)
    };
    let array = match is_plain(array) {
        true => array.clone(),
        false => {
            let dtype = dtype::to_numpy(array.py(), T::DTYPE)?;
            array.call_method1("astype", (dtype, "C"))?.cast_into().map_err(PyErr::from)?
        }
    };
    if !is_plain(&array) {
        return Err(invalid("the array cannot be made contiguous"));
    } else if array.is_empty() {
        return Ok(Dense::new(array.shape(), Buffer::default())?);
    }
    // SAFETY: the array was just seen to have `len` aligned items of the size of `T` in a row, and
    // any bits are a numeric value. The GIL is held until they are copied.
    let values = unsafe {
        let data = (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data;
        Buffer::from(slice::from_raw_parts(data.cast::<T>(), array.len()))
    };
    Ok(Dense::new(array.shape(), values)?)
}

pub(crate) fn reference_count(object: &Bound<'_, PyAny>) -> isize {
    // SAFETY: the object is alive, and the GIL is held.
    unsafe { pyo3::ffi::Py_REFCNT(object.as_ptr()) }
}
