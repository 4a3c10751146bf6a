//! What is known of a dataset's elements before any is read.

mod described;

use std::collections::BTreeMap;
use std::fmt;

pub use described::Described;
use serde::{Deserialize, Serialize};

use crate::error::within;
use crate::tensor::mismatch;
use crate::{DType, Element, Error, Result, Shape, error, shape};

/// How a tensor stores its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// As a [`Dense`](crate::Dense), or as one plain value.
    Dense,
    /// As a [`Sparse`](crate::Sparse).
    Sparse,
    /// As a [`Ragged`](crate::Ragged).
    Ragged,
}

/// The dtype, the layout and the partial shape of a tensor.
///
/// ```
/// use feedrace::{TensorSpec, shape};
///
/// assert_eq!(TensorSpec::ragged::<f32>(shape![64, _]).to_string(), "ragged float32 [64, ?]");
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TensorSpec {
    /// The type of the elements.
    pub dtype: DType,
    /// How they are stored.
    pub layout: Layout,
    /// What is known of the shape.
    pub shape: Shape,
    /// The layout that `batch` gives, which for some parsed features is not their own.
    batch_layout: Layout,
}

impl TensorSpec {
    /// A tensor of any dtype and layout.
    pub fn new(dtype: DType, layout: Layout, shape: impl Into<Shape>) -> Self {
        Self { dtype, layout, shape: shape.into(), batch_layout: layout }
    }

    /// A dense tensor of `T`.
    pub fn dense<T: Element>(shape: impl Into<Shape>) -> Self {
        Self::new(T::DTYPE, Layout::Dense, shape)
    }

    /// A sparse tensor of `T`.
    pub fn sparse<T: Element>(shape: impl Into<Shape>) -> Self {
        Self::new(T::DTYPE, Layout::Sparse, shape)
    }

    /// A ragged tensor of `T`, whose ragged dimensions are unknown in `shape`.
    pub fn ragged<T: Element>(shape: impl Into<Shape>) -> Self {
        Self::new(T::DTYPE, Layout::Ragged, shape)
    }

    /// Marks a dense tensor that batches into a ragged one.
    #[doc(hidden)]
    #[must_use]
    pub fn ragged_in_batches(self) -> Self {
        Self { batch_layout: Layout::Ragged, ..self }
    }

    /// How many leading dimensions a ragged batch makes ragged: all up to the last unknown one.
    /// `None` if the rank is unknown.
    pub fn varying_rank(&self) -> Option<usize> {
        Some(self.shape.dims()?.iter().rposition(Option::is_none).map_or(0, |axis| axis + 1))
    }

    fn batched(&self, size: Option<usize>, layout: Layout) -> Self {
        let mut dims = self.shape.dims().map(<[_]>::to_vec);
        if layout == Layout::Ragged
            && let Some(dims) = &mut dims
        {
            let varying = self.varying_rank().unwrap_or(0).max(1).min(dims.len());
            dims[..varying].fill(None);
        }
        Self::new(self.dtype, layout, Shape::from_iter([size]).concatenate(&dims.into()))
    }

    fn merge(&self, found: &Self) -> Result<Self> {
        self.check_kind(found.dtype, found.layout)?;
        let shape = self.shape.merge(&found.shape).map_err(|_| self.shape.refusal(&found.shape))?;
        let batch_layout =
            if self.batch_layout == self.layout { found.batch_layout } else { self.batch_layout };
        Ok(Self { shape, batch_layout, ..*self })
    }

    fn check_kind(&self, dtype: DType, layout: Layout) -> Result<()> {
        let (expected, found) = ((self.layout, self.dtype), (layout, dtype));
        if expected == found { Ok(()) } else { Err(mismatch(expected, found)) }
    }
}

impl PartialEq for TensorSpec {
    fn eq(&self, other: &Self) -> bool {
        (self.dtype, self.layout, &self.shape) == (other.dtype, other.layout, &other.shape)
    }
}

/// The names, dtypes and partial shapes of an element, from `Dataset::element_spec`.
///
/// ```
/// use feedrace::prelude::*;
///
/// let spec = Spec::new().fixed::<f32>("image", [32, 32]).ragged::<i64>("words", []);
/// let batches = Dataset::tfrecord("never-opened-*").parse(spec).batch(8);
/// assert_eq!(
///     batches.element_spec()?.to_string(),
///     "{image: dense float32 [?, 32, 32], words: ragged int64 [?, ?]}"
/// );
/// assert_eq!(batches.element_spec()?.tensor("image")?.shape, shape![_, 32, 32]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ElementSpec {
    /// Nothing is known, as after a closure that has not declared its output.
    #[default]
    Unknown,
    /// A tensor, or a plain value such as a number or a record, which counts as a scalar.
    Tensor(TensorSpec),
    /// [`Features`](crate::Features) with exactly these names.
    Features(BTreeMap<String, Self>),
    /// A tuple.
    Tuple(Vec<Self>),
}

