//! Keeping the disk at work while a task is, so that little is left to wait for at its end.

use std::thread::{self, JoinHandle};

use feedrace_io::Draft;
use feedrace_ops::{Error, Result};

/// Syncs one draft at a time, on a thread of its own.
#[derive(Default)]
pub(super) struct Syncer(Option<JoinHandle<Result<()>>>);

impl Syncer {
    /// What a draft gathers before it is worth a sync.
    pub(super) const GOOD_LEN: usize = 8 << 20;

    /// Starts a sync unless one is under way, and says whether it has.
    pub(super) fn try_start(&mut self, draft: &Draft) -> Result<bool> {
        if self.0.as_ref().is_some_and(|running| !running.is_finished()) {
            return Ok(false);
        }
        self.finish()?;
        let (file, name) = (draft.reopen()?, draft.destination().to_owned());
        let sync = move || file.sync_data().map_err(|it| Error::from(it).in_file(name.display()));
        // The last sync of all makes up for a thread that cannot be had.
        self.0 = thread::Builder::new().spawn(sync).ok();
        Ok(true)
    }

    /// A system may report a failed write to just one sync, so none is ignored.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.0.take().map_or(Ok(()), |running| running.join().expect("a sync does not panic"))
    }
}
