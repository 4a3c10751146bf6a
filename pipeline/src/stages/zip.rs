//! `zip`.

use std::task::{Context, ready};

use feedrace_ops::{ElementSpec, Result, ensure};

use crate::Dataset;
use crate::outline::Whole;
use crate::stage::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, end, give};

impl<T: Send + 'static> Dataset<T> {
    /// Pairs the elements of two datasets, until either ends. A failed one costs its partner too.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let pairs = Dataset::from_iter(["a", "b"]).zip(Dataset::range(5..9));
    /// assert_eq!(pairs.iter().collect::<Result<Vec<_>>>()?, [("a", 5), ("b", 6)]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn zip<U: Send + 'static>(self, other: Dataset<U>) -> Dataset<(T, U)> {
        let cardinality = self.cardinality().min(other.cardinality());
        let is_endless = self.outline.whole.is_endless && other.outline.whole.is_endless;
        let parts = vec![self.outline.element().clone(), other.outline.element().clone()];
        let label = format!("zip({})", other.description());
        let check = check_shares(&self.outline.whole, &other.outline.whole);
        let pairs =
            self.stage(label, |left| Zip(left, other.clone())).joining(&other).provided(check);
        let pairs = pairs.having(cardinality).giving(ElementSpec::Tuple(parts));
        if is_endless { pairs } else { pairs.ending() }
    }
}

/// Files are divided by their own bytes, so no other dataset's share lines up with theirs.
fn check_shares(left: &Whole, right: &Whole) -> Result<()> {
    let has_files = !left.listings.is_empty() || !right.listings.is_empty();
    ensure!(
        !(left.rank.is_some() && right.rank.is_some() && has_files),
        InvalidArgument,
        "a rank's shares of different files do not pair up; put `for_rank` after the `zip`"
    );
    Ok(())
}

struct Zip<T, U>(Dataset<T>, Dataset<U>);

impl<T: Send + 'static, U: Send + 'static> Plan<(T, U)> for Zip<T, U> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<(T, U)>>> {
        let ([], [left, right]) = start.anchor_or([])?;
        let (left, right) = (self.0.open(pass, left), self.1.open(&pass.branch(1), right));
        Ok(Box::new(Zipping { left, right, has_ended: false }))
    }
}

struct Zipping<T, U> {
    left: Input<T>,
    right: Input<U>,
    has_ended: bool,
}

impl<T, U> Zipping<T, U> {
    /// Takes one notice or pair, and says whether there was one.
    #[inline]
    fn pair(&mut self, pairs: &mut Chunk<(T, U)>) -> bool {
        let (left, right) = (self.left.buffer(), self.right.buffer());
        if left.is_empty() {
            return false;
        } else if let Some((notice, origin)) = left.pop_notice().or_else(|| right.pop_notice()) {
            pairs.push(notice, origin);
            return true;
        }
        let Some(((right, right_origin), (left, origin))) =
            right.pop().and_then(|right| Some((right, left.pop()?)))
        else {
            return false;
        };
        match (left, right) {
            (Ok(left), Ok(right)) => {
                pairs.push(Ok((left, right)), if origin.is_known() { origin } else { right_origin })
            }
            (left, right) => {
                let errors = [(left.err(), origin), (right.err(), right_origin)];
                let errors = errors.into_iter().filter_map(|(error, at)| Some((error?, at)));
                errors.for_each(|(error, origin)| pairs.push(Err(error), origin));
            }
        }
        true
    }
}

impl<T: Send, U: Send> Cursor<(T, U)> for Zipping<T, U> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<(T, U)> {
        if self.has_ended {
            return end();
        }
        // Both are polled before either is waited for, so that they work side by side.
        let (left, right) = (self.left.poll_ready(cx, want), self.right.poll_ready(cx, want));
        if !ready!(left)? {
            return end();
        }
        let start = Position::anchored([], [self.left.position(), self.right.position()]);
        let weight = self.left.buffer().weight + self.right.buffer().weight;
        let len = self.left.buffered().min(self.right.buffered());
        let mut pairs = Chunk::with_capacity(len).starting_at(start).weighing(weight);
        while self.pair(&mut pairs) {}
        if pairs.is_empty() {
            // Only the right one can have ended, but a failure of the left in that place is told.
            self.has_ended = !ready!(right)?;
            if let Some((Err(error), origin)) = self.left.pop() {
                pairs.push(Err(error), origin);
            }
        }
        give(pairs)
    }
}
