//! `rebatch`: picks ranges of rows on the serial path, and joins them on the pool.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use feedrace_ops::{Result, Sliceable, ensure};

use super::unbatch::{Measured, Rest};
use crate::Dataset;
use crate::stage::{Held, Holder, Holding, Made, Origin};

/// Rows that take no memory may be very many.
const MOST_ORIGINS: usize = 1 << 20;

/// The sizes that `rebatch` gives, with options. A number or an array converts into it.
///
/// ```
/// use feedrace::prelude::*;
///
/// let batches = Dataset::range(0..9).batch(4).rebatch(Rebatching::of([1, 3]).drop_remainder());
/// assert!(batches.iter().map(|batch| batch.unwrap().len()).eq([1, 3, 1, 3, 1]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Rebatching {
    sizes: Arc<[usize]>,
    drop_remainder: bool,
}

impl Rebatching {
    /// Batches of these sizes in rotation, and a smaller last one.
    pub fn of(sizes: impl IntoIterator<Item = usize>) -> Self {
        Self { sizes: sizes.into_iter().collect(), drop_remainder: false }
    }

    /// Leaves out a last batch that is not full.
    pub fn drop_remainder(self) -> Self {
        Self { drop_remainder: true, ..self }
    }

    fn check(&self) -> Result<()> {
        let is_valid = !self.sizes.is_empty() && !self.sizes.contains(&0);
        ensure!(is_valid, InvalidArgument, "batch sizes must be at least 1, and there must be one");
        Ok(())
    }

    /// The batches that `rows` rows make.
    fn count(&self, rows: u64) -> u64 {
        let sizes = self.sizes.iter().map(|&size| size as u64);
        let round = sizes.clone().fold(0, u64::saturating_add).max(1);
        let mut left = rows % round;
        let begun = sizes.take_while(|&size| {
            let is_given = if self.drop_remainder { left >= size } else { left > 0 };
            left = left.saturating_sub(size);
            is_given
        });
        (rows / round).saturating_mul(self.sizes.len() as u64).saturating_add(begun.count() as u64)
    }
}

impl From<usize> for Rebatching {
    fn from(size: usize) -> Self {
        Self::of([size])
    }
}

impl<const N: usize> From<[usize; N]> for Rebatching {
    fn from(sizes: [usize; N]) -> Self {
        Self::of(sizes)
    }
}

impl<T: Sliceable> Dataset<T> {
    /// Cuts and joins batches into others, as `unbatch` and `batch` would, but by whole ranges.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let batches: Vec<_> = Dataset::range(0..5).batch(2).rebatch(3).iter().collect::<Result<_>>()?;
    /// assert_eq!(batches, [Dense::vector([0, 1, 2]), Dense::vector([3, 4])]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn rebatch(self, sizes: impl Into<Rebatching>) -> Self {
        let options: Rebatching = sizes.into();
        let Rebatching { sizes, drop_remainder } = &options;
        let is_uniform = *drop_remainder && sizes.iter().all(|size| *size == sizes[0]);
        let element =
            self.outline.element().rebatched(sizes.first().copied().filter(|_| is_uniform));
        let input_size = self.outline.element().row_count().filter(|&size| size > 0);
        let label =
            format!("rebatch({sizes:?}{})", if *drop_remainder { ", drop_remainder" } else { "" });
        let own = options.clone();
        let holder = move || Cutter {
            options: own.clone(),
            turn: 0,
            rests: VecDeque::new(),
            rows: 0,
            input_size: input_size.unwrap_or(1),
        };
        let groups = self.measured().stage(label, |input| Holding(input, holder));
        let groups = groups.divisible().provided(options.check());
        let groups = match input_size {
            Some(size) => groups.counting(move |len| {
                len.checked_mul(size as u64).map_or(u64::MAX, |rows| options.count(rows))
            }),
            None => groups,
        };
        groups.finished_by(join).giving(element)
    }
}

