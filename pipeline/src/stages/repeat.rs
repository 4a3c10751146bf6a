//! `repeat`.

use std::task::{Context, Poll, ready};

use feedrace_ops::Result;

use crate::stage::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, give_filled};
use crate::{Cardinality, Dataset};

impl<T: Send + 'static> Dataset<T> {
    /// Goes through this dataset `count` times, or for ever if that is `None`.
    ///
    /// A shuffle before this draws a new order each time. Repeating for ever ends after a round
    /// that gives no good element.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let twice: Result<Vec<_>> = Dataset::range(0..2).repeat(2).iter().collect();
    /// assert_eq!(twice?, [0, 1, 0, 1]);
    /// assert_eq!(Dataset::range(0..2).repeat(None).take(7).iter().count(), 7);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn repeat(self, count: impl Into<Option<u64>>) -> Self {
        let count = count.into();
        let label = count.map_or("repeat()".into(), |count| format!("repeat({count})"));
        let round = self.cardinality();
        let mut rounds =
            self.stage(label, |input| Repeat { input, count }).keeping_all().divisible();
        match (count, round) {
            (Some(0), _) | (_, Cardinality::Finite(0)) => rounds.having(Cardinality::Finite(0)),
            (Some(count), _) => rounds.blind().counting(move |len| len.saturating_mul(count)),
            (None, _) => {
                let whole = &mut rounds.outline.whole;
                (whole.is_endless, whole.round_len) = (true, Some(round.finite().unwrap_or(0)));
                // A dataset of unknown length may be empty.
                rounds.having(if round == Cardinality::Unknown {
                    round
                } else {
                    Cardinality::Infinite
                })
            }
        }
    }
}

struct Repeat<T> {
    input: Dataset<T>,
    count: Option<u64>,
}

impl<T: Send + 'static> Plan<T> for Repeat<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let ([round, is_fruitful], [start]) = start.anchor_or([0, 0])?;
        Ok(Box::new(Repeating {
            input: self.input.open(&pass.nested(round, 1), start),
            dataset: self.input.clone(),
            count: self.count,
            pass: pass.clone(),
            round,
            is_fruitful: is_fruitful != 0,
        }))
    }
}

struct Repeating<T> {
    input: Input<T>,
    dataset: Dataset<T>,
    count: Option<u64>,
    pass: Pass,
    round: u64,
    /// Whether this round has given a good element.
    is_fruitful: bool,
}

impl<T: Send + 'static> Repeating<T> {
    /// Joins short rounds in one chunk. Gives `false` after the last round.
    fn poll_fill(
        &mut self,
        cx: &mut Context<'_>,
        want: usize,
        chunk: &mut Chunk<T>,
    ) -> Poll<Result<bool>> {
        // Empty rounds count too, so that they cannot hold the thread.
        for _ in 0..Chunk::<T>::full_len(0) {
            if self.count.is_some_and(|count| self.round >= count) {
                return Poll::Ready(Ok(false));
            } else if ready!(self.input.poll_ready(cx, want.saturating_sub(chunk.len())))? {
                if chunk.is_empty() {
                    let state = [self.round, self.is_fruitful.into()];
                    chunk.start = Some(Position::anchored(state, [self.input.position()]));
                }
                let is_fruitful = self.is_fruitful || self.input.buffer().count_good() > 0;
                if !chunk.gather(self.input.buffer()) {
                    break;
                }
                self.is_fruitful = is_fruitful;
                if !chunk.is_short() || chunk.len() >= want {
                    break;
                }
            } else if self.count.is_none() && !self.is_fruitful {
                return Poll::Ready(Ok(false));
            } else {
                (self.round, self.is_fruitful) = (self.round.wrapping_add(1), false);
                self.append_rounds(want, chunk);
                self.input =
                    self.dataset.open(&self.pass.nested(self.round, 1), Position::default());
            }
        }
        Poll::Ready(Ok(true))
    }

    /// Spares the opening of a pass for each round of `from_tensors`. The chunk must be anchored.
    fn append_rounds(&mut self, want: usize, chunk: &mut Chunk<T>) {
        while (1..want).contains(&chunk.len())
            && chunk.is_short()
            && self.count.is_none_or(|count| self.round < count)
            && self.pass.division().is_none()
            && self.dataset.plan.append_pass(chunk)
        {
            self.round = self.round.wrapping_add(1);
        }
    }
}

impl<T: Send + 'static> Cursor<T> for Repeating<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        let mut chunk = Chunk::new();
        let filled = self.poll_fill(cx, want, &mut chunk);
        give_filled(chunk, filled)
    }
}
