//! `batch`: groups elements on the serial path, and joins each group on the pool.

use std::mem::take;
use std::task::{Context, ready};

use feedrace_ops::Result;

use super::Batchable;
use crate::Dataset;
use crate::amount::positive;
use crate::outline::{Stage, kind_of};
use crate::stage::{Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, end, give};

/// A batch size with options. A plain number converts into one.
///
/// ```
/// use feedrace::prelude::*;
///
/// assert_eq!(Dataset::range(0..10).batch(4).iter().count(), 3);
/// assert_eq!(Dataset::range(0..10).batch(Batching::of(4).drop_remainder()).iter().count(), 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Batching {
    pub(super) size: usize,
    drop_remainder: bool,
    stop_at_error: bool,
}

impl Batching {
    /// Batches of `size` elements, and a smaller last one.
    pub fn of(size: usize) -> Self {
        Self { size, drop_remainder: false, stop_at_error: false }
    }

    /// Leaves out a last batch that is not full.
    pub fn drop_remainder(self) -> Self {
        Self { drop_remainder: true, ..self }
    }

    /// Ends the input at its first error. The elements before it still follow, as the last batch.
    pub fn stop_at_error(self) -> Self {
        Self { stop_at_error: true, ..self }
    }

    /// The size of every batch, if all have the same.
    pub(super) fn known_size(self) -> Option<usize> {
        self.drop_remainder.then_some(self.size)
    }

    fn label(self, kind: &str) -> String {
        let option = |is_set, name| if is_set { name } else { "" };
        let remainder = option(self.drop_remainder, ", drop_remainder");
        format!("{kind}({}{remainder}{})", self.size, option(self.stop_at_error, ", stop_at_error"))
    }

    /// Says what follows for `batches` from these options.
    fn describe<B>(self, batches: Dataset<B>) -> Dataset<B> {
        let size = self.size.max(1) as u64;
        let count =
            move |len: u64| if self.drop_remainder { len / size } else { len.div_ceil(size) };
        if self.stop_at_error { batches } else { batches.counting(count).divisible() }
    }
}

impl From<usize> for Batching {
    fn from(size: usize) -> Self {
        Self::of(size)
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Joins consecutive elements into batches, as their type's [`Batchable`] says.
    ///
    /// An error in the input is passed on at once and costs only its own element: the partial
    /// batch is kept and filled. Straight after [`parse`](Dataset::parse), records are parsed
    /// directly into the batch.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let pairs = Dataset::range(0..3).map(|n| (n, n % 2 == 0)).batch(3);
    /// let (numbers, is_even) = pairs.iter().next().unwrap()?;
    /// assert_eq!(numbers.as_slice(), [0, 1, 2]);
    /// assert_eq!(is_even.as_slice(), [true, false, true]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn batch(self, size: impl Into<Batching>) -> Dataset<T::Batch>
    where
        T: Batchable,
    {
        let batching = size.into();
        let element = self.outline.element().batched(batching.known_size());
        let batches = match self.plan.batched(batching) {
            Some(fused) => {
                let last = self.outline.labels_backwards().find(|&label| label != "ignore_errors");
                let name = Some(format!("{} + batch", kind_of(last.unwrap_or_default())).into());
                let stage = Stage { name, ..Stage::labelled(batching.label("batch")) };
                batching.describe(self.followed_by(stage, |_| fused.into()))
            }
            None => T::batches(self, batching),
        };
        batches.giving(element)
    }

    /// As [`batch`](Self::batch), into vectors, for elements of any type.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let groups: Result<Vec<_>> = Dataset::from_iter("abc".chars()).batch_vec(2).iter().collect();
    /// assert_eq!(groups?, [vec!['a', 'b'], vec!['c']]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn batch_vec(self, size: impl Into<Batching>) -> Dataset<Vec<T>> {
        self.group_as("batch", size.into())
    }

    /// The groups for a batching stage of this `kind`.
    pub(crate) fn group_as(self, kind: &str, batching: Batching) -> Dataset<Vec<T>> {
        batching.describe(self.stage(batching.label(kind), |input| Group { input, batching }))
    }
}

struct Group<T> {
    input: Dataset<T>,
    batching: Batching,
}

