//! Spaces out anchors that take time for each of many inputs, so that each serves as many elements.

use super::Chunk;

pub(crate) struct Spacing {
    /// The elements given since the last anchor.
    unanchored: usize,
}

impl Spacing {
    /// The first anchor is due at once.
    pub(crate) fn new() -> Self {
        Self { unanchored: usize::MAX }
    }

    pub(crate) fn is_due(&self, inputs: usize) -> bool {
        self.unanchored >= inputs
    }

    /// Counts a chunk that is given out, with its anchor if it has one.
    pub(crate) fn note<T>(&mut self, chunk: &Chunk<T>) {
        self.unanchored = chunk.len() + if chunk.start.is_some() { 0 } else { self.unanchored };
    }
}
