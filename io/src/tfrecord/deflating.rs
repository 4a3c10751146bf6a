//! Deflates a writer's segments on other threads, since that takes far longer than all else.

use std::collections::VecDeque;
use std::num::NonZero;
use std::thread::{self, JoinHandle};
use std::{io, panic};

use super::{Compression, Segment};

/// More would outrun most callers.
const MOST_THREADS: usize = 16;
/// So many writers, which all fill a segment at the same time, deflate on the caller's thread.
const MOST_WRITERS: usize = 64;

/// A segment takes milliseconds, so each gets a thread of its own and none outlives its work.
#[derive(Debug)]
pub(super) struct Deflating {
    running: VecDeque<JoinHandle<Segment>>,
    threads: usize,
}

impl Deflating {
    /// For one of `writers` that are fed in turn.
    pub(super) fn new(compression: Compression, writers: usize) -> Self {
        let threads = if compression == Compression::None || writers > MOST_WRITERS {
            0
        } else {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            (2 * cores).min(MOST_THREADS).div_ceil(writers)
        };
        Self { running: VecDeque::new(), threads }
    }

    /// Takes the frames of a segment. Gives the oldest segment, unless there are threads to spare.
    pub(super) fn push(
        &mut self,
        frames: Vec<u8>,
        how: Compression,
    ) -> io::Result<Option<Segment>> {
        if self.threads == 0 {
            return Ok(Some(Segment::new(frames, how)));
        }
        let oldest = if self.running.len() == self.threads { self.pop() } else { None };
        let thread = thread::Builder::new().name("feedrace-deflate".into());
        self.running.push_back(thread.spawn(move || Segment::new(frames, how))?);
        Ok(oldest)
    }

    /// Waits for the oldest segment.
    pub(super) fn pop(&mut self) -> Option<Segment> {
        Some(self.running.pop_front()?.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }
}
