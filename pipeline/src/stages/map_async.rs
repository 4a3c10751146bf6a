//! `map_async`.

use std::collections::VecDeque;
use std::mem::take;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use feedrace_ops::{BoxError, Error, Result};
use tokio::runtime::Handle;

use crate::amount::positive;
use crate::exec::{Claim, Concurrency, Spawned};
use crate::stage::{Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, end, give};
use crate::{Amount, Dataset};

impl<T: Send + 'static> Dataset<T> {
    /// Awaits `f` for every element on tokio, up to `concurrency` at a time, and keeps their order.
    ///
    /// This is for waiting, such as on the network; computing belongs in [`map`](Self::map).
    /// `Auto` starts at 64, and doubles up to 16,384 for as long as that is needed, calls take no
    /// longer and none fails, and memory and sockets last. Give a number for a server that has a
    /// quota. Dropping the stream drops the futures that are under way.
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
        let (concurrency, f) = (concurrency.into(), Arc::new(f));
        let spawn = move |runtime: &Handle, element| {
            let (f, began) = (f.clone(), Instant::now());
            Spawned::on(
                runtime,
                async move { (f(element).await.map_err(Error::user), began.elapsed()) },
            )
        };
        let plan = |input| MapAsync { input, concurrency, spawn: Arc::new(spawn) };
        let mut mapped = self.mapping("map", plan);
        mapped.outline.stage.name = Some("map_async".into());
        mapped
    }
}

/// A call's result, and its latency.
type Task<U> = Spawned<(Result<U>, Duration)>;
type Spawn<T, U> = dyn Fn(&Handle, T) -> Task<U> + Send + Sync;

struct MapAsync<T, U> {
    input: Dataset<T>,
    concurrency: Amount,
    spawn: Arc<Spawn<T, U>>,
}

impl<T: Send + 'static, U: Send + 'static> Plan<U> for MapAsync<T, U> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<U>>> {
        Ok(Box::new(Awaiting {
            concurrency: match self.concurrency {
                Amount::Auto => Concurrency::tuned(),
                Amount::Fixed(limit) => Concurrency::fixed(positive("the concurrency", limit)?),
            },
            input: self.input.open(pass, take(start)),
            spawn: self.spawn.clone(),
            runtime: pass.runtime()?,
            pass: pass.clone(),
            calls: VecDeque::new(),
            claim: pass.workers().claim(),
            weight: 0,
        }))
    }
}

struct Awaiting<T, U> {
    input: Input<T>,
    concurrency: Concurrency,
    spawn: Arc<Spawn<T, U>>,
    runtime: Handle,
    pass: Pass,
    calls: VecDeque<Call<U>>,
    claim: Claim,
    /// What a result weighed last.
    weight: usize,
}

struct Call<U> {
    /// Or the error that the input had in this place.
    task: Result<Task<U>>,
    position: Position,
    origin: Origin,
}

impl<T, U> Awaiting<T, U> {
    /// Starts calls until enough are under way. Says whether the input may have more.
    fn fill(&mut self, cx: &mut Context<'_>, want: usize) -> Result<bool> {
        while self.calls.len() < self.concurrency.limit() {
            let weight = self.weight.max(self.input.buffer().weight);
            self.claim.set(self.calls.len().saturating_mul(weight));
            if !self.claim.has_room() {
                break;
            }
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
                let result = joined.and_then(|(result, latency)| {
                    self.concurrency.note_call(latency, result.is_err());
                    result
                });
                result.map_err(|error| self.pass.locate(error, &call.origin))
            }
            Err(error) => Err(error.clone()),
        };
        Some((result, self.calls.pop_front()?))
    }
}

impl<T: Send, U: Send + 'static> Cursor<U> for Awaiting<T, U> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<U> {
        let input = self.fill(cx, want);
        let mut chunk = Chunk::new().weighing(self.input.buffer().weight);
        while let Some((result, Call { position, origin, .. })) = self.poll_oldest(cx) {
            chunk.start.get_or_insert(position);
            chunk.push(result, origin);
        }
        if !chunk.is_empty() {
            chunk.reweigh();
            self.weight = chunk.weight;
            _ = self.fill(cx, want.saturating_sub(chunk.len()));
            return give(chunk);
        }
        if self.calls.len() >= self.concurrency.limit() {
            self.concurrency.note_binding();
        }
        // The input's end or failure comes only after all that it gave before.
        if !self.calls.is_empty() || input? { Poll::Pending } else { end() }
    }
}
