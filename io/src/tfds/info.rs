//! `dataset_info.json`.

use std::fmt;
use std::path::{Path, PathBuf};

use feedrace_ops::credentials::shown;
use feedrace_ops::{Bytes, Result, ensure, error};
use serde::Deserialize;
use serde_json::Value;

use super::{Feature, blame, infer, json, read_json};
use crate::storage;

pub(super) const INFO_FILE: &str = "dataset_info.json";
const FEATURES_FILE: &str = "features.json";
const USUAL_TEMPLATE: &str = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}";
const FORMAT: &str = "tfrecord";
/// Beyond this, a count is no longer exact as a float, nor safe in a checkpoint's JSON.
const MAX_EXAMPLES: u64 = 1 << 52;
/// The names in a template may hold variables themselves, and so multiply its length.
const LONGEST_SHARD_NAME: usize = 4096;

/// What a TFDS folder says of itself.
///
/// ```
/// # let folder = feedrace::tfds::sample()?;
/// let info = feedrace::tfds::Info::read(folder.path())?;
/// assert_eq!((info.name.as_str(), info.version.as_str()), ("reach", "1.0.0"));
/// assert_eq!(info.splits[0].shard_lengths, [6, 4]);
/// assert_eq!(info.len("train[:50%]")?, 5);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Info {
    /// The folder that holds the metadata and the shards.
    pub folder: PathBuf,
    /// The dataset's name.
    pub name: String,
    /// The name of its configuration, or nothing.
    pub config: String,
    /// Its version, such as `1.0.0`.
    pub version: String,
    /// What its authors say of it.
    pub description: String,
    /// Whether it was written in an order that matters, and so is read shard after shard.
    pub is_ordered: bool,
    /// The splits, in the order in which `all` joins them.
    pub splits: Vec<Split>,
    /// All that the oldest folders say of their features.
    schema: Value,
}

/// One split of an [`Info`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// Such as `train`.
    pub name: String,
    /// The number of examples in each shard.
    pub shard_lengths: Vec<u64>,
    /// The shards' names, in which only the shard's index is left to fill in.
    template: String,
}

/// Protobuf's JSON allows either spelling of a name, and leaves out whatever is empty.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredInfo {
    name: String,
    #[serde(alias = "config_name")]
    config_name: String,
    version: String,
    description: String,
    #[serde(alias = "file_format")]
    file_format: String,
    #[serde(alias = "alternative_file_formats")]
    alternative_file_formats: Vec<String>,
    #[serde(alias = "disable_shuffling")]
    disable_shuffling: bool,
    splits: Vec<StoredSplit>,
    schema: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredSplit {
    name: String,
    #[serde(alias = "shard_lengths")]
    shard_lengths: Vec<Value>,
    #[serde(alias = "num_shards")]
    num_shards: Value,
    #[serde(alias = "filepath_template")]
    filepath_template: String,
}

impl fmt::Debug for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut info = f.debug_struct("Info");
        info.field("folder", &shown(&self.folder)).field("name", &self.name);
        info.field("version", &self.version).field("splits", &self.splits).finish_non_exhaustive()
    }
}

impl Info {
    /// Reads the `dataset_info.json` in `folder`.
    pub fn read(folder: impl Into<PathBuf>) -> Result<Self> {
        let folder = folder.into();
        let path = storage::join(&folder, INFO_FILE);
        Self::of(read_json(&path)?, folder).map_err(blame(&path))
    }

    fn of(stored: StoredInfo, folder: PathBuf) -> Result<Self> {
        let StoredInfo { name, file_format, alternative_file_formats: others, .. } = stored;
        ensure!(
            file_format.is_empty() || file_format == FORMAT || others.iter().any(|f| f == FORMAT),
            BadMetadata,
            "the shards are in the format {file_format:?}, and only {FORMAT:?} can be read"
        );
        ensure!(!name.is_empty(), BadMetadata, "the dataset has no name");
        let splits: Vec<_> = stored
            .splits
            .into_iter()
            .map(|split| Split::of(split, &name))
            .collect::<Result<_>>()?;
        ensure!(!splits.is_empty(), BadMetadata, "there are no splits; was it written to the end?");
        Ok(Self {
            folder,
            name,
            config: stored.config_name,
            version: stored.version,
            description: stored.description,
            is_ordered: stored.disable_shuffling,
            splits,
            schema: stored.schema,
        })
    }

