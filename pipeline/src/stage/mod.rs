#![doc = include_str!("README.md")]

mod chunk;
mod holding;
mod input;
mod origin;
mod pass;
mod position;
mod sequential;
mod spacing;
mod weight;

use std::task::{Context, Poll};

use feedrace_ops::Result;

pub use chunk::Chunk;
pub(crate) use holding::{Held, Holder, Holding, Made};
pub use input::Input;
pub use origin::Origin;
pub(crate) use origin::{Place, SourceId};
pub use pass::Pass;
pub(crate) use pass::unresumable;
pub use position::Position;
pub(crate) use sequential::{InOrder, Sequential, at_most};
pub(crate) use spacing::Spacing;
pub(crate) use weight::weigh;

use crate::exec::Defer;
#[doc(hidden)]
pub use crate::exec::Jobs;
use crate::stages::Skipping;
use crate::{Batchable, Batching, Dataset};

/// The next chunk, which may be empty; `None` at the end; or an error that ends the pass.
pub type Polled<T> = Poll<Result<Option<Chunk<T>>>>;

/// A stage's arguments, from which each pass opens a cursor.
pub trait Plan<T>: Send + Sync + 'static {
    /// Opens a cursor at the anchor of `start`, without doing I/O.
    ///
    /// The count still in `start` afterwards is discarded from what the cursor gives.
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>>;

    /// A plan that gives what `batch` would make of this one's elements, if it has a faster way.
    fn batched(&self, _batching: Batching) -> Option<Box<dyn Plan<T::Batch>>>
    where
        T: Batchable,
    {
        None
    }

    /// Appends a whole pass to `chunk` and says so, if that is a few elements in memory.
    #[doc(hidden)]
    fn append_pass(&self, _chunk: &mut Chunk<T>) -> bool {
        false
    }

    /// The datasets that it gives one after another, if it does nothing else.
    #[doc(hidden)]
    fn parts(&self) -> Option<&[Dataset<T>]> {
        None
    }

    /// As [`batched`](Self::batched), with `ignore_errors` before the `batch`.
    #[doc(hidden)]
    fn batched_skipping(&self, _: Batching, _: Skipping) -> Option<Box<dyn Plan<T::Batch>>>
    where
        T: Batchable,
    {
        None
    }
}

/// The state of one stage in one pass. Dropping it stops its work.
pub trait Cursor<T>: Send {
    /// Gives the elements that are ready. It is not called again after the end or an error.
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T>;

    /// Offers the next stage to do this one's work in its own jobs, in place of polling it.
    #[doc(hidden)]
    fn deferring(&mut self) -> Option<&mut dyn Defer<T>> {
        None
    }
}

/// The answer of a cursor that has no more.
pub(crate) fn end<T>() -> Polled<T> {
    Poll::Ready(Ok(None))
}

/// The answer of a cursor that has a chunk.
pub(crate) fn give<T>(chunk: Chunk<T>) -> Polled<T> {
    Poll::Ready(Ok(Some(chunk)))
}

/// The answer of a cursor that has filled a chunk for as long as it could, and knows whether it has
/// more. Whatever stopped it is found again by the next poll.
pub(crate) fn give_filled<T>(chunk: Chunk<T>, has_more: Poll<Result<bool>>) -> Polled<T> {
    if chunk.is_empty() {
        has_more.map_ok(|has_more| has_more.then_some(chunk))
    } else {
        give(chunk)
    }
}

/// Whether this is no element but a [`Notice`](feedrace_ops::Notice), which a stage passes on
/// without letting it count or take a turn.
#[inline]
pub fn is_notice<T>(element: &Result<T>) -> bool {
    element.as_ref().is_err_and(|error| error.notice().is_some())
}

/// The demand of a stage that cannot tell how much input one output takes.
pub(crate) fn unbounded(want: usize) -> usize {
    if want == 0 { 0 } else { usize::MAX }
}
