//! Runs of elements, as stages pass them on.

use std::collections::VecDeque;
use std::fmt;
use std::mem::take;

use feedrace_ops::Result;

use super::{Origin, Pass, Position, is_notice, weigh};

/// A stage that could go on adding ready elements to a chunk stops at this.
const FULL_BYTES: usize = 512 << 10;
/// Or at this, if their size is not known.
const FULL_LEN: usize = 4096;
/// The most elements of a chunk that are weighed.
const WEIGHED: usize = 3;

/// Consecutive elements, with errors in their places and the origin of each.
pub struct Chunk<T> {
    items: VecDeque<Result<T>>,
    /// One for each item, or none at all while no origin is known.
    origins: VecDeque<Origin>,
    /// Roughly the bytes that one element holds, or zero if that is not known.
    pub(crate) weight: usize,
    pub(crate) start: Option<Position>,
}

impl<T> Chunk<T> {
    /// An empty chunk.
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty chunk with room for `capacity` elements.
    pub fn with_capacity(capacity: usize) -> Self {
        let items = VecDeque::with_capacity(capacity);
        Self { items, origins: VecDeque::new(), weight: 0, start: None }
    }

    /// Marks the position from which this stage would give these elements again.
    #[must_use]
    pub fn starting_at(self, start: Position) -> Self {
        Self { start: Some(start), ..self }
    }

    /// The number of elements, failed ones too.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Appends an element.
    #[inline(always)]
    pub fn push(&mut self, element: Result<T>, origin: Origin) {
        if !self.origins.is_empty() {
            self.origins.push_back(origin);
        } else if origin.is_known() {
            self.push_first_origin(origin);
        }
        self.items.push_back(element);
    }

    #[cold]
    fn push_first_origin(&mut self, origin: Origin) {
        self.origins.reserve_exact(self.items.capacity());
        self.origins.resize(self.items.len(), Origin::default());
        self.origins.push_back(origin);
    }

