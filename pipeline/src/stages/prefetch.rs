//! `prefetch`: a task on the pool that polls the stages before it, and a queue.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem::take;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use async_task::Task;
use feedrace_ops::Result;

use crate::exec::{Claim, Depth, Workers, catch, lock};
use crate::stage::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, give};
use crate::{Amount, Dataset};

impl<T: Send + 'static> Dataset<T> {
    /// Keeps at least `elements` elements ready, working while the consumer is busy.
    ///
    /// Every pipeline already ends in `prefetch(Auto)`, which deepens while elements come or go in
    /// bursts. Either way it keeps to the pool's [memory budget](crate::Pool::memory_budget), and
    /// changes no order and no checkpoint.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// assert_eq!(Dataset::range(0..100).batch(10).prefetch(4).iter().count(), 10);
    /// ```
    pub fn prefetch(self, elements: impl Into<Amount>) -> Self {
        self.prefetching(Some("prefetch".into()), elements.into())
    }

    /// This dataset, with a prefetch that has no row of its own in a profile.
    pub(crate) fn ending_in_prefetch(self) -> Self {
        if self.outline.stage.is_prefetched {
            self.unnamed()
        } else {
            self.prefetching(None, Amount::Auto)
        }
    }

    fn prefetching(self, name: Option<Arc<str>>, depth: Amount) -> Self {
        let mut dataset = self.unlisted(name, |input| Prefetch { input, depth }).keeping_all();
        dataset.outline.stage.is_prefetched = true;
        dataset
    }
}

struct Prefetch<T> {
    input: Dataset<T>,
    depth: Amount,
}

impl<T: Send + 'static> Plan<T> for Prefetch<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let queue = Queue {
            chunks: VecDeque::new(),
            depth: self.depth,
            elements: 0,
            claim: pass.workers().claim(),
            tuned: Depth::new(),
            want: 0,
            end: None,
            consumer: None,
            producer: None,
        };
        Ok(Box::new(Prefetching {
            queue: Arc::new(Mutex::new(queue)),
            unstarted: Some((self.input.open(pass, take(start)), pass.workers().clone())),
            _producer: None,
        }))
    }
}

struct Queue<T> {
    chunks: VecDeque<Chunk<T>>,
    depth: Amount,
    elements: usize,
    claim: Claim,
    tuned: Depth,
    /// The consumer's demand, part of which the queue may already hold.
    want: usize,
    end: Option<Result<()>>,
    consumer: Option<Waker>,
    producer: Option<Waker>,
}

impl<T> Queue<T> {
    fn is_deep(&self) -> bool {
        match self.depth {
            Amount::Auto => self.chunks.len() >= self.tuned.chunks(),
            Amount::Fixed(elements) => self.elements >= elements,
        }
    }

    fn is_full(&self) -> bool {
        self.elements > 0
            && (self.is_deep() || self.elements >= self.want || !self.claim.has_room())
    }

    fn push(&mut self, chunk: Chunk<T>) {
        self.elements += chunk.len();
        self.claim.set(self.claim.bytes().saturating_add(chunk.bytes()));
        self.chunks.push_back(chunk);
        if self.is_deep() {
            self.tuned.note_full();
        }
    }

    fn pop(&mut self) -> Option<Chunk<T>> {
        let chunk = self.chunks.pop_front();
        self.tuned.note_pop(chunk.is_none());
        let chunk = chunk?;
        self.elements -= chunk.len();
        self.claim.set(self.claim.bytes().saturating_sub(chunk.bytes()));
        Some(chunk)
    }
}

/// Fills the queue until it is full or the input has nothing ready.
fn poll_produce<T>(
    input: &mut Input<T>,
    queue: &Mutex<Queue<T>>,
    cx: &mut Context<'_>,
) -> Poll<()> {
    loop {
        let want = {
            let mut queue = lock(queue);
            // With no demand the input may sleep for good, so rising demand must wake this task.
            let is_full = queue.is_full();
            queue.producer = (is_full || queue.want == 0).then(|| cx.waker().clone());
            if is_full {
                return Poll::Pending;
            }
            queue.want - queue.elements
        };
        let polled = catch(|| Ok(input.poll_ready(cx, want)));
        let has_more = ready!(polled.unwrap_or_else(|panic| Poll::Ready(Err(panic))));

        let mut queue = lock(queue);
        if let Ok(true) = has_more {
            queue.push(input.take_marked(usize::MAX));
        } else {
            queue.end = Some(has_more.map(drop));
        }
        let (consumer, has_ended) = (queue.consumer.take(), queue.end.is_some());
        drop(queue);
        consumer.into_iter().for_each(Waker::wake);
        if has_ended {
            return Poll::Ready(());
        }
    }
}

struct Prefetching<T> {
    queue: Arc<Mutex<Queue<T>>>,
    unstarted: Option<(Input<T>, Workers)>,
    /// Held so that dropping the cursor cancels it.
    _producer: Option<Task<()>>,
}

impl<T: Send + 'static> Cursor<T> for Prefetching<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        let mut queue = lock(&self.queue);
        queue.want = want;
        let polled = if let Some(chunk) = queue.pop() {
            queue.want = want.saturating_sub(chunk.len());
            give(chunk)
        } else if let Some(end) = queue.end.take() {
            Poll::Ready(end.map(|()| None))
        } else {
            queue.consumer = Some(cx.waker().clone());
            Poll::Pending
        };
        let producer =
            if queue.want == 0 || queue.is_full() { None } else { queue.producer.take() };
        drop(queue);
        producer.into_iter().for_each(Waker::wake);

        if let Some((mut input, workers)) = self.unstarted.take() {
            let queue = self.queue.clone();
            let produce = poll_fn(move |cx| poll_produce(&mut input, &queue, cx));
            self._producer = Some(workers.spawn_driver(produce));
        }
        polled
    }
}