    /// Every feature, from `features.json`.
    ///
    /// The oldest folders have none. Their features are told from the first records of a shard,
    /// which `sample` is asked for.
    pub fn features(
        &self,
        sample: impl FnOnce(&Path) -> Result<Vec<Bytes>>,
    ) -> Result<Vec<Feature>> {
        let path = storage::join(&self.folder, FEATURES_FILE);
        if storage::exists(&path)? {
            return json::features(&read_json(&path)?).map_err(blame(&path));
        }
        let shards = self.stretches("all")?;
        let none = || error!(BadMetadata, "there is no {FEATURES_FILE}, and no record to go by");
        let first = &shards.first().ok_or_else(none).map_err(blame(&self.folder))?.path;
        infer::features(&self.schema, &sample(first)?).map_err(blame(first))
    }

    /// The names of a label's classes, in order. Where none are stored, they are the numbers.
    ///
    /// ```
    /// # let folder = feedrace::tfds::sample()?;
    /// let reach = feedrace::Tfds::open(folder.path())?;
    /// let names = reach.info().class_names(reach.feature("task")?)?;
    /// assert_eq!(names, ["push", "lift"]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn class_names(&self, feature: &Feature) -> Result<Vec<String>> {
        const MOST_UNNAMED: usize = 1 << 24;
        let stem: Vec<_> = feature.names().iter().map(|name| name.replace('/', ".")).collect();
        let path = storage::join(&self.folder, &format!("{}.labels.txt", stem.join("-")));
        if storage::exists(&path)? {
            let text = storage::read(&path)?;
            let text = String::from_utf8_lossy(&text);
            let names = text.lines().map(str::trim).filter(|name| !name.is_empty());
            return Ok(names.map(String::from).collect());
        }
        let count = feature.class_count().filter(|&count| count <= MOST_UNNAMED);
        let none =
            || error!(InvalidArgument, "it has no classes to list").in_feature(feature.path());
        Ok((0..count.ok_or_else(none)?).map(|class| class.to_string()).collect())
    }
}

impl Split {
    fn of(stored: StoredSplit, dataset: &str) -> Result<Self> {
        let StoredSplit { name, shard_lengths, num_shards, filepath_template } = stored;
        let length = |value: &Value| {
            let length = json::integer(value).and_then(|length| u64::try_from(length).ok());
            length
                .ok_or_else(|| error!(BadMetadata, "split {name:?} has a shard of length {value}"))
        };
        let shard_lengths: Vec<_> = shard_lengths.iter().map(length).collect::<Result<_>>()?;
        let count = shard_lengths.len();
        ensure!(
            count > 0 || json::integer(&num_shards).unwrap_or(0) == 0,
            BadMetadata,
            "split {name:?} has no shardLengths; read its files as plain TFRecord"
        );
        ensure!(
            shard_lengths.iter().map(|&length| u128::from(length)).sum::<u128>()
                <= MAX_EXAMPLES.into(),
            Limit,
            "split {name:?} has more than {MAX_EXAMPLES} examples"
        );
        let given = if filepath_template.is_empty() { USUAL_TEMPLATE } else { &filepath_template };
        let mut template = given.to_owned();
        for (variable, value) in [
            ("{SHARD_X_OF_Y}", "{SHARD_INDEX}-of-{NUM_SHARDS}"),
            ("{NUM_SHARDS}", &format!("{count:05}")),
            ("{FILEFORMAT}", FORMAT),
            ("{SPLIT}", &name),
            ("{DATASET}", dataset),
        ] {
            let added = template.matches(variable).count().saturating_mul(value.len());
            let fits = added.saturating_add(template.len()) <= LONGEST_SHARD_NAME;
            ensure!(fits, Limit, "a shard's name would be over {LONGEST_SHARD_NAME} bytes");
            template = template.replace(variable, value);
        }
        ensure!(
            !template.replace("{SHARD_INDEX}", "").contains('{')
                && (count <= 1 || template.contains("{SHARD_INDEX}")),
            BadMetadata,
            "the template {given:?} does not name the shards of split {name:?}"
        );
        Ok(Self { name, shard_lengths, template })
    }

    /// The number of examples.
    pub fn example_count(&self) -> u64 {
        self.shard_lengths.iter().sum()
    }

    pub(super) fn shard_name(&self, index: usize) -> String {
        let digits = self.shard_lengths.len().to_string().len().max(5);
        self.template.replace("{SHARD_INDEX}", &format!("{index:0digits$}"))
    }
}
