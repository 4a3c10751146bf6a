//! Jobs that a blocking thread hands to a pool.

use std::collections::VecDeque;
use std::fmt;

use async_task::Task;
use feedrace_ops::Result;

use super::{Pool, Workers, block_on, catch};

/// Runs closures on a [`Pool`], and gives their results back in order.
///
/// It suits a thread that reads or writes in a loop of its own. Dropping it cancels the jobs that
/// have not started.
///
/// ```
/// use feedrace::Pool;
/// use feedrace::stage::Jobs;
///
/// let mut jobs = Jobs::on(&Pool::shared())?;
/// (1..4).for_each(|n| jobs.push(move || Ok(n * n)));
/// assert_eq!(jobs.collect::<Result<Vec<_>, _>>()?, [1, 4, 9]);
/// # feedrace::Result::<()>::Ok(())
/// ```
pub struct Jobs<T> {
    workers: Workers,
    tasks: VecDeque<Task<Result<T>>>,
}

impl<T: Send + 'static> Jobs<T> {
    /// No jobs yet.
    pub fn on(pool: &Pool) -> Result<Self> {
        Ok(Self { workers: pool.workers()?, tasks: VecDeque::new() })
    }

    /// Starts a job. A panic in it becomes its error.
    pub fn push(&mut self, job: impl FnOnce() -> Result<T> + Send + 'static) {
        self.tasks.push_back(self.workers.spawn(async move { catch(job) }));
    }

    /// Whether there are enough jobs to keep every worker busy, so that a result should be taken.
    pub fn is_full(&self) -> bool {
        self.tasks.len() > 2 * self.workers.threads()
    }
}

/// Each step waits for the oldest job. More may be pushed after the last.
impl<T> Iterator for Jobs<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        self.tasks.pop_front().map(block_on)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.tasks.len(), Some(self.tasks.len()))
    }
}

impl<T> ExactSizeIterator for Jobs<T> {}

impl<T> fmt::Debug for Jobs<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Jobs").field("len", &self.len()).finish_non_exhaustive()
    }
}
