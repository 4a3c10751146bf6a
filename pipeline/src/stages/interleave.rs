//! `interleave` and `flat_map`.
//!
//! An anchor holds the input's position at the oldest dataset still open, and the number and
//! position of each open one. Resuming walks the input from there, and reopens those.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use feedrace_ops::{Result, ensure};

use super::map::Map;
use crate::amount::positive;
use crate::outline::Paths;
use crate::sources::Listing;
use crate::stage::{
    Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, Spacing, give_filled, unbounded,
};
use crate::{Amount, Dataset};

/// The same on every machine, because it decides the order.
const AUTO_WIDTH: usize = 8;
const MAX_WIDTH: usize = 1 << 16;
/// An endless list of files ends once it has given nothing for this many rounds, and for at least
/// `FEWEST_BARREN` files. A shuffle hides one file for that long once in 10¹⁴ times.
const BARREN_ROUNDS: usize = 32;
const FEWEST_BARREN: usize = 1000;

impl<T: Send + 'static> Dataset<T> {
    /// Makes a dataset of each element, and takes one element from each of `width` in turn.
    ///
    /// They are all read in parallel, along with the next few, and the order is that of tf.data's
    /// `interleave`. `Auto` is 8.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let mixed = Dataset::range(1..4).interleave(2, |n| Dataset::range(10 * n..10 * n + 2));
    /// assert_eq!(mixed.iter().collect::<Result<Vec<_>>>()?, [10, 20, 11, 21, 30, 31]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn interleave<U: Send + 'static>(
        self,
        width: impl Into<Amount>,
        f: impl Fn(T) -> Dataset<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.interleave_blocks(width, 1, f)
    }

    /// As [`interleave`](Self::interleave), taking `block` elements at each turn.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let mixed = Dataset::range(1..3).interleave_blocks(2, 2, |n| Dataset::from_iter([n; 3]));
    /// assert_eq!(mixed.iter().collect::<Result<Vec<_>>>()?, [1, 1, 2, 2, 1, 2]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn interleave_blocks<U: Send + 'static>(
        self,
        width: impl Into<Amount>,
        block: usize,
        f: impl Fn(T) -> Dataset<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let width = width.into().or(AUTO_WIDTH);
        self.unlisted(None, |input| Map::new(input, move |element| Ok(f(element))))
            .stage(format!("interleave({width}, {block})"), |input| Interleave {
                input,
                width,
                block,
            })
            .divisible()
            .blind()
            .counting_epochs()
    }

    /// Makes a dataset of each element, and reads them one after another.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let flat = Dataset::range(1..4).flat_map(|n| Dataset::range(0..n));
    /// assert_eq!(flat.iter().collect::<Result<Vec<_>>>()?, [0, 0, 1, 0, 1, 2]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn flat_map<U: Send + 'static>(
        self,
        f: impl Fn(T) -> Dataset<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let mut flat = self.interleave(1, f);
        flat.outline.stage.name = Some("flat_map".into());
        flat
    }
}

struct Interleave<U> {
    input: Dataset<Dataset<U>>,
    width: usize,
    block: usize,
}

impl<U: Send + 'static> Plan<U> for Interleave<U> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<U>>> {
        let width = positive("the interleave width", self.width)?;
        ensure!(
            width <= MAX_WIDTH,
            InvalidArgument,
            "an interleave width of {width} is over {MAX_WIDTH}"
        );
        let block = positive("the interleave block", self.block)?;
        let saved = Saved::read(start, width, block).ok_or_else(Position::misfit)?;
        let outline = &self.input.outline;
        let (outer, inner) = pass.divide_nested(outline);
        Ok(Box::new(Interleaving {
            input: self.input.open(&outer, saved.input),
            pass: inner.branch(1),
            files: (outline.stage.paths != Paths::None)
                .then(|| outline.whole.listings.last().cloned())
                .flatten(),
            block,
            slots: (0..width).map(|_| None).collect(),
            open: 0,
            turn: saved.turn,
            used: saved.used,
            upcoming: VecDeque::new(),
            pulled: saved.oldest,
            placed: saved.placed,
            to_reopen: saved.open,
            spacing: Spacing::new(),
            barren: outline.whole.is_endless.then_some(0),
        }))
    }
}

/// An anchor's content. Its numbers are `turn`, `used`, `placed`, and then the slot and the number
/// of each open dataset, oldest first. Its positions are the input's and then theirs.
#[derive(Default)]
struct Saved {
    turn: usize,
    used: usize,
    placed: u64,
    oldest: u64,
    input: Position,
    /// Slot, number and position.
    open: VecDeque<(usize, u64, Position)>,
}

