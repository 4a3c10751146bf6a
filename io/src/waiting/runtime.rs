//! Tasks on tokio.

use std::pin::Pin;
use std::task::{Context, Poll};

use feedrace_ops::{Error, Result, error};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinHandle;

use super::per_process::PerProcess;

/// The runtime for storage, and for consumers that have none. It starts only when it is needed.
pub fn background_runtime() -> Result<Handle> {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    runtime_in(&RUNTIME, "feedrace-async")
}

/// The runtime in `slot`, which is started on first use.
pub(crate) fn runtime_in(slot: &PerProcess<Runtime>, name: &str) -> Result<Handle> {
    let build = || Ok(Builder::new_multi_thread().thread_name(name).enable_all().build()?);
    slot.get(build, |runtime| runtime.handle().clone())
}

/// A tokio task that is aborted when dropped, and whose panic is an error.
#[derive(Debug)]
pub struct Spawned<T>(JoinHandle<T>);

impl<T: Send + 'static> Spawned<T> {
    /// Starts the task.
    pub fn on(runtime: &Handle, task: impl Future<Output = T> + Send + 'static) -> Self {
        Self(runtime.spawn(task))
    }

    /// Starts work that blocks, which cannot be stopped.
    pub fn blocking(runtime: &Handle, work: impl FnOnce() -> T + Send + 'static) -> Self {
        Self(runtime.spawn_blocking(work))
    }
}

impl<T> Future for Spawned<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        Pin::new(&mut self.0).poll(cx).map_err(|failure| match failure.try_into_panic() {
            Ok(payload) => Error::of_panic(&*payload),
            Err(_) => error!(Io, "the tokio runtime that this stream started on has shut down"),
        })
    }
}

impl<T> Drop for Spawned<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
