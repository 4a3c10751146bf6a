//! Places in a stage's output from which it can resume.

use std::sync::Arc;

use feedrace_ops::{Error, Result, error};
use serde::{Deserialize, Serialize};

/// An anchor to reopen a stage at, and a count of elements to discard after it.
///
/// The default is the start of a pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    anchor: Option<Arc<Anchor>>,
    skip: u64,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Anchor {
    state: Vec<u64>,
    inputs: Vec<Position>,
    #[serde(default, with = "base64_text")]
    snapshot: Vec<u8>,
}

/// Keeps a snapshot compact in JSON, where bytes would be a list of numbers.
mod base64_text {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl Position {
    /// The place at which a stage has this state, and its inputs are at these positions.
    pub fn anchored(state: impl Into<Vec<u64>>, inputs: impl Into<Vec<Self>>) -> Self {
        Self::at(Anchor { state: state.into(), inputs: inputs.into(), snapshot: Vec::new() })
    }

    /// As [`anchored`](Self::anchored), for a stage whose state is more than a few numbers.
    pub fn snapshotted(snapshot: Vec<u8>, inputs: impl Into<Vec<Self>>) -> Self {
        Self::at(Anchor { state: Vec::new(), inputs: inputs.into(), snapshot })
    }

    fn at(anchor: Anchor) -> Self {
        Self { anchor: Some(anchor.into()), skip: 0 }
    }

    /// The snapshot that the anchor was made of, if there is an anchor.
    pub fn snapshot(&self) -> Option<&[u8]> {
        self.anchor.as_ref().map(|anchor| anchor.snapshot.as_slice())
    }

    /// The position `count` elements later.
    #[must_use]
    pub fn after(self, count: usize) -> Self {
        Self { skip: self.skip.saturating_add(count as u64), ..self }
    }

    /// The state and the input positions that the anchor was made of, if there is one.
    pub fn anchor(&self) -> Option<(&[u64], &[Self])> {
        self.anchor.as_ref().map(|anchor| (anchor.state.as_slice(), anchor.inputs.as_slice()))
    }

    /// The parts of an anchor of known size, or `initial` and fresh inputs if there is none.
    pub fn anchor_or<const N: usize, const M: usize>(
        &self,
        mut initial: [u64; N],
    ) -> Result<([u64; N], [Self; M])> {
        let inputs = self.restore(&mut initial)?;
        Ok((initial, inputs))
    }

    /// As [`anchor_or`](Self::anchor_or), for a state whose size is known only at run time.
    pub fn restore<const M: usize>(&self, state: &mut [u64]) -> Result<[Self; M]> {
        self.restore_all(state, M)?.try_into().map_err(|_| Self::misfit())
    }

    /// As [`restore`](Self::restore), for any number of inputs.
    pub fn restore_all(&self, state: &mut [u64], inputs: usize) -> Result<Vec<Self>> {
        match self.anchor() {
            None => Ok(vec![Self::default(); inputs]),
            Some((saved, positions)) if (saved.len(), positions.len()) == (state.len(), inputs) => {
                state.copy_from_slice(saved);
                Ok(positions.into())
            }
            Some(_) => Err(Self::misfit()),
        }
    }

    /// Takes the count to discard, for a stage that can pass over elements without making them.
    pub fn take_skip(&mut self) -> u64 {
        std::mem::take(&mut self.skip)
    }

    /// How many anchors lie within each other.
    pub(crate) fn depth(&self) -> usize {
        let inputs = self.anchor().map(|(_, inputs)| inputs.iter().map(Self::depth));
        inputs.map_or(0, |depths| 1 + depths.max().unwrap_or(0))
    }

    /// A count from an anchor, unless it is one that no pass reaches and that could overflow.
    pub(crate) fn counter(count: u64) -> Result<u64> {
        if count < u64::MAX / 2 { Ok(count) } else { Err(Self::misfit()) }
    }

    /// The error for a position that this pipeline cannot have been at.
    pub(crate) fn misfit() -> Error {
        error!(Checkpoint, "the checkpoint does not fit: the pipeline or its data have changed")
    }
}
