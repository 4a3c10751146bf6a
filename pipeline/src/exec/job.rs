//! The input of one job. It may still have the work of earlier stages to be done on it.
//!
//! Stages such as `parse`, `map` and `transform` that follow each other share their jobs. A few
//! elements at a time then pass through all of them on one core, while they are in cache, and what
//! is allocated for them is freed by the thread that allocated it.

use std::mem::take;
use std::sync::Arc;
use std::task::{Context, Poll};

use feedrace_ops::{Error, Result};

use super::catch;
use crate::stage::{Chunk, Origin, Pass, Position};

const PREPARED_AHEAD: usize = 3;

/// What a parallel stage does with one element.
pub(crate) trait Work<T>: Send + Sync + 'static {
    type Output: Send + 'static;
    /// What one job keeps from element to element.
    type Scratch: Send;
    /// Whether [`apply`](Self::apply) can give `None`.
    const DROPS: bool = false;
    /// Whether outputs have an [`origin`](Self::origin) of their own.
    const HAS_ORIGINS: bool = false;

    fn scratch(&self) -> Self::Scratch;

    /// The position of a job's first output, from that of its first input, if one is known.
    fn start(&self, _: &mut Self::Scratch, input: Position) -> Option<Position> {
        Some(input)
    }

    fn apply(&self, scratch: &mut Self::Scratch, element: T) -> Result<Option<Self::Output>>;

    /// Where the output for this element comes from.
    fn origin(&self, _: &T) -> Origin {
        Origin::default()
    }

    /// Starts to fetch what an element will need, a little before its turn.
    #[inline(always)]
    fn prepare(&self, _: &T) {}

    /// Takes back the scratch of a finished job.
    fn recycle(&self, _: Self::Scratch) {}

    /// Adds the place to an error from `apply`.
    fn locate(pass: &Pass, error: Error, origin: &Origin) -> Error {
        pass.locate(error, origin)
    }
}

/// A stage's work, in one pass.
pub(super) struct Step<W> {
    pub(super) work: W,
    pub(super) pass: Pass,
}

impl<W> Step<W> {
    /// Does the work on the next `count` elements of a job.
    pub(super) fn run<T: Send + 'static>(
        &self,
        scratch: &mut W::Scratch,
        (job, count): (&mut Job<T>, usize),
        output: &mut Chunk<W::Output>,
    ) where
        W: Work<T>,
    {
        let input = job.advance(count);
        self.pass.meter().time(|| {
            if !(W::HAS_ORIGINS || input.has_origins() || output.has_origins()) {
                let apply = |value| catch(|| self.work.apply(scratch, value));
                return output.extend_from(input, count, and_then(apply));
            }
            for _ in 0..count {
                input.peek(PREPARED_AHEAD).into_iter().for_each(|coming| self.work.prepare(coming));
                let Some((element, mut origin)) = input.pop() else { break };
                let result = element.and_then(|value| {
                    if W::HAS_ORIGINS {
                        origin = self.work.origin(&value);
                    }
                    catch(|| self.work.apply(scratch, value))
                        .map_err(|error| W::locate(&self.pass, error, &origin))
                });
                result
                    .transpose()
                    .into_iter()
                    .for_each(|kept| output.push(kept, take(&mut origin)));
            }
        });
    }
}

#[inline(always)]
fn and_then<T, U>(
    mut apply: impl FnMut(T) -> Result<Option<U>>,
) -> impl FnMut(Result<T>) -> Option<Result<U>> {
    move |element| element.and_then(&mut apply).transpose()
}

/// A cursor that can leave its work to the jobs of the next stage.
pub trait Defer<T> {
    /// As [`Input::poll_ready`](crate::stage::Input::poll_ready).
    fn poll_ready(&mut self, cx: &mut Context<'_>, want: usize) -> Poll<Result<bool>>;

    /// Up to `count` of the elements that are ready, with the work still to be done.
    fn take(&mut self, count: usize) -> Job<T>;
}

/// Consecutive elements, from a known position.
pub struct Job<T> {
    pub(super) start: Position,
    pub(super) weight: usize,
    pub(super) len: usize,
    elements: Elements<T>,
}

enum Elements<T> {
    Ready(Chunk<T>),
    Deferred(Box<dyn Deferred<T>>),
}

impl<T: Send + 'static> Job<T> {
    pub(super) fn ready(start: Position, chunk: Chunk<T>) -> Self {
        Self { start, weight: chunk.weight, len: chunk.len(), elements: Elements::Ready(chunk) }
    }

    /// The elements that `step`, which must drop none, will make of these.
    pub(super) fn then<W: Work<T>>(self, step: Arc<Step<W>>) -> Job<W::Output> {
        let (start, weight, len) = (self.start.clone(), self.weight, self.len);
        let deferred = Then { input: self, step, scratch: None, output: Chunk::new() };
        Job { start, weight, len, elements: Elements::Deferred(Box::new(deferred)) }
    }

    /// Does the deferred work on the next `count` elements. They are at the front of the chunk,
    /// and must be taken. `start` does not follow.
    fn advance(&mut self, count: usize) -> &mut Chunk<T> {
        self.len -= count;
        match &mut self.elements {
            Elements::Ready(chunk) => chunk,
            Elements::Deferred(deferred) => deferred.advance(count),
        }
    }

    /// Splits off up to `count` elements from the front.
    pub(super) fn take_front(&mut self, count: usize) -> Self {
        let (len, start) = (count.min(self.len), self.start.clone());
        (self.len, self.start) = (self.len - len, start.clone().after(len));
        let elements = match &mut self.elements {
            Elements::Ready(chunk) => Elements::Ready(chunk.take_front(len)),
            Elements::Deferred(deferred) => deferred.take_front(len).elements,
        };
        Self { start, weight: self.weight, len, elements }
    }
}

trait Deferred<U>: Send {
    fn advance(&mut self, count: usize) -> &mut Chunk<U>;
    fn take_front(&mut self, count: usize) -> Job<U>;
}

struct Then<T, W: Work<T>> {
    input: Job<T>,
    step: Arc<Step<W>>,
    scratch: Option<W::Scratch>,
    output: Chunk<W::Output>,
}

impl<T: Send + 'static, W: Work<T>> Deferred<W::Output> for Then<T, W> {
    fn advance(&mut self, count: usize) -> &mut Chunk<W::Output> {
        let Self { input, step, scratch, output } = self;
        let is_first = scratch.is_none();
        step.run(scratch.get_or_insert_with(|| step.work.scratch()), (input, count), output);
        if is_first {
            output.weight = input.weight;
            output.reweigh();
        }
        step.pass.meter().count(output);
        output
    }

    fn take_front(&mut self, count: usize) -> Job<W::Output> {
        self.input.take_front(count).then(self.step.clone())
    }
}

impl<T, W: Work<T>> Drop for Then<T, W> {
    fn drop(&mut self) {
        self.scratch.take().into_iter().for_each(|scratch| self.step.work.recycle(scratch));
    }
}

impl<T> std::fmt::Debug for Job<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Job").field("len", &self.len).finish_non_exhaustive()
    }
}
