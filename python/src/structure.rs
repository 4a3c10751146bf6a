//! Python's nests of tensors, as [`Features`].
//!
//! A dict is a group. A tuple is a group with reserved names, and so is a tensor on its own. That
//! way every stage that works on features works on any element.

use feedrace::{ElementSpec, Features, Layout, Result, Stacking, Tensor, Value};
use feedrace_ops::error;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::argument::Indices;
use crate::error::Failure;
use crate::tensor;

pub(crate) const ALONE: &str = "(element)";
/// A nest that holds itself must not overflow the stack.
pub(crate) const MAX_DEPTH: usize = 64;

/// The name of a tuple's item.
pub(crate) fn item_name(index: usize) -> String {
    format!("(item {index})")
}

/// Whether the first name of a group is that of a tuple.
fn is_tuple(first_name: Option<&str>) -> bool {
    first_name == Some("(item 0)")
}

/// The features that stand for a whole element.
#[inline]
pub(crate) fn wrap(value: impl Into<Value>) -> Features {
    match value.into() {
        Value::Group(group) => group,
        tensor => Features::with_capacity(1).with(ALONE, tensor),
    }
}

/// The element that [`wrap`] was given.
#[inline]
pub(crate) fn unwrap(mut features: Features) -> Value {
    let alone = (features.len() == 1).then(|| features.remove(ALONE)).flatten();
    alone.unwrap_or(Value::Group(features))
}

pub(crate) fn tuple(items: impl IntoIterator<Item = Features>) -> Features {
    let add = |tuple: Features, (index, item)| tuple.with(item_name(index), unwrap(item));
    items.into_iter().enumerate().fold(Features::new(), add)
}

/// The spec of what [`wrap`] and [`tuple`] make of elements with this one.
pub(crate) fn wrap_spec(spec: &ElementSpec) -> ElementSpec {
    match spec {
        ElementSpec::Tensor(_) => ElementSpec::features().with(ALONE, spec.clone()),
        ElementSpec::Tuple(items) => {
            let add = |tuple: ElementSpec, (index, item): (_, &ElementSpec)| {
                tuple.with(item_name(index), item.get(ALONE).unwrap_or(item).clone())
            };
            items.iter().enumerate().fold(ElementSpec::features(), add)
        }
        _ => spec.clone(),
    }
}

/// The tensor at the end of a path of names, which is empty for a tensor on its own.
pub(crate) fn change_tensor(
    features: &mut Features,
    path: &[String],
    change: impl FnOnce(Tensor) -> Result<Tensor>,
) -> Result<()> {
    let (name, rest) = path.split_first().map_or((ALONE, path), |(name, rest)| (name, rest));
    if rest.is_empty() {
        let tensor = features.tensor_mut(name)?;
        let old = std::mem::replace(tensor, feedrace::Dense::<bool>::vector([]).into());
        *tensor = change(old).map_err(|error| error.in_feature(name))?;
    } else {
        features.group(name)?;
        if let Some(Value::Group(mut group)) = features.remove(name) {
            change_tensor(&mut group, rest, change)?;
            features.insert(name, group, Stacking::Equal);
        }
    }
    Ok(())
}

pub(crate) fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Value::Tensor(tensor) => tensor::to_python(py, tensor),
        Value::Group(mut group) if is_tuple(group.names().next()) => {
            let items = (0..group.len()).map_while(|index| group.remove(&item_name(index)));
            let items = items.map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?;
            Ok(PyTuple::new(py, items)?.into_any())
        }
        Value::Group(group) => {
            let dict = PyDict::new(py);
            for (name, value) in group {
                dict.set_item(name.as_str(), to_python(py, value)?)?;
            }
            Ok(dict.into_any())
        }
    }
}

pub(crate) fn from_python(value: &Bound<'_, PyAny>) -> Result<Features, Failure> {
    nested_from_python(value, 0).map(wrap)
}

