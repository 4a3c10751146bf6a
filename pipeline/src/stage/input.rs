//! The reading end of a stage.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use feedrace_ops::{Error, Result};

use super::{Chunk, Cursor, Origin, Polled, Position};
use crate::exec::{Defer, catch};
use crate::profile::Meter;

/// After this many chunks in a row, other tasks get a turn, and a dropped stream is noticed.
const CHUNKS_BEFORE_YIELD: u32 = 64;

/// An open stage, with a buffer of its next elements.
pub struct Input<T> {
    state: State<T>,
    buffer: Chunk<T>,
    /// The position of the last chunk, and the length that it had.
    chunk_start: Position,
    chunk_len: usize,
    to_discard: u64,
    streak: u32,
    /// Absent for a part of a stage.
    meter: Option<Arc<Meter>>,
    waiting_since: Option<Instant>,
}

enum State<T> {
    Open(Box<dyn Cursor<T>>),
    Ended,
    Failed(Error),
}

impl<T> Input<T> {
    /// Reads a cursor that was opened for `start`, but is still `to_discard` elements short of it.
    pub(crate) fn new(
        cursor: Result<Box<dyn Cursor<T>>>,
        start: Position,
        to_discard: u64,
    ) -> Self {
        let state = cursor.map_or_else(State::Failed, State::Open);
        Self {
            state,
            buffer: Chunk::new(),
            chunk_start: start,
            chunk_len: 0,
            to_discard,
            streak: 0,
            meter: None,
            waiting_since: None,
        }
    }

    pub(crate) fn metered(self, meter: Option<Arc<Meter>>) -> Self {
        Self { meter, ..self }
    }

    /// Reads one of the cursors that a stage is made of, whose positions are not used.
    pub(crate) fn of(cursor: impl Cursor<T> + 'static) -> Self {
        Self::new(Ok(Box::new(cursor)), Position::default(), 0)
    }

    /// Waits until an element is buffered, and gives `false` if there are no more.
    ///
    /// An error ends the pass, and is given again by every later call.
    #[inline]
    pub fn poll_ready(&mut self, cx: &mut Context<'_>, want: usize) -> Poll<Result<bool>> {
        if self.buffer.is_empty() { self.poll_refill(cx, want) } else { Poll::Ready(Ok(true)) }
    }

    fn poll_refill(&mut self, cx: &mut Context<'_>, want: usize) -> Poll<Result<bool>> {
        let Some(meter) = self.meter.take() else { return self.poll_cursor(cx, want) };
        let polled = meter.time(|| self.poll_cursor(cx, want));
        if polled.is_ready() {
            meter.count(&self.buffer);
            self.waiting_since.take().iter().for_each(|since| meter.add_waiting(since.elapsed()));
        } else if want > 0 {
            self.waiting_since.get_or_insert_with(Instant::now);
        }
        self.meter = Some(meter);
        polled
    }

    fn poll_cursor(&mut self, cx: &mut Context<'_>, want: usize) -> Poll<Result<bool>> {
        while self.buffer.is_empty() {
            let want = want.saturating_add(self.discarding(usize::MAX));
            let cursor = match &mut self.state {
                State::Open(cursor) => cursor,
                State::Ended => return Poll::Ready(Ok(false)),
                State::Failed(error) => return Poll::Ready(Err(error.clone())),
            };
            let streak = std::mem::take(&mut self.streak);
            if streak == CHUNKS_BEFORE_YIELD {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            // Caught here, a panic comes after all that the stage has given.
            let polled = catch(|| Ok(cursor.poll_chunk(cx, want)));
            match ready!(polled.unwrap_or_else(|panic| Poll::Ready(Err(panic)))) {
                Ok(Some(chunk)) => self.accept(chunk),
                Ok(None) if self.to_discard > 0 => self.state = State::Failed(Position::misfit()),
                Ok(None) => self.state = State::Ended,
                Err(error) => self.state = State::Failed(error),
            }
            self.streak = streak + 1;
        }
        Poll::Ready(Ok(true))
    }

    fn discarding(&self, at_most: usize) -> usize {
        self.to_discard.min(at_most as u64) as usize
    }

    fn accept(&mut self, mut chunk: Chunk<T>) {
        let start = chunk.start.take();
        let discarded = self.discarding(chunk.len());
        if discarded > 0 {
            self.to_discard -= chunk.take_front(discarded).len() as u64;
        }
        if !chunk.is_empty() {
            self.chunk_start =
                start.map_or_else(|| self.position(), |start| start.after(discarded));
            self.chunk_len = chunk.len();
            self.buffer = chunk;
        }
    }

    /// The position of the next element.
    pub fn position(&self) -> Position {
        self.chunk_start.clone().after(self.chunk_len - self.buffer.len())
    }

    /// The number of buffered elements.
    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// Takes the next buffered element.
    #[inline]
    pub fn pop(&mut self) -> Option<(Result<T>, Origin)> {
        self.buffer.pop()
    }

    /// Takes up to `count` buffered elements.
    pub fn take(&mut self, count: usize) -> Chunk<T> {
        self.buffer.take_front(count)
    }

    /// As [`take`](Self::take), marked with this input's own position.
    pub(crate) fn take_marked(&mut self, count: usize) -> Chunk<T> {
        let start = self.position();
        self.take(count).starting_at(start)
    }

    /// See [`Cursor::deferring`].
    pub(crate) fn deferring(&mut self) -> Option<&mut dyn Defer<T>> {
        match &mut self.state {
            State::Open(cursor) if self.to_discard == 0 && self.buffer.is_empty() => {
                cursor.deferring()
            }
            _ => None,
        }
    }

    /// The buffered elements, from whose front any may be removed.
    #[inline]
    pub(crate) fn buffer(&mut self) -> &mut Chunk<T> {
        &mut self.buffer
    }
}

/// A stage that changes only how its input is opened.
impl<T: Send> Cursor<T> for Input<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        self.poll_ready(cx, want).map_ok(|has_more| has_more.then(|| self.take_marked(usize::MAX)))
    }

    fn deferring(&mut self) -> Option<&mut dyn Defer<T>> {
        Self::deferring(self)
    }
}

impl<T> fmt::Debug for Input<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").field("position", &self.position()).finish_non_exhaustive()
    }
}
