//! What the two caches share: reading the input, and keeping it only if the pass was whole.

use std::task::{Context, ready};

use feedrace_ops::{Error, ErrorKind, Result};

use crate::ranks::Rank;
use crate::stage::{Chunk, Cursor, Input, Origin, Pass, Polled, Position, end, give};
use crate::{Cardinality, Dataset};

/// Where the elements of a pass go. Dropping it keeps nothing.
pub(super) trait Keeper<E>: Send + Sized {
    /// Tells that the next element is the first of a chunk.
    fn begin_chunk(&mut self, _input: Position, _weight: usize) {}

    fn keep(&mut self, element: &Result<E>, origin: &Origin) -> Result<()>;

    /// Tells that the input has ended.
    fn complete(self) -> Result<()>;
}

/// For a cursor that never has a keeper.
impl<E> Keeper<E> for ! {
    fn keep(&mut self, _: &Result<E>, _: &Origin) -> Result<()> {
        *self
    }

    fn complete(self) -> Result<()> {
        self
    }
}

/// Passes on its input, with each element's index in its positions.
pub(super) struct Filling<E, K> {
    pub(super) input: Input<E>,
    pub(super) index: u64,
    /// Goes into positions, and says what the input is.
    pub(super) kind: u64,
    pub(super) keeper: Option<K>,
}

impl<E: Send, K: Keeper<E>> Cursor<E> for Filling<E, K> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<E> {
        if !ready!(self.input.poll_ready(cx, want))? {
            self.keeper.take().map(K::complete).transpose()?;
            return end();
        }
        let input_start = self.input.position();
        let start = Position::anchored([self.index, self.kind], [input_start.clone()]);
        let mut chunk = self.input.take(usize::MAX);
        self.index = Position::counter(self.index)? + chunk.len() as u64;
        self.keeper.take_if(|_| chunk.iter().any(|element| element.as_ref().is_err_and(may_pass)));
        let Some(keeper) = &mut self.keeper else { return give(chunk.starting_at(start)) };
        keeper.begin_chunk(input_start, chunk.weight);
        let mut kept = Chunk::with_capacity(chunk.len()).starting_at(start).weighing(chunk.weight);
        while let Some((element, origin)) = chunk.pop() {
            keeper.keep(&element, &origin)?;
            kept.push(element, origin);
        }
        give(kept)
    }
}

/// Whether another pass might not meet this error.
fn may_pass(error: &Error) -> bool {
    let cause = error.cause().map(|cause| cause as &dyn std::error::Error);
    let mut causes = std::iter::successors(cause, |&cause| cause.source());
    matches!(error.kind(), ErrorKind::Io | ErrorKind::NoFiles | ErrorKind::Cancelled)
        || causes.any(|cause| cause.is::<std::io::Error>())
}

/// The pass in which a cache opens `input`, and whether that gives the elements that it is for.
///
/// They are not if this rank is standing in for another, or if they never end.
pub(super) fn input_pass<T>(input: &Dataset<T>, pass: &Pass) -> (Pass, bool) {
    let own: Option<Rank> = input.outline.whole.rank;
    let pass = if own.is_some() { pass.in_epoch(0) } else { pass.undivided().in_epoch(0) };
    let is_own = pass.share().is_none_or(|share| Some(share.rank) == own);
    let ends = match input.cardinality() {
        Cardinality::Unknown => !input.is_endless(),
        known => known != Cardinality::Infinite,
    };
    (pass, is_own && ends)
}
