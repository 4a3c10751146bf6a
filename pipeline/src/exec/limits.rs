//! What the machine, or the container, allows this process.

use std::sync::LazyLock;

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
