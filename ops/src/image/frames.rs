//! Finding the frames of a batch that are the same.

use std::hash::{Hash, Hasher};

use crate::Error;

/// Compressed data differs everywhere, so a few of its bytes make a good hash.
const HASHED_BYTES: usize = 32;

/// An encoded image as the key of a map.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Encoded<'a>(pub(super) &'a [u8]);

impl Hash for Encoded<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let len = self.0.len();
        state.write_usize(len);
        for end in [len / 2, len] {
            state.write(&self.0[end.saturating_sub(HASHED_BYTES)..end]);
        }
    }
}

/// Says which of `count` frames is at fault.
pub(super) fn in_frame(index: usize, count: usize) -> impl FnOnce(Error) -> Error {
    move |error| if count > 1 { error.context(format_args!("image {index}")) } else { error }
}
