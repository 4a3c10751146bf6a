//! The Parquet decoder can panic on a damaged file, which must be an error like any other.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use feedrace_ops::Result;

use super::invalid;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(invalid("the Parquet file is corrupt")))
}

/// Keeps those panics off standard error. It sets the panic hook, so it is for a program to call.
#[doc(hidden)]
pub fn silence_parquet_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_GUARDED.get() {
            report(panic);
        }
    }));
}
