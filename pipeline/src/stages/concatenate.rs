//! `concatenate`.

use std::task::{Context, ready};

use feedrace_ops::Result;

use crate::Dataset;
use crate::stage::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, end, give};

impl<T: Send + 'static> Dataset<T> {
    /// Gives the elements of `other` after these.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let both = Dataset::range(0..2).concatenate(Dataset::range(7..9));
    /// assert_eq!(both.iter().collect::<Result<Vec<_>>>()?, [0, 1, 7, 8]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn concatenate(self, other: Self) -> Self {
        let cardinality = self.cardinality().plus(other.cardinality());
        let element = self.outline.element().common(other.outline.element());
        let label = format!("concatenate({})", other.description());
        self.stage(label, |first| Concatenate([first, other.clone()]))
            .joining(&other)
            .divisible()
            .having(cardinality)
            .giving(element)
    }
}

struct Concatenate<T>([Dataset<T>; 2]);

impl<T: Send + 'static> Plan<T> for Concatenate<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let ([is_second], [start]) = start.anchor_or([0])?;
        let which = usize::from(is_second != 0);
        Ok(Box::new(Concatenating {
            input: self.0[which].open(&pass.branch(which), start),
            second: (which == 0).then(|| (self.0[1].clone(), pass.branch(1))),
        }))
    }
}

struct Concatenating<T> {
    input: Input<T>,
    /// Until it is opened.
    second: Option<(Dataset<T>, Pass)>,
}

impl<T: Send + 'static> Cursor<T> for Concatenating<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        if ready!(self.input.poll_ready(cx, want))? {
            let start = Position::anchored([self.second.is_none().into()], [self.input.position()]);
            return give(self.input.take(usize::MAX).starting_at(start));
        }
        let Some((second, pass)) = self.second.take() else { return end() };
        self.input = second.open(&pass, Position::default());
        give(Chunk::new())
    }
}
