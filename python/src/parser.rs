//! Specs, and parsing outside a pipeline.

use std::sync::Mutex;

use feedrace::{Bytes, Parser, Value};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::Failure;
use crate::gil::released;
use crate::{structure, tensor};

#[pyclass(frozen, module = "feedrace._native")]
pub(crate) struct Spec {
    pub(crate) spec: feedrace::Spec,
    /// Nobody waits for the lock, so a process that forks while it is held does not hang.
    idle: Mutex<Option<Parser>>,
}

#[pymethods]
impl Spec {
    #[new]
    fn new(json: &str) -> Result<Self, Failure> {
        Ok(Self { spec: feedrace::Spec::from_json(json)?, idle: Mutex::default() })
    }

    fn to_json(&self) -> String {
        self.spec.to_json()
    }

    /// Parses one record, or a batch of them.
    fn parse<'py>(&self, records: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>, Failure> {
        let py = records.py();
        let (records, is_batch): (Vec<_>, _) = match records.cast::<PyBytes>() {
            Ok(record) => (vec![Bytes::copy_from_slice(record.as_bytes())], false),
            Err(_) if records.len().is_ok_and(|len| len == 0) => (Vec::new(), true),
            Err(_) => {
                let strings = tensor::dense::<Bytes>(records)?;
                (strings.values().iter().map(Bytes::copy_from_slice).collect(), strings.rank() > 0)
            }
        };
        let parse = |parser: &mut Parser| match is_batch {
            true => parser.parse_batch(&records),
            false => parser.parse(&records[0]),
        };
        let features = released(py, records.iter().map(Bytes::len).sum(), || {
            match self.idle.try_lock().as_deref_mut() {
                Ok(Some(parser)) => parse(parser),
                Ok(idle) => parse(idle.insert(Parser::new(&self.spec)?)),
                Err(_) => parse(&mut Parser::new(&self.spec)?),
            }
        })?;
        Ok(structure::to_python(py, Value::Group(features))?)
    }
}
