//! Shapes that are only partly known before any data is read.

use std::array::from_fn;
use std::fmt;
use std::iter::repeat_n;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::shape::Dims;
use crate::{Error, Result, error};

/// What is known of a tensor's shape: any dimension, and even the rank, may be unknown.
///
/// A tensor's own `shape()` is always complete, and converts into this.
///
/// ```
/// use feedrace::{Shape, shape};
///
/// let images = shape![_, _, 3];
/// assert_eq!(images.to_string(), "[?, ?, 3]");
/// assert_eq!(images.merge(&shape![32, _, _])?, shape![32, _, 3]);
/// assert!(images.admits(&[480, 640, 3]));
/// assert!(images.is_subtype_of(&Shape::unknown()));
/// assert_eq!(shape![2, 5, 8].known().as_deref(), Some(&[2, 5, 8][..]));
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Option<Vec<Option<usize>>>", into = "Option<Vec<Option<usize>>>")]
pub struct Shape(Option<SmallVec<Option<usize>, 4>>);

/// Writes a [`Shape`] of known rank, with `_` for each unknown dimension.
///
/// Put a dimension that is more than a name or a number in parentheses.
///
/// ```
/// let width = 8;
/// assert_eq!(feedrace::shape![_, width, (2 * width)].to_string(), "[?, 8, 16]");
/// ```
#[macro_export]
macro_rules! shape {
    (@dimension _) => { None };
    (@dimension ($size:expr)) => { Some($size) };
    (@dimension $size:tt) => { Some($size) };
    ($($size:tt),* $(,)?) => {
        <$crate::Shape as FromIterator<Option<usize>>>::from_iter([$($crate::shape!(@dimension $size)),*])
    };
}

impl Shape {
    /// A shape of which not even the rank is known.
    pub const fn unknown() -> Self {
        Self(None)
    }

    /// The dimensions, if the rank is known.
    #[inline]
    pub fn dims(&self) -> Option<&[Option<usize>]> {
        self.0.as_deref()
    }

    /// The number of dimensions, if it is known.
    pub fn rank(&self) -> Option<usize> {
        self.dims().map(<[_]>::len)
    }

    /// All dimensions, if all are known.
    pub fn known(&self) -> Option<Vec<usize>> {
        self.dims()?.iter().copied().collect()
    }

    /// Whether a tensor of these dimensions has this shape.
    #[inline]
    pub fn admits(&self, dims: &[usize]) -> bool {
        let fits = |(own, size): (&Option<usize>, &usize)| own.is_none_or(|own| own == *size);
        self.dims().is_none_or(|own| own.len() == dims.len() && own.iter().zip(dims).all(fits))
    }

    /// Whether some tensor has both shapes.
    pub fn is_compatible_with(&self, other: &Self) -> bool {
        self.merged(other).is_some()
    }

    /// Whether every tensor of this shape also has the `other`.
    #[inline]
    pub fn is_subtype_of(&self, other: &Self) -> bool {
        let Some(theirs) = other.dims() else { return true };
        let fits = |(own, their): (&Option<usize>, &Option<usize>)| their.is_none() || own == their;
        self.dims().is_some_and(|own| own.len() == theirs.len() && own.iter().zip(theirs).all(fits))
    }

    /// All that either shape knows. They must be compatible.
    pub fn merge(&self, other: &Self) -> Result<Self> {
        self.merged(other)
            .ok_or_else(|| error!(WrongShape, "shapes {self} and {other} are not compatible"))
    }

    fn merged(&self, other: &Self) -> Option<Self> {
        let (Some(own), Some(theirs)) = (self.dims(), other.dims()) else {
            return Some(Self(self.0.clone().or_else(|| other.0.clone())));
        };
        let merge =
            |(&a, &b): (&Option<usize>, &Option<usize>)| (a.or(b) == b.or(a)).then_some(a.or(b));
        (own.len() == theirs.len()).then(|| own.iter().zip(theirs).map(merge).collect())?
    }

    /// What both shapes agree on: the most specific one of which both are subtypes.
    pub fn common(&self, other: &Self) -> Self {
        match (self.dims(), other.dims()) {
            (Some(own), Some(theirs)) if own.len() == theirs.len() => {
                own.iter().zip(theirs).map(|(a, b)| a.filter(|_| a == b)).collect()
            }
            _ => Self::unknown(),
        }
    }

