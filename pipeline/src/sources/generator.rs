//! `from_generator`: any iterator, advanced on the pool.

use std::sync::{Arc, Mutex};
use std::task::{Context, ready};

use feedrace_ops::{BoxError, Error, Result};

use crate::Dataset;
use crate::exec::{Parallel, Work, catch, lock};
use crate::stage::{Cursor, Input, Pass, Plan, Polled, Position, end, give};

impl<T: Send + 'static> Dataset<T> {
    /// The items of the iterator that `generate` makes for each pass.
    ///
    /// It is advanced on the pool, ahead of the consumer. Resuming runs it from its start, so it
    /// must give the same items again. For async code, see [`from_stream`](Self::from_stream).
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let powers = Dataset::from_generator(|| std::iter::successors(Some(1_u8), |n| n.checked_mul(4)));
    /// assert_eq!(powers.repeat(2).iter().collect::<Result<Vec<_>>>()?, [1, 4, 16, 64, 1, 4, 16, 64]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn from_generator<I: IntoIterator<Item = T, IntoIter: Send + 'static>>(
        generate: impl Fn() -> I + Send + Sync + 'static,
    ) -> Self {
        Self::try_from_generator(move || generate().into_iter().map(Ok::<T, Error>))
    }

    /// As [`from_generator`](Self::from_generator), for an iterator of results.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let numbers = Dataset::try_from_generator(|| "1 two 3".split(' ').map(str::parse::<i64>));
    /// assert_eq!(numbers.iter().flatten().sum::<i64>(), 4);
    /// ```
    pub fn try_from_generator<E, I>(generate: impl Fn() -> I + Send + Sync + 'static) -> Self
    where
        E: Into<BoxError>,
        I: IntoIterator<Item = Result<T, E>, IntoIter: Send + 'static>,
    {
        let generate = move || -> Items<T> {
            Box::new(generate().into_iter().map(|item| item.map_err(Error::user)))
        };
        Dataset::source("items", Generate(Arc::new(generate))).hidden().until_none("generator")
    }
}

type Items<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

struct Generate<T>(Arc<dyn Fn() -> Items<T> + Send + Sync>);

impl<T: Send + 'static> Plan<Option<T>> for Generate<T> {
    fn open(&self, pass: &Pass, _: &mut Position) -> Result<Box<dyn Cursor<Option<T>>>> {
        let generate = self.0.clone();
        let items: Items<T> = Box::new(std::iter::once(()).flat_map(move |()| generate()));
        let ticks = Dataset::counter(0, 1).hidden().open(pass, Position::default());
        let items = Parallel::limited(ticks, Advance(Mutex::new(Some(items))), pass, 1);
        Ok(Box::new(Generating(Some(Input::of(items)))))
    }
}

/// Ends with the first `None`, so that a checkpoint from beyond it is refused.
struct Generating<T>(Option<Input<Option<T>>>);

impl<T: Send> Cursor<Option<T>> for Generating<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Option<T>> {
        let Some(items) = &mut self.0 else { return end() };
        ready!(items.poll_ready(cx, want))?;
        let last = items.buffer().iter().position(|item| matches!(item, Ok(None)));
        let chunk = items.take_marked(last.map_or(usize::MAX, |last| last + 1));
        self.0.take_if(|_| last.is_some());
        give(chunk)
    }
}

/// Holds the iterator between jobs, until it has ended or panicked.
struct Advance<T>(Mutex<Option<Items<T>>>);

impl<T: Send + 'static> Work<i64> for Advance<T> {
    type Output = Option<T>;
    type Scratch = Option<Items<T>>;

    fn scratch(&self) -> Self::Scratch {
        lock(&self.0).take()
    }

    fn apply(&self, items: &mut Self::Scratch, _: i64) -> Result<Option<Option<T>>> {
        let next = catch(|| Ok(items.as_mut().and_then(Iterator::next)));
        items.take_if(|_| !matches!(next, Ok(Some(_))));
        next?.transpose().map(Some)
    }

    fn recycle(&self, items: Self::Scratch) {
        *lock(&self.0) = items;
    }
}
