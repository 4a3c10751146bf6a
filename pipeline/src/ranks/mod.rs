//! Dividing a dataset among the ranks of a training run.
//!
//! `for_rank` puts a [`Share`] in the pass. Stages that are divisible hand it on to their inputs,
//! so that a source reads only its part. Before any other stage it stops, and that stage's
//! elements are dealt out in turn.

mod census;
mod even;
mod for_rank;
mod layout;
mod share;
mod takeover;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use layout::Part;
pub(crate) use share::Share;

/// One of several consumers of a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Rank {
    pub(crate) index: u64,
    pub(crate) count: u64,
}

impl Rank {
    pub(crate) const ONLY: Self = Self { index: 0, count: 1 };

    /// The rank `turns` places further on.
    pub(crate) fn turned(self, turns: u64) -> Self {
        Self { index: (self.index + turns % self.count) % self.count, ..self }
    }

    /// How many of `len` elements it is dealt.
    pub(crate) fn dealt_of(self, len: u64) -> u64 {
        len.saturating_sub(self.index).div_ceil(self.count.max(1))
    }

    /// Whether these are the ranks of one run, in order.
    pub(crate) fn are_all(ranks: &[Self]) -> bool {
        let count = ranks.len() as u64;
        count > 0 && ranks.iter().copied().eq((0..count).map(|index| Self { index, count }))
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.index, self.count)
    }
}
