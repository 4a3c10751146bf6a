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
use feedrace_ops::Result;

use super::Claim;
use super::job::{Defer, Job, Step, Work};
use crate::stage::{Chunk, Cursor, Input, Pass, Polled, end, give, unbounded};

/// Long enough to hide a hand-off, and short enough to keep its data in cache.
const JOB_TIME: Duration = Duration::from_micros(250);
const OVERRUN: Duration = Duration::from_millis(1);
/// Less work than this is done on the spot.
const WORTH_A_JOB: Duration = Duration::from_micros(15);
/// The most elements between two looks at the clock, unless they take less than `SHORTEST_STRIDE`.
const LONGEST_STRIDE: usize = 64;
const SHORTEST_STRIDE: Duration = Duration::from_micros(2);

pub(crate) struct Parallel<T, W: Work<T>> {
    input: Input<T>,
    step: Arc<Step<W>>,
    depth: usize,
    /// Whether the depth is the stage's own, so that it cannot share jobs with its neighbours.
    is_limited: bool,
    /// In output order.
    queue: VecDeque<Piece<T, W::Output>>,
    /// The elements of input that are in the queue.
    queued: usize,
    claim: Claim,
    /// What an element weighed last, before or after the work, whichever is more.
    weight: usize,
    /// The seconds that an element took last.
    cost: Option<f64>,
}

enum Piece<T, U> {
    Waiting(Job<T>),
    Running(Task<Outcome<T, U>>),
    Done(Outcome<T, U>),
}

struct Outcome<T, U> {
    output: Chunk<U>,
    used: usize,
    elapsed: Duration,
    unreached: Job<T>,
}

impl<T: Send + 'static, W: Work<T>> Parallel<T, W> {
    pub(crate) fn new(input: Input<T>, work: W, pass: &Pass) -> Self {
        Self { is_limited: false, ..Self::limited(input, work, pass, pass.depth()) }
    }

    /// At most `depth` jobs are started at a time.
    pub(crate) fn limited(input: Input<T>, work: W, pass: &Pass, depth: usize) -> Self {
        let step = Arc::new(Step { work, pass: pass.clone() });
        Self {
            input,
            step,
            depth,
            is_limited: true,
            queue: VecDeque::new(),
            queued: 0,
            claim: pass.workers().claim(),
            weight: 0,
            cost: None,
        }
    }

    fn poll_input(&mut self, cx: &mut Context<'_>, want: usize) -> Poll<Result<bool>> {
        match self.input.deferring().filter(|_| !self.is_limited) {
            Some(earlier) => earlier.poll_ready(cx, want),
            None => self.input.poll_ready(cx, want),
        }
    }

    fn take_input(&mut self, count: usize) -> Job<T> {
        match self.input.deferring().filter(|_| !self.is_limited) {
            Some(earlier) => earlier.take(count),
            None => Job::ready(self.input.position(), self.input.take(count)),
        }
    }

    /// How many elements take about `time`.
    fn elements_in(&self, time: Duration) -> usize {
        self.cost.map_or(0, |cost| (time.as_secs_f64() / cost) as usize)
    }

    /// Starts jobs until enough are under way. Says whether the input may have more.
    fn fill(&mut self, cx: &mut Context<'_>, want: usize) -> Result<bool> {
        let by_bytes = self.step.pass.bytes_ahead() / self.weight.max(1);
        let job_len = self.elements_in(JOB_TIME).min(by_bytes).max(1);
        for place in 0..self.depth {
            if place == self.queue.len() {
                let pass = &self.step.pass;
                let has_idle_worker = place < pass.workers().threads();
                let is_ahead = !has_idle_worker && self.claim.bytes() >= pass.bytes_ahead();
                if is_ahead || !self.claim.has_room() {
                    break;
                }
                let want =
                    if W::DROPS { unbounded(want) } else { want.saturating_sub(self.queued) };
                match self.poll_input(cx, want)? {
                    Poll::Ready(false) => return Ok(false),
                    Poll::Ready(true) if want > 0 => {}
                    _ => break,
                }
                let job = self.take_input(job_len.min(want));
                self.weight = self.weight.max(job.weight);
                self.set_queued(self.queued + job.len);
                self.queue.push_back(Piece::Waiting(job));
            }
            // What an overrun hands back goes before jobs that are still running.
            let is_started = |piece: &&Piece<_, _>| !matches!(piece, Piece::Waiting(_));
            if self.is_limited && self.queue.iter().filter(is_started).count() >= self.depth {
                break;
            }
            if let Piece::Waiting(waiting) = &mut self.queue[place] {
                let job = waiting.take_front(job_len);
                if waiting.len == 0 {
                    self.queue.remove(place);
                }
                let started = self.start(job);
                self.queue.insert(place, started);
            }
        }
        Ok(true)
    }

    fn set_queued(&mut self, elements: usize) {
        self.queued = elements;
        self.claim.set(elements.saturating_mul(self.weight));
    }

    fn start(&self, job: Job<T>) -> Piece<T, W::Output> {
        let stride = (job.len / 8).clamp(1, LONGEST_STRIDE).max(self.elements_in(SHORTEST_STRIDE));
        if job.len <= self.elements_in(WORTH_A_JOB) {
            return Piece::Done(run(&self.step, job, stride));
        }
        let step = self.step.clone();
        Piece::Running(self.step.pass.spawn(async move { run(&step, job, stride) }))
    }

    /// Takes the result of the oldest job, if there is a job.
    fn poll_oldest(&mut self, cx: &mut Context<'_>) -> Poll<Option<Chunk<W::Output>>> {
        if let Some(Piece::Running(task)) = self.queue.front_mut() {
            self.queue[0] = Piece::Done(ready!(Pin::new(task).poll(cx)));
        }
        let Some(Piece::Done(outcome)) = self.queue.pop_front() else { return Poll::Ready(None) };
        let Outcome { output, used, elapsed, unreached } = outcome;
        self.cost = Some(elapsed.as_secs_f64() / used as f64);
        self.weight = output.weight.max(unreached.weight);
        self.set_queued(self.queued - used);
        if unreached.len > 0 {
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

    fn deferring(&mut self) -> Option<&mut dyn Defer<W::Output>> {
        if W::DROPS || self.is_limited { None } else { Some(self) }
    }
}

impl<T: Send + 'static, W: Work<T>> Defer<W::Output> for Parallel<T, W> {
    fn poll_ready(&mut self, cx: &mut Context<'_>, want: usize) -> Poll<Result<bool>> {
        self.poll_input(cx, want)
    }

    fn take(&mut self, count: usize) -> Job<W::Output> {
        debug_assert!(self.queue.is_empty(), "a cursor that defers is never polled");
        self.take_input(count).then(self.step.clone())
    }
}

fn run<T: Send + 'static, W: Work<T>>(
    step: &Step<W>,
    mut job: Job<T>,
    stride: usize,
) -> Outcome<T, W::Output> {
    let (began, len) = (Instant::now(), job.len);
    let mut scratch = step.work.scratch();
    let mut output = Chunk::with_capacity(len).weighing(job.weight);
    output.start = step.work.start(&mut scratch, job.start.clone());
    let mut elapsed = Duration::ZERO;
    while job.len > 0 && elapsed < OVERRUN {
        let count = stride.min(job.len);
        step.run(&mut scratch, (&mut job, count), &mut output);
        elapsed = began.elapsed();
    }
    output.reweigh();
    step.work.recycle(scratch);
    let used = len - job.len;
    job.start = job.start.after(used);
    Outcome { output, used, elapsed, unreached: job }
}
