//! What to read from each record.

mod check;
mod element;
mod json;
mod repeats;

use std::collections::BTreeMap;

use feedrace_ops::{DType, Dense, Tensor};
use serde::{Deserialize, Serialize};

use crate::Storable;
use crate::example::row_splits_key;

/// How a ragged feature divides its items into rows. `K` is the key of an int64 feature.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Partition<K = String> {
    /// Where each row starts, and then where the last one ends.
    RowSplits(K),
    /// The length of each row.
    RowLengths(K),
    /// Where each row starts.
    RowStarts(K),
    /// Where each row ends.
    RowLimits(K),
    /// The row of each item.
    #[serde(rename = "value_rowids")]
    ValueRowIds(K),
    /// All rows have this length.
    UniformRowLength(usize),
}

impl<K> Partition<K> {
    /// The key that the partition is stored under, unless it is uniform.
    pub fn key(&self) -> Option<&K> {
        match self {
            Self::RowSplits(key)
            | Self::RowLengths(key)
            | Self::RowStarts(key)
            | Self::RowLimits(key)
            | Self::ValueRowIds(key) => Some(key),
            Self::UniformRowLength(_) => None,
        }
    }

    /// How many of `partitions` make ragged levels, and the dense shape that the rest make.
    pub(crate) fn split_inner_shape(partitions: &[Self]) -> (usize, Vec<usize>) {
        let levels =
            partitions.iter().rposition(|how| how.key().is_some()).map_or(0, |last| last + 1);
        (levels, partitions[levels..].iter().filter_map(Self::uniform_length).collect())
    }

    fn uniform_length(&self) -> Option<usize> {
        if let Self::UniformRowLength(length) = *self { Some(length) } else { None }
    }

    pub(crate) fn map<'a, L>(&'a self, convert: impl FnOnce(&'a K) -> L) -> Partition<L> {
        match self {
            Self::RowSplits(key) => Partition::RowSplits(convert(key)),
            Self::RowLengths(key) => Partition::RowLengths(convert(key)),
            Self::RowStarts(key) => Partition::RowStarts(convert(key)),
            Self::RowLimits(key) => Partition::RowLimits(convert(key)),
            Self::ValueRowIds(key) => Partition::ValueRowIds(convert(key)),
            Self::UniformRowLength(length) => Partition::UniformRowLength(*length),
        }
    }
}

/// One output of a [`Spec`], with every option. The methods of `Spec` cover the usual ones.
///
/// ```
/// use feedrace::{DType, FeatureKind, FeatureSpec, Spec};
///
/// let kind = FeatureKind::Ragged { value_key: Some("token_ids".into()), partitions: vec![] };
/// let spec = Spec::new().feature("tokens", FeatureSpec { dtype: DType::Int64, kind });
/// assert!(spec.check().is_ok());
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureSpec {
    /// `Int64`, `Float32` or `Bytes`.
    pub dtype: DType,
    /// How the stored values become a tensor.
    pub kind: FeatureKind,
}

/// The feature kinds of `tf.io`.
#[derive(Clone, Debug, PartialEq)]
pub enum FeatureKind {
    /// `FixedLenFeature`: a dense tensor of one shape.
    Fixed {
        /// The shape in one record.
        shape: Vec<usize>,
        /// Stands in for a missing feature: a scalar that fills the shape, or all its values.
        default: Option<Tensor>,
    },
    /// `FixedLenSequenceFeature`: any number of blocks or steps, padded in a batch.
    FixedSequence {
        /// The shape of one block or step.
        shape: Vec<usize>,
        /// Whether a missing feature is empty and not an error.
        allow_missing: bool,
        /// The scalar to pad with, in place of zero or the empty string.
        pad: Option<Tensor>,
    },
    /// `VarLenFeature`: any number of values, as a sparse tensor.
    VarLen,
    /// `SparseFeature`: values and their indices under separate keys.
    Sparse {
        /// A key for each dimension.
        index_keys: Vec<String>,
        /// The key of the values.
        value_key: String,
        /// The dense shape in one record.
        size: Vec<usize>,
        /// Skips sorting by index. This is believed, not checked.
        already_sorted: bool,
    },
    /// `RaggedFeature`: values and the partitions that divide them.
    Ragged {
        /// The key of the values, if it is not the feature's name.
        value_key: Option<String>,
        /// Outermost first.
        partitions: Vec<Partition>,
    },
}

pub(crate) type Outputs = BTreeMap<String, FeatureSpec>;

/// Which features to read from each Example or SequenceExample, and as what tensors.
///
/// ```
/// use feedrace::prelude::*;
///
/// let spec = Spec::new()
///     .fixed::<i64>("label", [])
///     .fixed_or::<f32>("weight", [], 1.0)
///     .varlen::<Bytes>("tags")
///     .ragged::<i64>("words", [RowSplits("word_splits")]);
/// assert_eq!(Spec::from_json(&spec.to_json())?, spec);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Spec {
    /// An Example's features, or a SequenceExample's context.
    pub(crate) features: Outputs,
    pub(crate) feature_lists: Option<Outputs>,
}

