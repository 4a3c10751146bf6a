//! Elements that are already in memory.

use std::ops::Range;
use std::sync::Arc;
use std::task::Context;

use feedrace_ops::Result;

use super::seek;
use crate::exec::catch;
use crate::stage::{Chunk, Cursor, Origin, Pass, Place, Plan, Polled, Position, end, give, weigh};
use crate::{Cardinality, Dataset};

/// Elements may be large, and each in a chunk is a copy.
const CHUNK_LEN: usize = 256;

/// Keeps the elements, and gives clones of them in every pass.
///
/// ```
/// use feedrace::prelude::*;
///
/// let words = Dataset::from_iter(["mill", "race"]);
/// assert_eq!(words.iter().collect::<Result<Vec<_>>>()?, ["mill", "race"]);
/// # Result::<()>::Ok(())
/// ```
impl<T: Clone + Send + Sync + 'static> FromIterator<T> for Dataset<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        let elements: Arc<[T]> = elements.into_iter().collect();
        let len = elements.len() as u64;
        Self::source(format!("collection({len})"), Collection(elements))
            .having(Cardinality::Finite(len))
    }
}

impl<T: Clone + Send + Sync + 'static> Dataset<T> {
    /// One element, of any type.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let pairs = Dataset::from_tensors(Dense::from_iter([1_i64, 2])).repeat(3);
    /// assert_eq!(pairs.batch(3).get_single_element()?.shape(), [3, 2]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn from_tensors(element: T) -> Self {
        Self::from_iter([element])
    }
}

struct Collection<T>(Arc<[T]>);

impl<T: Clone + Send + Sync + 'static> Plan<T> for Collection<T> {
    fn open(&self, _: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let next = seek(start, self.0.len() as u64)? as usize;
        Ok(Box::new(Cloning { elements: self.0.clone(), next }))
    }

    fn append_pass(&self, chunk: &mut Chunk<T>) -> bool {
        let is_few = self.0.len() <= CHUNK_LEN;
        is_few.then(|| push_clones(chunk, &self.0, 0..self.0.len())).is_some()
    }
}

struct Cloning<T> {
    elements: Arc<[T]>,
    next: usize,
}

impl<T: Clone + Send + Sync + 'static> Cursor<T> for Cloning<T> {
    fn poll_chunk(&mut self, _: &mut Context<'_>, want: usize) -> Polled<T> {
        let weight = self.elements.get(self.next).and_then(weigh).unwrap_or(0);
        let most = Chunk::<T>::full_len(weight).min(CHUNK_LEN);
        let len = want.clamp(1, most).min(self.elements.len() - self.next);
        let mut chunk = Chunk::with_capacity(len).weighing(weight);
        push_clones(&mut chunk, &self.elements, self.next..self.next + len);
        self.next += len;
        if len == 0 { end() } else { give(chunk) }
    }
}

#[inline]
fn push_clones<T: Clone>(chunk: &mut Chunk<T>, elements: &[T], indices: Range<usize>) {
    for index in indices {
        chunk.push(catch(|| Ok(elements[index].clone())), Origin(Place::Item(index as u64)));
    }
}
