//! Values that own threads, which do not survive a `fork`.

use std::sync::{Mutex, PoisonError};

use feedrace_ops::Result;

/// A value that is made on first use, and made again in a forked child.
#[derive(Debug)]
pub struct PerProcess<T>(Mutex<Option<(u32, T)>>);

impl<T> PerProcess<T> {
    /// No value yet.
    #[expect(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// What `read` makes of this process's value.
    pub fn get<R>(&self, make: impl FnOnce() -> Result<T>, read: fn(&T) -> R) -> Result<R> {
        let (mut slot, process) =
            (self.0.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        // Dropping the parent's value would wait for threads that this process does not have.
        std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
        let (_, value) = match &mut *slot {
            Some(made) => made,
            empty => empty.insert((process, make()?)),
        };
        Ok(read(value))
    }
}
