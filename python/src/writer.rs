//! Making records of Python values, and writing them.

use std::ops::Range;
use std::path::PathBuf;
use std::process;
use std::sync::Mutex;

use feedrace::prost::Message;
use feedrace::{
    DType, Example, Feature, RecordWriter, Result, SequenceExample, ShardedWriter, Tensor, Typed,
    WriteOptions, ensure, error, with_typed,
};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use crate::error::{Failure, invalid};
use crate::gil::released;
use crate::plan::compression;
use crate::tensor;

/// The same values in one of the three dtypes that records hold.
fn storable(tensor: Tensor) -> Result<Tensor> {
    if let Tensor::UInt64(typed) = &tensor {
        let fits = typed.values().iter().all(|&value| i64::try_from(value).is_ok());
        ensure!(fits, WrongType, "a uint64 value is too large for int64");
    }
    match tensor.dtype() {
        DType::Int64 | DType::Float32 | DType::Bytes => Ok(tensor),
        DType::Float16 | DType::BFloat16 | DType::Float64 => tensor.cast(DType::Float32),
        _ => tensor.cast(DType::Int64),
    }
}

/// Some of the flat values of a [`storable`] tensor.
fn feature(tensor: &Tensor, range: Range<usize>) -> Feature {
    match tensor {
        Tensor::Int64(typed) => typed.values()[range].into(),
        Tensor::Float32(typed) => typed.values()[range].into(),
        Tensor::Bytes(typed) => range.map(|at| &typed.values()[at]).collect::<Vec<_>>().into(),
        _ => unreachable!("the tensor is storable"),
    }
}

/// A [`storable`] copy of a value, unless it is `None` or an empty list, which have no dtype.
fn stored(value: &Bound<'_, PyAny>) -> Result<Option<Tensor>, Failure> {
    let is_sequence = value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
    if value.is_none() || is_sequence && value.is_empty()? {
        return Ok(None);
    }
    Ok(Some(storable(tensor::from_python(value)?)?))
}

fn dense_feature(tensor: Option<Tensor>) -> Result<Feature> {
    let Some(tensor) = tensor else { return Ok(Feature::default()) };
    let len = with_typed!(&tensor, typed => match typed {
        Typed::Dense(dense) => dense.len(),
        _ => return Err(error!(WrongType, "expected a dense tensor here")),
    });
    Ok(feature(&tensor, 0..len))
}

fn example(features: &Bound<'_, PyDict>) -> Result<Example, Failure> {
    features.iter().try_fold(Example::new(), |example, (name, value)| {
        let name: &str = name.extract()?;
        let added = stored(&value).and_then(|tensor| {
            Ok(match tensor {
                Some(Tensor::Int64(Typed::Ragged(rows))) => example.with_ragged(name, &rows),
                Some(Tensor::Float32(Typed::Ragged(rows))) => example.with_ragged(name, &rows),
                Some(Tensor::Bytes(Typed::Ragged(rows))) => example.with_ragged(name, &rows),
                other => example.with(name, dense_feature(other)?),
            })
        });
        added.map_err(|failure| failure.within(name))
    })
}

#[pyfunction]
pub(crate) fn serialize_example(features: &Bound<'_, PyDict>) -> Result<Vec<u8>, Failure> {
    Ok(example(features)?.encode_to_vec())
}

#[pyfunction]
pub(crate) fn serialize_sequence_example(
    context: &Bound<'_, PyDict>,
    feature_lists: Vec<(String, Vec<Bound<'_, PyAny>>)>,
) -> Result<Vec<u8>, Failure> {
    let mut record = SequenceExample { context: example(context)?.features, ..Default::default() };
    for (name, steps) in feature_lists {
        let steps = steps.iter().map(|step| Ok(dense_feature(stored(step)?)?));
        let steps = steps.collect::<Result<Vec<_>, Failure>>();
        record = record.with_steps(&name, steps.map_err(|failure| failure.within(&name))?);
    }
    Ok(record.encode_to_vec())
}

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

    fn write(&self, record: &Bound<'_, PyBytes>) -> Result<(), Failure> {
        let (py, record) = (record.py(), record.as_bytes());
        self.with(py, record.len(), |output| open(output)?.write(record))
    }

    /// Writes an Example for each row. A column is its flat values, where each row starts and ends
    /// in them, and whether each row has the feature.
    fn write_rows(
        &self,
        py: Python<'_>,
        rows: usize,
        columns: Vec<(String, [Bound<'_, PyAny>; 3])>,
    ) -> Result<(), Failure> {
        let column = |(name, [values, splits, is_present]): &(String, [_; 3])| {
            let read = || {
                let values = storable(tensor::from_python(values)?)?;
                let (splits, is_present) =
                    (tensor::dense::<i64>(splits)?, tensor::dense::<bool>(is_present)?);
                Ok((name.clone(), values, splits, is_present))
            };
            read().map_err(|failure: Failure| failure.within(name))
        };
        let columns = columns.iter().map(column).collect::<Result<Vec<_>, _>>()?;
        self.with(py, usize::MAX, |output| {
            (0..rows).try_for_each(|row| {
                let present = columns.iter().filter(|(.., is_present)| is_present[row]);
                let example = present.fold(Example::new(), |example, (name, values, splits, _)| {
                    example
                        .with(name, feature(values, splits[row] as usize..splits[row + 1] as usize))
                });
                open(output)?.write(&example.encode_to_vec())
            })
        })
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
