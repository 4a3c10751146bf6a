//! `map_async`.

use std::collections::VecDeque;
use std::mem::take;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use feedrace_ops::{BoxError, Error, Result};
use tokio::runtime::Handle;

use crate::dataset::positive;
use crate::exec::Spawned;
use crate::stage::{Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, end, give};
use crate::{Amount, Dataset};

const AUTO_CONCURRENCY: usize = 64;

impl<T: Send + 'static> Dataset<T> {
    /// Awaits `f` for every element on tokio, up to `concurrency` at a time, and keeps their order.
    ///
    /// This is for waiting, such as on the network; computing belongs in [`map`](Self::map).
    /// `Auto` allows 64 at a time. Dropping the stream drops the futures that are under way.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// async fn fetch(id: i64) -> std::io::Result<String> {
    ///     tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    ///     Ok(format!("page {id}"))
    /// }
    ///
    /// let pages: Result<Vec<_>> = Dataset::range(0..2).map_async(Auto, fetch).iter().collect();
    /// assert_eq!(pages?, ["page 0", "page 1"]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn map_async<U, E, Fut>(
        self,
        concurrency: impl Into<Amount>,
        f: impl Fn(T) -> Fut + Send + Sync + 'static,
    ) -> Dataset<U>
    where
        U: Send + 'static,
        E: Into<BoxError>,
        Fut: Future<Output = Result<U, E>> + Send + 'static,
    {
        let concurrency = concurrency.into().or(AUTO_CONCURRENCY);
        let f = Arc::new(f);
        let spawn = move |runtime: &Handle, element| {
            let f = f.clone();
            Spawned::on(runtime, async move { f(element).await.map_err(Error::user) })
        };
        self.stage("map", |input| MapAsync { input, concurrency, spawn: Arc::new(spawn) })
    }
}

type Spawn<T, U> = dyn Fn(&Handle, T) -> Spawned<Result<U>> + Send + Sync;

struct MapAsync<T, U> {
    input: Dataset<T>,
    concurrency: usize,
    spawn: Arc<Spawn<T, U>>,
}

impl<T: Send + 'static, U: Send + 'static> Plan<U> for MapAsync<T, U> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<U>>> {
        Ok(Box::new(Awaiting {
            concurrency: positive("the concurrency", self.concurrency)?,
            input: self.input.open(pass, take(start)),
            spawn: self.spawn.clone(),
            runtime: pass.runtime()?,
            pass: pass.clone(),
            calls: VecDeque::new(),
        }))
    }
}

struct Awaiting<T, U> {
    input: Input<T>,
    concurrency: usize,
    spawn: Arc<Spawn<T, U>>,
    runtime: Handle,
    pass: Pass,
    calls: VecDeque<Call<U>>,
}

struct Call<U> {
    /// Or the error that the input had in this place.
    task: Result<Spawned<Result<U>>>,
    position: Position,
    origin: Origin,
}

impl<T, U> Awaiting<T, U> {
    /// Starts calls until enough are under way. Says whether the input may have more.
    fn fill(&mut self, cx: &mut Context<'_>, want: usize) -> Result<bool> {
        while self.calls.len() < self.concurrency {
            let want = want.saturating_sub(self.calls.len());
            match self.input.poll_ready(cx, want)? {
                Poll::Ready(false) => return Ok(false),
                Poll::Ready(true) if want > 0 => {}
                _ => break,
            }
            let position = self.input.position();
            self.calls.extend(self.input.pop().map(|(element, origin)| Call {
                task: element.map(|value| (self.spawn)(&self.runtime, value)),
                position,
                origin,
            }));
        }
        Ok(true)
    }

    fn poll_oldest(&mut self, cx: &mut Context<'_>) -> Option<(Result<U>, Call<U>)> {
        let call = self.calls.front_mut()?;
        let result = match call.task.as_mut().map(|task| Pin::new(task).poll(cx)) {
            Ok(Poll::Pending) => return None,
            Ok(Poll::Ready(joined)) => {
                joined.flatten().map_err(|e| self.pass.locate(e, &call.origin))
            }
            Err(error) => Err(error.clone()),
        };
        Some((result, self.calls.pop_front()?))
    }
}

impl<T: Send, U: Send> Cursor<U> for Awaiting<T, U> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<U> {
        let input = self.fill(cx, want);
        let mut chunk = Chunk::new();
        while let Some((result, Call { position, origin, .. })) = self.poll_oldest(cx) {
            chunk.start.get_or_insert(position);
            chunk.push(result, origin);
        }
        if !chunk.is_empty() {
            _ = self.fill(cx, want.saturating_sub(chunk.len()));
            return give(chunk);
        }
        // The input's end or failure comes only after all that it gave before.
        if !self.calls.is_empty() || input? { Poll::Pending } else { end() }
    }
}
