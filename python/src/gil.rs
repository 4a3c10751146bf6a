//! Working without the GIL.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use pyo3::marker::Ungil;
use pyo3::prelude::*;

use crate::error::Failure;

/// How long Ctrl-C may go unnoticed.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_millis(50);
/// Work on less ends sooner than another thread would give the GIL back.
const BYTES_WORTH_RELEASING: usize = 128 << 10;

/// Does work on about `bytes` of data, without the GIL unless that is little.
pub(crate) fn released<R: Ungil>(
    py: Python<'_>,
    bytes: usize,
    work: impl Ungil + FnOnce() -> R,
) -> R {
    if bytes < BYTES_WORTH_RELEASING { work() } else { py.detach(work) }
}

/// Does long work on a thread of its own. Ctrl-C ends the wait, and sets the flag that it is given.
pub(crate) fn interruptible<R: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Arc<AtomicBool>) -> feedrace::Result<R> + Send + 'static,
) -> Result<R, Failure> {
    let ((sender, mut receiver), is_interrupted) = (channel(), Arc::<AtomicBool>::default());
    let flag = is_interrupted.clone();
    thread::Builder::new().spawn(move || sender.send(work(flag))).map_err(feedrace::Error::from)?;
    loop {
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(LONGEST_WAIT)) {
            Ok(result) => return Ok(result?),
            Err(RecvTimeoutError::Disconnected) => {
                Err(feedrace_ops::error!(Panic, "the work panicked"))?
            }
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| is_interrupted.store(true, Relaxed))?
            }
        }
    }
}
