//! Whether a function can still change what it has returned.
//!
//! Calls run ahead of the consumer, so a result that the function keeps, such as a buffer that it
//! fills each time, must be copied. Most are kept by nobody, which reference counts show.

use std::collections::HashMap;

use numpy::PyUntypedArray;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::array::{Memory, reference_count};
use crate::structure::MAX_DEPTH;

/// Whether anything else may hold a part of these results that can change.
#[pyfunction]
pub(crate) fn may_be_shared(results: &Bound<'_, PyList>) -> PyResult<bool> {
    let mut census = Census::default();
    census.visit_all(results, MAX_DEPTH)?;
    Ok(census.is_partial || census.unexplained.values().any(|&references| references > 0))
}

#[derive(Default)]
struct Census {
    /// By the address of a part, the references to it that the results have not accounted for.
    unexplained: HashMap<usize, isize>,
    /// Whether some memory is another library's, which does not say who shares it.
    is_partial: bool,
}

impl Census {
    /// Counts one reference to a part, and says whether the part can change.
    fn visit(&mut self, part: Bound<'_, PyAny>, depth: usize) -> PyResult<bool> {
        if depth == 0 || is_scalar(&part)? {
            return Ok(false);
        }
        let address = part.as_ptr().addr();
        if let Some(references) = self.unexplained.get_mut(&address) {
            *references -= 1;
            return Ok(true);
        }
        // One reference led here, and one is `part`.
        let others = reference_count(&part) - 2;
        if others > 0 {
            self.unexplained.insert(address, others);
        }
        let can_change = self.look_into(&part, depth - 1)?;
        if others > 0 && !can_change {
            self.unexplained.remove(&address);
        }
        Ok(can_change)
    }

    fn visit_all<'py>(
        &mut self,
        parts: impl IntoIterator<Item = Bound<'py, PyAny>>,
        depth: usize,
    ) -> PyResult<bool> {
        parts.into_iter().try_fold(false, |any, part| Ok(self.visit(part, depth)? | any))
    }

    /// It knows the types that `feedrace.data._results` can copy.
    fn look_into(&mut self, part: &Bound<'_, PyAny>, depth: usize) -> PyResult<bool> {
        let py = part.py();
        if part.is_instance_of::<PyUntypedArray>() {
            return self.look_into_array(part, depth);
        } else if let Ok(tuple) = part.cast::<PyTuple>() {
            return self.visit_all(tuple, depth);
        } else if let Ok(dict) = part.cast::<PyDict>() {
            self.visit_all(dict.iter().map(|(_, value)| value), depth)?;
        } else if let Ok(list) = part.cast_exact::<PyList>() {
            self.visit_all(list, depth)?;
        } else if let Some(fields) =
            part.get_type().getattr_opt(intern!(py, "__dataclass_fields__"))?
        {
            for name in fields.cast_into::<PyDict>()?.keys() {
                self.visit_all(part.getattr_opt(name.cast_into::<PyString>()?)?, depth)?;
            }
        } else if part.hasattr(intern!(py, "__dlpack__"))? && part.hasattr(intern!(py, "clone"))? {
            self.is_partial = true;
        } else {
            return Ok(part.is_instance_of::<Memory>() || part.is_instance_of::<PyByteArray>());
        }
        Ok(true)
    }

    fn look_into_array(&mut self, array: &Bound<'_, PyAny>, depth: usize) -> PyResult<bool> {
        let py = array.py();
        let base = array.getattr(intern!(py, "base"))?;
        let has_base = !base.is_none();
        if self.visit(base, depth)? {
            return Ok(true);
        }
        let flags = array.getattr(intern!(py, "flags"))?;
        let is_writeable = flags.getattr(intern!(py, "writeable"))?.is_truthy()?;
        self.is_partial |= has_base && is_writeable;
        Ok(is_writeable)
    }
}

#[inline]
fn is_scalar(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    static OF_NUMPY: PyOnceLock<Py<pyo3::types::PyType>> = PyOnceLock::new();
    Ok(value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyBytes>()
        || value.is_none()
        || value.get_type().is_subclass(OF_NUMPY.import(value.py(), "numpy", "generic")?)?)
}
