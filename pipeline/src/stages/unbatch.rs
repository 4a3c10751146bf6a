//! `unbatch`: deals out handles to rows on the serial path, and copies the rows on the pool.

use std::ops::Range;
use std::sync::Arc;

use feedrace_ops::Sliceable;

use super::Map;
use crate::Dataset;
use crate::stage::{Held, Holder, Holding, Made, Origin};

impl<T: Sliceable> Dataset<T> {
    /// Gives the rows of each element, one by one; see [`Sliceable`]. It undoes `batch`.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let lines = Dataset::from_iter(["mill race", "wheel"]);
    /// let words = lines.map(|line| line.split(' ').collect::<Vec<_>>()).unbatch();
    /// assert_eq!(words.iter().collect::<Result<Vec<_>>>()?, ["mill", "race", "wheel"]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn unbatch(self) -> Dataset<T::Row> {
        let (element, size) =
            (self.outline.element().unbatched(), self.outline.element().row_count());
        let rows = self.measured().row_handles("unbatch", size);
        let rows = match size.filter(|&size| size > 0) {
            Some(size) => rows.counting(move |len| len.saturating_mul(size as u64)),
            None => rows,
        };
        rows.finished_by(|(batch, row): (Arc<Measured<T>>, _)| batch.rows.one_row(row))
            .giving(element)
    }

    pub(super) fn measured(self) -> Dataset<Arc<Measured<T>>> {
        let measure = |mut rows: T| Ok(Arc::new(Measured { len: rows.prepare_rows()?, rows }));
        self.unlisted(None, |input| Map::new(input, measure))
    }
}

impl<T: Send + Sync + 'static> Dataset<Arc<Measured<T>>> {
    /// Each batch with the number of each of its rows, of which there are `size` if that is known.
    pub(super) fn row_handles(
        self,
        label: impl Into<Arc<str>>,
        size: Option<usize>,
    ) -> Dataset<(Arc<Measured<T>>, usize)> {
        let holder = move || Unbatching { rest: None, size: size.unwrap_or(0) };
        self.stage(label, |input| Holding(input, holder)).divisible()
    }
}

/// A batch that is ready to be cut.
// The alignment keeps it out of the cache line of its `Arc`'s count, which each row changes.
#[repr(align(64))]
pub(super) struct Measured<T> {
    pub(super) rows: T,
    pub(super) len: usize,
}

/// A batch, and those of its rows that have not been given yet.
pub(super) struct Rest<T> {
    pub(super) batch: Held<Arc<Measured<T>>>,
    pub(super) rows: Range<usize>,
}

impl<T> Rest<T> {
    pub(super) fn of(batch: Held<Arc<Measured<T>>>) -> Self {
        Self { rows: 0..batch.value.len, batch }
    }

    /// That of the row's own record, if the batch has one for each row.
    #[inline(always)]
    pub(super) fn origin_of(&self, row: usize) -> Origin {
        match self.batch.origin.members() {
            [] => self.batch.origin.clone(),
            members if members.len() == self.batch.value.len => members[row].clone(),
            [first, ..] => Origin::of_batch(vec![first.clone()]),
        }
    }

    /// Appends the [origin](Self::origin_of) of each of `rows`.
    pub(super) fn list_origins(&self, rows: Range<usize>, origins: &mut Vec<Origin>) {
        match self.batch.origin.members() {
            members if members.len() == self.batch.value.len => {
                origins.extend_from_slice(&members[rows]);
            }
            // All rows then have the same origin.
            _ => origins.resize(origins.len() + rows.len(), self.origin_of(rows.start)),
        }
    }
}

struct Unbatching<T> {
    rest: Option<Rest<T>>,
    /// That of the last batch, or zero if there has been none and the spec does not tell.
    size: usize,
}

impl<T: Send + Sync + 'static> Holder<Arc<Measured<T>>> for Unbatching<T> {
    type Output = (Arc<Measured<T>>, usize);
    const HOLDS_RECORDS: bool = false;

    fn demand(&self, want: usize) -> usize {
        if want == usize::MAX { want } else { want.div_ceil(self.size.max(1)) }
    }

    fn accept(&mut self, batch: Held<Arc<Measured<T>>>) {
        self.size = batch.value.len;
        self.rest = Some(Rest::of(batch));
    }

    #[inline(always)]
    fn make(&mut self, _: bool) -> Made<Self::Output> {
        let rest = self.rest.as_mut()?;
        let row = rest.rows.next()?;
        Some(((rest.batch.value.clone(), row), rest.origin_of(row)))
    }

    fn weigh((batch, _): &Self::Output, element: usize) -> usize {
        element / batch.len
    }

    fn save(&self) -> (Vec<u64>, Vec<u64>) {
        let rest = self.rest.iter().filter(|rest| !rest.rows.is_empty());
        rest.map(|rest| (rest.batch.number, rest.rows.start as u64)).unzip()
    }

    fn restore(&mut self, mut held: Vec<Held<Arc<Measured<T>>>>, state: &[u64]) -> Option<()> {
        if let Some(batch) = held.pop() {
            let rows = usize::try_from(*state.first()?).ok()?..batch.value.len;
            self.rest = Some(Rest { batch, rows });
        }
        Some(())
    }
}