impl Spec {
    /// A spec for Example records that reads nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// A spec for SequenceExample records.
    ///
    /// Parsing gives three groups: `context`, `sequence`, and `lengths`, which has the step count
    /// of each fixed sequence.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let spec = Spec::sequence(
    ///     Spec::new().fixed::<i64>("episode", []),
    ///     Spec::new().fixed_sequence::<f32>("reward", []),
    /// );
    /// let record = SequenceExample::new().with("episode", 7).with_steps("reward", [0.5, 1.0]);
    /// let parsed = Parser::new(&spec)?.parse(&record.to_bytes())?;
    /// assert_eq!(parsed.group("sequence")?.dense::<f32>("reward")?.as_slice(), [0.5, 1.0]);
    /// assert_eq!(parsed.group("lengths")?.dense::<i64>("reward")?[0], 2);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn sequence(context: Self, feature_lists: Self) -> Self {
        Self { features: context.features, feature_lists: Some(feature_lists.features) }
    }

    /// Every output with its name: the features or context, and then the feature lists.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &FeatureSpec)> {
        let outputs = self.features.iter().chain(self.feature_lists.iter().flatten());
        outputs.map(|(name, output)| (name.as_str(), output))
    }

    /// The same spec, with zeros or no steps in place of any required output that a record lacks.
    ///
    /// ```
    /// use feedrace::Spec;
    ///
    /// let spec = Spec::new().fixed::<i64>("label", []).allowing_missing();
    /// assert_eq!(spec, Spec::new().fixed_or::<i64>("label", [], 0));
    /// ```
    pub fn allowing_missing(mut self) -> Self {
        let lists = self.feature_lists.iter_mut().flat_map(Outputs::values_mut);
        for FeatureSpec { dtype, kind } in self.features.values_mut().chain(lists) {
            match kind {
                FeatureKind::Fixed { default: default @ None, .. } => {
                    *default = Some(match dtype {
                        DType::Int64 => Dense::scalar(0_i64).into(),
                        DType::Float32 => Dense::scalar(0_f32).into(),
                        _ => Dense::scalar(bytes::Bytes::new()).into(),
                    });
                }
                FeatureKind::FixedSequence { allow_missing, .. } => *allow_missing = true,
                _ => {}
            }
        }
        self
    }

    /// Adds or replaces an output.
    pub fn feature(mut self, name: impl Into<String>, feature: FeatureSpec) -> Self {
        self.features.insert(name.into(), feature);
        self
    }

    fn with<T: Storable>(self, name: impl Into<String>, kind: FeatureKind) -> Self {
        self.feature(name, FeatureSpec { dtype: T::DTYPE, kind })
    }

    /// Adds a required dense feature. A `shape` of `[]` reads a scalar.
    pub fn fixed<T: Storable>(self, name: impl Into<String>, shape: impl Into<Vec<usize>>) -> Self {
        self.with::<T>(name, FeatureKind::Fixed { shape: shape.into(), default: None })
    }

    /// Adds a dense feature that is filled with `default` where it is missing.
    pub fn fixed_or<T: Storable>(
        self,
        name: impl Into<String>,
        shape: impl Into<Vec<usize>>,
        default: T,
    ) -> Self {
        let default = Some(Dense::scalar(default).into());
        self.with::<T>(name, FeatureKind::Fixed { shape: shape.into(), default })
    }

    /// Adds a required sequence of blocks or steps of one shape, padded with zeros in a batch.
    pub fn fixed_sequence<T: Storable>(
        self,
        name: impl Into<String>,
        shape: impl Into<Vec<usize>>,
    ) -> Self {
        let shape = shape.into();
        self.with::<T>(name, FeatureKind::FixedSequence { shape, allow_missing: false, pad: None })
    }

    /// Adds a sequence that is empty where it is missing, and padded with `pad` in a batch.
    pub fn fixed_sequence_or<T: Storable>(
        self,
        name: impl Into<String>,
        shape: impl Into<Vec<usize>>,
        pad: T,
    ) -> Self {
        let (shape, pad) = (shape.into(), Some(Dense::scalar(pad).into()));
        self.with::<T>(name, FeatureKind::FixedSequence { shape, allow_missing: true, pad })
    }

    /// Adds a list of any length, as a sparse tensor.
    pub fn varlen<T: Storable>(self, name: impl Into<String>) -> Self {
        self.with::<T>(name, FeatureKind::VarLen)
    }

    /// Adds a sparse tensor of dense shape `size`, with an index key for each dimension.
    pub fn sparse<'a, T: Storable>(
        self,
        name: impl Into<String>,
        index_keys: impl IntoIterator<Item = &'a str>,
        value_key: impl Into<String>,
        size: impl Into<Vec<usize>>,
    ) -> Self {
        let kind = FeatureKind::Sparse {
            index_keys: index_keys.into_iter().map(String::from).collect(),
            value_key: value_key.into(),
            size: size.into(),
            already_sorted: false,
        };
        self.with::<T>(name, kind)
    }

    /// Adds a ragged tensor, whose values are under `name`. Partitions go outermost first.
    ///
    /// With no partitions, one record gives a dense vector and a batch has a row for each record.
    pub fn ragged<'a, T: Storable>(
        self,
        name: impl Into<String>,
        partitions: impl IntoIterator<Item = Partition<&'a str>>,
    ) -> Self {
        let partitions = partitions.into_iter().map(|how| how.map(|&key| key.into())).collect();
        self.with::<T>(name, FeatureKind::Ragged { value_key: None, partitions })
    }

    /// Adds a tensor that [`Example::with_ragged`](crate::proto::Example::with_ragged) wrote.
    ///
    /// `inner_shape` is the shape of its flat values without their first dimension, usually `[]`.
    pub fn ragged_levels<T: Storable>(
        self,
        name: impl Into<String>,
        ragged_rank: usize,
        inner_shape: impl Into<Vec<usize>>,
    ) -> Self {
        let name = name.into();
        let levels =
            (0..ragged_rank).map(|level| Partition::RowSplits(row_splits_key(&name, level)));
        let uniform = inner_shape.into().into_iter().map(Partition::UniformRowLength);
        let partitions = levels.chain(uniform).collect();
        self.with::<T>(name, FeatureKind::Ragged { value_key: None, partitions })
    }
}