    /// Removes the first element.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<(Result<T>, Origin)> {
        Some((self.items.pop_front()?, self.origins.pop_front().unwrap_or_default()))
    }

    /// The element at `index`, if there is one and it is good.
    #[inline(always)]
    pub(crate) fn peek(&self, index: usize) -> Option<&T> {
        self.items.get(index)?.as_ref().ok()
    }

    pub(crate) fn weighing(self, weight: usize) -> Self {
        Self { weight, ..self }
    }

    /// Takes the weight from a few elements, if their type is known.
    #[inline]
    pub(crate) fn reweigh(&mut self)
    where
        T: 'static,
    {
        let spread = (0..self.len()).step_by(self.len() / WEIGHED + 1);
        let weights = spread.filter_map(|index| weigh(self.peek(index)?));
        let (count, sum) = weights.fold((0, 0), |(count, sum), weight| (count + 1, sum + weight));
        self.weight = usize::checked_div(sum, count).unwrap_or(self.weight);
    }

    pub(crate) fn bytes(&self) -> usize {
        let weight = if self.weight == 0 { size_of::<T>() } else { self.weight };
        weight.saturating_mul(self.len())
    }

    /// How many elements of this weight make a chunk that is worth no further filling.
    pub(crate) fn full_len(weight: usize) -> usize {
        if weight == 0 {
            FULL_LEN
        } else {
            FULL_BYTES.div_ceil(weight.saturating_add(size_of::<Result<T>>()))
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Result<T>> {
        self.items.iter()
    }

    pub(crate) fn has_origins(&self) -> bool {
        !self.origins.is_empty()
    }

    /// The same chunk, with another value for each good element.
    pub(crate) fn map<U>(self, mut f: impl FnMut(T) -> U) -> Chunk<U> {
        self.map_results(|element| element.map(&mut f))
    }

    #[inline]
    pub(crate) fn map_results<U>(self, f: impl FnMut(Result<T>) -> Result<U>) -> Chunk<U> {
        let Self { items, origins, weight, start } = self;
        let items: Vec<_> = Vec::from(items).into_iter().map(f).collect();
        Chunk { items: items.into(), origins, weight, start }
    }

    /// As [`map`](Self::map), for an `f` that can fail. Its errors are given their places.
    #[inline]
    pub(crate) fn try_map<U>(mut self, pass: &Pass, mut f: impl FnMut(T) -> Result<U>) -> Chunk<U> {
        let origins = take(&mut self.origins);
        let mut places = origins.iter();
        let mapped = self.map_results(|element| {
            let origin = places.next();
            f(element?).map_err(|error| pass.locate(error, origin.unwrap_or(&Origin::default())))
        });
        Chunk { origins, ..mapped }
    }

    /// Appends what `f` makes of the first `count` elements of `input`. Neither may have origins.
    #[inline(always)]
    pub(crate) fn extend_from<S>(
        &mut self,
        input: &mut Chunk<S>,
        count: usize,
        f: impl FnMut(Result<S>) -> Option<Result<T>>,
    ) {
        debug_assert!(!self.has_origins() && !input.has_origins());
        // A vector is filled faster than a ring.
        let mut items = Vec::from(take(&mut self.items));
        items.extend(input.items.drain(..count).filter_map(f));
        self.items = items.into();
    }

    /// Moves good elements from the front to `values` until it has `len`. There must be no origins.
    #[inline]
    pub(crate) fn move_good(&mut self, values: &mut Vec<T>, len: usize) {
        let wanted = self.items.iter().take(len - values.len());
        let count = wanted.take_while(|item| item.is_ok()).count();
        values.reserve(count);
        values.extend(self.items.drain(..count).flatten());
    }

    pub(crate) fn count_good(&self) -> usize {
        self.items.iter().filter(|item| item.is_ok()).count()
    }

    /// Splits off up to `count` elements from the front.
    pub(crate) fn take_front(&mut self, count: usize) -> Self {
        let (items, origins) = if count >= self.len() {
            (take(&mut self.items), take(&mut self.origins))
        } else {
            let origins = count.min(self.origins.len());
            (self.items.drain(..count).collect(), self.origins.drain(..origins).collect())
        };
        let start = self.start.clone();
        self.start = start.clone().map(|start| start.after(items.len()));
        Self { items, origins, weight: self.weight, start }
    }

    /// Removes the first element if it is a good one that passes `test`.
    pub(crate) fn pop_if(&mut self, test: impl FnOnce(&T) -> bool) -> Option<T> {
        self.items.front()?.as_ref().is_ok_and(test).then(|| self.pop()?.0.ok())?
    }

    /// Removes the first element if it is a notice.
    #[inline]
    pub(crate) fn pop_notice<U>(&mut self) -> Option<(Result<U>, Origin)> {
        let (notice, origin) = is_notice(self.items.front()?).then(|| self.pop())??;
        Some((Err(notice.err()?), origin))
    }

    /// Moves up to `count` elements from the front of `other`, with the notices among them, and
    /// counts the elements.
    #[inline]
    pub(crate) fn take_from(&mut self, other: &mut Self, count: usize) -> usize {
        self.weight = self.weight.max(other.weight);
        let mut moved = 0;
        while moved < count
            && let Some((element, origin)) = other.pop()
        {
            moved += usize::from(!is_notice(&element));
            self.push(element, origin);
        }
        moved
    }

    /// Whether it is too short to be worth a hand-off, if more elements are ready.
    pub(crate) fn is_short(&self) -> bool {
        self.len() < Self::full_len(self.weight) / 4
    }

    /// Moves all elements of `other`, and says so, unless that would mean copying a long chunk.
    pub(crate) fn gather(&mut self, other: &mut Self) -> bool {
        if self.is_empty() {
            *self = Self { start: self.start.take(), ..other.take_front(usize::MAX) };
        } else if other.is_short() {
            self.take_from(other, usize::MAX);
        }
        other.is_empty()
    }

    /// Gives this origin to those of the last `count` elements that have none.
    #[inline]
    pub(crate) fn inherit(&mut self, count: usize, origin: &Origin) {
        if origin.is_known() {
            self.origins.resize(self.items.len(), Origin::default());
            let last = self.origins.iter_mut().rev().take(count);
            last.filter(|own| !own.is_known()).for_each(|own| own.clone_from(origin));
        }
    }
}

impl<T> Default for Chunk<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> FromIterator<Result<T>> for Chunk<T> {
    fn from_iter<I: IntoIterator<Item = Result<T>>>(elements: I) -> Self {
        Self { items: elements.into_iter().collect(), ..Self::new() }
    }
}

impl<T> fmt::Debug for Chunk<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunk").field("len", &self.len()).finish_non_exhaustive()
    }
}
