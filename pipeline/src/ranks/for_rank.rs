//! `for_rank`.

use std::mem::take;

use feedrace_ops::{Result, ensure};

use super::census::Base;
use super::{Rank, Share};
use crate::outline::Paths;
use crate::stage::{Cursor, Pass, Plan, Position};
use crate::{Cardinality, Dataset};

const MAX_RANKS: usize = 1 << 24;

impl<T: Send + 'static> Dataset<T> {
    /// The share of rank `rank`, out of `ranks`. Together they get each record exactly once.
    ///
    /// Every rank must build the same pipeline, with the same seeds. The division moves back to
    /// the source where it can, so each rank reads only its part of the files, however few and
    /// unequal they are. It cannot move past a stage that depends on places, such as `take`,
    /// `skip`, `zip` or `cache`: every rank runs that on everything. Even so, files that belong
    /// together record by record must be zipped first, since their shares would not match.
    ///
    /// Shares differ a little in length; [`even`](Self::even) makes them equal. To resume on
    /// another number of ranks, see [`Checkpoint::merge`](crate::Checkpoint::merge).
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("train.tfrecord");
    /// let mut writer = RecordWriter::create(&path)?;
    /// ["a", "b", "c", "d"].into_iter().try_for_each(|record| writer.write(record))?;
    /// writer.finish()?;
    ///
    /// let second_half = Dataset::tfrecord(path).for_rank(1, 2);
    /// assert_eq!(second_half.iter().collect::<Result<Vec<_>>>()?, ["c", "d"]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn for_rank(self, rank: usize, ranks: usize) -> Self {
        let check = check(rank, ranks, self.outline.whole.rank);
        let rank = Rank { index: rank as u64, count: ranks as u64 };
        let cardinality = self.cardinality_for(rank);
        let mut share =
            self.mapping("for_rank", |input| ForRank { input, rank }).keeping_all().unnamed();
        // The files of a share are no longer all those that were listed.
        share.outline.stage.paths = Paths::None;
        share.outline.whole.rank = check.is_ok().then_some(rank);
        share.blind().having(cardinality).provided(check)
    }

    /// The rank and the number of ranks that [`for_rank`](Self::for_rank) was given, if it was.
    pub fn rank(&self) -> Option<(usize, usize)> {
        self.outline.whole.rank.map(|rank| (rank.index as usize, rank.count as usize))
    }

    fn cardinality_for(&self, rank: Rank) -> Cardinality {
        let base = Base::of(self.clone());
        let stage = &base.stage.outline().stage;
        let is_dealt = !stage.is_divisible || stage.input.is_none();
        match is_dealt && !base.is_thinned() {
            true => stage.cardinality.map(|len| base.share_len(len, rank)),
            false => Cardinality::Unknown,
        }
    }
}

fn check(rank: usize, ranks: usize, earlier: Option<Rank>) -> Result<()> {
    ensure!(rank < ranks, InvalidArgument, "there is no rank {rank} of {ranks}; the first is 0");
    ensure!(ranks <= MAX_RANKS, InvalidArgument, "{ranks} ranks are over {MAX_RANKS}");
    ensure!(earlier.is_none(), InvalidArgument, "{TWICE}");
    Ok(())
}

const TWICE: &str = "`for_rank` is applied twice to the same elements";

struct ForRank<T> {
    input: Dataset<T>,
    rank: Rank,
}

impl<T: Send + 'static> Plan<T> for ForRank<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        ensure!(pass.division().is_none(), InvalidArgument, "{TWICE}");
        let share = pass.share().filter(|share| share.declared == self.rank).cloned();
        let share = Share { is_dividing: true, ..share.unwrap_or_else(|| Share::of(self.rank)) };
        Ok(Box::new(self.input.open(&pass.sharing(share), take(start))))
    }
}
