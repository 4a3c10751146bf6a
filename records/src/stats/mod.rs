//! What a set of records holds, key by key.

mod schema;
mod splits;
mod strings;
mod summary;
mod table;
mod tally;

use std::collections::BTreeMap;

use feedrace_io::MAX_KEYS;
use feedrace_ops::{DType, Result, ensure};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

pub use schema::Schema;
pub use strings::{Content, StringStats};
pub use summary::{Histogram, Summary};
pub(crate) use table::{HEADINGS, Plot};

use self::splits::Splits;
use crate::Source;
use crate::source::Listed;

/// The dtypes that records hold.
const DTYPES: [DType; 3] = [DType::Int64, DType::Float32, DType::Bytes];

/// Statistics of Examples or SequenceExamples. They print as a table, and serialize as JSON.
///
/// ```
/// use feedrace::prelude::*;
/// use feedrace::records::Source;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("train.tfrecord");
/// let mut writer = RecordWriter::create(&path)?;
/// writer.write_message(&Example::new().with("words", [3, 9]))?;
/// writer.write_message(&Example::new().with("words", 6))?;
/// writer.finish()?;
///
/// let stats = Source::new(&path).stats()?;
/// let words = stats.features["words"].ints.as_ref().unwrap();
/// assert_eq!((words.min, words.max, words.mean), (3, 9, 6.0));
/// assert_eq!(stats.schema().spec, Spec::new().varlen::<i64>("words"));
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// The number of records.
    pub records: u64,
    /// How many of them are SequenceExamples.
    pub sequence_examples: u64,
    /// The bytes that they take in a plain TFRecord file.
    pub bytes: u64,
    /// The features of Examples, and the context of SequenceExamples.
    pub features: BTreeMap<String, FeatureStats>,
    /// The feature lists of SequenceExamples.
    pub feature_lists: BTreeMap<String, FeatureStats>,
}

/// What the records hold under one key.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FeatureStats {
    /// How many records have the key, even with no kind.
    pub present: u64,
    /// The number of values in all.
    pub values: u64,
    /// The number of values, or of a feature list's steps, in the records that have the key.
    pub lengths: Option<Summary<i64>>,
    /// The number of values in each step of a feature list.
    pub step_lengths: Option<Summary<i64>>,
    /// The integers.
    pub ints: Option<Summary<i64>>,
    /// The finite floats.
    pub floats: Option<Summary<f32>>,
    /// How many floats are NaN or infinite.
    pub non_finite: u64,
    /// The byte strings.
    pub strings: StringStats,
    /// Whether some list has each of `DTYPES`.
    kinds: [bool; 3],
    splits: Splits,
}

impl Source {
    /// The statistics of all records. Memory grows only with the number of keys.
    pub fn stats(&self) -> Result<Stats> {
        self.list()?.stats()
    }

    /// The statistics of the first `limit` records.
    pub fn stats_of_first(&self, limit: u64) -> Result<Stats> {
        let listed = self.list()?;
        Stats::merged(listed.map_blocks(listed.records().take(limit), tally::tally))
    }
}

impl Listed {
    pub(crate) fn stats(&self) -> Result<Stats> {
        Stats::merged(self.map_blocks(self.records(), tally::tally))
    }
}

impl Stats {
    fn merged(parts: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        let mut all = Self::default();
        for part in parts {
            let Self { records, sequence_examples, bytes, features, feature_lists } = part?;
            all.records += records;
            all.sequence_examples += sequence_examples;
            all.bytes += bytes;
            for (into, from) in
                [(&mut all.features, features), (&mut all.feature_lists, feature_lists)]
            {
                from.into_iter().for_each(|(name, part)| into.entry(name).or_default().merge(part));
            }
            check_key_count(all.features.len() + all.feature_lists.len())?;
        }
        Ok(all)
    }
}

pub(crate) fn check_key_count(keys: usize) -> Result<()> {
    ensure!(keys <= MAX_KEYS, Limit, "the records have over {MAX_KEYS} different keys");
    Ok(())
}

impl FeatureStats {
    /// The dtypes of the key's lists: none if it never has a kind, and several if records differ.
    pub fn dtypes(&self) -> Vec<DType> {
        DTYPES
            .into_iter()
            .zip(self.kinds)
            .filter_map(|(dtype, found)| found.then_some(dtype))
            .collect()
    }

    /// The fewest and the most values, or steps, in a record that has the key.
    pub fn length_range(&self) -> (usize, usize) {
        range(self.lengths.as_ref())
    }

    /// Such as `int64`, or `int64 and float32`.
    fn dtype_names(&self) -> Option<String> {
        self.dtypes()
            .iter()
            .map(DType::to_string)
            .reduce(|names, name| format!("{names} and {name}"))
    }

    fn merge(&mut self, other: Self) {
        self.present += other.present;
        self.values += other.values;
        self.non_finite += other.non_finite;
        Summary::merge(&mut self.lengths, other.lengths);
        Summary::merge(&mut self.step_lengths, other.step_lengths);
        Summary::merge(&mut self.ints, other.ints);
        Summary::merge(&mut self.floats, other.floats);
        self.strings.merge(other.strings);
        self.kinds = std::array::from_fn(|kind| self.kinds[kind] || other.kinds[kind]);
        self.splits.merge(other.splits);
    }
}

fn range(lengths: Option<&Summary<i64>>) -> (usize, usize) {
    lengths.map_or((0, 0), |lengths| (lengths.min as usize, lengths.max as usize))
}

impl Serialize for FeatureStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (min_len, max_len) = self.length_range();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("dtype", &self.dtype_names())?;
        map.serialize_entry("present", &self.present)?;
        map.serialize_entry("values", &self.values)?;
        map.serialize_entry("min_len", &min_len)?;
        map.serialize_entry("max_len", &max_len)?;
        let varying = self.lengths.as_ref().filter(|_| min_len < max_len);
        let integers = [
            ("lengths", varying),
            ("step_lengths", self.step_lengths.as_ref()),
            ("int64", self.ints.as_ref()),
        ];
        for (name, summary) in integers.into_iter().filter(|(_, summary)| summary.is_some()) {
            map.serialize_entry(name, &summary)?;
        }
        if self.dtypes().contains(&DType::Float32) {
            map.serialize_entry("float32", &self.floats)?;
            map.serialize_entry("non_finite", &self.non_finite)?;
        }
        if !self.strings.is_empty() {
            map.serialize_entry("bytes", &self.strings)?;
        }
        map.end()
    }
}
