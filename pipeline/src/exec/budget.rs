//! The memory that all stages of a pool may hold ahead of their consumers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::limits::memory_limit;

/// A pipeline that stays below this need not ask the system how much memory there is.
const LEAST_AUTOMATIC: usize = 16 << 20;
const MOST_AUTOMATIC: u64 = 2 << 30;
/// The rest is for the model, and for the other ranks on the machine.
const PARTS_OF_MEMORY: u64 = 16;

#[derive(Debug)]
pub(super) struct Budget {
    limit: Option<usize>,
    used: AtomicUsize,
}

impl Budget {
    pub(super) fn new(limit: Option<usize>) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0) })
    }

    pub(super) fn automatic() -> usize {
        ((memory_limit() / PARTS_OF_MEMORY).min(MOST_AUTOMATIC) as usize).max(LEAST_AUTOMATIC)
    }
}

/// One stage's part of a budget, which is given back when dropped.
#[derive(Debug)]
pub(crate) struct Claim {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Claim {
    pub(super) fn on(budget: &Arc<Budget>) -> Self {
        Self { budget: budget.clone(), bytes: 0 }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn set(&mut self, bytes: usize) {
        if bytes != self.bytes {
            self.budget.used.fetch_add(bytes.wrapping_sub(self.bytes), Relaxed);
            self.bytes = bytes;
        }
    }

    /// Whether the stage may take on more. One that holds nothing always may, so none starves.
    pub(crate) fn has_room(&self) -> bool {
        let used = self.budget.used.load(Relaxed);
        self.bytes == 0
            || match self.budget.limit {
                Some(limit) => used < limit,
                None => used < LEAST_AUTOMATIC || used < Budget::automatic(),
            }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.set(0);
    }
}
