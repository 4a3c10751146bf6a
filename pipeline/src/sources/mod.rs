//! The sources, one to a file. Each has a plan, a cursor, and its constructors on `Dataset`.

mod collection;
mod files;
mod generator;
mod index;
mod listing;
mod random;
mod range;
mod reading;
mod slices;
mod stream;
mod text;
mod tfrecord;

use std::sync::{Arc, Mutex};

use feedrace_ops::{Result, error};

pub use index::RecordIndex;
pub(crate) use listing::{Listing, Size, Summary};
pub(crate) use reading::{Unread, read_runs};

use crate::exec::lock;
use crate::stage::{Pass, Position};

/// A user's stream or reader, which only one pass can have.
struct OneShot<S> {
    source: Arc<Mutex<Option<S>>>,
    name: &'static str,
}

impl<S> OneShot<S> {
    fn new(name: &'static str, source: S) -> Self {
        Self { source: Arc::new(Mutex::new(Some(source))), name }
    }

    /// A handle with which a cursor takes the source once it is polled, and not before: a pass
    /// may be opened and never read.
    fn for_pass(&self, pass: &Pass) -> Self {
        pass.refuse_checkpoints(self.name);
        Self { source: self.source.clone(), name: self.name }
    }

    fn take(&self) -> Result<S> {
        let used = || error!(InvalidArgument, "{} can be read only once, and has been", self.name);
        lock(&self.source).take().ok_or_else(used)
    }
}

/// Where a source of `len` elements that can seek should start.
fn seek(start: &mut Position, len: u64) -> Result<u64> {
    Some(start.take_skip()).filter(|&index| index <= len).ok_or_else(Position::misfit)
}
