//! `offload`: a map whose function runs on threads of its own, such as an interpreter's.

use std::collections::VecDeque;
use std::mem::take;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use feedrace_ops::{Result, error};
use futures_channel::oneshot;

use super::errand::{Board, Done, Errand, Errands};
use crate::amount::positive;
use crate::exec::Claim;
use crate::stage::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, end, give};
use crate::{Amount, Dataset};

/// Quicker calls gain less from a second worker than workers lose by taking turns at a lock.
const WORTH_WORKERS: Duration = Duration::from_micros(200);

impl<T: Send + 'static> Dataset<T> {
    /// As [`map`](Self::map), for a function that must not run on the pool. `name` is its label.
    ///
    /// A pass calls `hire` for each worker that it needs, up to `workers`; `Auto` is one, or as
    /// many as the pool has threads while calls are slow. `hire` must not block. It hands the
    /// [`Errands`] to a thread that works through them. Each is sized to take `errand_time`.
    ///
    /// ```
    /// use std::{thread, time::Duration};
    ///
    /// use feedrace_pipeline::{Dataset, Errands};
    ///
    /// let hire = |errands: Errands<i64, i64>| {
    ///     thread::spawn(move || {
    ///         for mut errand in errands {
    ///             while let Some(n) = errand.next() {
    ///                 errand.give(Ok(n * n), size_of::<i64>());
    ///             }
    ///             errand.finish();
    ///         }
    ///     });
    /// };
    /// let squares = Dataset::range(1..4).offload("square", 2, Duration::from_millis(2), hire);
    /// assert_eq!(squares.iter().collect::<feedrace::Result<Vec<_>>>()?, [1, 4, 9]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[doc(hidden)]
    pub fn offload<U: Send + 'static>(
        self,
        name: &str,
        workers: impl Into<Amount>,
        errand_time: Duration,
        hire: impl Fn(Errands<T, U>) + Send + Sync + 'static,
    ) -> Dataset<U> {
        let terms = Arc::new(Terms { workers: workers.into(), errand_time, hire: Box::new(hire) });
        self.mapping(name, |input| Offload { input, terms })
    }
}

struct Terms<T, U> {
    workers: Amount,
    errand_time: Duration,
    hire: Box<dyn Fn(Errands<T, U>) + Send + Sync>,
}

struct Offload<T, U> {
    input: Dataset<T>,
    terms: Arc<Terms<T, U>>,
}

impl<T: Send + 'static, U: Send + 'static> Plan<U> for Offload<T, U> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<U>>> {
        positive("the number of workers", self.terms.workers.or(1))?;
        let (sender, errands) = channel();
        Ok(Box::new(Offloading {
            input: self.input.open(pass, take(start)),
            terms: self.terms.clone(),
            pass: pass.clone(),
            sender,
            errands: Board::Unstaffed(Errands::new(errands)),
            hired: 0,
            gathered: Chunk::new(),
            running: VecDeque::new(),
            claim: pass.workers().claim(),
            errand_len: 1,
            weight: 0,
            is_slow: false,
        }))
    }
}

struct Offloading<T, U> {
    input: Input<T>,
    terms: Arc<Terms<T, U>>,
    pass: Pass,
    sender: Sender<Errand<T, U>>,
    errands: Board<T, U>,
    hired: usize,
    /// The elements of the next errand.
    gathered: Chunk<T>,
    running: VecDeque<Running<U>>,
    claim: Claim,
    errand_len: usize,
    /// What an element weighed last, before or after the call, whichever is more.
    weight: usize,
    is_slow: bool,
}

struct Running<U> {
    /// The errand's chunk without its good elements.
    places: Chunk<()>,
    reply: oneshot::Receiver<Result<Done<U>>>,
}