impl From<TensorSpec> for ElementSpec {
    fn from(tensor: TensorSpec) -> Self {
        Self::Tensor(tensor)
    }
}

impl ElementSpec {
    /// One plain value of `T`.
    pub fn scalar<T: Element>() -> Self {
        TensorSpec::dense::<T>(shape![]).into()
    }

    /// Features with no names yet.
    pub fn features() -> Self {
        Self::Features(BTreeMap::new())
    }

    /// Adds or replaces a feature. Any other kind of spec becomes one of features first.
    #[must_use]
    pub fn with(self, name: impl Into<String>, spec: impl Into<Self>) -> Self {
        let mut features =
            if let Self::Features(features) = self { features } else { BTreeMap::new() };
        features.insert(name.into(), spec.into());
        Self::Features(features)
    }

    /// The spec of a feature or a group, if there is one.
    pub fn get(&self, name: &str) -> Option<&Self> {
        if let Self::Features(features) = self { features.get(name) } else { None }
    }

    /// The spec of a feature that is a tensor.
    pub fn tensor(&self, name: &str) -> Result<&TensorSpec> {
        match self.get(name) {
            Some(Self::Tensor(tensor)) => Ok(tensor),
            _ => Err(error!(MissingFeature, "no such tensor is in {self}").in_feature(name)),
        }
    }

    /// The spec of a batch of these, of `size` elements if that is known.
    #[must_use]
    pub fn batched(&self, size: Option<usize>) -> Self {
        match self {
            // Only features remember the kind that they were parsed as.
            Self::Tensor(tensor) => tensor.batched(size, tensor.layout).into(),
            Self::Tuple(parts) => {
                Self::Tuple(parts.iter().map(|part| part.batched(size)).collect())
            }
            _ => self.map_tensors(&|tensor| tensor.batched(size, tensor.batch_layout)),
        }
    }

    /// As [`batched`](Self::batched), where dense tensors that may differ in shape become ragged.
    #[must_use]
    #[doc(hidden)]
    pub fn ragged_batched(&self, size: Option<usize>) -> Self {
        self.map_tensors(&|tensor| match (tensor.layout, tensor.varying_rank()) {
            (Layout::Dense, None) => Self::Unknown,
            (Layout::Dense, Some(1..)) => tensor.batched(size, Layout::Ragged).into(),
            _ => tensor.batched(size, tensor.batch_layout).into(),
        })
    }

    /// The spec of one row of a batch of this spec.
    #[must_use]
    pub fn unbatched(&self) -> Self {
        self.map_tensors(&|tensor| {
            let row = |layout| TensorSpec::new(tensor.dtype, layout, tensor.shape.of_row());
            match (tensor.layout, tensor.shape.dims()) {
                (Layout::Ragged, Some([_, _] | [_, _, Some(_), ..])) => {
                    row(Layout::Dense).ragged_in_batches().into()
                }
                // The shape does not tell whether a further level is ragged.
                (Layout::Ragged, _) => Self::Unknown,
                (layout, _) => row(layout).into(),
            }
        })
    }

    /// The spec of batches that are joined from the rows of these, `size` each if that is known.
    #[must_use]
    #[doc(hidden)]
    pub fn rebatched(&self, size: Option<usize>) -> Self {
        self.map_tensors(&|tensor| {
            let shape = Shape::from_iter([size]).concatenate(&tensor.shape.of_row());
            TensorSpec::new(tensor.dtype, tensor.layout, shape)
        })
    }

    /// The first dimension, if that of any tensor is known.
    pub fn row_count(&self) -> Option<usize> {
        match self {
            Self::Unknown => None,
            Self::Tensor(tensor) => *tensor.shape.dims()?.first()?,
            Self::Features(features) => features.values().find_map(Self::row_count),
            Self::Tuple(parts) => parts.iter().find_map(Self::row_count),
        }
    }