impl Saved {
    fn read(start: &Position, width: usize, block: usize) -> Option<Self> {
        let Some((state, positions)) = start.anchor() else { return Some(Self::default()) };
        let (&[turn, used, placed], pairs) = state.split_first_chunk()?;
        let (input, inner) = positions.split_first()?;
        let (pairs, _) = pairs.as_chunks::<2>();
        let is_sound = turn < width as u64
            && used < block as u64
            && Position::counter(placed).is_ok()
            && pairs.len() == inner.len()
            && pairs.iter().all(|&[slot, number]| slot < width as u64 && number < placed);
        let open = pairs
            .iter()
            .zip(inner)
            .map(|(&[slot, number], at)| (slot as usize, number, at.clone()));
        is_sound.then(|| Self {
            turn: turn as usize,
            used: used as usize,
            placed,
            oldest: pairs.first().map_or(placed, |&[_, number]| number),
            input: input.clone(),
            open: open.collect(),
        })
    }
}

/// An element of the input, with its number and its place there.
struct Numbered<I> {
    number: u64,
    position: Position,
    origin: Origin,
    inner: I,
}

type Unopened<U> = Numbered<Result<Dataset<U>>>;
type Opened<U> = Numbered<Result<Input<U>>>;

struct Interleaving<U> {
    input: Input<Dataset<U>>,
    pass: Pass,
    /// What the input lists, if its elements are files.
    files: Option<Arc<Listing>>,
    block: usize,
    slots: Vec<Option<Numbered<Input<U>>>>,
    open: usize,
    turn: usize,
    /// The elements given in this turn.
    used: usize,
    /// Opened early, so that they are ready when a slot comes free.
    upcoming: VecDeque<Opened<U>>,
    /// How many elements of the input have been pulled, and how many have left `upcoming`.
    pulled: u64,
    placed: u64,
    to_reopen: VecDeque<(usize, u64, Position)>,
    spacing: Spacing,
    /// For an endless input, the datasets that have ended since the last element.
    barren: Option<usize>,
}

