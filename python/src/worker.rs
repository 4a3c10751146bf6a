//! How Python functions get their elements.
//!
//! The pool never takes the GIL. A stage that needs a worker posts a vacancy, and a Python thread
//! starts another that works through the stage's errands. That loop is in `feedrace._workers`, so
//! no Rust frame lies under a user's function when Python ends a daemon thread at exit.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{iter, process, thread};

use feedrace::{Amount, Dataset};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use crate::error::{Failure, invalid};
use crate::exit::{self, exiting};
use crate::item::Item;
use crate::plan::{Plan, amount};

/// What a stage does with the result of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Results {
    Kept,
    /// Later stages need tensors or records, and cannot take the GIL to get them.
    Copied,
}

/// A stage's function, and how it is run.
#[pyclass(frozen, from_py_object, module = "feedrace._native")]
#[derive(Clone)]
pub(crate) struct Function {
    /// A weak reference, since Python cannot collect a cycle that passes through a plan.
    job: Arc<Py<PyAny>>,
    workers: Amount,
    errand_time: Duration,
    is_test: bool,
}

#[pymethods]
impl Function {
    #[new]
    fn new(job: Py<PyAny>, workers: Option<usize>, errand_seconds: f64, is_test: bool) -> Self {
        let errand_time = Duration::from_secs_f64(errand_seconds);
        Self { job: job.into(), workers: amount(workers), errand_time, is_test }
    }
}

impl Function {
    /// What the function makes of each element, or `None` where it passes.
    pub(crate) fn over(
        &self,
        name: &str,
        input: Dataset<Item>,
        results: Results,
    ) -> Dataset<Option<Item>> {
        let function = self.clone();
        input.offload(name, self.workers, self.errand_time, move |errands| {
            let vacancy = Errands { function: function.clone(), errands, results };
            // A pass starts only in `Stream`, whose Python half opens the board first.
            _ = Board::of_this_process().map(|board| board.sender.send(vacancy));
        })
    }
}

/// The vacancies of one process.
///
/// A forked child adds its own to the chain. Finding it takes no lock, which a fork could freeze.
struct Board {
    process: u32,
    sender: Sender<Errands>,
    receiver: Mutex<Receiver<Errands>>,
    /// How many of its workers may be running Python.
    awake: AtomicUsize,
    of_child: OnceLock<Box<Self>>,
}

static BOARDS: OnceLock<Box<Board>> = OnceLock::new();

impl Board {
    fn last_link() -> &'static OnceLock<Box<Self>> {
        let links = iter::successors(Some(&BOARDS), |link| Some(&link.get()?.of_child));
        links.last().unwrap_or(&BOARDS)
    }

    fn of_this_process() -> Option<&'static Self> {
        let boards = iter::successors(BOARDS.get(), |board| board.of_child.get());
        boards.last().map(Box::as_ref).filter(|board| board.process == process::id())
    }
}

/// Makes this process take vacancies, and says whether it has not until now.
#[pyfunction]
pub(crate) fn open_vacancies() -> bool {
    Board::of_this_process().is_none() && {
        let ((sender, receiver), process) = (channel(), process::id());
        let (receiver, awake, of_child) = (receiver.into(), 0.into(), OnceLock::new());
        let board = Board { process, sender, receiver, awake, of_child };
        Board::last_link().set(Box::new(board)).is_ok()
    }
}

/// Waits for a stage that needs a worker.
#[pyfunction]
pub(crate) fn next_vacancy(py: Python<'_>) -> Option<Errands> {
    py.detach(|| {
        exit::fall_asleep();
        let vacancies = Board::of_this_process()?.receiver.lock().ok()?;
        for mut vacancy in vacancies.iter() {
            if wake() {
                return Some(vacancy);
            }
            vacancy.errands.by_ref().for_each(|errand| errand.abort(exiting()));
        }
        None
    })
}

/// Whether this worker may take the GIL again.
fn wake() -> bool {
    Board::of_this_process().is_some_and(|board| exit::wake(&board.awake))
}

/// Keeps all workers out of Python from their next element on, and says whether all have left it.
#[pyfunction]
pub(crate) fn close_workers() -> bool {
    exit::begin();
    Board::of_this_process().is_none_or(|board| board.awake.load(SeqCst) == 0)
}

fn failure(exception: Bound<'_, PyBaseException>) -> Failure {
    PyErr::from_value(exception.into_any()).into()
}

/// One worker's share in the errands of a stage.
#[pyclass(module = "feedrace._native")]
pub(crate) struct Errands {
    function: Function,
    errands: feedrace_pipeline::Errands<Item, Option<Item>>,
    results: Results,
}

impl Errands {
    /// Once Python is exiting, it fails every errand and never returns.
    fn next_before_exit(&mut self) -> Option<feedrace_pipeline::Errand<Item, Option<Item>>> {
        exit::fall_asleep();
        let errand = self.errands.next();
        if wake() {
            return errand;
        }
        errand.into_iter().chain(&mut self.errands).for_each(|errand| errand.abort(exiting()));
        loop {
            thread::park();
        }
    }
}