    /// Makes features that were parsed as ragged, by `earlier`, go on batching as such.
    #[doc(hidden)]
    pub fn batch_like(&mut self, earlier: &Self) {
        match (self, earlier) {
            (Self::Features(own), _) => own.iter_mut().for_each(|(name, spec)| {
                spec.batch_like(earlier.get(name).unwrap_or(&Self::Unknown));
            }),
            (Self::Tuple(parts), _) => parts.iter_mut().for_each(|part| part.batch_like(earlier)),
            (Self::Tensor(own), Self::Tensor(earlier))
                if own.layout == earlier.layout && matches!(own.shape.dims(), Some([None, ..])) =>
            {
                own.batch_layout = earlier.batch_layout;
            }
            _ => {}
        }
    }

    fn map_tensors<S: Into<Self>>(&self, map: &impl Fn(&TensorSpec) -> S) -> Self {
        match self {
            Self::Unknown => Self::Unknown,
            Self::Tensor(tensor) => map(tensor).into(),
            Self::Features(features) => Self::Features(
                features.iter().map(|(name, spec)| (name.clone(), spec.map_tensors(map))).collect(),
            ),
            Self::Tuple(parts) => {
                Self::Tuple(parts.iter().map(|part| part.map_tensors(map)).collect())
            }
        }
    }

    /// The most that is true of the elements of both specs.
    #[must_use]
    pub fn common(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Tensor(own), Self::Tensor(other))
                if (own.dtype, own.layout) == (other.dtype, other.layout) =>
            {
                TensorSpec { shape: own.shape.common(&other.shape), ..own.clone() }.into()
            }
            (Self::Features(own), Self::Features(other)) if own.keys().eq(other.keys()) => {
                let specs = own.values().zip(other.values()).map(|(own, other)| own.common(other));
                Self::Features(own.keys().cloned().zip(specs).collect())
            }
            (Self::Tuple(own), Self::Tuple(other)) if own.len() == other.len() => {
                Self::Tuple(own.iter().zip(other).map(|(own, other)| own.common(other)).collect())
            }
            _ => Self::Unknown,
        }
    }

    /// All that this spec and the one `found` know, or else why no element can fit both.
    pub fn merge(&self, found: &Self) -> Result<Self> {
        Ok(match (self, found) {
            (Self::Unknown, other) | (other, Self::Unknown) => other.clone(),
            (Self::Tensor(own), Self::Tensor(found)) => own.merge(found)?.into(),
            (Self::Features(own), Self::Features(found)) => {
                check_names(own, found.keys().map(String::as_str))?;
                let merge = |((name, own), found): ((&String, &Self), _)| {
                    Ok((name.clone(), own.merge(found).map_err(within(name))?))
                };
                Self::Features(own.iter().zip(found.values()).map(merge).collect::<Result<_>>()?)
            }
            (Self::Tuple(own), Self::Tuple(found)) if own.len() == found.len() => Self::Tuple(
                own.iter()
                    .zip(found)
                    .map(|(own, found)| own.merge(found))
                    .collect::<Result<_>>()?,
            ),
            _ => return Err(self.refusal(found)),
        })
    }

    fn refusal(&self, found: impl fmt::Display) -> Error {
        error!(WrongType, "expected {self}, found {found}")
    }
}

/// Checks that the names `found`, which are sorted, are exactly those expected.
fn check_names<'a>(
    expected: &BTreeMap<String, ElementSpec>,
    found: impl Iterator<Item = &'a str> + Clone,
) -> Result<()> {
    if expected.keys().eq(found.clone()) {
        return Ok(());
    }
    if let Some(name) = expected.keys().find(|name| found.clone().all(|found| found != *name)) {
        return Err(error!(MissingFeature, "it is declared, but absent").in_feature(name));
    }
    let extra = found.into_iter().find(|name| !expected.contains_key(*name)).unwrap_or_default();
    Err(error!(WrongType, "it is present, but not declared").in_feature(extra))
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Dense => "dense",
            Self::Sparse => "sparse",
            Self::Ragged => "ragged",
        })
    }
}

impl fmt::Display for TensorSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.layout, self.dtype, self.shape)
    }
}

impl fmt::Display for ElementSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("<unknown>"),
            Self::Tensor(tensor) => tensor.fmt(f),
            Self::Features(features) => {
                let entries: Vec<_> =
                    features.iter().map(|(name, spec)| format!("{name}: {spec}")).collect();
                write!(f, "{{{}}}", entries.join(", "))
            }
            Self::Tuple(parts) => {
                write!(f, "({})", parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