impl<U: Send + 'static> Interleaving<U> {
    fn poll_pull(
        &mut self,
        cx: &mut Context<'_>,
        want: usize,
    ) -> Poll<Result<Option<Unopened<U>>>> {
        // Files are opened even before they are needed, which gives them a head start.
        let want = if self.files.is_some() { usize::MAX } else { unbounded(want) };
        ready!(self.input.poll_ready(cx, want))?;
        let (number, position) = (self.pulled, self.input.position());
        let pulled =
            self.input.pop().map(|(inner, origin)| Numbered { number, position, origin, inner });
        self.pulled += u64::from(pulled.is_some());
        Poll::Ready(Ok(pulled))
    }

    fn open_at(&self, dataset: Unopened<U>, start: Position) -> Opened<U> {
        let Numbered { number, position, origin, inner } = dataset;
        let pass = self.pass.nested(number, self.slots.len()).turned(number);
        let inner = inner.map(|dataset| dataset.open(&pass, start));
        Numbered { number, position, origin, inner }
    }

    /// Puts a dataset in a slot, or gives back the error that the input had in its place.
    fn place(&mut self, slot: usize, next: Opened<U>) -> Option<(Result<U>, Origin)> {
        let Numbered { number, position, origin, inner } = next;
        match inner {
            Ok(inner) => {
                let replaced =
                    self.slots[slot].replace(Numbered { number, position, origin, inner });
                self.open += usize::from(replaced.is_none());
                None
            }
            Err(error) => Some((Err(error), origin)),
        }
    }

    fn poll_reopen(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        while self.pulled < self.placed {
            let dataset = ready!(self.poll_pull(cx, 1))?.ok_or_else(Position::misfit)?;
            let saved = self.to_reopen.pop_front_if(|(_, number, _)| *number == dataset.number);
            if let Some((slot, _, start)) = saved
                && self.place(slot, self.open_at(dataset, start)).is_some()
            {
                return Poll::Ready(Err(Position::misfit()));
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Opens datasets for the free slots, and a few more. Ready once the input has no more.
    fn poll_open_upcoming(&mut self, cx: &mut Context<'_>, want: usize) -> Poll<Result<()>> {
        let free = self.slots.len() - self.open;
        let mut input = Poll::Pending;
        let objects_ahead =
            self.files.as_ref().map_or(0, |files| files.objects_ahead(self.slots.len()));
        let ahead = self.pass.depth().div_ceil(2).max(objects_ahead);
        while input.is_pending() && self.upcoming.len() < free + ahead {
            match self.poll_pull(cx, want) {
                Poll::Ready(Ok(Some(next))) => {
                    self.upcoming.push_back(self.open_at(next, Position::default()))
                }
                Poll::Ready(ended) => input = Poll::Ready(ended.map(drop)),
                Poll::Pending => break,
            }
        }
        for (place, next) in self.upcoming.iter_mut().enumerate() {
            // Whatever this finds is found again on the dataset's turn.
            let want = if place < free { want } else { 0 };
            _ = next.inner.as_mut().map(|inner| inner.poll_ready(cx, want));
        }
        input
    }

    fn anchor(&self) -> Position {
        let slots = self.slots.iter().enumerate();
        let mut open: Vec<_> =
            slots.filter_map(|(slot, open)| Some((slot, open.as_ref()?))).collect();
        open.sort_unstable_by_key(|(_, open)| open.number);
        let oldest = open.first().map(|(_, open)| &open.position);
        let oldest = oldest.or(self.upcoming.front().map(|next| &next.position));

        let mut state = vec![self.turn as u64, self.used as u64, self.placed];
        let mut positions = vec![oldest.cloned().unwrap_or_else(|| self.input.position())];
        for (slot, open) in open {
            state.extend([slot as u64, open.number]);
            positions.push(open.inner.position());
        }
        Position::anchored(state, positions)
    }

    #[inline]
    fn end_turn(&mut self) {
        self.used = 0;
        self.turn = if self.turn + 1 == self.slots.len() { 0 } else { self.turn + 1 };
    }

    /// Counts a dataset that has ended, as all do at once on a rank whose share is empty.
    fn has_given_up(&mut self) -> bool {
        let files = self.files.as_ref().and_then(|files| files.len());
        let (Some(barren), Some(files)) = (&mut self.barren, files) else { return false };
        *barren += 1;
        *barren > FEWEST_BARREN.max(BARREN_ROUNDS * files) + self.slots.len()
    }

    /// Takes turns until `chunk` is full. Gives `false` at the end of all datasets.
    fn poll_fill(
        &mut self,
        cx: &mut Context<'_>,
        want: usize,
        chunk: &mut Chunk<U>,
    ) -> Poll<Result<bool>> {
        // Turns that give nothing count too, so that endless empty datasets cannot hold the thread.
        let (mut idle_turns, has_turns) = (0, self.slots.len() > 1);
        while chunk.len() + idle_turns < Chunk::<U>::full_len(chunk.weight).min(want.max(1)) {
            if let Some(Numbered { inner, origin, .. }) = &mut self.slots[self.turn] {
                if ready!(inner.poll_ready(cx, want))? {
                    let before = chunk.len();
                    if has_turns {
                        self.used += chunk.take_from(inner.buffer(), self.block - self.used);
                    } else if !chunk.gather(inner.buffer()) {
                        break;
                    }
                    chunk.inherit(chunk.len() - before, origin);
                    if self.used == self.block {
                        self.end_turn();
                    } else if !has_turns && !chunk.is_short() {
                        break;
                    }
                    continue;
                }
                self.slots[self.turn] = None;
                self.open -= 1;
                self.end_turn();
                if chunk.is_empty() && self.has_given_up() {
                    return Poll::Ready(Ok(false));
                }
            } else if let Some(next) = self.upcoming.pop_front() {
                self.placed += 1;
                self.place(self.turn, next)
                    .into_iter()
                    .for_each(|(error, origin)| chunk.push(error, origin));
            } else {
                let input = self.poll_open_upcoming(cx, want);
                if self.upcoming.is_empty() {
                    ready!(input)?;
                    if self.open == 0 {
                        return Poll::Ready(Ok(false));
                    }
                    self.end_turn();
                }
            }
            idle_turns += 1;
        }
        Poll::Ready(Ok(true))
    }
}

impl<U: Send + 'static> Cursor<U> for Interleaving<U> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<U> {
        ready!(self.poll_reopen(cx))?;
        // An input knows its best position only once it has given something.
        if self.poll_open_upcoming(cx, want).is_pending() && self.pulled == 0 {
            return Poll::Pending;
        }
        let mut chunk = Chunk::new();
        let anchor = self.spacing.is_due(self.open).then(|| self.anchor());
        let filled = self.poll_fill(cx, want, &mut chunk);
        if !chunk.is_empty() {
            chunk.start = anchor;
            self.spacing.note(&chunk);
            self.barren = self.barren.map(|_| 0);
        }
        give_filled(chunk, filled)
    }
}
