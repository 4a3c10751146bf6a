//! The stages that keep elements.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use feedrace::Dataset;
use feedrace_ops::ensure;
use pyo3::prelude::*;

use super::stages::plain;
use super::{Plan, in_every_form, spec_of};
use crate::error::Failure;
use crate::gil::interruptible;

#[pyfunction]
pub(crate) fn cache(plan: Plan, folder: Option<PathBuf>) -> Plan {
    match folder {
        Some(folder) => Plan::of_tensors(plan.tensors.cache_on_disk(folder)),
        // Python's own objects could be changed by a later stage, and so spoil the next epoch.
        None => in_every_form!(Plan { items: plain(&plan), ..plan }, |input| input.cache()),
    }
}

#[pyfunction]
pub(crate) fn save(py: Python<'_>, plan: Plan, folder: PathBuf) -> Result<u64, Failure> {
    interruptible(py, |is_interrupted| {
        let watch = move |element| {
            ensure!(!is_interrupted.load(Relaxed), Cancelled, "saving was interrupted");
            Ok(element)
        };
        let spec = spec_of(&plan.tensors);
        plan.tensors.convert(spec, watch).save(folder)
    })
}

#[pyfunction]
pub(crate) fn load(folder: PathBuf) -> Result<Plan, Failure> {
    Ok(Plan::of_tensors(Dataset::load(folder)?))
}
