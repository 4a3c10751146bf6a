//! What the workers of an [`offload`](crate::Dataset::offload) are given.

use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use std::{fmt, vec};

use feedrace_ops::{Error, Result};
use futures_channel::oneshot;

use crate::exec::lock;

/// The errands of one stage in one pass, in order. It blocks for each, and ends with the pass.
///
/// See [`Dataset::offload`](crate::Dataset::offload).
#[derive(Debug)]
pub struct Errands<T, U>(Arc<Mutex<Receiver<Errand<T, U>>>>);

impl<T, U> Errands<T, U> {
    pub(super) fn new(receiver: Receiver<Errand<T, U>>) -> Self {
        Self(Arc::new(Mutex::new(receiver)))
    }
}

/// The errands, as the stage holds them once a worker does. If all workers die, the errands go
/// with them, and so nobody waits for a reply.
pub(super) enum Board<T, U> {
    Unstaffed(Errands<T, U>),
    Staffed(Weak<Mutex<Receiver<Errand<T, U>>>>),
}

impl<T, U> Board<T, U> {
    /// The errands for one more worker, unless all earlier ones have died.
    pub(super) fn share(&mut self) -> Option<Errands<T, U>> {
        let errands = match self {
            Self::Unstaffed(errands) => errands.clone(),
            Self::Staffed(errands) => Errands(errands.upgrade()?),
        };
        *self = Self::Staffed(Arc::downgrade(&errands.0));
        Some(errands)
    }
}

impl<T, U> Clone for Errands<T, U> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T, U> Iterator for Errands<T, U> {
    type Item = Errand<T, U>;

    fn next(&mut self) -> Option<Errand<T, U>> {
        lock(&self.0).recv().ok()
    }
}

/// Consecutive elements, each of which needs a result. It ends early if the stream is dropped.
///
/// See [`Dataset::offload`](crate::Dataset::offload).
pub struct Errand<T, U> {
    elements: vec::IntoIter<T>,
    len: usize,
    results: Vec<Result<U>>,
    bytes: usize,
    began: Option<Instant>,
    reply: oneshot::Sender<Result<Done<U>>>,
}

pub(super) struct Done<U> {
    pub(super) results: Vec<Result<U>>,
    pub(super) bytes: usize,
    pub(super) elapsed: Duration,
}

impl<T, U> Errand<T, U> {
    pub(super) fn new(elements: Vec<T>) -> (Self, oneshot::Receiver<Result<Done<U>>>) {
        let (len, (reply, replied)) = (elements.len(), oneshot::channel());
        let (elements, results) = (elements.into_iter(), Vec::with_capacity(len));
        (Self { elements, len, results, bytes: 0, began: None, reply }, replied)
    }

    /// Adds the result of the first element that has none. `bytes` is roughly what it holds.
    pub fn give(&mut self, result: Result<U>, bytes: usize) {
        self.results.push(result);
        self.bytes += bytes;
    }

    /// Hands in the results. Unless there is one for each element, that ends the pass.
    pub fn finish(self) {
        let Self { len, results, bytes, began, reply, .. } = self;
        let elapsed = began.map_or(Duration::ZERO, |began| began.elapsed());
        if results.len() == len {
            _ = reply.send(Ok(Done { results, bytes, elapsed }));
        }
    }

    /// Ends the pass with an error that is no element's fault.
    pub fn abort(self, error: Error) {
        _ = self.reply.send(Err(error));
    }
}

impl<T, U> Iterator for Errand<T, U> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.began.get_or_insert_with(Instant::now);
        if self.reply.is_canceled() { None } else { self.elements.next() }
    }
}

impl<T, U> fmt::Debug for Errand<T, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Errand({} of {} results)", self.results.len(), self.len)
    }
}