impl<T: Send + 'static> Plan<Vec<T>> for Group<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Vec<T>>>> {
        let (grouper, start) = Grouper::open(self.batching, start)?;
        Ok(Box::new(Grouping { input: self.input.open(pass, start), grouper }))
    }
}

struct Grouping<T> {
    input: Input<T>,
    grouper: Grouper<T>,
}

impl<T: Send> Cursor<Vec<T>> for Grouping<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Vec<T>> {
        if self.grouper.is_stopped()
            || !ready!(self.input.poll_ready(cx, self.grouper.demand(want)))?
        {
            return self.grouper.finish();
        }
        give(self.grouper.absorb(self.input.take_marked(usize::MAX)))
    }
}

/// Collects elements into groups. It anchors wherever it holds none.
pub(super) struct Grouper<T> {
    batching: Batching,
    partial: Vec<T>,
    /// Empty while no origin is known.
    origins: Vec<Origin>,
    /// The position of the next output.
    next: Position,
    weight: usize,
    is_stopped: bool,
}

impl<T> Grouper<T> {
    /// A grouper for `start`, and where its input must start.
    pub(super) fn open(batching: Batching, start: &Position) -> Result<(Self, Position)> {
        positive("the batch size", batching.size)?;
        let ([], [input]) = start.anchor_or([])?;
        let (partial, origins, next) = Default::default();
        Ok((Self { batching, partial, origins, next, weight: 0, is_stopped: false }, input))
    }

    /// The position of a group whose first element has this one.
    pub(super) fn anchor(input: Position) -> Position {
        Position::anchored([], [input])
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    pub(super) fn is_empty(&self) -> bool {
        self.partial.is_empty()
    }

    /// The elements that `want` more groups take.
    fn demand(&self, want: usize) -> usize {
        want.saturating_mul(self.batching.size).saturating_sub(self.partial.len())
    }

    /// Takes in a marked chunk, and gives its errors and the groups that it completes.
    pub(super) fn absorb<G: From<Vec<T>>>(&mut self, mut input: Chunk<T>) -> Chunk<G> {
        let (input_start, len) = (input.start.take().unwrap_or_default(), input.len());
        if self.partial.is_empty() {
            self.next = Self::anchor(input_start.clone());
        }
        self.weight = input.weight;
        let weight = self.weight.saturating_mul(self.batching.size);
        let mut output = Chunk::new().starting_at(self.next.clone()).weighing(weight);
        // How much input and output there had been when the last group was completed.
        let mut last_clean = None;
        let is_plain = !input.has_origins() && self.origins.is_empty();
        while !self.is_stopped
            && let Some((element, origin)) = input.pop()
        {
            match element {
                Ok(value) => self.add(value, origin, input.len()),
                Err(error) => {
                    self.is_stopped = self.batching.stop_at_error && error.notice().is_none();
                    output.push(Err(error), origin);
                }
            }
            if is_plain && !self.is_stopped {
                input.move_good(&mut self.partial, self.batching.size);
            }
            if self.partial.len() == self.batching.size {
                output.push(
                    Ok(take(&mut self.partial).into()),
                    Origin::of_batch(take(&mut self.origins)),
                );
                last_clean = Some((len - input.len(), output.len()));
            }
        }
        self.next = match last_clean {
            Some((used, given)) => {
                Self::anchor(input_start.after(used)).after(output.len() - given)
            }
            None => take(&mut self.next).after(output.len()),
        };
        output
    }

    #[inline]
    fn add(&mut self, value: T, origin: Origin, more_at_hand: usize) {
        if self.partial.is_empty() {
            let expected = self.batching.size.min(more_at_hand + 1);
            self.partial.reserve_exact(expected);
            self.origins.reserve_exact(if origin.is_known() { expected } else { 0 });
        }
        if origin.is_known() {
            self.origins.resize(self.partial.len(), Origin::default());
            self.origins.push(origin);
        }
        self.partial.push(value);
    }

    /// The last group, and after that the end.
    pub(super) fn finish<G: From<Vec<T>>>(&mut self) -> Polled<G> {
        if self.partial.is_empty() || self.batching.drop_remainder {
            return end();
        }
        let mut output =
            Chunk::new().starting_at(self.next.clone()).weighing(self.weight * self.partial.len());
        output.push(Ok(take(&mut self.partial).into()), Origin::of_batch(take(&mut self.origins)));
        give(output)
    }
}
