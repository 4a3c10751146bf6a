//! Where things run: work on a pool of threads, and waiting on tokio.

mod budget;
mod concurrency;
mod depth;
mod held_records;
mod job;
mod jobs;
mod limits;
mod parallel;
mod pool;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use feedrace_ops::{Error, Result};

pub(crate) use budget::Claim;
pub(crate) use concurrency::Concurrency;
pub(crate) use depth::Depth;
pub(crate) use feedrace_io::{Spawned, background_runtime, block_on};
pub(crate) use held_records::{copy_record, discard, recycle_records};
pub(crate) use job::{Defer, Work};
pub use jobs::Jobs;
pub(crate) use limits::{KeptOpen, open_files_limit};
pub(crate) use parallel::Parallel;
pub use pool::Pool;
pub(crate) use pool::{Workers, is_in_job};

/// Runs a user's code, turning a panic into an error.
#[inline(always)]
pub(crate) fn catch<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| Err(Error::of_panic(&*payload)))
}

/// No user's code runs under these locks, so what they guard is sound even after a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
