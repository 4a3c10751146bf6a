//! `repeat`.

use std::task::{Context, ready};

use feedrace_ops::Result;

use crate::stage::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, end, give};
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
            (Some(count), _) => rounds.counting(move |len| len.saturating_mul(count)),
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

impl<T: Send + 'static> Cursor<T> for Repeating<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        if self.count.is_some_and(|count| self.round >= count) {
            return end();
        }
        if ready!(self.input.poll_ready(cx, want))? {
            let start =
                Position::anchored([self.round, self.is_fruitful.into()], [self.input.position()]);
            let chunk = self.input.take(usize::MAX);
            self.is_fruitful = self.is_fruitful || chunk.count_good() > 0;
            return give(chunk.starting_at(start));
        }
        if self.count.is_none() && !self.is_fruitful {
            return end();
        }
        (self.round, self.is_fruitful) = (self.round.wrapping_add(1), false);
        self.input = self.dataset.open(&self.pass.nested(self.round, 1), Position::default());
        give(Chunk::new())
    }
}
