//! The records of a split: its stretches of shards, shuffled, divided among ranks and interleaved.

use std::mem::take;
use std::sync::Arc;

use feedrace_io::tfds::Stretch;
use feedrace_ops::{Bytes, ElementSpec, Result, ensure};

use super::Tfds;
use crate::random::{fingerprint, mix, permute};
use crate::ranks::Rank;
use crate::sources::Listing;
use crate::stage::{Cursor, Pass, Plan, Position};
use crate::{Cardinality, Dataset};

impl Tfds {
    /// The records of a split, undecoded. The metadata tells how many there are.
    ///
    /// Under [`for_rank`](Dataset::for_rank) each rank takes an equal stretch of them, and opens
    /// only the shards that it lies in. A shard that has fewer or more records than the metadata
    /// says gives a [`BadMetadata`](feedrace_ops::ErrorKind::BadMetadata) error.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = feedrace::tfds::sample()?;
    /// let share = Tfds::open(folder.path())?.records("train[2:]").for_rank(0, 3);
    /// assert_eq!(share.cardinality(), Cardinality::Finite(3));
    /// assert_eq!(share.iter().count(), 3);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn records(&self, split: &str) -> Dataset<Bytes> {
        let found = self.stretches(split);
        let stretches = found.clone().unwrap_or_default();
        let len = stretches.iter().map(Stretch::record_count).sum();
        let listing = Listing::new(stretches.iter().map(|stretch| &stretch.path).collect());
        let label = self.label(split, &stretches);
        let plan = Split { stretches, len, interleave: self.interleave, file_seed: self.file_seed };
        let mut records = Dataset::source(label, plan);
        records.outline.whole.listings.push(Arc::new(listing));
        let records = if self.file_seed.is_some() { records.counting_epochs() } else { records };
        let records = records.divisible().having(Cardinality::Finite(len));
        records.giving(ElementSpec::scalar::<Bytes>()).provided(found)
    }

    fn stretches(&self, split: &str) -> Result<Vec<Stretch>> {
        let stretches = self.info.stretches(split)?;
        ensure!(!stretches.is_empty(), InvalidArgument, "split {split:?} has no examples");
        Ok(stretches)
    }

    fn label(&self, split: &str, stretches: &[Stretch]) -> String {
        let bounds =
            |Stretch { records, shard_len, .. }: &_| [records.start, records.end, *shard_len];
        let lengths = fingerprint(stretches.iter().flat_map(bounds));
        let (name, (width, block)) = (&self.info.name, self.interleave);
        let seed = self.file_seed.map(|seed| format!(", shuffle_files {seed}")).unwrap_or_default();
        format!("tfds({name}, {split}, lengths {lengths:012x}, interleave {width} {block}{seed})")
    }
}

struct Split {
    stretches: Vec<Stretch>,
    len: u64,
    interleave: (usize, usize),
    file_seed: Option<u64>,
}

impl Plan<Bytes> for Split {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Bytes>>> {
        // All ranks shuffle alike and divide afterwards, so each has other records in each epoch.
        let (key, count) =
            (self.file_seed.map(|seed| mix(seed, pass.common_key())), self.stretches.len());
        let place =
            |index| key.map_or(index, |key| permute(key, index as u64, count as u64) as usize);
        let ordered = (0..count).map(|index| self.stretches[place(index)].clone());

        // As many as if they were dealt out, which is what `for_rank` and `even` count on.
        let rank = pass.rank_to_deal_for().unwrap_or(Rank::ONLY);
        let first = rank.index * (self.len / rank.count) + rank.index.min(self.len % rank.count);
        let own = Stretch::cut(ordered, first..first + rank.dealt_of(self.len));

        let (width, block) = self.interleave;
        let own = Dataset::from_iter(own).unnamed();
        let records = own.interleave_blocks(width, block, Dataset::stretch).unnamed();
        Ok(Box::new(records.open(&pass.undivided(), take(start))))
    }
}
