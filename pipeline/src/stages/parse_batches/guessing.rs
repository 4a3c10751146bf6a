//! Cuts records where batches would end if all were good.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};

use feedrace_ops::Bytes;

use super::guess::Guess;
use crate::stage::{Chunk, Cursor, Input, Origin, Pass, Polled, give};

/// A batch size may be far more than there are records.
const MOST_RESERVED: usize = 4096;

/// How many of the guessed records have come back from parsing, and how many of those were bad.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) parsed: AtomicUsize,
    pub(super) rejected: AtomicUsize,
}

pub(super) struct Guessing {
    input: Input<Bytes>,
    size: usize,
    partial: Guess,
    guessed: usize,
    tally: Arc<Tally>,
    pass: Pass,
}

impl Guessing {
    pub(super) fn new(input: Input<Bytes>, size: usize, tally: Arc<Tally>, pass: Pass) -> Self {
        Self { input, size, partial: Guess::default(), guessed: 0, tally, pass }
    }

    /// How many more records the guess under way needs to end where a batch does.
    fn missing(&self) -> usize {
        let grouped = (self.guessed - self.tally.rejected.load(Relaxed)) % self.size;
        (self.size - grouped).saturating_sub(self.partial.origins.len())
    }

    /// Moves buffered elements into the guess, and says whether that completes it.
    fn extend(&mut self) -> bool {
        let (missing, Guess { start, bytes, group, origins, has_unread, error, .. }) =
            (self.missing(), &mut self.partial);
        if origins.is_empty() {
            *start = self.input.position();
            group.records.reserve(missing.min(MOST_RESERVED));
            origins.reserve(missing.min(MOST_RESERVED));
        }
        for _ in 0..missing {
            match self.input.pop() {
                Some((Ok(record), origin)) => {
                    *bytes += origin.unread().map_or(record.len(), |unread| unread.frame_len);
                    *has_unread |= origin.unread().is_some();
                    group.records.push(record);
                    origins.push(origin);
                }
                Some((Err(failure), origin)) => {
                    *error = Some((failure, origin));
                    break;
                }
                None => return false,
            }
        }
        true
    }

    fn send(&mut self, guesses: &mut Chunk<Guess>) {
        self.guessed += self.partial.origins.len();
        self.partial.is_likely =
            self.partial.origins.len() == self.size && self.tally.rejected.load(Relaxed) == 0;
        guesses.weight = guesses.weight.max(self.partial.bytes);
        guesses.push(Ok(take(&mut self.partial)), Origin::default());
    }

    /// Whether the guess must go as it is, because the next record of a pipe may never come.
    fn is_overdue(&self) -> bool {
        self.pass.has_live_source() && self.tally.parsed.load(Relaxed) == self.guessed
    }
}

impl Cursor<Guess> for Guessing {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Guess> {
        let held = self.partial.origins.len();
        let polled = self.input.poll_ready(cx, want.saturating_mul(self.size).saturating_sub(held));
        let mut guesses = Chunk::new();
        match polled {
            Poll::Ready(Ok(true)) => {
                while self.input.buffered() > 0 && self.extend() {
                    self.send(&mut guesses);
                }
            }
            _ if held == 0 => return polled.map_ok(|_| None),
            Poll::Pending if self.missing() > 0 && !self.is_overdue() => return Poll::Pending,
            _ => self.send(&mut guesses),
        }
        give(guesses)
    }
}
