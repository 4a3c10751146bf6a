//! `take`.

use std::task::{Context, ready};

use feedrace_ops::Result;

use crate::Dataset;
use crate::stage::{Cursor, Input, Pass, Plan, Polled, Position, end, give};

impl<T: Send + 'static> Dataset<T> {
    /// Ends after `count` elements. Errors pass through and do not count.
    ///
    /// Earlier stages are told the count, so a `map` before this does not run ahead of it.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// assert_eq!(Dataset::range(0..100).take(2).iter().collect::<Result<Vec<_>>>()?, [0, 1]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn take(self, count: u64) -> Self {
        self.selecting(format!("take({count})"), |input| Take { input, count })
    }
}

struct Take<T> {
    input: Dataset<T>,
    count: u64,
}

impl<T: Send + 'static> Plan<T> for Take<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let ([left], [start]) = start.anchor_or([self.count])?;
        Ok(Box::new(Taking { input: self.input.open(pass, start), left }))
    }
}

struct Taking<T> {
    input: Input<T>,
    left: u64,
}

impl<T: Send> Cursor<T> for Taking<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        let left = usize::try_from(self.left).unwrap_or(usize::MAX);
        if left == 0 || !ready!(self.input.poll_ready(cx, want.min(left)))? {
            return end();
        }
        let start = Position::anchored([self.left], [self.input.position()]);
        let chunk = self.input.take(left);
        self.left -= chunk.count_good() as u64;
        give(chunk.starting_at(start))
    }
}