fn nested_from_python(value: &Bound<'_, PyAny>, depth: usize) -> Result<Value, Failure> {
    if depth > MAX_DEPTH {
        return Err(error!(Limit, "the element nests over {MAX_DEPTH} deep").into());
    }
    let mut group = Features::new();
    let mut add = |name: &str, value| {
        let value = nested_from_python(&value, depth + 1).map_err(|error| error.within(name))?;
        group.insert(name, value, Stacking::Equal);
        Ok::<_, Failure>(())
    };
    if let Ok(dict) = value.cast::<PyDict>() {
        for (key, value) in dict.copy()? {
            let not_text = |_| error!(WrongType, "the key {key} of a dict of tensors is no str");
            add(key.cast::<PyString>().map_err(not_text)?.to_str()?, value)?;
        }
    } else if let Ok(tuple) = value.cast::<PyTuple>() {
        tuple.iter().enumerate().try_for_each(|(index, item)| add(&item_name(index), item))?;
    } else {
        return Ok(tensor::from_python(value)?.into());
    }
    Ok(group.into())
}

/// A nest of `feedrace.TensorSpec`, with `None` for what is unknown.
pub(crate) fn spec_to_python<'py>(
    py: Python<'py>,
    spec: &ElementSpec,
) -> PyResult<Bound<'py, PyAny>> {
    static TENSOR_SPEC: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    match spec.get(ALONE).unwrap_or(spec) {
        ElementSpec::Tensor(spec) => {
            let shape = tensor::shape_to_python(py, &spec.shape)?;
            let parts = (shape, spec.dtype.to_string(), Layout::to_string(&spec.layout));
            TENSOR_SPEC.import(py, "feedrace.dtypes", "TensorSpec")?.call1(parts)
        }
        spec @ ElementSpec::Features(group)
            if is_tuple(group.keys().next().map(String::as_str)) =>
        {
            let items = (0..group.len()).map_while(|index| spec.get(&item_name(index)));
            let items = items.map(|item| spec_to_python(py, item)).collect::<PyResult<Vec<_>>>()?;
            Ok(PyTuple::new(py, items)?.into_any())
        }
        ElementSpec::Features(group) => {
            let dict = PyDict::new(py);
            group
                .iter()
                .try_for_each(|(name, spec)| dict.set_item(name, spec_to_python(py, spec)?))?;
            Ok(dict.into_any())
        }
        _ => Ok(py.None().into_bound(py)),
    }
}

/// The reverse of [`spec_to_python`], before [`wrap_spec`].
pub(crate) fn spec_from_python(spec: &Bound<'_, PyAny>) -> Result<ElementSpec, Failure> {
    if spec.is_none() {
        Ok(ElementSpec::Unknown)
    } else if let Ok(dict) = spec.cast::<PyDict>() {
        dict.iter().try_fold(ElementSpec::features(), |group, (name, spec)| {
            Ok(group.with(name.extract::<String>()?, spec_from_python(&spec)?))
        })
    } else if let Ok(tuple) = spec.cast::<PyTuple>() {
        let items = tuple.iter().map(|item| spec_from_python(&item)).collect::<Result<_, _>>()?;
        Ok(wrap_spec(&ElementSpec::Tuple(items)))
    } else {
        let layout = match spec.getattr("layout")?.extract::<String>()?.as_str() {
            "ragged" => Layout::Ragged,
            "sparse" => Layout::Sparse,
            _ => Layout::Dense,
        };
        let dtype = crate::dtype::named(&spec.getattr("dtype")?.extract::<String>()?)?;
        let shape: Option<Vec<Option<usize>>> = spec.getattr("shape")?.extract()?;
        Ok(feedrace::TensorSpec::new(dtype, layout, shape).into())
    }
}

/// The value of an element that is an integer scalar.
pub(crate) fn integer(element: &Features) -> Result<i64> {
    let not_one = || error!(WrongType, "expected an integer scalar");
    let Indices(integers) = Indices::cast(element.tensor(ALONE).map_err(|_| not_one())?)?;
    (integers.rank() == 0).then(|| integers[0]).ok_or_else(not_one)
}
