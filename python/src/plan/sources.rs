//! Plans with no input.

use std::path::PathBuf;

use feedrace::{Dataset, ElementSpec};
use pyo3::prelude::*;

use super::{Plan, amount, compression};
use crate::error::Failure;
use crate::index::RecordIndex;
use crate::item::Item;
use crate::structure;

#[pyfunction]
pub(crate) fn tfrecord(
    files: Vec<PathBuf>,
    kind: Option<&str>,
    width: Option<usize>,
) -> Result<Plan, Failure> {
    let compression = compression(kind)?;
    Ok(Plan::of_records(match width {
        Some(1) => Dataset::tfrecord_as(files, compression),
        _ => Dataset::list_files(files)
            .interleave(amount(width), move |file| Dataset::tfrecord_as(file, compression)),
    }))
}

#[pyfunction]
pub(crate) fn text_lines(files: Vec<PathBuf>, header: u64) -> Plan {
    Plan::of_records(Dataset::text_lines_after(files, header))
}

#[pyfunction]
pub(crate) fn list_files(files: Vec<PathBuf>) -> Plan {
    Plan::of(Dataset::list_files(files), Item::Path)
}

#[pyfunction]
pub(crate) fn range(start: i64, stop: i64, step: i64) -> Plan {
    Plan::of(Dataset::range_by(start, stop, step), Item::Integer)
}

#[pyfunction]
pub(crate) fn counter(start: i64, step: i64) -> Plan {
    Plan::of(Dataset::counter(start, step), Item::Integer)
}

#[pyfunction]
pub(crate) fn random(seed: u64) -> Plan {
    Plan::of(Dataset::random(seed), Item::Integer)
}

#[pyfunction]
pub(crate) fn from_tensors(element: &Bound<'_, PyAny>) -> Result<Plan, Failure> {
    Ok(Plan::of_tensors(Dataset::from_tensors(structure::from_python(element)?)))
}

#[pyfunction]
pub(crate) fn from_tensor_slices(batch: &Bound<'_, PyAny>) -> Result<Plan, Failure> {
    Ok(Plan::of_tensors(Dataset::from_tensor_slices(structure::from_python(batch)?)))
}

#[pyfunction]
pub(crate) fn global_shuffle(index: &RecordIndex, seed: u64) -> Plan {
    Plan::of_records(index.0.global_shuffle(seed))
}

#[pyfunction]
pub(crate) fn select(numbers: Plan, index: &RecordIndex) -> Plan {
    Plan::of_records(index.0.select(integers(numbers)))
}

/// The elements of a plan of integer scalars.
pub(super) fn integers(plan: Plan) -> Dataset<i64> {
    plan.tensors.convert(ElementSpec::scalar::<i64>(), |element| structure::integer(&element))
}
