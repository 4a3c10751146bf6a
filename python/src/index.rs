//! Random access to records.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::Failure;
use crate::gil::interruptible;

#[pyclass(frozen, module = "feedrace._native")]
pub(crate) struct RecordIndex(pub(crate) feedrace::RecordIndex);

#[pymethods]
impl RecordIndex {
    #[new]
    fn new(
        py: Python<'_>,
        files: Vec<PathBuf>,
        indexes: Option<Vec<PathBuf>>,
    ) -> Result<Self, Failure> {
        Ok(Self(interruptible(py, |_| match indexes {
            Some(indexes) => feedrace::RecordIndex::load(files, indexes),
            None => feedrace::RecordIndex::open(files),
        })?))
    }

    fn save(&self, py: Python<'_>, indexes: Option<Vec<PathBuf>>) -> Result<(), Failure> {
        Ok(py.detach(|| indexes.map_or_else(|| self.0.save(), |indexes| self.0.save_as(indexes)))?)
    }

    fn paths(&self) -> Vec<&OsStr> {
        self.0.paths().map(Path::as_os_str).collect()
    }

    fn __len__(&self) -> usize {
        self.0.len() as usize
    }

    fn get<'py>(&self, py: Python<'py>, number: u64) -> Result<Bound<'py, PyBytes>, Failure> {
        Ok(PyBytes::new(py, &py.detach(|| self.0.get(number))?))
    }
}
