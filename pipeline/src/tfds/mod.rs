//! Folders that TensorFlow Datasets wrote.

mod shard;
mod split;

use std::path::Path;
use std::sync::Arc;

use feedrace_io::storage;
use feedrace_io::tfds::{Feature, Info, default_data_dir, locate};
use feedrace_ops::{Error, Features, Result, error};

use crate::Dataset;

/// How many records tell the keys of a folder that has no `features.json`.
const SAMPLED_RECORDS: u64 = 16;
/// The shards that TFDS reads side by side, and the records that it takes at each turn.
const USUAL_WIDTH: usize = 16;
const USUAL_BLOCK: usize = 16;

/// A folder that TensorFlow Datasets (TFDS) wrote, and how to read it. It needs no spec.
///
/// By default a split has the examples, the order and the tensors that `tfds.load` gives.
///
/// ```
/// use feedrace::prelude::*;
///
/// # let folder = feedrace::tfds::sample()?;
/// let reach = Tfds::open(folder.path())?.select(["id", "steps/action"])?;
/// let episodes = reach.split("train[:90%]");
/// assert_eq!(episodes.cardinality(), Cardinality::Finite(9));
///
/// let first = episodes.iter().next().unwrap()?;
/// assert_eq!(first.group("steps")?.dense::<f32>("action")?.shape(), [3, 2]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tfds {
    info: Arc<Info>,
    /// All features as the folder describes them, and those that are read, as they are read.
    described: Arc<[Feature]>,
    features: Vec<Feature>,
    interleave: (usize, usize),
    file_seed: Option<u64>,
}

