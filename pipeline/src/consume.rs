//! Reading a dataset, as a stream or as an iterator.

use std::fmt;
use std::future::poll_fn;
use std::iter::FusedIterator;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use feedrace_ops::{Result, error};
use futures_util::stream::{FusedStream, Stream};
use tokio::runtime::Handle;

use crate::exec::block_on;
use crate::stage::{Input, Pass, Position};
use crate::{Amount, Checkpoint, Dataset, Pool};

impl<T: Send + 'static> Dataset<T> {
    /// Starts a pass, as a [`Stream`].
    ///
    /// It works under any executor. Async stages run on the current tokio runtime if there is
    /// one, and otherwise on one in the background.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<()> {
    /// let mut numbers = Dataset::range(1..4).stream();
    /// let mut sum = 0;
    /// while let Some(number) = numbers.try_next().await? {
    ///     sum += number;
    /// }
    /// assert_eq!(sum, 6);
    /// # Ok(())
    /// # }
    /// ```
    pub fn stream(&self) -> DatasetStream<T> {
        self.start(Handle::try_current().ok(), self.outline.epochs.next(), Position::default())
    }

    /// Starts a pass, as an iterator that blocks. It needs no runtime.
    pub fn iter(&self) -> DatasetIter<T> {
        DatasetIter(self.start(None, self.outline.epochs.next(), Position::default()))
    }

    /// Continues the pass in which a [`Checkpoint`] was taken. Later passes are the next epochs.
    ///
    /// # Errors
    ///
    /// If the checkpoint is from another pipeline. If files have changed, the stream says so.
    pub fn resume(&self, checkpoint: &Checkpoint) -> Result<DatasetStream<T>> {
        self.restart(Handle::try_current().ok(), checkpoint)
    }

    /// As [`resume`](Self::resume), as an iterator that blocks.
    pub fn resume_iter(&self, checkpoint: &Checkpoint) -> Result<DatasetIter<T>> {
        self.restart(None, checkpoint).map(DatasetIter)
    }

    fn restart(
        &self,
        runtime: Option<Handle>,
        checkpoint: &Checkpoint,
    ) -> Result<DatasetStream<T>> {
        let start = checkpoint.position_in(&self.outline.stages)?;
        self.outline.epochs.continue_after(checkpoint.epoch());
        Ok(self.start(runtime, checkpoint.epoch(), start))
    }

    fn start(&self, runtime: Option<Handle>, epoch: u64, start: Position) -> DatasetStream<T> {
        let pool = self.outline.pool.clone().unwrap_or_else(Pool::shared);
        let pass = pool.workers().map(|workers| Pass::new(workers, runtime, epoch));
        // The last prefetch is what moves every stage off the consumer's thread.
        let input = match &pass {
            Ok(pass) if self.outline.is_prefetched => self.open(pass, start),
            Ok(pass) => self.clone().prefetch(Amount::Auto).open(pass, start),
            Err(error) => Input::new(Err(error.clone()), start, 0),
        };
        let stages = self.outline.stages.clone();
        DatasetStream { input, pass: pass.ok(), stages, epoch, has_ended: false }
    }
}

/// One pass over a [`Dataset`], from [`stream`](Dataset::stream) or [`resume`](Dataset::resume).
///
/// Dropping it stops its work. Dropping a pending `next()` loses nothing.
#[must_use = "a stream does nothing unless it is polled"]
pub struct DatasetStream<T> {
    input: Input<T>,
    pass: Option<Pass>,
    stages: Vec<String>,
    epoch: u64,
    has_ended: bool,
}

impl<T> DatasetStream<T> {
    /// Notes the place after the last element taken, whatever has been read ahead.
    ///
    /// # Errors
    ///
    /// If a source cannot be read again, such as a pipe.
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        self.pass.iter().try_for_each(Pass::check_resumable)?;
        Ok(Checkpoint::new(self.stages.clone(), self.epoch, self.input.position()))
    }

    /// Whether blocking for this stream could leave no worker to run it. If so, it ends.
    fn would_wait_for_itself(&mut self) -> bool {
        let on_own_pool =
            self.pass.as_ref().is_some_and(|pass| pass.workers().include_this_thread());
        on_own_pool && !std::mem::replace(&mut self.has_ended, true)
    }
}

impl<T> Drop for DatasetStream<T> {
    fn drop(&mut self) {
        self.pass.iter().for_each(Pass::stop_loops);
    }
}

impl<T> Unpin for DatasetStream<T> {}

impl<T> Stream for DatasetStream<T> {
    type Item = Result<T>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        if self.has_ended {
            return Poll::Ready(None);
        }
        let ready = ready!(self.input.poll_ready(cx, usize::MAX));
        self.has_ended = !matches!(ready, Ok(true));
        Poll::Ready(ready.map_or_else(|error| Some(Err(error)), |_| Some(self.input.pop()?.0)))
    }

    /// The lower bound counts the elements that can be taken without waiting.
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.input.buffered(), None)
    }
}

impl<T> FusedStream for DatasetStream<T> {
    fn is_terminated(&self) -> bool {
        self.has_ended
    }
}

impl<T> fmt::Debug for DatasetStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DatasetStream({}, epoch {})", self.stages.join("."), self.epoch)
    }
}

/// One pass over a [`Dataset`] that blocks, from [`iter`](Dataset::iter) or
/// [`resume_iter`](Dataset::resume_iter). Dropping it stops its work.
#[must_use = "an iterator does nothing unless it is advanced"]
pub struct DatasetIter<T>(DatasetStream<T>);

impl<T> DatasetIter<T> {
    /// See [`DatasetStream::checkpoint`].
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        self.0.checkpoint()
    }
}

impl<T> Iterator for DatasetIter<T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        match self.0.input.pop() {
            Some((element, _)) => Some(element),
            None if self.0.would_wait_for_itself() => Some(Err(error!(
                InvalidArgument,
                "an iterator cannot be advanced in a closure on its own pool; give it another pool"
            ))),
            None => block_on(poll_fn(|cx| Pin::new(&mut self.0).poll_next(cx))),
        }
    }

    /// The lower bound counts the elements that can be taken without waiting.
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<T> FusedIterator for DatasetIter<T> {}

impl<T> fmt::Debug for DatasetIter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DatasetIter").field(&self.0).finish()
    }
}

impl<T: Send + 'static> IntoIterator for &Dataset<T> {
    type Item = Result<T>;
    type IntoIter = DatasetIter<T>;

    fn into_iter(self) -> DatasetIter<T> {
        self.iter()
    }
}

impl<T: Send + 'static> IntoIterator for Dataset<T> {
    type Item = Result<T>;
    type IntoIter = DatasetIter<T>;

    fn into_iter(self) -> DatasetIter<T> {
        self.iter()
    }
}
