//! `skip`.

use std::task::{Context, ready};

use feedrace_ops::Result;

use crate::Dataset;
use crate::stage::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, end, give};

impl<T: Send + 'static> Dataset<T> {
    /// Leaves out the first `count` elements. Errors among them pass through and do not count.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// assert_eq!(Dataset::range(0..5).skip(3).iter().collect::<Result<Vec<_>>>()?, [3, 4]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn skip(self, count: u64) -> Self {
        self.selecting(format!("skip({count})"), |input| Skip { input, count })
    }
}

struct Skip<T> {
    input: Dataset<T>,
    count: u64,
}

impl<T: Send + 'static> Plan<T> for Skip<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let ([left], [start]) = start.anchor_or([self.count])?;
        Ok(Box::new(Skipping { input: self.input.open(pass, start), left }))
    }
}

struct Skipping<T> {
    input: Input<T>,
    left: u64,
}

impl<T: Send> Cursor<T> for Skipping<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        let left = usize::try_from(self.left).unwrap_or(usize::MAX);
        if !ready!(
            self.input.poll_ready(cx, if want == 0 { 0 } else { want.saturating_add(left) })
        )? {
            return end();
        }
        let start = Position::anchored([self.left], [self.input.position()]);
        if left == 0 {
            return give(self.input.take(usize::MAX).starting_at(start));
        }
        let mut errors = Chunk::new().starting_at(start);
        while self.left > 0
            && let Some((element, origin)) = self.input.pop()
        {
            match element {
                Ok(_) => self.left -= 1,
                Err(error) => errors.push(Err(error), origin),
            }
        }
        give(errors)
    }
}
