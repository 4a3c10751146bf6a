//! Small idle vectors that one thread has too many of, for another that has too few.
//!
//! Without it one thread frees what another allocates anew, and the allocator's heaps, which each
//! serve one thread, both grow to the peak.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MOST_BUNDLES: usize = 16;

/// Vectors of one size class.
pub(super) type Bundle<T> = Vec<Vec<T>>;

/// Nobody waits for the lock, so a process that forks while it is held does not hang.
#[derive(Debug)]
pub(crate) struct Depot<T> {
    /// With their classes, oldest first.
    bundles: Mutex<VecDeque<(usize, Bundle<T>)>>,
    /// A bit for each class that may be there, so that most misses take no lock.
    classes: AtomicU64,
}

impl<T> Depot<T> {
    pub(crate) const fn new() -> Self {
        Self { bundles: Mutex::new(VecDeque::new()), classes: AtomicU64::new(0) }
    }

    pub(super) fn take(&self, class: usize) -> Option<Bundle<T>> {
        if self.classes.load(Relaxed) & bit(class) == 0 {
            return None;
        }
        self.change(|bundles| {
            let newest = bundles.iter().rposition(|(own, _)| *own == class)?;
            bundles.remove(newest)
        })
    }

    pub(super) fn put(&self, class: usize, bundle: Bundle<T>) {
        self.change(|bundles| {
            bundles.push_back((class, bundle));
            (bundles.len() > MOST_BUNDLES).then(|| bundles.pop_front())?
        });
    }

    /// Gives the bundle that `change` removes, so that it is dropped outside the lock.
    fn change(
        &self,
        change: impl FnOnce(&mut VecDeque<(usize, Bundle<T>)>) -> Option<(usize, Bundle<T>)>,
    ) -> Option<Bundle<T>> {
        let mut bundles = self.bundles.try_lock().ok()?;
        let removed = change(&mut bundles);
        self.classes.store(bundles.iter().fold(0, |bits, (class, _)| bits | bit(*class)), Relaxed);
        removed.map(|(_, bundle)| bundle)
    }
}

fn bit(class: usize) -> u64 {
    1 << (class % u64::BITS as usize)
}
