//! The stages that parse, join and change tensors.

use feedrace::{Batching, Example, Features, Result};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::Plan;
use crate::error::Failure;
use crate::parser::Spec;
use crate::{columns, ops, structure};

fn batching(size: usize, drop_remainder: bool) -> Batching {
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

/// Batches of Examples as [`columns`].
#[pyfunction]
pub(crate) fn example_columns(plan: Plan, size: usize) -> Plan {
    let batches = plan.records.decode::<Example>().batch_vec(size);
    Plan::of_tensors(batches.try_map(|examples| columns::of(&examples)))
}

/// A name or a tuple's index.
#[derive(FromPyObject)]
pub(crate) enum Key {
    Name(String),
    Index(usize),
}

impl Key {
    pub(super) fn into_name(self) -> String {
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
