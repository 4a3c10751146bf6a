//! Reading a dataset, as a stream or as an iterator.

use std::fmt;
use std::future::poll_fn;
use std::iter::FusedIterator;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use feedrace_ops::{Result, error};
use futures_util::stream::{FusedStream, Stream};
use tokio::runtime::Handle;

use crate::checkpoint::{Inherited, Progress};
use crate::exec::block_on;
use crate::outline::Outline;
use crate::stage::{Input, Pass, is_notice};
use crate::{Checkpoint, Dataset, Pool, Profile, Report};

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
        self.start(
            Handle::try_current().ok(),
            self.outline.whole.epochs.next(),
            Progress::default(),
        )
    }

    /// Starts a pass, as an iterator that blocks. It needs no runtime.
    pub fn iter(&self) -> DatasetIter<T> {
        DatasetIter(self.start(None, self.outline.whole.epochs.next(), Progress::default()))
    }

    /// Continues the pass in which a [`Checkpoint`] was taken. Later passes are the next epochs.
    ///
    /// # Errors
    ///
    /// If the checkpoint is from another pipeline or rank, or if the files have changed.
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
        let progress = checkpoint.progress_in(&self.outline)?;
        self.outline.whole.epochs.continue_after(checkpoint.epoch());
        Ok(self.start(runtime, checkpoint.epoch(), progress))
    }

    fn start(&self, runtime: Option<Handle>, epoch: u64, progress: Progress) -> DatasetStream<T> {
        let Progress { position, counts, inherited } = progress;
        let (whole, pool) = (&self.outline.whole, self.outline.whole.pool.clone());
        let workers = pool.unwrap_or_else(Pool::shared).workers();
        let pass = workers.map(|workers| Pass::new(workers, runtime, epoch).for_rank(whole.rank));
        let input = match &pass {
            Ok(pass) => {
                // The last prefetch is what moves every stage off the consumer's thread.
                let dataset = self.taking_over(whole.rank, &inherited).ending_in_prefetch();
                dataset.open(pass, position).metered(Some(pass.meter().clone()))
            }
            Err(error) => Input::new(Err(error.clone()), position, 0),
        };
        DatasetStream {
            input,
            pass: pass.ok(),
            outline: self.outline.clone(),
            epoch,
            inherited,
            report: Report::continuing(counts),
            notices_buffered: 0,
            began: None,
            took: None,
        }
    }
}

/// One pass over a [`Dataset`], from [`stream`](Dataset::stream) or [`resume`](Dataset::resume).
///
/// Dropping it stops its work. Dropping a pending `next()` loses nothing.
#[must_use = "a stream does nothing unless it is polled"]
pub struct DatasetStream<T> {
    input: Input<T>,
    pass: Option<Pass>,
    outline: Outline,
    epoch: u64,
    inherited: Vec<Inherited>,
    report: Report,
    notices_buffered: usize,
    began: Option<Instant>,
    /// Set at the end.
    took: Option<Duration>,
}

impl<T> DatasetStream<T> {
    /// Notes the place after the last element taken, whatever has been read ahead.
    ///
    /// # Errors
    ///
    /// If a source cannot be read again, such as a pipe.
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        self.pass.iter().try_for_each(Pass::check_resumable)?;
        let (position, inherited) = (self.input.position(), self.inherited.clone());
        let progress = Progress { position, counts: self.report.counts(), inherited };
        Checkpoint::new(&self.outline, self.epoch, progress)
    }

    /// What has been skipped, dropped and repeated, up to the last element taken.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Where the time has gone so far.
    pub fn profile(&self) -> Profile {
        let elapsed = self.took.unwrap_or_else(|| self.elapsed());
        match &self.pass {
            Some(pass) => Profile::of(pass.meter(), elapsed, pass.workers().threads()),
            None => Profile::of(&Default::default(), elapsed, 0),
        }
    }

    fn elapsed(&self) -> Duration {
        self.began.map_or(Duration::ZERO, |began| began.elapsed())
    }

    /// Takes the next element if one is buffered, and notes the notices before it.
    #[inline]
    fn pop(&mut self) -> Option<Result<T>> {
        loop {
            match self.input.pop()?.0 {
                Err(error) if let Some(notice) = error.notice() => {
                    self.notices_buffered -= 1;
                    self.report.note(notice, error);
                }
                element => return Some(element),
            }
        }
    }

    fn poll_unbuffered(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        self.began.get_or_insert_with(Instant::now);
        while self.took.is_none() {
            let ready = ready!(self.input.poll_ready(cx, usize::MAX));
            if !matches!(ready, Ok(true)) {
                self.took = Some(self.elapsed());
                return Poll::Ready(ready.err().map(Err));
            }
            self.notices_buffered =
                self.input.buffer().iter().filter(|item| is_notice(item)).count();
            if let Some(element) = self.pop() {
                return Poll::Ready(Some(element));
            }
        }
        Poll::Ready(None)
    }

    /// Whether blocking for this stream could leave no worker to run it. If so, it ends.
    fn would_wait_for_itself(&mut self) -> bool {
        let on_own_pool =
            self.pass.as_ref().is_some_and(|pass| pass.workers().include_this_thread());
        on_own_pool && self.took.replace(self.elapsed()).is_none()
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
        match self.pop() {
            Some(element) => Poll::Ready(Some(element)),
            None => self.poll_unbuffered(cx),
        }
    }

    /// The lower bound counts the elements that can be taken without waiting.
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.input.buffered() - self.notices_buffered, None)
    }
}

impl<T> FusedStream for DatasetStream<T> {
    fn is_terminated(&self) -> bool {
        self.took.is_some()
    }
}

impl<T> fmt::Debug for DatasetStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DatasetStream({}, epoch {})", self.outline.labels().join("."), self.epoch)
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

    /// Whether the pass is over. After an error, this tells one that ended it from one that cost
    /// an element.
    pub fn has_ended(&self) -> bool {
        self.0.is_terminated()
    }

    /// See [`DatasetStream::report`].
    pub fn report(&self) -> &Report {
        self.0.report()
    }

    /// See [`DatasetStream::profile`].
    pub fn profile(&self) -> Profile {
        self.0.profile()
    }
}

impl<T> Iterator for DatasetIter<T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        match self.0.pop() {
            Some(element) => Some(element),
            None if self.0.would_wait_for_itself() => Some(Err(error!(
                InvalidArgument,
                "an iterator cannot be advanced in a closure on its own pool; give it another pool"
            ))),
            None => block_on(poll_fn(|cx| self.0.poll_unbuffered(cx))),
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
