//! How many elements a dataset has.

use std::fmt;

use crate::Dataset;

/// How many elements a dataset has, as far as is known without reading it. Failed ones count.
///
/// ```
/// use feedrace::{Cardinality, Dataset};
///
/// let numbers = Dataset::range(0..10);
/// assert_eq!(numbers.clone().batch(4).cardinality(), Cardinality::Finite(3));
/// assert_eq!(numbers.clone().repeat(None).cardinality(), Cardinality::Infinite);
/// assert_eq!(numbers.filter(|n| n % 2 == 0).cardinality().finite(), None);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cardinality {
    /// This many.
    Finite(u64),
    /// It never ends.
    Infinite,
    /// Only reading tells, as with files and after a `filter`.
    #[default]
    Unknown,
}

impl Cardinality {
    /// The count, if there is one.
    pub fn finite(self) -> Option<u64> {
        if let Self::Finite(count) = self { Some(count) } else { None }
    }

    /// A count that saturates is not known.
    pub(crate) fn map(self, scale: impl FnOnce(u64) -> u64) -> Self {
        match self.finite().map(scale) {
            None => self,
            Some(u64::MAX) => Self::Unknown,
            Some(count) => Self::Finite(count),
        }
    }

    /// That of the shorter of two datasets.
    pub(crate) fn min(self, other: Self) -> Self {
        match (self, other) {
            (Self::Finite(0), _) | (_, Self::Finite(0)) => Self::Finite(0),
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Infinite, shorter) | (shorter, Self::Infinite) => shorter,
            (Self::Finite(own), Self::Finite(other)) => Self::Finite(own.min(other)),
        }
    }

    /// That of two datasets together.
    pub(crate) fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Infinite, _) | (_, Self::Infinite) => Self::Infinite,
            (Self::Finite(own), other) => other.map(|count| count.saturating_add(own)),
            (Self::Unknown, _) => Self::Unknown,
        }
    }
}

impl fmt::Display for Cardinality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finite(count) => count.fmt(f),
            Self::Infinite => f.pad("infinite"),
            Self::Unknown => f.pad("unknown"),
        }
    }
}

impl<T> Dataset<T> {
    /// The number of elements, as far as it is known without reading any; see [`Cardinality`].
    pub fn cardinality(&self) -> Cardinality {
        self.outline.stage.cardinality
    }

    /// Whether a pass may never end, which is known even where the cardinality is not.
    ///
    /// ```
    /// use feedrace::Dataset;
    ///
    /// let endless = Dataset::tfrecord("train-*").repeat(None);
    /// assert!(endless.is_endless() && !endless.take(9).is_endless());
    /// ```
    pub fn is_endless(&self) -> bool {
        self.outline.whole.is_endless
    }
}
