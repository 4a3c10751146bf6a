//! One feature of a TFDS dataset.

use std::fmt;

use feedrace_ops::{DType, ElementSpec, Layout, Shape, TensorSpec};

/// The dimensions of a tensor of known rank.
pub(super) type Dims = Vec<Option<usize>>;

/// A feature that becomes one tensor, with the groups and sequences that it lies in.
///
/// ```
/// # let folder = feedrace::tfds::sample()?;
/// let reach = feedrace::Tfds::open(folder.path())?;
/// let action = reach.feature("steps/action")?;
/// assert_eq!(action.names(), ["steps", "action"]);
/// assert_eq!(action.to_string(), "steps/action: Tensor, dense float32 [?, 2]");
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Feature {
    pub(super) names: Vec<String>,
    /// The lengths of the enclosing sequences, outermost first.
    pub(super) lengths: Dims,
    /// Whether the innermost of them is a nested dataset, whose items may differ in shape.
    pub(super) is_in_dataset: bool,
    pub(super) class: String,
    pub(super) class_count: Option<usize>,
    pub(super) content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Tensor {
        dtype: DType,
        dims: Dims,
        encoding: Encoding,
        is_optional: bool,
    },
    Image {
        dtype: DType,
        dims: [Option<usize>; 3],
    },
    /// Whatever the records store under its path.
    Raw,
    /// With the reason.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    /// As a list of int64, float32 or bytes.
    None,
    /// As a string of its little-endian bytes.
    Bytes,
    Zlib,
}

impl Content {
    pub(super) fn plain(dtype: DType, dims: impl Into<Dims>) -> Self {
        Self::Tensor { dtype, dims: dims.into(), encoding: Encoding::None, is_optional: false }
    }
}

impl Feature {
    /// The names of the groups that it lies in, and then its own.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Its [`names`](Self::names), joined by `/`.
    pub fn path(&self) -> String {
        self.names.join("/")
    }

    /// Whether `path` is its own, or that of a group that it lies in.
    pub fn is_within(&self, path: &str) -> bool {
        (1..=self.names.len()).any(|depth| self.names[..depth].join("/") == path)
    }

    /// The name of its class in TFDS, such as `Image` or `ClassLabel`.
    pub fn class(&self) -> &str {
        &self.class
    }

    /// The number of classes, if it is a label.
    pub fn class_count(&self) -> Option<usize> {
        self.class_count
    }

    /// Whether it is decoded as an image.
    pub fn is_image(&self) -> bool {
        matches!(self.content, Content::Image { .. })
    }

    /// Why it can only be read [raw](Self::raw), if that is so.
    pub fn unsupported(&self) -> Option<&str> {
        if let Content::Unsupported(reason) = &self.content { Some(reason) } else { None }
    }

    /// The same feature, with a byte string in place of each image.
    #[must_use]
    pub fn encoded(self) -> Self {
        if self.is_image() {
            Self { content: Content::plain(DType::Bytes, []), ..self }
        } else {
            self
        }
    }

    /// The same feature as the records store it: a vector of int64, float32 or bytes, or a group
    /// of those if it takes several keys.
    #[must_use]
    pub fn raw(self) -> Self {
        Self { content: Content::Raw, ..self }
    }

    /// What it is decoded to. Each enclosing sequence adds a dimension.
    pub fn spec(&self) -> ElementSpec {
        let (dtype, own) = match &self.content {
            Content::Tensor { dtype, dims, .. } => (*dtype, dims.as_slice()),
            Content::Image { dtype, dims } => (*dtype, dims.as_slice()),
            Content::Raw | Content::Unsupported(_) => return ElementSpec::Unknown,
        };
        let mut dims = [&self.lengths, own].concat();
        let ragged = self.lengths.len() + self.varying_rank();
        if ragged < 2 {
            return TensorSpec::new(dtype, Layout::Dense, Shape::from_iter(dims)).into();
        }
        dims[1..ragged].fill(None);
        TensorSpec::new(dtype, Layout::Ragged, Shape::from_iter(dims)).into()
    }

    /// The spec of elements that have these features.
    #[doc(hidden)]
    pub fn spec_of_all(features: &[Self]) -> ElementSpec {
        fn spec(features: &[Feature], depth: usize) -> ElementSpec {
            branches(features, depth).fold(ElementSpec::features(), |all, (name, branch)| {
                match branch {
                    Branch::Leaf(feature) => all.with(name, feature.spec()),
                    Branch::Group(members) => all.with(name, spec(members, depth + 1)),
                }
            })
        }
        spec(features, 0)
    }

    /// How many of its own dimensions become ragged, because each item of a dataset has its own.
    pub(super) fn varying_rank(&self) -> usize {
        match &self.content {
            Content::Tensor { dims, encoding: Encoding::Bytes | Encoding::Zlib, .. }
                if self.is_in_dataset =>
            {
                dims.iter().rposition(Option::is_none).map_or(0, |axis| axis + 1)
            }
            _ => 0,
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}, ", self.path(), self.class)?;
        match &self.content {
            Content::Raw => f.write_str("raw"),
            Content::Unsupported(reason) => write!(f, "unsupported: {reason}"),
            _ => self.spec().fmt(f),
        }
    }
}

pub(super) enum Branch<'a> {
    Leaf(&'a Feature),
    Group(&'a [Feature]),
}

/// The members of the group at `depth` that all of `features` lie in.
pub(super) fn branches(
    features: &[Feature],
    depth: usize,
) -> impl Iterator<Item = (&str, Branch<'_>)> {
    let is_same_group = move |one: &Feature, next: &Feature| {
        one.names[depth] == next.names[depth] && one.names.len().min(next.names.len()) > depth + 1
    };
    features.chunk_by(is_same_group).map(move |members| {
        let first = &members[0];
        let is_leaf = first.names.len() == depth + 1;
        (&*first.names[depth], if is_leaf { Branch::Leaf(first) } else { Branch::Group(members) })
    })
}

pub(super) fn unknown_count(dims: &[Option<usize>]) -> usize {
    dims.iter().filter(|size| size.is_none()).count()
}
