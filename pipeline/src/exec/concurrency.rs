//! Tunes how many calls wait at a time.
//!
//! After each round of as many calls as the limit, the limit doubles if it was what held the
//! stage back and calls took no longer for it. Calls that take longer are queueing somewhere, in
//! a server or for a core, and the limit falls.

use std::time::Duration;

use super::limits::{open_files, open_files_limit};

const LEAST: usize = 64;
const MOST: usize = 1 << 14;
/// Beside the best round's latency.
const UNHARMED: f64 = 1.5;
const CONGESTED: f64 = 2.5;

#[derive(Debug)]
pub(crate) struct Concurrency {
    limit: usize,
    /// Absent if the limit is fixed.
    round: Option<Round>,
    best_latency: Duration,
}

#[derive(Debug, Default)]
struct Round {
    calls: u32,
    latencies: Duration,
    was_binding: bool,
    has_failures: bool,
}

impl Concurrency {
    pub(crate) fn fixed(limit: usize) -> Self {
        Self { limit, round: None, best_latency: Duration::MAX }
    }

    pub(crate) fn tuned() -> Self {
        Self { round: Some(Round::default()), ..Self::fixed(LEAST) }
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    /// Notes that the next stage had to wait while the limit was reached.
    pub(crate) fn note_binding(&mut self) {
        self.round.iter_mut().for_each(|round| round.was_binding = true);
    }

    pub(crate) fn note_call(&mut self, latency: Duration, has_failed: bool) {
        let Some(round) = &mut self.round else { return };
        round.calls += 1;
        round.latencies += latency;
        round.has_failures |= has_failed;
        if round.calls as usize >= self.limit {
            let round = std::mem::take(round);
            self.adjust(&round);
        }
    }

    fn adjust(&mut self, round: &Round) {
        let latency = round.latencies / round.calls;
        // Starting afresh at the least limit follows a server that has become slower for good.
        let best = if self.limit == LEAST { latency } else { self.best_latency.min(latency) };
        self.best_latency = best;
        if latency > best.mul_f64(CONGESTED) {
            self.limit = (self.limit * 3 / 4).max(LEAST);
        } else if round.was_binding && !round.has_failures && latency <= best.mul_f64(UNHARMED) {
            let doubled = (self.limit * 2).min(MOST);
            if doubled > self.limit && has_sockets_for(doubled) {
                self.limit = doubled;
            }
        }
    }
}

/// Each call may hold a socket, and running out of those would fail calls.
fn has_sockets_for(doubled: usize) -> bool {
    let allowed = open_files_limit();
    2 * doubled <= allowed || open_files().is_some_and(|open| 4 * open <= allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limit after many rounds against a server that serves `capacity` calls at a time.
    fn settled(capacity: usize, is_binding: bool) -> usize {
        let mut concurrency = Concurrency::tuned();
        for _ in 0..40 {
            let limit = concurrency.limit();
            let latency =
                Duration::from_millis(5).mul_f64((limit as f64 / capacity as f64).max(1.0));
            is_binding.then(|| concurrency.note_binding());
            (0..limit).for_each(|_| concurrency.note_call(latency, false));
        }
        concurrency.limit()
    }

    #[test]
    fn the_limit_settles_a_little_over_what_the_server_can_take() {
        assert_eq!(settled(500, true), 1024);
        assert_eq!(settled(8, true), 128);
        assert_eq!(settled(usize::MAX, true), MOST);
        assert_eq!(settled(usize::MAX, false), LEAST);
    }
}
