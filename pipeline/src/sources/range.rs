//! `range` and `counter`.

use std::task::Context;

use feedrace_ops::{ElementSpec, Result, error};

use super::seek;
use crate::ranks::Rank;
use crate::stage::{Chunk, Cursor, Pass, Plan, Polled, Position, end, give};
use crate::{Cardinality, Dataset};

const WEIGHT: usize = size_of::<i64>();

impl Dataset<i64> {
    /// The integers of a range.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// assert_eq!(Dataset::range(2..5).iter().collect::<Result<Vec<_>>>()?, [2, 3, 4]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn range(range: std::ops::Range<i64>) -> Self {
        Self::range_by(range.start, range.end, 1)
    }

    /// The integers from `start` in steps of `step`, which may be negative, short of `stop`.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// assert_eq!(Dataset::range_by(9, 0, -4).iter().collect::<Result<Vec<_>>>()?, [9, 5, 1]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn range_by(start: i64, stop: i64, step: i64) -> Self {
        let distance = if (stop > start) == (step > 0) { stop.abs_diff(start) } else { 0 };
        let len = distance.div_ceil(step.unsigned_abs().max(1));
        let range = Self::counting_from(
            format!("range({start}, {stop}, {step})"),
            Range { start, step, len },
        );
        match step {
            0 => range.failing(error!(InvalidArgument, "a range's step must not be 0")),
            _ => range.having(Cardinality::Finite(len)),
        }
    }

    /// The integers from `start` in steps of `step`, for as far as an `i64` goes.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// assert_eq!(Dataset::counter(5, -5).take(3).iter().collect::<Result<Vec<_>>>()?, [5, 0, -5]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn counter(start: i64, step: i64) -> Self {
        let room = start.abs_diff(if step < 0 { i64::MIN } else { i64::MAX });
        let len =
            room.checked_div(step.unsigned_abs()).map_or(u64::MAX, |steps| steps.saturating_add(1));
        let mut counter =
            Self::counting_from(format!("counter({start}, {step})"), Range { start, step, len });
        counter.outline.whole.is_endless = true;
        counter.having(Cardinality::Infinite)
    }

    fn counting_from(label: String, range: Range) -> Self {
        Self::source(label, range).divisible().giving(ElementSpec::scalar::<i64>())
    }
}

struct Range {
    start: i64,
    step: i64,
    len: u64,
}

impl Plan<i64> for Range {
    fn open(&self, pass: &Pass, at: &mut Position) -> Result<Box<dyn Cursor<i64>>> {
        let rank = pass.rank_to_deal_for().unwrap_or(Rank::ONLY);
        let start = self.start.wrapping_add(self.step.wrapping_mul(rank.index as i64));
        let (step, len) = (self.step.wrapping_mul(rank.count as i64), rank.dealt_of(self.len));
        Ok(Box::new(Counting { start, step, indices: seek(at, len)?..len }))
    }
}

struct Counting {
    start: i64,
    step: i64,
    indices: std::ops::Range<u64>,
}

impl Cursor<i64> for Counting {
    fn poll_chunk(&mut self, _: &mut Context<'_>, want: usize) -> Polled<i64> {
        let Self { start, step, ref mut indices } = *self;
        let len =
            (want.clamp(1, Chunk::<i64>::full_len(WEIGHT)) as u64).min(indices.end - indices.start);
        let first = indices.start;
        indices.start += len;
        // Each value is in range, so any wrapping on the way cancels out.
        let value = |index: u64| Ok(start.wrapping_add(step.wrapping_mul(index as i64)));
        if len == 0 {
            end()
        } else {
            give(Chunk::from_iter((first..first + len).map(value)).weighing(WEIGHT))
        }
    }
}
