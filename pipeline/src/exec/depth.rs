//! Tunes how many chunks a prefetch holds.
//!
//! Neither a slow consumer nor a slow input gains from a deeper queue. So it grows only when it
//! runs dry although the input has had time to spare, which it spent waiting for room.

use std::time::{Duration, Instant};

/// Chunks are sized by time and bytes, so a few smooth the flow at any element size.
const LEAST: usize = 2;
const MOST: usize = 64;
/// The input has time to spare if it waits for one part in this many.
const SPARE_PARTS: u32 = 10;
/// Less than this is the scheduler's doing.
const LEAST_SPARE: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub(crate) struct Depth {
    chunks: usize,
    set_at: Instant,
    full_since: Option<Instant>,
    spare: Duration,
}

impl Depth {
    pub(crate) fn new() -> Self {
        Self::of(LEAST)
    }

    fn of(chunks: usize) -> Self {
        Self { chunks, set_at: Instant::now(), full_since: None, spare: Duration::ZERO }
    }

    pub(crate) fn chunks(&self) -> usize {
        self.chunks
    }

    pub(crate) fn note_full(&mut self) {
        self.full_since.get_or_insert_with(Instant::now);
    }

    pub(crate) fn note_pop(&mut self, is_dry: bool) {
        self.spare += self.full_since.take().map_or(Duration::ZERO, |since| since.elapsed());
        if is_dry && self.spare > LEAST_SPARE && self.spare * SPARE_PARTS > self.set_at.elapsed() {
            *self = Self::of((2 * self.chunks).min(MOST));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_grows_only_if_it_has_been_full_and_then_dry() {
        let mut depth = Depth::new();
        depth.note_pop(true);
        depth.spare = Duration::from_secs(3600);
        depth.note_pop(false);
        assert_eq!(depth.chunks(), LEAST);
        depth.note_pop(true);
        depth.note_pop(true);
        assert_eq!(depth.chunks(), 2 * LEAST);
    }
}
