//! `map` and its fallible forms.

use std::mem::take;
use std::sync::Arc;

use feedrace_ops::{BoxError, Error, Result};

use crate::amount::positive;
use crate::exec::{Parallel, Work};
use crate::random::mix;
use crate::stage::{Cursor, Pass, Plan, Position};
use crate::{Amount, Dataset};

impl<T: Send + 'static> Dataset<T> {
    /// Applies `f` to every element, on all threads, and keeps their order.
    ///
    /// A panic in `f` becomes an error in that element's place.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let doubled: Result<Vec<_>> = Dataset::range(1..4).map(|n| 2 * n).iter().collect();
    /// assert_eq!(doubled?, [2, 4, 6]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn map<U: Send + 'static>(self, f: impl Fn(T) -> U + Send + Sync + 'static) -> Dataset<U> {
        self.mapping("map", |input| Map::new(input, move |element| Ok(f(element))))
    }

    /// As [`map`](Self::map), for a function that can fail. Its error is given the element's place.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let numbers = Dataset::from_iter(["1", "two", "3"]).try_map(str::parse::<i64>);
    /// let results: Vec<_> = numbers.iter().collect();
    /// assert_eq!(results[1].as_ref().unwrap_err().record(), Some(1));
    /// assert_eq!(results[2].as_ref().unwrap(), &3);
    /// ```
    pub fn try_map<U: Send + 'static, E: Into<BoxError>>(
        self,
        f: impl Fn(T) -> Result<U, E> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.try_map_limited(Amount::Auto, f)
    }

    /// As [`try_map`](Self::try_map), with at most `workers` calls at a time.
    ///
    /// With one worker, `f` sees the elements in order.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let bytes = Dataset::range(254..257).try_map_limited(1, u8::try_from);
    /// assert_eq!(bytes.iter().filter(Result::is_ok).count(), 2);
    /// ```
    pub fn try_map_limited<U: Send + 'static, E: Into<BoxError>>(
        self,
        workers: impl Into<Amount>,
        f: impl Fn(T) -> Result<U, E> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let apply = move |element| f(element).map_err(Error::user);
        self.mapping("map", |input| Map { workers: workers.into(), ..Map::new(input, apply) })
    }

    /// Calls `f` with every good element as it passes, on all threads and ahead of the consumer.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let bar = indicatif::ProgressBar::no_length();
    /// let shown = bar.clone();
    /// let records = Dataset::from_iter(["mill", "race"]).inspect(move |r| shown.inc(r.len() as u64));
    /// assert_eq!((records.iter().count(), bar.position()), (2, 8));
    /// ```
    pub fn inspect(self, f: impl Fn(&T) + Send + Sync + 'static) -> Self {
        let look = move |element| {
            f(&element);
            Ok(element)
        };
        self.unlisted(Some("inspect".into()), |input| Map::new(input, look)).keeping_all()
    }
}

pub(crate) struct Map<T, F> {
    input: Dataset<T>,
    function: Arc<F>,
    workers: Amount,
}

impl<T, F> Map<T, F> {
    pub(crate) fn new<U>(input: Dataset<T>, function: F) -> Self
    where
        F: Fn(T) -> Result<U>,
    {
        Self { input, function: Arc::new(function), workers: Amount::Auto }
    }
}

impl<T, U, F> Plan<U> for Map<T, F>
where
    T: Send + 'static,
    U: Send + 'static,
    F: Fn(T) -> Result<U> + Send + Sync + 'static,
{
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<U>>> {
        let (input, work) = (self.input.open(pass, take(start)), Apply(self.function.clone()));
        Ok(Box::new(match self.workers {
            Amount::Auto => Parallel::new(input, work, pass),
            Amount::Fixed(workers) => {
                Parallel::limited(input, work, pass, positive("the number of workers", workers)?)
            }
        }))
    }
}

struct Apply<F>(Arc<F>);

impl<T, U: Send + 'static, F: Fn(T) -> Result<U> + Send + Sync + 'static> Work<T> for Apply<F> {
    type Output = U;
    type Scratch = ();

    fn scratch(&self) {}

    #[inline]
    fn apply(&self, (): &mut (), element: T) -> Result<Option<U>> {
        (self.0)(element).map(Some)
    }
}

/// A map whose function is also given a key for random draws, which depends on the pass.
pub(crate) struct KeyedMap<T, F> {
    input: Dataset<T>,
    key: u64,
    pass_key: fn(&Pass) -> u64,
    function: Arc<F>,
}

impl<T, F> KeyedMap<T, F> {
    pub(crate) fn new(
        input: Dataset<T>,
        key: u64,
        pass_key: fn(&Pass) -> u64,
        function: F,
    ) -> Self {
        Self { input, key, pass_key, function: Arc::new(function) }
    }
}

impl<T, U, F> Plan<U> for KeyedMap<T, F>
where
    T: Send + 'static,
    U: Send + 'static,
    F: Fn(u64, T) -> Result<U> + Send + Sync + 'static,
{
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<U>>> {
        let (key, function) = (mix(self.key, (self.pass_key)(pass)), self.function.clone());
        Map::new(self.input.clone(), move |element| function(key, element)).open(pass, start)
    }
}
