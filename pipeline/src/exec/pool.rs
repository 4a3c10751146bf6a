//! The threads that do all the work.
//!
//! One queue serves them, oldest job first, since ordered output always waits for the oldest. A
//! work-stealing pool runs the newest first, and lets a busy worker starve other pipelines.

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError};
use std::thread;

use async_task::{Builder, Runnable, Task};
use feedrace_io::PerProcess;
use feedrace_ops::{Error, Result, ensure};

use super::budget::{Budget, Claim};
use super::lock;
use crate::amount::positive;

const MAX_THREADS: usize = 2048;

/// Threads that read, check, inflate and parse, and run the closures of `map` and `filter`.
///
/// Pipelines share one with a thread for each core that the container allows, unless given another
/// by [`with_pool`](crate::Dataset::with_pool). Threads start on first use, again after a `fork`, and
/// end once the pool and its streams are dropped. A dataset that is read inside a closure runs on
/// a thread of its own.
///
/// ```
/// let pool = feedrace::Pool::new(3).with_memory_budget(64 << 20);
/// assert_eq!((pool.threads(), pool.memory_budget()), (3, 64 << 20));
/// ```
#[derive(Clone, Debug)]
pub struct Pool {
    threads: usize,
    memory: Option<usize>,
    workers: Arc<PerProcess<Workers>>,
}

impl Pool {
    /// A pool of `threads` threads, at least one.
    pub fn new(threads: usize) -> Self {
        Self { threads, memory: None, workers: Arc::new(PerProcess::new()) }
    }

    /// A new pool with as many threads, and this [`memory_budget`](Self::memory_budget).
    #[must_use]
    pub fn with_memory_budget(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..Self::new(self.threads) }
    }

    /// The bytes that all its pipelines together hold ahead of their consumers, beyond one piece of
    /// work for each stage. What a `shuffle` or a `cache` is told to hold is apart from this.
    ///
    /// The default is a sixteenth of the container's or the machine's memory, and at most 2 GiB.
    pub fn memory_budget(&self) -> usize {
        self.memory.unwrap_or_else(Budget::automatic)
    }

    /// The pool that pipelines use by default.
    pub fn shared() -> Self {
        static SHARED: LazyLock<Pool> =
            LazyLock::new(|| Pool::new(thread::available_parallelism().map_or(1, NonZero::get)));
        SHARED.clone()
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The threads for a pass that this thread will read.
    pub(crate) fn workers(&self) -> Result<Workers> {
        // A worker that waits for a pass must not wait for workers, since all may be waiting.
        let is_worker = SERVED.with(|served| served.get().is_some());
        let pool = if is_worker { NESTED.with(Self::clone) } else { self.clone() };
        pool.workers.get(|| Workers::start(pool.threads, pool.memory), Workers::clone)
    }
}

/// A running pool. Every task holds one, so that there is always a thread to finish or drop it.
#[derive(Clone, Debug)]
pub(crate) struct Workers(Arc<Running>);

#[derive(Debug)]
struct Running {
    queue: Arc<Queue>,
    threads: usize,
    budget: Arc<Budget>,
}

impl Workers {
    fn start(threads: usize, memory: Option<usize>) -> Result<Self> {
        ensure!(
            threads <= MAX_THREADS,
            InvalidArgument,
            "{threads} threads are over {MAX_THREADS}"
        );
        positive("the thread count", threads)?;
        let running = Running { queue: Arc::default(), threads, budget: Budget::new(memory) };
        for number in 0..threads {
            let queue = running.queue.clone();
            thread::Builder::new()
                .name(format!("feedrace-{number}"))
                .spawn(move || work(&queue))
                .map_err(|error| Error::from(error).context("cannot start a worker thread"))?;
        }
        Ok(Self(Arc::new(running)))
    }

    pub(crate) fn threads(&self) -> usize {
        self.0.threads
    }

    pub(crate) fn claim(&self) -> Claim {
        Claim::on(&self.0.budget)
    }

    pub(crate) fn include_this_thread(&self) -> bool {
        SERVED.with(|served| served.get().is_some_and(|queue| Arc::ptr_eq(queue, &self.0.queue)))
    }

    /// Queues a job. Dropping the task cancels it, and its panic resumes in whoever awaits it.
    pub(crate) fn spawn<F: Future<Output: Send> + Send + 'static>(
        &self,
        job: F,
    ) -> Task<F::Output> {
        self.spawn_in(Lane::Jobs, job)
    }

    /// Queues a task that polls stages. It goes ahead of jobs, since it is what makes more.
    pub(crate) fn spawn_driver(
        &self,
        driver: impl Future<Output = ()> + Send + 'static,
    ) -> Task<()> {
        self.spawn_in(Lane::Drivers, driver)
    }

    fn spawn_in<F: Future<Output: Send> + Send + 'static>(
        &self,
        lane: Lane,
        task: F,
    ) -> Task<F::Output> {
        let running = self.0.clone();
        let schedule = move |runnable| running.queue.push(lane, runnable);
        let (runnable, task) = Builder::new().propagate_panic(true).spawn(|()| task, schedule);
        runnable.schedule();
        task
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        lock(&self.queue.state).is_closed = true;
        self.queue.has_work.notify_all();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lane {
    Drivers,
    Jobs,
}

#[derive(Debug, Default)]
struct Queue {
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Debug, Default)]
struct State {
    lanes: [VecDeque<Runnable>; 2],
    sleepers: usize,
    is_closed: bool,
}

impl State {
    /// Prefers the lane that the worker did not just serve, so that neither starves.
    fn pop(&mut self, last: Lane) -> Option<(Lane, Runnable)> {
        let order = match last {
            Lane::Drivers => [Lane::Jobs, Lane::Drivers],
            Lane::Jobs => [Lane::Drivers, Lane::Jobs],
        };
        order.into_iter().find_map(|lane| Some((lane, self.lanes[lane as usize].pop_front()?)))
    }
}

impl Queue {
    fn push(&self, lane: Lane, runnable: Runnable) {
        let mut state = lock(&self.state);
        state.lanes[lane as usize].push_back(runnable);
        let has_sleepers = state.sleepers > 0;
        drop(state);
        if has_sleepers {
            self.has_work.notify_one();
        }
    }

    /// Waits for a task, or gives `None` once the pool is closed.
    fn pop(&self, last: Lane) -> Option<(Lane, Runnable)> {
        let mut state = lock(&self.state);
        while !state.is_closed {
            if let Some(next) = state.pop(last) {
                return Some(next);
            }
            state.sleepers += 1;
            state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.sleepers -= 1;
        }
        None
    }
}

thread_local! {
    /// The queue that this thread serves.
    static SERVED: OnceCell<Arc<Queue>> = const { OnceCell::new() };
    static LANE: Cell<Lane> = const { Cell::new(Lane::Drivers) };
    /// Runs the pipelines that closures on this thread read.
    static NESTED: Pool = Pool::new(1);
}

fn work(queue: &Arc<Queue>) {
    SERVED.with(|served| _ = served.set(queue.clone()));
    LANE.set(Lane::Jobs);
    while let Some((lane, runnable)) = queue.pop(LANE.get()) {
        LANE.set(lane);
        runnable.run();
    }
}

/// Whether this thread is off the serial path.
pub(crate) fn is_in_job() -> bool {
    LANE.get() == Lane::Jobs
}