impl Tfds {
    /// Reads the metadata in `folder`, which holds a `dataset_info.json`.
    ///
    /// Given the folder of a dataset or of one of its configurations, it takes the latest version.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::open_version(folder.as_ref(), None)
    }

    /// Opens `name`, `name/config`, `name:version` or `name/config:version` under `data_dir`.
    ///
    /// A version may have wildcards, as in `1.*.*`. Nothing is downloaded.
    ///
    /// ```
    /// use feedrace::Tfds;
    ///
    /// # let (folder, data) = (feedrace::tfds::sample()?, tempfile::tempdir()?);
    /// # let data_dir = data.path();
    /// # std::fs::create_dir_all(data_dir.join("reach/easy"))?;
    /// # std::fs::rename(folder.path(), data_dir.join("reach/easy/1.0.0"))?;
    /// assert_eq!(Tfds::find("reach/easy:1.*.*", data_dir)?.info().version, "1.0.0");
    /// assert!(Tfds::find("reach:2.0.0", data_dir).is_err());
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn find(name: &str, data_dir: impl AsRef<Path>) -> Result<Self> {
        let (name, version) = name.split_once(':').map_or((name, None), |(a, b)| (a, Some(b)));
        Self::open_version(&feedrace_io::storage::join(data_dir.as_ref(), name), version)
    }

    /// Opens what a user has typed: a name under `data_dir` if that is given, and otherwise a
    /// folder, or else a name under the [default](default_data_dir) data directory.
    ///
    /// ```
    /// # let folder = feedrace::tfds::sample()?;
    /// # let typed = folder.path().to_str().unwrap();
    /// assert_eq!(feedrace::Tfds::resolve(typed, None)?.info().name, "reach");
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn resolve(name_or_folder: &str, data_dir: Option<&Path>) -> Result<Self> {
        match data_dir {
            Some(data_dir) => Self::find(name_or_folder, data_dir),
            None if storage::is_url(name_or_folder) || Path::new(name_or_folder).exists() => {
                Self::open(name_or_folder)
            }
            None => Self::find(name_or_folder, default_data_dir()).map_err(|error| {
                let is_absent = error.cause().is_some_and(|cause| cause.is::<std::io::Error>());
                if is_absent {
                    error.context(format_args!("{name_or_folder:?} is no folder"))
                } else {
                    error
                }
            }),
        }
    }

    fn open_version(folder: &Path, version: Option<&str>) -> Result<Self> {
        let info = Info::read(locate(folder, version)?)?;
        let sample = |shard: &Path| Dataset::tfrecord(shard).take(SAMPLED_RECORDS).iter().collect();
        let features = info.features(sample)?;
        let interleave = (if info.is_ordered { 1 } else { USUAL_WIDTH }, USUAL_BLOCK);
        let (info, described) = (info.into(), features.as_slice().into());
        Ok(Self { info, described, features, interleave, file_seed: None })
    }

    /// Its name, version and splits.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// The features that are read.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// The feature at `path`, such as `steps/observation/image`.
    pub fn feature(&self, path: &str) -> Result<&Feature> {
        self.features.iter().find(|feature| feature.path() == path).ok_or_else(|| self.lacks(path))
    }

    /// Reads only the features and groups at `paths`. No work is spent on the others.
    pub fn select(self, paths: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.changing(paths, |feature, is_named| is_named.then_some(feature))
    }

    /// Leaves out the features and groups at `paths`.
    ///
    /// ```
    /// # let folder = feedrace::tfds::sample()?;
    /// let reach = feedrace::Tfds::open(folder.path())?.without(["steps", "task"])?;
    /// assert_eq!(reach.split("train").element_spec()?.to_string(), "{id: dense int64 []}");
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn without(self, paths: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.changing(paths, |feature, is_named| (!is_named).then_some(feature))
    }

    /// Reads the features and groups at `paths` as they are stored; see [`Feature::raw`].
    ///
    /// ```
    /// # let folder = feedrace::tfds::sample()?;
    /// let reach = feedrace::Tfds::open(folder.path())?.raw(["steps/is_last"])?;
    /// let first = reach.split("train[:1]").get_single_element()?;
    /// assert_eq!(first.group("steps")?.dense::<i64>("is_last")?.as_slice(), [0, 0, 1]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn raw(self, paths: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.changing(paths, |feature, is_named| {
            Some(if is_named { feature.raw() } else { feature })
        })
    }

    /// Gives a byte string for each image, to decode after a shuffle with
    /// [`decode_tfds_images`](Dataset::decode_tfds_images) or in a way of your own.
    pub fn keep_images_encoded(self) -> Self {
        Self { features: self.features.into_iter().map(Feature::encoded).collect(), ..self }
    }

    /// Reads the shards in a random order, which is new in each epoch.
    pub fn shuffle_files(self, seed: u64) -> Self {
        Self { file_seed: Some(seed), ..self }
    }

    /// Reads `width` shards side by side, and takes `block` records from each in turn.
    ///
    /// As in TFDS both are 16, but an ordered dataset has a width of 1, which gives the stored order.
    pub fn interleave(self, width: usize, block: usize) -> Self {
        Self { interleave: (width, block), ..self }
    }

    /// How many shards are read side by side.
    #[doc(hidden)]
    pub fn interleave_width(&self) -> usize {
        self.interleave.0
    }

    /// The examples of a split, which is written as for [`Info::stretches`].
    ///
    /// This is [`records`](Self::records) and then [`parse_tfds`](Dataset::parse_tfds).
    pub fn split(&self, split: &str) -> Dataset<Features> {
        self.records(split).parse_tfds(self)
    }

    /// The images that are read, but not decoded.
    pub(crate) fn encoded_images(&self) -> impl Iterator<Item = &Feature> {
        let is_left = |image: &&Feature| self.features.contains(&(*image).clone().encoded());
        self.described.iter().filter(|feature| feature.is_image()).filter(is_left)
    }

    /// Replaces each feature by what `change` makes of it, given whether one of `paths` names it.
    fn changing(
        self,
        paths: impl IntoIterator<Item: AsRef<str>>,
        change: impl Fn(Feature, bool) -> Option<Feature>,
    ) -> Result<Self> {
        let mut are_named = vec![false; self.features.len()];
        for path in paths {
            let named = self.features.iter().zip(&mut are_named);
            let named = named.filter(|(feature, _)| feature.is_within(path.as_ref()));
            if named.map(|(_, is_named)| *is_named = true).count() == 0 {
                return Err(self.lacks(path.as_ref()));
            }
        }
        let features = self.features.into_iter().zip(are_named);
        let features =
            features.filter_map(|(feature, is_named)| change(feature, is_named)).collect();
        Ok(Self { features, ..self })
    }

    fn lacks(&self, path: &str) -> Error {
        const SHOWN: usize = 50;
        let paths: Vec<_> = self.features.iter().take(SHOWN).map(Feature::path).collect();
        let more = if self.features.len() > SHOWN { " and more" } else { "" };
        error!(BadSpec, "no such feature; there are {paths:?}{more}").in_feature(path)
    }
}
