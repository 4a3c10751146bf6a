//! The stages that parse, join and change tensors.

use feedrace::{Batching, Bytes, Csv, DType, Features, Rebatching, Result, with_typed};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::Plan;
use crate::argument::scalar;
use crate::dtype::{self, with_numeric};
use crate::error::{Failure, invalid};
use crate::parser::Spec;
use crate::{columns, ops, structure, tensor};

pub(super) fn batching(size: usize, drop_remainder: bool) -> Batching {
    if drop_remainder { Batching::of(size).drop_remainder() } else { Batching::of(size) }
}

#[pyfunction]
pub(crate) fn parse(plan: Plan, spec: &Spec) -> Plan {
    Plan::of_tensors(match plan.batches {
        Some(batches) => batches.parse(spec.spec.clone()),
        None => plan.records.parse(spec.spec.clone()),
    })
}

#[pyfunction]
pub(crate) fn batch(plan: Plan, size: usize, drop_remainder: bool) -> Plan {
    let batching = batching(size, drop_remainder);
    let batches = Some(plan.records.batch(batching));
    Plan { batches, ..Plan::of_tensors(plan.tensors.batch(batching)) }
}

#[pyfunction]
pub(crate) fn ragged_batch(plan: Plan, size: usize, drop_remainder: bool) -> Plan {
    Plan::of_tensors(plan.tensors.ragged_batch(batching(size, drop_remainder)))
}

#[pyfunction]
pub(crate) fn unbatch(plan: Plan) -> Plan {
    Plan::of_tensors(plan.tensors.unbatch())
}

#[pyfunction]
pub(crate) fn rebatch(plan: Plan, sizes: Vec<usize>, drop_remainder: bool) -> Plan {
    let sizes = Rebatching::of(sizes);
    Plan::of_tensors(plan.tensors.rebatch(if drop_remainder {
        sizes.drop_remainder()
    } else {
        sizes
    }))
}

/// A column is a name with a dtype, with a default, or with neither to be passed over.
#[pyfunction]
pub(crate) fn decode_csv(
    plan: Plan,
    columns: Vec<(String, Option<String>, Option<Bound<'_, PyAny>>)>,
    delimiter: char,
    has_quoting: bool,
    na_value: &str,
) -> Result<Plan, Failure> {
    let is_ascii = delimiter.is_ascii().then_some(delimiter as u8);
    let mut csv =
        Csv::new().delimiter(is_ascii.ok_or_else(|| invalid("the delimiter is not ASCII"))?);
    csv = if has_quoting { csv } else { csv.without_quoting() };
    csv = if na_value.is_empty() { csv } else { csv.na_value(na_value) };
    for (name, dtype, default) in &columns {
        csv = match (dtype, default) {
            (Some(dtype), _) => with_numeric!(
                dtype::named(dtype)?,
                T => csv.column::<T>(name),
                DType::Bool => csv.column::<bool>(name),
                DType::Bytes => csv.column::<Bytes>(name)
            ),
            (_, Some(default)) => {
                let default = tensor::from_python(default)?;
                with_typed!(default, typed => csv.column_or(name, scalar(typed)?))
            }
            _ => csv.skip(1),
        };
    }
    Ok(Plan::of_tensors(match plan.batches {
        Some(batches) => batches.decode_csv(csv),
        None => plan.records.decode_csv(csv),
    }))
}

/// Batches of Examples as [`columns`].
#[pyfunction]
pub(crate) fn example_columns(plan: Plan, size: usize) -> Plan {
    Plan::of_tensors(plan.records.batch(size).try_map(|records| columns::of(&records)))
}

/// A name or a tuple's index.
#[derive(FromPyObject)]
pub(crate) enum Key {
    Name(String),
    Index(usize),
}

impl Key {
    pub(crate) fn into_name(self) -> String {
        match self {
            Self::Name(name) => name,
            Self::Index(index) => structure::item_name(index),
        }
    }
}

/// Applies ops, each a name and its arguments, to the tensor at a path.
#[pyfunction]
pub(crate) fn map_tensor(
    plan: Plan,
    path: Vec<Key>,
    ops: Vec<(String, Bound<'_, PyTuple>)>,
) -> Result<Plan, Failure> {
    let path: Vec<_> = path.into_iter().map(Key::into_name).collect();
    let ops = ops.iter().map(|(name, arguments)| ops::op(name, arguments));
    let ops = ops.collect::<Result<Vec<_>, _>>()?;
    Ok(Plan::of_tensors(plan.tensors.try_map(move |mut element| -> Result<Features> {
        let apply = |tensor| ops.iter().try_fold(tensor, |tensor, op| op(tensor));
        structure::change_tensor(&mut element, &path, apply)?;
        Ok(element)
    })))
}