    /// This shape's dimensions, followed by the other's.
    pub fn concatenate(&self, other: &Self) -> Self {
        Self(self.dims().zip(other.dims()).map(|(own, theirs)| [own, theirs].concat().into()))
    }

    /// The shape of an element-wise result, by NumPy's rules.
    pub fn broadcast(&self, other: &Self) -> Result<Self> {
        let (Some(own), Some(theirs)) = (self.dims(), other.dims()) else {
            return Ok(Self::unknown());
        };
        let rank = own.len().max(theirs.len());
        let padded =
            |dims: &'_ [Option<usize>]| repeat_n(Some(1), rank - dims.len()).chain(dims.to_vec());
        let join = |pair| match pair {
            (Some(1), size) | (size, Some(1)) => Ok(size),
            (None, size) | (size, None) => Ok(size.filter(|&size: &usize| size > 1)),
            (a, b) if a == b => Ok(a),
            _ => Err(error!(WrongShape, "shapes {self} and {other} do not broadcast")),
        };
        padded(own).zip(padded(theirs)).map(join).collect()
    }

    /// This shape without its first dimension. That of a scalar is unknown.
    pub fn of_row(&self) -> Self {
        Self(self.dims().and_then(|dims| dims.get(1..)).map(Into::into))
    }

    /// Static dimensions where this shape knows them, and those of `run_time` elsewhere.
    ///
    /// To have all from run time, resolve [`Shape::unknown`].
    ///
    /// ```
    /// use feedrace::{Dense, shape};
    ///
    /// let image = Dense::<u8>::zeros([480, 640, 3])?;
    /// let dims = shape![_, _, 3].resolve(image.shape())?;
    /// assert_eq!((dims[0], dims.is_static(0), dims.is_static(2)), (480, false, true));
    /// assert_eq!(Dense::<f32>::zeros(&dims)?.shape(), [480, 640, 3]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn resolve(&self, run_time: &[usize]) -> Result<ResolvedShape> {
        self.check(run_time)?;
        Ok(ResolvedShape { dims: run_time.into(), known: self.clone() })
    }

    /// As [`admits`](Self::admits), with an error.
    #[inline]
    pub(crate) fn check(&self, dims: &[usize]) -> Result<()> {
        if self.admits(dims) { Ok(()) } else { Err(self.refusal(&dims.into())) }
    }

    #[cold]
    pub(crate) fn refusal(&self, found: &Self) -> Error {
        error!(WrongShape, "expected shape {self}, found {found}")
    }
}

impl FromIterator<Option<usize>> for Shape {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Option<usize>>>(dims: I) -> Self {
        Self(Some(dims.into_iter().collect()))
    }
}

impl From<&[usize]> for Shape {
    #[inline]
    fn from(dims: &[usize]) -> Self {
        match dims.len() {
            rank @ ..=4 => Self(Some(SmallVec::inline_with_length(
                from_fn(|axis| dims.get(axis).copied()),
                rank,
            ))),
            _ => dims.iter().copied().map(Some).collect(),
        }
    }
}

impl<const N: usize> From<[usize; N]> for Shape {
    fn from(dims: [usize; N]) -> Self {
        dims.as_slice().into()
    }
}

impl From<Option<Vec<Option<usize>>>> for Shape {
    fn from(dims: Option<Vec<Option<usize>>>) -> Self {
        Self(dims.map(Into::into))
    }
}

impl From<Shape> for Option<Vec<Option<usize>>> {
    fn from(shape: Shape) -> Self {
        shape.0.map(SmallVec::into_vec)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(dims) = self.dims() else { return f.pad("<unknown>") };
        let text = |size: &Option<usize>| size.map_or("?".into(), |size| size.to_string());
        f.pad(&format!("[{}]", dims.iter().map(text).collect::<Vec<_>>().join(", ")))
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A complete shape, from [`Shape::resolve`], that remembers which dimensions were static.
///
/// It dereferences to its dimensions, and goes wherever a shape does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedShape {
    dims: Dims,
    known: Shape,
}

impl ResolvedShape {
    /// Whether this dimension was known before any data was read.
    pub fn is_static(&self, axis: usize) -> bool {
        self.known.dims().and_then(|dims| *dims.get(axis)?).is_some()
    }
}

impl Deref for ResolvedShape {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.dims
    }
}

impl AsRef<[usize]> for ResolvedShape {
    fn as_ref(&self) -> &[usize] {
        self
    }
}
