//! `unique`. What it has seen is not in a checkpoint, so resuming replays its pass.

use std::hash::Hash;
use std::task::{Context, ready};

use feedrace_ops::Result;
use foldhash::HashSet;

use super::map::Map;
use crate::Dataset;
use crate::exec::catch;
use crate::stage::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, end, give, unbounded};

impl<T: Send + 'static> Dataset<T> {
    /// Leaves out elements that have come before in this pass. It keeps a copy of each.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let letters: Result<String> = Dataset::from_iter("feedrace".chars()).unique().iter().collect();
    /// assert_eq!(letters?, "fedrac");
    /// # Result::<()>::Ok(())
    /// ```
    pub fn unique(self) -> Self
    where
        T: Clone + Eq + Hash,
    {
        self.unique_by(T::clone)
    }

    /// Leaves out elements whose key has come before in this pass. It keeps only the keys.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let firsts: Result<Vec<_>> = Dataset::range(5..30).unique_by(|n| n / 10).iter().collect();
    /// assert_eq!(firsts?, [5, 10, 20]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn unique_by<K: Eq + Hash + Send + 'static>(
        self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Self {
        let element = self.outline.element().clone();
        self.unlisted(None, |input| Map::new(input, move |element| Ok((key(&element), element))))
            .stage("unique", Unique)
            .giving(element)
    }
}

struct Unique<K, T>(Dataset<(K, T)>);

impl<K: Eq + Hash + Send + 'static, T: Send + 'static> Plan<T> for Unique<K, T> {
    fn open(&self, pass: &Pass, _: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let input = self.0.open(&pass.holding_records(true), Position::default());
        Ok(Box::new(Sifting { input, seen: HashSet::default() }))
    }
}

struct Sifting<K, T> {
    input: Input<(K, T)>,
    seen: HashSet<K>,
}

impl<K: Eq + Hash + Send, T: Send> Cursor<T> for Sifting<K, T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        if !ready!(self.input.poll_ready(cx, unbounded(want)))? {
            return end();
        }
        let mut fresh = Chunk::new().weighing(self.input.buffer().weight);
        while let Some((keyed, origin)) = self.input.pop() {
            let sift = |(key, element)| catch(|| Ok(self.seen.insert(key).then_some(element)));
            let element = keyed.and_then(sift);
            if let Some(element) = element.transpose() {
                fresh.push(element, origin);
            }
        }
        give(fresh)
    }
}
