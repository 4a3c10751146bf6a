//! What the machine, or the container, allows this process.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// Assumed where the system does not tell.
const LEAST_MEMORY: u64 = 2 << 30;
const LEAST_OPEN_FILES: usize = 256;

pub(crate) fn memory_limit() -> u64 {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| {
        let limit = of_process(|system, process| {
            Some(process.cgroup_limits().map_or(system.total_memory(), |group| group.total_memory))
        });
        limit.unwrap_or(LEAST_MEMORY)
    });
    *LIMIT
}

pub(crate) fn open_files_limit() -> usize {
    System::open_files_limit().unwrap_or(LEAST_OPEN_FILES)
}

/// Leave to keep a file open for longer than it must be, which the whole process has few of.
#[derive(Debug)]
pub(crate) struct KeptOpen(());

static KEPT_OPEN: AtomicUsize = AtomicUsize::new(0);

impl KeptOpen {
    /// Unless one in `parts` of the files that the process may have open is kept so already.
    pub(crate) fn claim(parts: usize) -> Option<Self> {
        let most = open_files_limit() / parts;
        let one_more = |kept| (kept < most).then(|| kept + 1);
        KEPT_OPEN.try_update(Relaxed, Relaxed, one_more).ok().map(|_| Self(()))
    }
}

impl Drop for KeptOpen {
    fn drop(&mut self) {
        KEPT_OPEN.fetch_sub(1, Relaxed);
    }
}

/// The files and sockets that are open now.
pub(crate) fn open_files() -> Option<usize> {
    of_process(|_, process| process.open_files())
}

fn of_process<R>(ask: impl FnOnce(&System, &Process) -> Option<R>) -> Option<R> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let facts = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, facts);
    ask(&system, system.process(id)?)
}