type Pieces<T> = Vec<(Arc<Measured<T>>, Range<usize>)>;

fn join<T: Sliceable>(pieces: Pieces<T>) -> Result<T> {
    let copy = |(batch, rows): (Arc<Measured<T>>, Range<usize>)| match Arc::try_unwrap(batch) {
        Ok(whole) if whole.len == rows.len() => Ok(whole.rows),
        Ok(own) => own.rows.some_rows(rows),
        Err(shared) => shared.rows.some_rows(rows),
    };
    let parts = pieces.into_iter().map(copy).collect::<Result<Vec<_>>>()?;
    <[T; 1]>::try_from(parts).map_or_else(T::join_rows, |[only]| Ok(only))
}

struct Cutter<T> {
    options: Rebatching,
    /// Which of the sizes is next.
    turn: usize,
    rests: VecDeque<Rest<T>>,
    /// Those of all the rests.
    rows: usize,
    input_size: usize,
}

impl<T: Sliceable> Holder<Arc<Measured<T>>> for Cutter<T> {
    type Output = Pieces<T>;
    const HOLDS_RECORDS: bool = false;

    fn demand(&self, want: usize) -> usize {
        let rows = want.checked_mul(self.options.sizes[self.turn]).filter(|_| want < usize::MAX);
        rows.map_or(usize::MAX, |rows| rows.saturating_sub(self.rows).div_ceil(self.input_size))
    }

    fn accept(&mut self, batch: Held<Arc<Measured<T>>>) {
        if batch.value.len > 0 {
            self.input_size = batch.value.len;
            self.rows = self.rows.saturating_add(batch.value.len);
            self.rests.push_back(Rest::of(batch));
        }
    }

    fn make(&mut self, has_ended: bool) -> Made<Pieces<T>> {
        let size = self.options.sizes[self.turn];
        if self.rows < size && (!has_ended || self.rows == 0 || self.options.drop_remainder) {
            return None;
        }
        let mut missing = size.min(self.rows);
        (self.rows, self.turn) = (self.rows - missing, (self.turn + 1) % self.options.sizes.len());
        let (mut pieces, mut origins) = (Vec::new(), Vec::new());
        while missing > 0 {
            let rest = self.rests.front_mut()?;
            let rows = rest.rows.start..rest.rows.start + missing.min(rest.rows.len());
            (rest.rows.start, missing) = (rows.end, missing - rows.len());
            if rest.batch.origin.is_known() {
                if origins.is_empty() {
                    origins.reserve_exact((rows.len() + missing).min(MOST_ORIGINS));
                }
                let count = rows.len().min(MOST_ORIGINS);
                rest.list_origins(rows.start..rows.start + count, &mut origins);
            }
            pieces.push((rest.batch.value.clone(), rows));
            self.rests.pop_front_if(|rest| rest.rows.is_empty());
        }
        Some((pieces, Origin::of_batch(origins)))
    }

    fn weigh(pieces: &Pieces<T>, element: usize) -> usize {
        pieces.iter().map(|(batch, rows)| element / batch.len * rows.len()).sum()
    }

    fn save(&self) -> (Vec<u64>, Vec<u64>) {
        let given = self.rests.front().map_or(0, |rest| rest.rows.start);
        let numbers = self.rests.iter().map(|rest| rest.batch.number).collect();
        (numbers, vec![self.turn as u64, given as u64])
    }

    fn restore(&mut self, held: Vec<Held<Arc<Measured<T>>>>, state: &[u64]) -> Option<()> {
        let &[turn, given] = state else { return None };
        self.turn = usize::try_from(turn).ok().filter(|&turn| turn < self.options.sizes.len())?;
        held.into_iter().for_each(|batch| self.accept(batch));
        if let Some(first) = self.rests.front_mut() {
            first.rows.start =
                usize::try_from(given).ok().filter(|row| first.rows.contains(row))?;
            self.rows -= first.rows.start;
        }
        Some(())
    }
}
