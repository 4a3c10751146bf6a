//! Dividing records among files.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use feedrace_ops::{Result, ensure};

use super::Draws;
use crate::source::{FRAMING, has_changed};
use crate::target::Outputs;
use crate::{Source, Target};

/// As many as a shard pattern can name.
const MOST_SHARDS: usize = 1_000_000;

/// Where [`Source::split_by_size`] starts another shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShardSize {
    /// A shard has at most this many bytes before compression, unless one record has more.
    Bytes(NonZero<u64>),
    /// A shard has at most this many records.
    Records(NonZero<u64>),
}

impl Source {
    /// Copies all records to a target, which may have other shards or another compression.
    ///
    /// ```
    /// use std::num::NonZero;
    ///
    /// use feedrace::prelude::*;
    /// use feedrace::records::{ShardSize, Source, Target};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = |name| folder.path().join(name);
    /// let mut writer = RecordWriter::create(path("all"))?;
    /// (0..10).try_for_each(|byte| writer.write([byte]))?;
    /// writer.finish()?;
    /// let all = Source::new(path("all"));
    ///
    /// assert_eq!(all.copy(Target::new(path("dealt@4.gz")))?.len(), 4);
    ///
    /// let size = ShardSize::Records(NonZero::new(6).unwrap());
    /// let shards = all.split_by_size(size, Target::new(path("cut.tfrecord")))?;
    /// assert!(shards[1].ends_with("cut-00001-of-00002.tfrecord"));
    ///
    /// all.split_by_ratio([(4.0, Target::new(path("train"))), (1.0, Target::new(path("test")))], 7)?;
    /// assert_eq!(Source::new(path("test")).count()?, 2);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn copy(&self, target: Target) -> Result<Vec<PathBuf>> {
        let listed = self.list()?;
        let mut outputs = Outputs::new(&listed)?;
        let mut shards = outputs.add(target.expect_records()?)?;
        listed.for_each(|record| outputs.deal(&mut shards, record))?;
        outputs.finish()
    }

    /// Fills one shard after another. `train.gz` names `train-00000-of-00003.gz` and so on.
    pub fn split_by_size(&self, size: ShardSize, target: Target) -> Result<Vec<PathBuf>> {
        let (listed, target) = (self.list()?, target.expect_records()?);
        if target.is_sharded() || target.is_stream() {
            return Err(target.misfit("the size decides the number of shards; give a plain name"));
        }
        let mut outputs = Outputs::new(&listed)?;
        // Until their number is known, the shards go by a name that is never published.
        let provisional = || target.beside(with_shard_count(&target.path, "N"));
        outputs.add_file(provisional())?;
        let mut used = 0;
        listed.for_each(|record| {
            let (cost, room) = match size {
                ShardSize::Bytes(room) => ((record.len() + FRAMING) as u64, room),
                ShardSize::Records(room) => (1, room),
            };
            if used > 0 && used + cost > room.get() {
                ensure!(outputs.len() < MOST_SHARDS, Limit, "that makes over {MOST_SHARDS} shards");
                outputs.flush(outputs.len() - 1)?;
                outputs.add_file(provisional())?;
                used = 0;
            }
            used += cost;
            outputs.write_record(outputs.len() - 1, record)
        })?;
        outputs
            .rename(&target.beside(with_shard_count(&target.path, &outputs.len().to_string())))?;
        outputs.finish()
    }

    /// Sends each record to one of the targets at random, in exact proportion to their weights.
    ///
    /// Records keep their order, and the same seed divides them in the same way. The input is
    /// read twice.
    pub fn split_by_ratio(
        &self,
        parts: impl IntoIterator<Item = (f64, Target)>,
        seed: u64,
    ) -> Result<Vec<PathBuf>> {
        let (weights, targets): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let whole: f64 = weights.iter().sum();
        let are_weights = weights.iter().all(|&weight| weight >= 0.0) && whole.is_normal();
        ensure!(are_weights, InvalidArgument, "the parts of a ratio must be positive numbers");

        let (mut listed, folder) = (self.list()?, targets[0].scratch_folder());
        let mut outputs = Outputs::new(&listed)?;
        let add = |target: Target| outputs.add(target.expect_records()?);
        let mut parts = targets.into_iter().map(add).collect::<Result<Vec<_>>>()?;
        outputs.check_distinct()?;
        listed.spool(&folder)?;

        let (total, mut weight_so_far, mut given) = (listed.count()?, 0.0, 0);
        let room = |weight| {
            weight_so_far += weight;
            let end = (total as f64 * (weight_so_far / whole)).round() as u64;
            end - std::mem::replace(&mut given, end)
        };
        let (mut rooms, mut draws) =
            (Vec::from_iter(weights.into_iter().map(room)), Draws::new(seed));
        listed.for_each(|record| {
            let part = draws.place(&mut rooms).ok_or_else(has_changed)?;
            outputs.deal(&mut parts[part], record)
        })?;
        outputs.finish()
    }
}

impl Target {
    /// Makes this `count` shards, so that `train.tfrecord.gz` stands for `train@8.tfrecord.gz`.
    pub fn in_shards(mut self, count: usize) -> Result<Self> {
        if self.is_sharded() || self.is_stream() || !(1..=MOST_SHARDS).contains(&count) {
            return Err(
                self.misfit(format_args!("expected a plain name, and 1 to {MOST_SHARDS} shards"))
            );
        }
        self.path = with_shard_count(&self.path, &count.to_string());
        Ok(self)
    }
}

/// Puts `@count` before the suffixes of a file's name.
fn with_shard_count(path: &Path, count: &str) -> PathBuf {
    // A pattern is text, though its folder need not be.
    let path = path.with_file_name(&*path.file_name().unwrap_or_default().to_string_lossy());
    let (folder, name) = feedrace_io::storage::split(&path).unwrap_or_default();
    let stem = Path::new(name).file_prefix().unwrap_or_default().to_string_lossy();
    feedrace_io::storage::join(&folder, &format!("{stem}@{count}{}", &name[stem.len()..]))
}
