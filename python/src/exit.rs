//! Keeps workers out of Python while it exits.
//!
//! Python ends a daemon thread where it next wants the GIL, which aborts the process if that is in
//! C++, such as PyTorch's. A worker gets there not only by a call: taking the GIL also frees the
//! objects that the pool has dropped. So it counts as awake from before it takes the GIL.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use feedrace_ops::error;

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// A thread's place in a count, which it also leaves by ending.
struct Awake(&'static AtomicUsize);

impl Drop for Awake {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

thread_local!(static AWAKE: Cell<Option<Awake>> = const { Cell::new(None) });

/// Counts this thread until it falls asleep, and says so, unless the exit has begun.
pub(crate) fn wake(count: &'static AtomicUsize) -> bool {
    // In this order, either the exit sees the thread or the thread sees the exit.
    count.fetch_add(1, SeqCst);
    let (awake, may_wake) = (Awake(count), !has_begun());
    AWAKE.set(may_wake.then_some(awake));
    may_wake
}

pub(crate) fn fall_asleep() {
    AWAKE.set(None);
}

pub(crate) fn begin() {
    HAS_BEGUN.store(true, SeqCst);
}

pub(crate) fn has_begun() -> bool {
    HAS_BEGUN.load(SeqCst)
}

pub(crate) fn exiting() -> feedrace::Error {
    error!(Cancelled, "Python is exiting")
}
