//! `shuffle`: a sliding buffer.
//!
//! Draws depend only on their number, so resuming needs no buffer contents. It reopens the input
//! at or before the oldest element held, with gaps standing in for everything earlier, and replays
//! the draws. By the checkpoint's position, all the gaps have left the buffer again.

use std::collections::VecDeque;
use std::mem::replace;
use std::task::{Context, Poll, ready};

use feedrace_ops::Result;
use feedrace_ops::memory::prefetch_line;

use crate::Dataset;
use crate::amount::positive;
use crate::exec::discard;
use crate::random::{below, mix};
use crate::stage::{
    Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, end, give, unbounded,
};

/// Anchors kept for each buffer's length of input. More would shorten a replay very little.
const MARKS_PER_BUFFER: usize = 8;
/// Slots are rarely in cache, so each is fetched this many draws before its turn.
const DRAWS_AHEAD: u64 = 24;

impl<T: Send + 'static> Dataset<T> {
    /// Gives elements in random order, each drawn from a buffer of the next `buffer_size`.
    ///
    /// The order depends only on `seed` and the [epoch](Self::epoch). A buffer as large as the
    /// dataset gives a uniform shuffle. Errors are shuffled along with the elements.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let mut order: Vec<_> = Dataset::range(0..10).shuffle(10, 7).iter().collect::<Result<_>>()?;
    /// assert!(!order.is_sorted());
    /// order.sort();
    /// assert!(order.into_iter().eq(0..10));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn shuffle(self, buffer_size: usize, seed: u64) -> Self {
        self.shuffling(format!("shuffle({buffer_size}, {seed})"), buffer_size, seed, Pass::key)
            .counting_epochs()
    }

    /// As [`shuffle`](Self::shuffle), with the same draws in every epoch and every round of a
    /// `repeat`.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let twice = Dataset::range(0..50).shuffle_once(50, 7).repeat(2);
    /// let order = twice.iter().collect::<Result<Vec<_>>>()?;
    /// assert!(order[..50] == order[50..] && !order[..50].is_sorted());
    /// # Result::<()>::Ok(())
    /// ```
    pub fn shuffle_once(self, buffer_size: usize, seed: u64) -> Self {
        self.shuffling(format!("shuffle({buffer_size}, {seed}, once)"), buffer_size, seed, |_| 0)
    }

    fn shuffling(self, label: String, size: usize, seed: u64, pass_key: fn(&Pass) -> u64) -> Self {
        let key = self.outline.random_key("shuffle", seed);
        self.mapping(label, |input| Shuffle { input, size, key, pass_key }).keeping_all()
    }
}

struct Shuffle<T> {
    input: Dataset<T>,
    size: usize,
    key: u64,
    pass_key: fn(&Pass) -> u64,
}

impl<T: Send + 'static> Plan<T> for Shuffle<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let size = positive("the shuffle buffer's size", self.size)?;
        let ([read], [input_start]) = start.anchor_or([0])?;
        let gaps = read.min(size as u64);
        let mut slots = Vec::new();
        slots.try_reserve(gaps as usize).map_err(|_| Position::misfit())?;
        slots.extend((0..gaps).map(|_| Slot { held: None, arrival: read }));
        let drawn = read - gaps;
        let resume_at = Position::counter(drawn.saturating_add(start.take_skip()))?;
        Ok(Box::new(Shuffling {
            marks: VecDeque::new(),
            input: self.input.open(&pass.holding_records(true), input_start),
            size,
            key: mix(self.key, (self.pass_key)(pass)),
            slots,
            read,
            drawn,
            resume_at,
            trimmed_at: drawn,
            weight: 0,
        }))
    }
}

#[repr(align(64))]
struct Slot<T> {
    /// Or a gap, while resuming.
    held: Option<(Result<T>, Origin)>,
    /// The element's number in the input.
    arrival: u64,
}

struct Shuffling<T> {
    input: Input<T>,
    size: usize,
    key: u64,
    slots: Vec<Slot<T>>,
    read: u64,
    drawn: u64,
    /// Draws before this one are replayed and discarded.
    resume_at: u64,
    /// Anchors by the elements read before them. The first precedes everything in the buffer.
    marks: VecDeque<(u64, Position)>,
    trimmed_at: u64,
    weight: usize,
}

impl<T: 'static> Shuffling<T> {
    /// The position of the next element to be given out.
    fn position(&mut self) -> Position {
        if self.drawn - self.trimmed_at >= self.size as u64 {
            self.trimmed_at = self.drawn;
            let oldest = self.slots.iter().map(|slot| slot.arrival).min().unwrap_or(self.read);
            let usable = self.marks.partition_point(|&(read, _)| read <= oldest);
            self.marks.drain(..usable - 1);
        }
        let (read, anchor) = &self.marks[0];
        let drawn_by_then = read.saturating_sub(self.size as u64);
        anchor.clone().after((self.drawn.max(self.resume_at) - drawn_by_then) as usize)
    }

    fn mark(&mut self) {
        let spacing = (self.size / MARKS_PER_BUFFER) as u64;
        if self.marks.back().is_none_or(|(last, _)| self.read - last > spacing) {
            self.marks
                .push_back((self.read, Position::anchored([self.read], [self.input.position()])));
        }
    }

    /// Draws one element into `chunk`, and puts `next` in its place.
    #[inline]
    fn draw(&mut self, next: Option<Slot<T>>, chunk: &mut Chunk<T>) -> Result<()> {
        let coming = &self.slots[below(self.key, self.drawn + DRAWS_AHEAD, self.slots.len())];
        prefetch_line(coming);
        let index = below(self.key, self.drawn, self.slots.len());
        let slot = match next {
            Some(next) => replace(&mut self.slots[index], next),
            None => self.slots.swap_remove(index),
        };
        if self.drawn >= self.resume_at {
            let (element, origin) = slot.held.ok_or_else(Position::misfit)?;
            chunk.push(element, origin);
        } else if let Some((Ok(replayed), _)) = slot.held {
            discard(replayed);
        }
        self.drawn += 1;
        Ok(())
    }
}

impl<T: Send + 'static> Cursor<T> for Shuffling<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        let has_input = ready!(self.input.poll_ready(cx, unbounded(want)))?;
        if !has_input && self.slots.is_empty() {
            return if self.drawn < self.resume_at {
                Poll::Ready(Err(Position::misfit()))
            } else {
                end()
            };
        }
        let len = match has_input {
            true => self.input.buffered(),
            false => Chunk::<T>::full_len(self.weight).min(self.slots.len()),
        };
        self.mark();
        let mut chunk = Chunk::with_capacity(len).starting_at(self.position());
        if has_input {
            self.weight = self.input.buffer().weight;
        }
        for _ in 0..len {
            let next = self.input.pop().map(|held| Slot { held: Some(held), arrival: self.read });
            self.read += u64::from(has_input);
            match next {
                Some(slot) if self.slots.len() < self.size => self.slots.push(slot),
                next => self.draw(next, &mut chunk)?,
            }
        }
        give(chunk.weighing(self.weight))
    }
}
