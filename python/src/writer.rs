//! Writing records.

use std::path::PathBuf;
use std::process;
use std::sync::Mutex;

use feedrace::{RecordWriter, Result, ShardedWriter, WriteOptions};
use feedrace_io::Packer;
use feedrace_ops::error;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyDict;

use crate::error::{Failure, invalid};
use crate::examples::{Table, serialize_example};
use crate::gil::released;
use crate::plan::compression;

enum Output {
    File(Box<RecordWriter>),
    Shards(ShardedWriter),
}

impl Output {
    fn write(&mut self, record: &[u8]) -> Result<()> {
        match self {
            Self::File(file) => file.write(record),
            Self::Shards(shards) => shards.write(record),
        }
    }
}

#[pyclass(frozen, module = "feedrace._native")]
pub(crate) struct Writer {
    output: Mutex<Option<Output>>,
    process: u32,
}

impl Writer {
    /// Threads take turns, and wait for theirs without the GIL.
    fn with<R: Send>(
        &self,
        py: Python<'_>,
        bytes: usize,
        work: impl FnOnce(&mut Option<Output>) -> Result<R> + Send,
    ) -> Result<R, Failure> {
        if self.process != process::id() {
            return Err(invalid("a writer belongs to the process that made it"));
        }
        let mut output =
            self.output.lock_py_attached(py).map_err(|_| invalid("the writer has failed"))?;
        let output = &mut *output;
        Ok(released(py, bytes, || work(output))?)
    }
}

fn open(output: &mut Option<Output>) -> Result<&mut Output> {
    output.as_mut().ok_or_else(|| error!(InvalidArgument, "the writer is closed"))
}

#[pymethods]
impl Writer {
    #[new]
    fn new(
        path: PathBuf,
        is_sharded: bool,
        kind: Option<&str>,
        overwrite: bool,
    ) -> Result<Self, Failure> {
        let options = WriteOptions::new().overwrite(overwrite);
        let options = compression(kind)?.into_iter().fold(options, WriteOptions::compression);
        let output = match is_sharded {
            true => Output::Shards(options.create_sharded(path)?),
            false => Output::File(options.create(path)?.into()),
        };
        Ok(Self { output: Some(output).into(), process: process::id() })
    }

    fn write(&self, py: Python<'_>, record: &[u8]) -> Result<(), Failure> {
        self.with(py, record.len(), |output| open(output)?.write(record))
    }

    fn write_example(&self, features: &Bound<'_, PyDict>) -> Result<(), Failure> {
        self.write(features.py(), &serialize_example(features)?)
    }

    /// Writes an Example for each row of a [`Table`].
    fn write_rows(
        &self,
        py: Python<'_>,
        rows: usize,
        columns: Vec<(String, [Bound<'_, PyAny>; 3])>,
    ) -> Result<(), Failure> {
        let (table, mut packer, mut record) = (Table::new(columns)?, Packer::default(), Vec::new());
        self.with(py, usize::MAX, |output| {
            (0..rows).try_for_each(|row| {
                record.clear();
                table.pack(row, &mut packer);
                packer.finish(&mut record);
                open(output)?.write(&record)
            })
        })
    }

    fn check_open(&self, py: Python<'_>) -> Result<(), Failure> {
        self.with(py, 0, |output| open(output).map(drop))
    }

    fn finish(&self, py: Python<'_>) -> Result<(), Failure> {
        self.with(py, usize::MAX, |output| match output.take() {
            Some(Output::File(file)) => file.finish(),
            Some(Output::Shards(shards)) => shards.finish().map(drop),
            None => Ok(()),
        })
    }

    fn discard(&self, py: Python<'_>) -> Result<(), Failure> {
        self.with(py, usize::MAX, |output| Ok(output.take())).map(drop)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.process != process::id() {
            // Dropping it would write the parent's buffer again, and remove the parent's draft.
            std::mem::forget(std::mem::take(&mut self.output));
        }
    }
}
