//! `filter`.

use std::sync::Arc;

use feedrace_ops::{BoxError, Error, Result};

use crate::Dataset;
use crate::exec::{Parallel, Work, discard};
use crate::stage::{Cursor, Pass, Plan, Position};

impl<T: Send + 'static> Dataset<T> {
    /// Keeps the elements for which `keep` holds. It runs on all threads, and errors pass through.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let even: Result<Vec<_>> = Dataset::range(0..5).filter(|n| n % 2 == 0).iter().collect();
    /// assert_eq!(even?, [0, 2, 4]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn filter(self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.try_filter(move |element| Ok::<_, Error>(keep(element)))
    }

    /// As [`filter`](Self::filter), for a test that can fail.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let rows = Dataset::range(0..4).map(|n| Features::new().with("label", Dense::scalar(n)));
    /// let positive = rows.try_filter(|row| row.dense::<i64>("label").map(|label| label[0] > 0));
    /// assert_eq!(positive.iter().count(), 3);
    /// ```
    pub fn try_filter<E: Into<BoxError>>(
        self,
        keep: impl Fn(&T) -> Result<bool, E> + Send + Sync + 'static,
    ) -> Self {
        let keep = Arc::new(move |element: &T| keep(element).map_err(Error::user));
        self.selecting("filter", |input| Filter { input, keep }).thinning()
    }
}

struct Filter<T, F> {
    input: Dataset<T>,
    keep: Arc<F>,
}

impl<T: Send + 'static, F: Fn(&T) -> Result<bool> + Send + Sync + 'static> Plan<T>
    for Filter<T, F>
{
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let ([], [start]) = start.anchor_or([])?;
        // A batch of rare survivors would otherwise pin a block for each.
        let input = self.input.open(&pass.holding_records(true), start);
        Ok(Box::new(Parallel::new(input, Keep(self.keep.clone()), pass)))
    }
}

struct Keep<F>(Arc<F>);

impl<T: Send + 'static, F: Fn(&T) -> Result<bool> + Send + Sync + 'static> Work<T> for Keep<F> {
    type Output = T;
    type Scratch = ();
    const DROPS: bool = true;

    fn scratch(&self) {}

    fn start(&self, (): &mut (), input: Position) -> Option<Position> {
        Some(Position::anchored([], [input]))
    }

    #[inline]
    fn apply(&self, (): &mut (), element: T) -> Result<Option<T>> {
        if (self.0)(&element)? {
            return Ok(Some(element));
        }
        discard(element);
        Ok(None)
    }
}
