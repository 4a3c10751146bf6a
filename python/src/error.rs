//! Errors on their way to Python, and Python's on their way through a pipeline.

use std::fmt::{self, Display};
use std::io;

use feedrace::{Error, ErrorKind};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// Either side's error, so that `?` serves both.
pub(crate) enum Failure {
    Rust(Error),
    Python(PyErr),
}

pub(crate) fn invalid(message: impl Display) -> Failure {
    Error::new(ErrorKind::InvalidArgument, message).into()
}

impl Failure {
    /// The error that takes an element's place in a pipeline.
    pub(crate) fn into_error(self, py: Python<'_>) -> Error {
        match self {
            Self::Rust(error) => error,
            Self::Python(error) => {
                let text = error.to_string();
                Error::user(Raised { exception: error.into_value(py), text })
            }
        }
    }

    /// Names the feature at fault, unless a more deeply nested one has been.
    pub(crate) fn within(self, name: &str) -> Self {
        match self {
            Self::Rust(error) if error.feature().is_none() => error.in_feature(name).into(),
            other => other,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Rust(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Python(error) => error,
            Failure::Rust(error) => Python::attach(|py| {
                to_exception(py, &error).map_or_else(|failed| failed, Self::from_value)
            }),
        }
    }
}

/// One of the classes of `feedrace.errors`, or the exception of a user's function.
pub(crate) fn to_exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    static BUILD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let cause = error.cause();
    let raised = cause.and_then(|cause| cause.downcast_ref::<Raised>());
    let io = cause.and_then(|cause| cause.downcast_ref::<io::Error>());
    BUILD.import(py, "feedrace.errors", "_from_native")?.call1((
        error.to_string(),
        format!("{:?}", error.kind()),
        (error.file(), error.record(), error.offset(), error.feature()),
        io.is_some_and(|io| io.kind() == io::ErrorKind::NotFound),
        raised.map(|raised| &raised.exception),
    ))
}

/// An exception, with its text at hand for threads that may not take the GIL.
#[derive(Debug)]
struct Raised {
    exception: Py<PyBaseException>,
    text: String,
}

impl Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Raised {}
