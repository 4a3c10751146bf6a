//! One pass over a plan, and its checkpoints.

use std::process;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use feedrace::{DatasetStream, Report};
use feedrace_ops::error;
use futures_util::{Stream as _, StreamExt};
use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;

use crate::error::{Failure, invalid, to_exception};
use crate::gil::LONGEST_WAIT;
use crate::item::Item;
use crate::plan::Plan;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Counts the times that a stream has had news, for any number of threads to wait on.
#[derive(Default)]
struct Signal {
    wakes: Mutex<u64>,
    has_woken: Condvar,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        *lock(&self.wakes) += 1;
        self.has_woken.notify_all();
    }
}

#[pyclass(frozen, subclass, module = "feedrace._native")]
pub(crate) struct Stream {
    /// It is locked only with the GIL held, and never while waiting.
    elements: Mutex<Option<DatasetStream<Item>>>,
    signal: Arc<Signal>,
    process: u32,
}

impl Stream {
    fn with<R>(&self, read: impl FnOnce(&mut DatasetStream<Item>) -> R) -> Result<R, Failure> {
        if self.process != process::id() {
            return Err(invalid("an iterator does not survive a fork; start another in the child"));
        }
        lock(&self.elements).as_mut().map(read).ok_or_else(|| invalid("the iterator is closed"))
    }

    /// The next element, or the count of wakes to wait beyond.
    fn poll_next(&self) -> Result<Result<Option<Item>, u64>, Failure> {
        let poll = |elements: &mut DatasetStream<Item>, waker| {
            elements.poll_next_unpin(&mut Context::from_waker(waker))
        };
        let buffered = match lock(&self.elements).as_mut() {
            None => Poll::Ready(None),
            Some(elements) if elements.size_hint().0 > 0 => poll(elements, Waker::noop()),
            Some(_) => Poll::Pending,
        };
        if let Poll::Ready(element) = buffered {
            return Ok(Ok(element.transpose()?));
        }
        let waker = Waker::from(self.signal.clone());
        let wakes_and_poll = |elements: &mut _| {
            // A poll may wake at once, so the count is unlocked first.
            let wakes = *lock(&self.signal.wakes);
            (wakes, poll(elements, &waker))
        };
        match self.with(wakes_and_poll)? {
            (_, Poll::Ready(element)) => Ok(Ok(element.transpose()?)),
            (wakes, Poll::Pending) => Ok(Err(wakes)),
        }
    }
}

#[pymethods]
impl Stream {
    #[new]
    fn new(py: Python<'_>, plan: &Plan, checkpoint: Option<&Checkpoint>) -> Result<Self, Failure> {
        let elements = match checkpoint {
            Some(Checkpoint(checkpoint)) => py.detach(|| plan.items.resume(checkpoint))?,
            None => plan.items.stream(),
        };
        Ok(Self { elements: Some(elements).into(), signal: Arc::default(), process: process::id() })
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        loop {
            // A caller in C, such as `list`, does not look for signals itself.
            py.check_signals()?;
            match self.poll_next()? {
                Ok(element) => return element.map(|item| item.into_python(py)).transpose(),
                Err(wakes) => self._wait(py, wakes),
            }
        }
    }

    /// `(None, element)`, or `(wakes, None)` if `_wait(wakes)` must come first.
    fn _poll<'py>(&self, py: Python<'py>) -> PyResult<(Option<u64>, Option<Bound<'py, PyAny>>)> {
        match self.poll_next()? {
            Ok(Some(item)) => Ok((None, Some(item.into_python(py)?))),
            Ok(None) => Err(PyStopIteration::new_err(())),
            Err(wakes) => Ok((Some(wakes), None)),
        }
    }

    /// Waits a little for news. It takes no element, so giving up on it loses none.
    fn _wait(&self, py: Python<'_>, wakes: u64) {
        let Signal { wakes: now, has_woken } = &*self.signal;
        py.detach(|| {
            drop(has_woken.wait_timeout_while(lock(now), LONGEST_WAIT, |now| *now == wakes))
        });
    }

    fn _checkpoint(&self) -> Result<Checkpoint, Failure> {
        Ok(Checkpoint(self.with(|elements| elements.checkpoint())??))
    }

    fn _report<'py>(&self, py: Python<'py>) -> PyResult<([u64; 3], Vec<Bound<'py, PyAny>>)> {
        let Report { skipped, dropped, repeated, errors, .. } =
            self.with(|elements| elements.report().clone())?;
        let errors = errors.iter().map(|error| to_exception(py, error));
        Ok(([skipped, dropped, repeated], errors.collect::<PyResult<_>>()?))
    }

    /// The profile as JSON, its verdict and its table.
    fn _profile(&self) -> Result<(String, String, String), Failure> {
        let profile = self.with(|elements| elements.profile())?;
        Ok((serde_json::json!(profile).to_string(), profile.verdict(), profile.to_string()))
    }

    fn _close(&self) {
        let elements = lock(&self.elements).take();
        if self.process != process::id() {
            // Dropping it would take locks that the parent's threads may have held at the fork.
            std::mem::forget(elements);
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self._close();
    }
}

#[pyclass(frozen, eq, from_py_object, module = "feedrace._native")]
#[derive(Clone, PartialEq)]
pub(crate) struct Checkpoint(feedrace::Checkpoint);

#[pymethods]
impl Checkpoint {
    #[new]
    fn new(json: &str) -> Result<Self, Failure> {
        let unreadable = |error| error!(Checkpoint, "this is no checkpoint: {error}");
        Ok(Self(serde_json::from_str(json).map_err(unreadable)?))
    }

    #[staticmethod]
    fn merge(checkpoints: Vec<Self>) -> Result<Self, Failure> {
        Ok(Self(feedrace::Checkpoint::merge(checkpoints.into_iter().map(|one| one.0))?))
    }

    #[getter]
    fn epoch(&self) -> u64 {
        self.0.epoch()
    }

    fn to_json(&self) -> String {
        serde_json::to_string(&self.0).expect("all keys are strings")
    }
}
