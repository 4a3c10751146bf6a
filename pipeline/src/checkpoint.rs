//! Where a consumer has got to.

use feedrace_ops::{Result, ensure, error};
use serde::{Deserialize, Serialize};

use crate::outline::Outline;
use crate::ranks::Rank;
use crate::report::Counts;
use crate::sources::Summary;
use crate::stage::Position;

const VERSION: u32 = 1;
/// Each anchor takes three levels of JSON, of which `serde_json` reads 128.
const DEEPEST: usize = 38;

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
    #[serde(default)]
    files: Vec<Summary>,
    #[serde(default)]
    counts: Counts,
    /// Absent without ranks, and from a merged checkpoint.
    #[serde(default)]
    rank: Option<Rank>,
    #[serde(default)]
    inherited: Vec<Inherited>,
}

/// How far one consumer has got.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub(crate) position: Position,
    pub(crate) counts: Counts,
    /// The passes of an earlier run's ranks, which this consumer is finishing in place of its own.
    pub(crate) inherited: Vec<Inherited>,
}

pub(crate) type Inherited = (Rank, Progress);

impl Checkpoint {
    pub(crate) fn new(outline: &Outline, epoch: u64, progress: Progress) -> Result<Self> {
        let Progress { position, counts, inherited } = progress;
        ensure!(
            position.depth() <= DEEPEST,
            Limit,
            "cannot checkpoint: over {DEEPEST} stages in a row have a state of their own"
        );
        let files = outline.whole.listings.iter().map(|listing| listing.last_summary());
        let (stages, rank) = (outline.labels(), outline.whole.rank);
        let files = files.collect::<Result<_>>()?;
        Ok(Self { version: VERSION, stages, epoch, position, files, counts, rank, inherited })
    }

    /// Joins the checkpoints of all ranks of a run, in any order, into one from which any rank
    /// resumes, out of any number of them; see [`for_rank`](crate::Dataset::for_rank).
    ///
    /// # Errors
    ///
    /// Unless there is one for each rank, all from the same pipeline, files and epoch.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let share = |rank, ranks| Dataset::permutation(20, 7).for_rank(rank, ranks);
    /// let (mut seen, mut checkpoints) = (Vec::new(), Vec::new());
    /// for rank in 0..4 {
    ///     let mut numbers = share(rank, 4).iter();
    ///     seen.extend(numbers.by_ref().take(2).flatten());
    ///     checkpoints.push(numbers.checkpoint()?);
    /// }
    /// let run = Checkpoint::merge(checkpoints)?;
    /// for rank in 0..2 {
    ///     seen.extend(share(rank, 2).resume_iter(&run)?.flatten());
    /// }
    /// seen.sort();
    /// assert!(seen.into_iter().eq(0..20));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn merge(checkpoints: impl IntoIterator<Item = Self>) -> Result<Self> {
        let mut all: Vec<_> = checkpoints.into_iter().collect();
        all.sort_by_key(|checkpoint| checkpoint.rank);
        let ranks: Option<Vec<_>> = all.iter().map(|checkpoint| checkpoint.rank).collect();
        let Some((first, ranks)) = all.first().zip(ranks) else {
            return Err(error!(Checkpoint, "only the checkpoints of ranks can be merged"));
        };
        ensure!(
            Rank::are_all(&ranks),
            Checkpoint,
            "merging needs one checkpoint from each rank, but has those of {}",
            ranks.iter().map(Rank::to_string).collect::<Vec<_>>().join(", ")
        );
        for (other, rank) in all.iter().zip(&ranks) {
            let fits = other.check_fit(&first.stages, &first.files);
            fits.map_err(|error| error.context(format_args!("{rank} differs from rank 0")))?;
            let (epoch, expected) = (other.epoch, first.epoch);
            ensure!(
                epoch == expected,
                Checkpoint,
                "{rank} is in epoch {epoch}, rank 0 in {expected}"
            );
        }
        let inherited = ranks.into_iter().zip(all.iter().map(Self::progress)).collect();
        let (position, counts) = Default::default();
        Ok(Self { position, counts, rank: None, inherited, ..first.clone() })
    }

    /// The epoch of the pass that it was taken in.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Where a pass over this pipeline must start, if the checkpoint belongs to it.
    pub(crate) fn progress_in(&self, outline: &Outline) -> Result<Progress> {
        let files = outline.whole.listings.iter().map(|listing| listing.summary());
        self.check_fit(&outline.labels(), &files.collect::<Result<Vec<_>>>()?)?;
        let progress = match (self.rank, outline.whole.rank) {
            (saved, own) if saved == own => Ok(self.progress()),
            (None, Some(own)) => own.inherit(&self.inherited),
            (Some(saved), Some(own)) => Err(error!(
                Checkpoint,
                "the checkpoint is that of {saved}, and this is {own}; to change the number of \
                 ranks, resume from `Checkpoint::merge` of every rank's checkpoint"
            )),
            _ => Err(Position::misfit()),
        }?;
        let fits = outline.whole.rank.is_none_or(|own| own.is_heir_to(&progress.inherited));
        if fits { Ok(progress) } else { Err(Position::misfit()) }
    }

    fn progress(&self) -> Progress {
        let (position, inherited) = (self.position.clone(), self.inherited.clone());
        Progress { position, counts: self.counts, inherited }
    }

    fn check_fit(&self, stages: &[String], files: &[Summary]) -> Result<()> {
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
        self.files.iter().zip(files).try_for_each(|(saved, found)| saved.check_same(found))
    }
}
