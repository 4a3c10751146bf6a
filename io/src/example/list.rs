//! The values of one Feature, apart from how they are stored.

use std::ops::Range;

use feedrace_ops::{Buffer, ByteStrings, DType, Values};

/// The values of one Feature.
#[derive(Clone, Copy, Debug)]
pub enum List<'a> {
    /// The Feature has no kind.
    None,
    /// An `Int64List`.
    Ints(&'a [i64]),
    /// A `FloatList`.
    Floats(&'a [f32]),
    /// A `BytesList`.
    Strings(Strings<'a>),
}

impl List<'_> {
    /// The kind, if there is one.
    #[inline]
    pub fn dtype(self) -> Option<DType> {
        match self {
            Self::None => None,
            Self::Ints(_) => Some(DType::Int64),
            Self::Floats(_) => Some(DType::Float32),
            Self::Strings(_) => Some(DType::Bytes),
        }
    }

    /// The number of values.
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::None => 0,
            Self::Ints(ints) => ints.len(),
            Self::Floats(floats) => floats.len(),
            Self::Strings(strings) => strings.iter().len(),
        }
    }

    /// Whether there are no values.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }
}

/// The byte strings of a [`List`].
#[derive(Clone, Copy, Debug)]
pub struct Strings<'a> {
    all: &'a ByteStrings,
    start: usize,
    end: usize,
}

impl<'a> Strings<'a> {
    /// The strings in order.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone {
        (self.start..self.end).map(move |index| &self.all[index])
    }
}

/// A buffer for each type that records hold, from which [`List`]s are borrowed.
///
/// ```
/// use feedrace::DType;
/// use feedrace_io::{List, ListBuffers};
///
/// let mut buffers = ListBuffers::default();
/// buffers.ints.extend([4, 5, 6]);
/// assert!(matches!(buffers.slice(Some(DType::Int64), 1..3), List::Ints([5, 6])));
/// assert!(buffers.all(Some(DType::Bytes)).is_empty());
/// ```
#[derive(Debug, Default)]
pub struct ListBuffers {
    /// The values of lists of integers.
    pub ints: Buffer<i64>,
    /// The values of lists of floats.
    pub floats: Buffer<f32>,
    /// The values of lists of byte strings.
    pub strings: ByteStrings,
}

impl ListBuffers {
    /// Some of the values of one dtype.
    #[inline]
    pub fn slice(&self, dtype: Option<DType>, range: Range<usize>) -> List<'_> {
        match dtype {
            None => List::None,
            Some(DType::Int64) => List::Ints(&self.ints[range]),
            Some(DType::Float32) => List::Floats(&self.floats[range]),
            Some(_) => {
                List::Strings(Strings { all: &self.strings, start: range.start, end: range.end })
            }
        }
    }

    /// All the values of one dtype.
    #[inline]
    pub fn all(&self, dtype: Option<DType>) -> List<'_> {
        let len = match dtype {
            Some(DType::Int64) => self.ints.len(),
            Some(DType::Float32) => self.floats.len(),
            _ => self.strings.len(),
        };
        self.slice(dtype, 0..len)
    }

    /// Appends a list's values to the buffer of its dtype.
    #[inline]
    pub fn append(&mut self, list: List<'_>) {
        match list {
            List::None => {}
            // One value is the usual case, and not worth a call to copy.
            List::Ints(&[int]) => self.ints.push(int),
            List::Floats(&[float]) => self.floats.push(float),
            List::Ints(ints) => self.ints.extend_from_slice(ints),
            List::Floats(floats) => self.floats.extend_from_slice(floats),
            List::Strings(Strings { all, start, end }) => self.strings.push_range(all, start..end),
        }
    }

    /// Empties the buffers, and keeps their memory.
    #[inline]
    pub fn clear(&mut self) {
        self.ints.clear();
        self.floats.clear();
        if !self.strings.is_empty() {
            self.strings.truncate(0);
        }
    }
}
