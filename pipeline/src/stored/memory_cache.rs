//! `cache`: keeps handles to the elements, and clones the elements on the pool.

use std::sync::{Arc, OnceLock};
use std::task::Context;

use feedrace_ops::Result;

use super::filling::{Filling, Keeper, input_pass};
use super::names::{Names, Sources};
use crate::Dataset;
use crate::stage::{Chunk, Cursor, Origin, Pass, Plan, Polled, Position, end, give};
use crate::stages::Map;

impl<T: Clone + Send + Sync + 'static> Dataset<T> {
    /// Keeps the elements in memory, so that later passes need not make them again.
    ///
    /// The first pass that reads the input from its start to its end fills the cache, unless it
    /// meets an I/O error. Other failed elements keep their places. The input is always that of
    /// epoch 0, so shuffle after this and not before.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    ///
    /// use feedrace::prelude::*;
    ///
    /// static CALLS: AtomicU64 = AtomicU64::new(0);
    /// let costly = Dataset::range(0..5).inspect(|_| _ = CALLS.fetch_add(1, Relaxed));
    /// assert_eq!(costly.cache().repeat(3).iter().count(), 15);
    /// assert_eq!(CALLS.load(Relaxed), 5);
    /// ```
    pub fn cache(self) -> Self {
        let element = self.outline.element().clone();
        self.unlisted(None, |input| Map::new(input, |element| Ok(Arc::new(element))))
            .stage("cache", |input| Cache { input, contents: Arc::default() })
            .counting(|len| len)
            .finished_by(|element| Ok(Arc::unwrap_or_clone(element)))
            .giving(element)
    }
}

struct Contents<T> {
    elements: Vec<Result<Arc<T>>>,
    origins: Vec<Origin>,
    names: Vec<String>,
    /// Positions of the input by their index, with which a process that has no cache resumes.
    marks: Vec<(usize, Position)>,
    weight: usize,
}

struct Cache<T> {
    input: Dataset<Arc<T>>,
    contents: Arc<OnceLock<Arc<Contents<T>>>>,
}

impl<T: Send + Sync + 'static> Plan<Arc<T>> for Cache<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Arc<T>>>> {
        let ([index, kind], [input_start]) = start.anchor_or([0, 0])?;
        let (pass, is_cacheable) = input_pass(&self.input, pass);
        if let Some(contents) = self.contents.get().filter(|_| is_cacheable).cloned() {
            let next = usize::try_from(index.saturating_add(start.take_skip())).ok();
            let next = next.filter(|&next| next <= contents.elements.len());
            let sources = Sources::new(&contents.names, &pass);
            return Ok(Box::new(Recalling {
                next: next.ok_or_else(Position::misfit)?,
                contents,
                sources,
            }));
        }
        let keeper = (is_cacheable && index == 0).then(|| {
            let (elements, origins, names, marks) = Default::default();
            let contents = Contents { elements, origins, names, marks, weight: 0 };
            Collector {
                contents,
                names: Names::default(),
                cache: self.contents.clone(),
                pass: pass.clone(),
            }
        });
        let input = self.input.open(&pass.holding_records(true), input_start);
        Ok(Box::new(Filling { input, index, kind, keeper }))
    }
}

/// More marks would shorten a replay very little.
const ELEMENTS_PER_MARK: usize = 256;

struct Collector<T> {
    contents: Contents<T>,
    names: Names,
    cache: Arc<OnceLock<Arc<Contents<T>>>>,
    pass: Pass,
}

impl<T: Send + Sync> Keeper<Arc<T>> for Collector<T> {
    fn begin_chunk(&mut self, input: Position, weight: usize) {
        let Contents { elements, marks, .. } = &mut self.contents;
        if marks.last().is_none_or(|(last, _)| elements.len() - last >= ELEMENTS_PER_MARK) {
            marks.push((elements.len(), input));
        }
        self.contents.weight = weight;
    }

    #[inline]
    fn keep(&mut self, element: &Result<Arc<T>>, origin: &Origin) -> Result<()> {
        let Contents { elements, origins, .. } = &mut self.contents;
        if origin.is_known() {
            origins.resize(elements.len(), Origin::default());
            origins.push(self.names.detach(origin, &self.pass));
        }
        elements.push(element.clone());
        Ok(())
    }

    fn complete(self) -> Result<()> {
        // Another pass may have been first, with the same elements.
        self.cache.get_or_init(|| Arc::new(Contents { names: self.names.names, ..self.contents }));
        Ok(())
    }
}

struct Recalling<T> {
    contents: Arc<Contents<T>>,
    sources: Sources,
    next: usize,
}

impl<T: Send + Sync> Cursor<Arc<T>> for Recalling<T> {
    fn poll_chunk(&mut self, _: &mut Context<'_>, want: usize) -> Polled<Arc<T>> {
        let Contents { elements, origins, marks, weight, .. } = &*self.contents;
        let len = want.clamp(1, Chunk::<T>::full_len(*weight)).min(elements.len() - self.next);
        if len == 0 {
            return end();
        }
        let (marked, input) = &marks[marks.partition_point(|mark| mark.0 <= self.next) - 1];
        let start =
            Position::anchored([*marked as u64, 0], [input.clone()]).after(self.next - marked);
        let mut chunk = Chunk::with_capacity(len).starting_at(start).weighing(*weight);
        for (element, index) in elements[self.next..][..len].iter().zip(self.next..) {
            let origin = origins.get(index).map(|origin| self.sources.attach(origin));
            chunk.push(element.clone(), origin.unwrap_or_default());
        }
        self.next += len;
        give(chunk)
    }
}