impl<T, U> Offloading<T, U> {
    /// How many workers to use, and how many errands to give them at a time.
    fn limits(&self) -> (usize, usize) {
        let workers = match self.terms.workers {
            Amount::Fixed(workers) => workers,
            Amount::Auto if self.is_slow => self.pass.workers().threads(),
            // A second errand would go to a worker that was hired while calls were slow.
            Amount::Auto => return (1, if self.hired > 1 { 1 } else { 2 }),
        };
        (workers, workers.saturating_mul(2))
    }

    /// Starts errands until enough are under way. Says whether the input may have more.
    fn fill(&mut self, cx: &mut Context<'_>, want: usize) -> Result<bool> {
        let (workers, depth) = self.limits();
        loop {
            let queued: usize = self.running.iter().map(|running| running.places.len()).sum();
            self.claim.set(queued.saturating_mul(self.weight));
            if self.running.len() >= depth || !self.claim.has_room() {
                return Ok(true);
            }
            let input = self.poll_gather(cx, want.saturating_sub(queued));
            // Waiting for more elements must not leave a worker idle.
            if self.gathered.is_empty() || input.is_pending() && self.running.len() >= workers {
                return if let Poll::Ready(has_more) = input { has_more } else { Ok(true) };
            }
            self.start();
            if self.hired < workers.min(self.running.len()) {
                self.hired += 1;
                self.errands.share().into_iter().for_each(&self.terms.hire);
            }
        }
    }

    /// Ready once the next errand is full, or the input has no more.
    fn poll_gather(&mut self, cx: &mut Context<'_>, want: usize) -> Poll<Result<bool>> {
        loop {
            let missing = want.min(self.errand_len).saturating_sub(self.gathered.len());
            let want = want.saturating_sub(self.gathered.len());
            if !ready!(self.input.poll_ready(cx, want))? {
                return Poll::Ready(Ok(false));
            } else if missing == 0 {
                return Poll::Ready(Ok(true));
            }
            self.gathered.start.get_or_insert_with(|| self.input.position());
            self.gathered.take_from(self.input.buffer(), missing);
        }
    }

    fn start(&mut self) {
        let mut elements = Vec::with_capacity(self.gathered.len());
        let places = take(&mut self.gathered).map(|element| elements.push(element));
        let (errand, reply) = Errand::new(elements);
        // With no worker left, the reply tells.
        _ = self.sender.send(errand);
        self.running.push_back(Running { places, reply });
    }

    /// Puts results in their places, and sizes the next errand by them.
    fn collect(
        &mut self,
        places: Chunk<()>,
        Done { results, bytes, elapsed }: Done<U>,
    ) -> Chunk<U> {
        let count = results.len().max(1);
        let (cost, weight) = (elapsed / count as u32, bytes / count);
        self.pass.meter().add_offloaded(elapsed);
        self.is_slow = cost >= WORTH_WORKERS;
        self.weight = weight.max(places.weight);
        let by_time = self.terms.errand_time.div_duration_f64(cost) as usize;
        let by_bytes = self.pass.bytes_ahead() / self.weight.max(1);
        // A few quick calls say little about the next thousand.
        let most = Chunk::<U>::full_len(0).min(4 * count.max(self.errand_len / 4));
        self.errand_len = by_time.min(by_bytes).clamp(1, most);

        let mut results = results.into_iter();
        let result = |()| results.next().expect("a finished errand has a result for each element");
        places.try_map(&self.pass, result).weighing(weight)
    }
}

impl<T: Send, U: Send> Cursor<U> for Offloading<T, U> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<U> {
        // The input's end or failure comes only after all that it gave before.
        let input = self.fill(cx, want);
        let Some(Running { places, reply }) = self.running.front_mut() else {
            return if input? { Poll::Pending } else { end() };
        };
        let lost = |_| error!(Panic, "a worker left its errand unfinished");
        let done = ready!(Pin::new(reply).poll(cx)).map_err(lost)??;
        let places = take(places);
        self.running.pop_front();
        let output = self.collect(places, done);
        _ = self.fill(cx, want.saturating_sub(output.len()));
        give(output)
    }
}
