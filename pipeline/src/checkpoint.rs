//! Where a consumer has got to.

use feedrace_ops::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::stage::Position;

const VERSION: u32 = 1;

/// The place of a consumer in a dataset. It holds positions and no elements, so it is small.
///
/// Store it with any serde format, and give it to [`Dataset::resume`](crate::Dataset::resume), in
/// any process and with any number of threads. Resuming replays a stretch of the input, so
/// closures must give the same results again.
///
/// ```
/// use feedrace::{Checkpoint, Dataset};
///
/// let dataset = Dataset::range(0..100).shuffle(10, 42);
/// let mut elements = dataset.iter();
/// elements.nth(30);
/// let saved = serde_json::to_string(&elements.checkpoint()?).unwrap();
///
/// let checkpoint: Checkpoint = serde_json::from_str(&saved).unwrap();
/// let resumed = dataset.resume_iter(&checkpoint)?;
/// assert!(resumed.map(Result::unwrap).eq(elements.map(Result::unwrap)));
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    version: u32,
    stages: Vec<String>,
    epoch: u64,
    position: Position,
}

impl Checkpoint {
    pub(crate) fn new(stages: Vec<String>, epoch: u64, position: Position) -> Self {
        Self { version: VERSION, stages, epoch, position }
    }

    /// The epoch of the pass that it was taken in.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The position, if it belongs to a pipeline of these stages.
    pub(crate) fn position_in(&self, stages: &[String]) -> Result<Position> {
        let version = self.version;
        ensure!(
            version == VERSION,
            Checkpoint,
            "checkpoint version {version} needs a newer feedrace"
        );
        ensure!(
            self.stages == stages,
            Checkpoint,
            "the checkpoint is from another pipeline: {}, where this is {}",
            self.stages.join("."),
            stages.join(".")
        );
        Ok(self.position.clone())
    }
}
