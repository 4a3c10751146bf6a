//! Applies a function to every element on the pool, and keeps their order.
//!
//! Input is cut into jobs by the time that earlier elements took. A job that overruns hands back
//! what it has not reached, so a sudden run of slow elements is shared out too.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use async_task::Task;
use feedrace_ops::{Error, Result};

use super::{MOST_BYTES_AHEAD, catch};
use crate::stage::{Chunk, Cursor, Input, Origin, Pass, Polled, Position, end, give, unbounded};

/// Long enough to hide a hand-off, and short enough to keep its data in cache.
const JOB_TIME: Duration = Duration::from_micros(250);
const OVERRUN: Duration = Duration::from_millis(1);
/// Less work than this is done on the spot.
const WORTH_A_JOB: Duration = Duration::from_micros(15);
/// The most elements between two looks at the clock.
const LONGEST_STRIDE: usize = 64;

/// What a [`Parallel`] stage does with one element.
pub(crate) trait Work<T>: Send + Sync + 'static {
    type Output: Send + 'static;
    /// What one job keeps from element to element.
    type Scratch;
    /// Whether [`apply`](Self::apply) can give `None`.
    const DROPS: bool = false;

    fn scratch(&self) -> Self::Scratch;

    /// The position of a job's first output, from that of its first input, if one is known.
    fn start(&self, _: &mut Self::Scratch, input: Position) -> Option<Position> {
        Some(input)
    }

    fn apply(&self, scratch: &mut Self::Scratch, element: T) -> Result<Option<Self::Output>>;

    /// Takes back the scratch of a finished job.
    fn recycle(&self, _: Self::Scratch) {}

    /// Adds the place to an error from `apply`.
    fn locate(pass: &Pass, error: Error, origin: &Origin) -> Error {
        pass.locate(error, origin)
    }
}

pub(crate) struct Parallel<T, W: Work<T>> {
    input: Input<T>,
    shared: Arc<Shared<W>>,
    depth: usize,
    /// In output order.
    queue: VecDeque<Piece<T, W::Output>>,
    /// The elements and bytes of input that are in the queue.
    queued: (usize, usize),
    /// The seconds that an element took last.
    cost: Option<f64>,
}

struct Shared<W> {
    work: W,
    pass: Pass,
}

enum Piece<T, U> {
    Waiting(Chunk<T>),
    Running(Task<Outcome<T, U>>),
    Done(Outcome<T, U>),
}

struct Outcome<T, U> {
    output: Chunk<U>,
    used: usize,
    elapsed: Duration,
    unreached: Chunk<T>,
}

impl<T: Send + 'static, W: Work<T>> Parallel<T, W> {
    /// At most `depth` jobs are started at a time.
    pub(crate) fn new(input: Input<T>, work: W, pass: &Pass, depth: usize) -> Self {
        let shared = Arc::new(Shared { work, pass: pass.clone() });
        Self { input, shared, depth, queue: VecDeque::new(), queued: (0, 0), cost: None }
    }

    /// How many elements take about `time`.
    fn elements_in(&self, time: Duration) -> usize {
        self.cost.map_or(0, |cost| (time.as_secs_f64() / cost) as usize)
    }

    /// Starts jobs until enough are under way. Says whether the input may have more.
    fn fill(&mut self, cx: &mut Context<'_>, want: usize) -> Result<bool> {
        let job_len = self.elements_in(JOB_TIME).max(1);
        for place in 0..self.depth {
            if place == self.queue.len() {
                let (elements, bytes) = self.queued;
                let want = if W::DROPS { unbounded(want) } else { want.saturating_sub(elements) };
                let pass = &self.shared.pass;
                let has_idle = place < pass.workers().threads();
                let room = if has_idle { MOST_BYTES_AHEAD } else { pass.bytes_ahead() };
                if bytes >= room {
                    break;
                }
                match self.input.poll_ready(cx, want)? {
                    Poll::Ready(false) => return Ok(false),
                    Poll::Ready(true) if want > 0 => {}
                    _ => break,
                }
                let chunk = self.input.take_marked(job_len.min(want));
                self.queued = (elements + chunk.len(), bytes + chunk.bytes());
                self.queue.push_back(Piece::Waiting(chunk));
            }
            if let Piece::Waiting(waiting) = &mut self.queue[place] {
                let job = waiting.take_front(job_len);
                if waiting.is_empty() {
                    self.queue.remove(place);
                }
                let started = self.start(job);
                self.queue.insert(place, started);
            }
        }
        Ok(true)
    }

    fn start(&self, job: Chunk<T>) -> Piece<T, W::Output> {
        if job.len() <= self.elements_in(WORTH_A_JOB) {
            return Piece::Done(self.shared.run(job));
        }
        let shared = self.shared.clone();
        Piece::Running(self.shared.pass.workers().spawn(async move { shared.run(job) }))
    }

    /// Takes the result of the oldest job, if there is a job.
    fn poll_oldest(&mut self, cx: &mut Context<'_>) -> Poll<Option<Chunk<W::Output>>> {
        if let Some(Piece::Running(task)) = self.queue.front_mut() {
            self.queue[0] = Piece::Done(ready!(Pin::new(task).poll(cx)));
        }
        let Some(Piece::Done(outcome)) = self.queue.pop_front() else { return Poll::Ready(None) };
        let Outcome { output, used, elapsed, unreached } = outcome;
        self.cost = Some(elapsed.as_secs_f64() / used as f64);
        self.queued = (self.queued.0 - used, self.queued.1 - used * unreached.weight);
        if !unreached.is_empty() {
            self.queue.push_front(Piece::Waiting(unreached));
        }
        Poll::Ready(Some(output))
    }
}

impl<T: Send + 'static, W: Work<T>> Cursor<W::Output> for Parallel<T, W> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<W::Output> {
        // The input's end or failure comes only after all that it gave before.
        let input = self.fill(cx, want);
        let Some(output) = ready!(self.poll_oldest(cx)) else {
            return if input? { Poll::Pending } else { end() };
        };
        _ = self.fill(cx, want.saturating_sub(output.len()));
        give(output)
    }
}

impl<W> Shared<W> {
    fn run<T>(&self, mut job: Chunk<T>) -> Outcome<T, W::Output>
    where
        W: Work<T>,
    {
        let (began, len) = (Instant::now(), job.len());
        let start = job.start.take().unwrap_or_default();
        let mut scratch = self.work.scratch();
        let mut output = Chunk::with_capacity(len).weighing(job.weight);
        output.start = self.work.start(&mut scratch, start.clone());
        let stride = (len / 8).clamp(1, LONGEST_STRIDE);
        let mut elapsed = Duration::ZERO;
        while !job.is_empty() && elapsed < OVERRUN {
            for (element, origin) in std::iter::from_fn(|| job.pop()).take(stride) {
                let result = element.and_then(|value| {
                    catch(|| self.work.apply(&mut scratch, value))
                        .map_err(|error| W::locate(&self.pass, error, &origin))
                });
                if let Some(result) = result.transpose() {
                    output.push(result, origin);
                }
            }
            elapsed = began.elapsed();
        }
        self.work.recycle(scratch);
        let used = len - job.len();
        Outcome { output, used, elapsed, unreached: job.starting_at(start.after(used)) }
    }
}
