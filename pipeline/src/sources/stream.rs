//! Any `Stream`, driven on tokio.

use std::pin::{Pin, pin};
use std::task::{Context, ready};

use feedrace_ops::{BoxError, Error, Result};
use futures_util::{Stream, StreamExt};
use tokio::sync::mpsc;

use super::OneShot;
use crate::Dataset;
use crate::exec::Spawned;
use crate::stage::{Cursor, Pass, Plan, Polled, Position, end, give};

/// How many elements are pulled ahead.
const BUFFER: usize = 256;

impl<T: Send + 'static> Dataset<T> {
    /// The items of a stream, which is polled on tokio, a little ahead of the consumer.
    ///
    /// It can be read only once, and cannot be checkpointed. To have a new stream for each pass,
    /// make it inside [`flat_map`](Self::flat_map).
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let numbers = Dataset::from_stream(futures_util::stream::iter([1, 2, 3]));
    /// assert_eq!(numbers.iter().sum::<Result<i32>>()?, 6);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn from_stream(stream: impl Stream<Item = T> + Send + 'static) -> Self {
        Self::try_from_stream(stream.map(Ok::<T, Error>))
    }

    /// As [`from_stream`](Self::from_stream), for a stream of results.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let results = futures_util::stream::iter([Ok(1), Err("lost"), Ok(3)]);
    /// assert_eq!(Dataset::try_from_stream(results).iter().flatten().sum::<i32>(), 4);
    /// ```
    pub fn try_from_stream<E: Into<BoxError>>(
        stream: impl Stream<Item = Result<T, E>> + Send + 'static,
    ) -> Self {
        let stream = stream.map(|item| item.map_err(Error::user));
        Self::source("stream", FromStream(OneShot::new("a stream", stream)))
    }
}

struct FromStream<S>(OneShot<S>);

impl<T: Send + 'static, S: Stream<Item = Result<T>> + Send + 'static> Plan<T> for FromStream<S> {
    fn open(&self, pass: &Pass, _: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        Ok(Box::new(Streaming { stream: self.0.for_pass(pass), pass: pass.clone(), running: None }))
    }
}

struct Streaming<S, T> {
    stream: OneShot<S>,
    pass: Pass,
    running: Option<(Spawned<()>, mpsc::Receiver<Result<T>>)>,
}

impl<T: Send + 'static, S: Stream<Item = Result<T>> + Send + 'static> Cursor<T>
    for Streaming<S, T>
{
    fn poll_chunk(&mut self, cx: &mut Context<'_>, _: usize) -> Polled<T> {
        let (task, receiver) = match &mut self.running {
            Some(running) => running,
            unstarted => {
                let (sender, receiver) = mpsc::channel(BUFFER);
                let task = Spawned::on(&self.pass.runtime()?, forward(self.stream.take()?, sender));
                unstarted.insert((task, receiver))
            }
        };
        let mut elements = Vec::new();
        if ready!(receiver.poll_recv_many(cx, &mut elements, BUFFER)) > 0 {
            return give(elements.into_iter().collect());
        }
        // A panic closes the channel too, and must not pass for the end.
        ready!(Pin::new(task).poll(cx))?;
        end()
    }
}

async fn forward<T>(stream: impl Stream<Item = T>, sender: mpsc::Sender<T>) {
    let mut stream = pin!(stream);
    while let Ok(room) = sender.reserve().await
        && let Some(item) = stream.next().await
    {
        room.send(item);
    }
}
