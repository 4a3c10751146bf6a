//! Values that own threads, which do not survive a `fork`.

use std::sync::Mutex;

use feedrace_ops::Result;

use super::lock;

/// A value that is made on first use, and made again in a forked child.
#[derive(Debug)]
pub(super) struct PerProcess<T>(Mutex<Option<(u32, T)>>);

impl<T> PerProcess<T> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub(super) fn get<R>(&self, make: impl FnOnce() -> Result<T>, read: fn(&T) -> R) -> Result<R> {
        let (mut slot, process) = (lock(&self.0), std::process::id());
        // Dropping the parent's value would wait for threads that this process does not have.
        std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
        let (_, value) = match &mut *slot {
            Some(made) => made,
            empty => empty.insert((process, make()?)),
        };
        Ok(read(value))
    }
}
