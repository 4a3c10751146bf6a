//! The stages that pad, pack and group elements.

use feedrace::{
    Buckets, Dataset, ElementSpec, Features, Overlong, Packing, Padding, Result, Shape, Value,
    Windowing, with_typed,
};
use feedrace_ops::error;
use pyo3::prelude::*;

use super::batching::{Key, batching};
use super::functions::every;
use super::{Plan, spec_of};
use crate::argument::{Argument, Filler, scalar};
use crate::error::{Failure, invalid};
use crate::item::Item;
use crate::structure::{self, ALONE};
use crate::worker::{Function, Results};

/// Reads a shape, a value, and the same for each part.
fn padding_of(tree: &Bound<'_, PyAny>) -> Result<Padding, Failure> {
    type Parts<'py> = Vec<(Key, Bound<'py, PyAny>)>;
    let (dims, value, parts): (Option<Vec<Option<usize>>>, Bound<'_, PyAny>, Parts<'_>) =
        tree.extract()?;
    let mut padding = Padding::to(dims);
    if let Filler(Some(value)) = Filler::from_python(&value)? {
        padding = with_typed!(value, value => padding.value(scalar(value)?));
    }
    parts.into_iter().try_fold(padding, |whole, (key, part)| {
        Ok(whole.feature(key.into_name(), padding_of(&part)?))
    })
}

#[pyfunction]
pub(crate) fn padded_batch(
    plan: Plan,
    size: usize,
    drop_remainder: bool,
    padding: &Bound<'_, PyAny>,
) -> Result<Plan, Failure> {
    let batching = batching(size, drop_remainder);
    Ok(Plan::of_tensors(plan.tensors.padded_batch(batching, padding_of(padding)?)))
}

#[pyfunction]
pub(crate) fn sparse_batch(plan: Plan, size: usize, shape: Vec<Option<usize>>) -> Plan {
    let spec = spec_of(&plan.tensors).get(ALONE).cloned().unwrap_or_default();
    let tensors = plan.tensors.convert(spec, |element| match structure::unwrap(element) {
        Value::Tensor(tensor) => Ok(tensor),
        Value::Group(_) => Err(error!(WrongType, "expected a tensor, found a dict or a tuple")),
    });
    let batches = tensors.sparse_batch(size, Shape::from_iter(shape));
    Plan::of(batches, |batch| Item::Tensors(structure::wrap(batch)))
}

#[pyfunction]
pub(crate) fn pack(
    plan: Plan,
    keys: Vec<(String, usize)>,
    overlong: &str,
    value: &Bound<'_, PyAny>,
    open_rows: Option<usize>,
) -> Result<Plan, Failure> {
    let ((first, length), others) = keys.split_first().ok_or_else(|| invalid("no key is given"))?;
    let packing =
        others.iter().fold(Packing::of(first, *length), |all, (key, len)| all.and(key, *len));
    let mut packing =
        open_rows.into_iter().fold(packing, Packing::open_rows).overlong(match overlong {
            "refuse" => Overlong::Refuse,
            "split" => Overlong::Split,
            "truncate" => Overlong::Truncate,
            _ => return Err(invalid(r#"overlong must be "refuse", "split" or "truncate""#)),
        });
    if let Filler(Some(value)) = Filler::from_python(value)? {
        packing = with_typed!(value, value => packing.value(scalar(value)?));
    }
    let (name, spec) = (first.clone(), spec_of(&plan.tensors));
    let spec = spec
        .get(ALONE)
        .map_or(spec.clone(), |alone| ElementSpec::features().with(first, alone.clone()));
    let sequences = plan.tensors.convert(spec, move |mut sequence| {
        Ok(match sequence.remove(ALONE) {
            Some(alone) => sequence.with(name.as_str(), alone),
            None => sequence,
        })
    });
    Ok(Plan::of_tensors(sequences.pack(packing)))
}

#[pyfunction]
pub(crate) fn window(
    plan: Plan,
    size: usize,
    shift: usize,
    stride: usize,
    drop_remainder: bool,
) -> Plan {
    let windowing = Windowing::of(size).shift(shift).stride(stride);
    Plan::of(
        plan.tensors.window(if drop_remainder { windowing.drop_remainder() } else { windowing }),
        Item::Window,
    )
}

#[pyfunction]
pub(crate) fn bucket_by_sequence_length(
    plan: Plan,
    length: Function,
    buckets: (Vec<usize>, Vec<usize>),
    padding: &Bound<'_, PyAny>,
    options: (bool, bool),
) -> Result<Plan, Failure> {
    let ((boundaries, sizes), (pads_to_boundary, drop_remainder)) = (buckets, options);
    let buckets =
        Buckets::new(boundaries, sizes).padding(Padding::new().part(1, padding_of(padding)?));
    let buckets = if pads_to_boundary { buckets.pad_to_boundary() } else { buckets };
    let buckets = if drop_remainder { buckets.drop_remainder() } else { buckets };
    let spec = ElementSpec::Tuple(vec![ElementSpec::scalar::<i64>(), spec_of(&plan.tensors)]);
    let measured = keyed(&plan, &length, spec, |[length]| length);
    let batches = measured.bucket_by_sequence_length(buckets, |&(length, _)| count(length));
    let spec = match spec_of(&batches) {
        ElementSpec::Tuple(mut parts) => parts.pop().unwrap_or_default(),
        _ => ElementSpec::Unknown,
    };
    Ok(Plan::of_tensors(batches.convert(spec, |(_, batch)| Ok(batch))))
}

/// Pairs of a key and its window. `sort` gives an element's key and the size of its window.
#[pyfunction]
pub(crate) fn group_by_window(plan: Plan, sort: Function) -> Plan {
    let sorted = keyed(&plan, &sort, ElementSpec::Unknown, |keys: [i64; 2]| keys);
    let groups = sorted.group_by_window_with(|&([key, size], _)| Ok((key, count(size)?)));
    Plan::of(groups, |(key, members)| {
        let elements = members.into_iter().map(|(_, element)| element).collect();
        Item::Tuple(vec![Item::Integer(key), Item::Window(elements)])
    })
}

/// Each element, after the `N` integers that a function makes of it.
fn keyed<const N: usize, K: Send + 'static>(
    plan: &Plan,
    function: &Function,
    spec: ElementSpec,
    key: fn([i64; N]) -> K,
) -> Dataset<(K, Features)> {
    every(function.over("key", plan.items.clone(), Results::Copied)).convert(spec, move |item| {
        let misfit = || error!(WrongType, "the function must give {N} integer");
        let Item::Tuple(mut parts) = item else { return Err(misfit()) };
        let element = parts.pop().ok_or_else(misfit)?.into_tensors()?;
        let integer = |part| if let Item::Integer(integer) = part { Some(integer) } else { None };
        let integers = parts.into_iter().map(integer).collect::<Option<Vec<_>>>();
        Ok((key(integers.and_then(|all| all.try_into().ok()).ok_or_else(misfit)?), element))
    })
}

fn count(integer: i64) -> Result<usize> {
    integer.try_into().map_err(|_| error!(InvalidArgument, "the size {integer} is negative"))
}
