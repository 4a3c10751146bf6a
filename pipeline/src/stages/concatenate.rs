//! `concatenate`.

use std::sync::Arc;
use std::task::{Context, ready};

use feedrace_ops::Result;

use crate::Dataset;
use crate::stage::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, at_most, end, give};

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
        // A chain of many stays flat, and so do its checkpoints.
        let parts = |first: Self| first.plan.parts().map_or_else(|| vec![first.clone()], Vec::from);
        self.stage(label, |first| Concatenate([parts(first), vec![other.clone()]].concat().into()))
            .joining(&other)
            .divisible()
            .having(cardinality)
            .giving(element)
    }
}

struct Concatenate<T>(Arc<[Dataset<T>]>);

impl<T: Send + 'static> Plan<T> for Concatenate<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let ([index, len], [start]) = start.anchor_or([0, self.0.len() as u64])?;
        if len != self.0.len() as u64 {
            return Err(Position::misfit());
        }
        let (parts, index) = (self.0.clone(), at_most(index));
        let input = parts.get(index).ok_or_else(Position::misfit)?.open(&pass.branch(index), start);
        Ok(Box::new(Concatenating { input, parts, index, pass: pass.clone() }))
    }

    fn parts(&self) -> Option<&[Dataset<T>]> {
        Some(&self.0)
    }
}

struct Concatenating<T> {
    input: Input<T>,
    parts: Arc<[Dataset<T>]>,
    index: usize,
    pass: Pass,
}

impl<T: Send + 'static> Cursor<T> for Concatenating<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        if ready!(self.input.poll_ready(cx, want))? {
            let state = [self.index, self.parts.len()].map(|number| number as u64);
            let start = Position::anchored(state, [self.input.position()]);
            return give(self.input.take(usize::MAX).starting_at(start));
        }
        let Some(next) = self.parts.get(self.index + 1) else { return end() };
        self.index += 1;
        self.input = next.open(&self.pass.branch(self.index), Position::default());
        give(Chunk::new())
    }
}