#[pymethods]
impl Errands {
    #[getter]
    fn job(&self) -> &Py<PyAny> {
        &self.function.job
    }

    /// Ends the pass, since no worker can be had.
    fn refuse(&mut self, exception: Bound<'_, PyBaseException>) {
        let py = exception.py();
        let (errand, error) =
            (py.detach(|| self.errands.next()), failure(exception).into_error(py));
        errand.into_iter().for_each(|errand| errand.abort(error.clone()));
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> Option<Errand> {
        let errand = Mutex::new(Some(py.detach(|| self.next_before_exit())?));
        let tested = self.function.is_test.then(Default::default);
        Some(Errand { errand, tested, results: self.results })
    }
}

/// Elements to iterate over, each of which needs one call of `give`, `keep`, `skip` or `fail`.
#[pyclass(module = "feedrace._native")]
pub(crate) struct Errand {
    /// The mutex only makes it `Sync`.
    errand: Mutex<Option<feedrace_pipeline::Errand<Item, Option<Item>>>>,
    /// The elements that a test has been shown, as they were, until it has answered.
    tested: Option<VecDeque<Item>>,
    results: Results,
}

impl Errand {
    fn open(&mut self) -> &mut Option<feedrace_pipeline::Errand<Item, Option<Item>>> {
        self.errand.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// `make` is given the element that was tested, if it was.
    fn answer(
        &mut self,
        py: Python<'_>,
        python_bytes: usize,
        make: impl FnOnce(Option<Item>) -> Result<Option<Item>, Failure>,
    ) {
        let result = make(self.tested.as_mut().and_then(|tested| tested.pop_front()));
        let bytes = result.iter().flatten().map(Item::byte_size).sum::<usize>() + python_bytes;
        if let Some(errand) = self.open() {
            errand.give(result.map_err(|failure| failure.into_error(py)), bytes);
        }
    }
}

#[pymethods]
impl Errand {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        if exit::has_begun() {
            self.open().take().into_iter().for_each(|errand| errand.abort(exiting()));
        }
        let Some(item) = self.open().as_mut().and_then(Iterator::next) else { return Ok(None) };
        self.tested.iter_mut().for_each(|tested| tested.push_back(item.clone()));
        item.into_python(py).map(Some)
    }

    fn give(&mut self, result: Bound<'_, PyAny>) {
        match self.results {
            Results::Copied => self.answer(result.py(), 0, |_| Item::copy_of(&result).map(Some)),
            Results::Kept => self.answer(result.py(), weigh(&result, 3), |_| {
                Ok(Some(Item::Object(result.unbind().into())))
            }),
        }
    }

    fn give_dataset(&mut self, dataset: Bound<'_, PyAny>, plan: Plan) {
        self.answer(dataset.py(), 0, |_| Ok(Some(Item::Dataset((dataset.unbind(), plan).into()))));
    }

    /// Gives the tested element itself, in a tuple after any `keys`.
    fn keep(&mut self, py: Python<'_>, keys: Vec<i64>) {
        let results = self.results;
        self.answer(py, 0, |tested| {
            let item = tested.ok_or_else(|| invalid("no element has been tested"))?;
            let item = if results == Results::Kept { item } else { item.without_objects(py)? };
            Ok(Some(match keys.is_empty() {
                true => item,
                false => Item::Tuple(keys.into_iter().map(Item::Integer).chain([item]).collect()),
            }))
        });
    }

    fn skip(&mut self, py: Python<'_>) {
        self.answer(py, 0, |_| Ok(None));
    }

    fn fail(&mut self, exception: Bound<'_, PyBaseException>) {
        self.answer(exception.py(), 0, |_| Err(failure(exception)));
    }

    fn finish(&mut self) {
        self.open().take().into_iter().for_each(feedrace_pipeline::Errand::finish);
    }

    /// Ends the pass.
    fn abort(&mut self, exception: Bound<'_, PyBaseException>) {
        let py = exception.py();
        let error = failure(exception).into_error(py);
        self.open().take().into_iter().for_each(|errand| errand.abort(error.clone()));
    }
}

/// Roughly the bytes of the arrays and strings in a nest, so that few large results wait at a time.
fn weigh(object: &Bound<'_, PyAny>, depth: usize) -> usize {
    if let Ok(array) = object.cast::<PyUntypedArray>() {
        array.len() * array.dtype().itemsize()
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        bytes.as_bytes().len()
    } else if let (Ok(dict), 1..) = (object.cast::<PyDict>(), depth) {
        dict.values().iter().map(|value| weigh(&value, depth - 1)).sum()
    } else if let (Ok(tuple), 1..) = (object.cast::<PyTuple>(), depth) {
        tuple.iter().map(|item| weigh(&item, depth - 1)).sum()
    } else if let Ok(list) = object.cast::<PyList>() {
        list.len() * size_of::<[usize; 4]>()
    } else {
        0
    }
}
