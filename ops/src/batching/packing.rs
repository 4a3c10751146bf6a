//! Laying sequences end to end in rows of a fixed length.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::error::within;
use crate::shape::prepend;
use crate::{
    Buffer, Dense, Element, ElementSpec, Features, Layout, MAX_ELEMENTS, Padding, Result, Shape,
    Tensor, TensorSpec, Typed, Values, element_count, ensure, error, with_typed,
};

const USUAL_OPEN_ROWS: usize = 32;

/// What `pack` does with a sequence that is longer than a row.
///
/// ```
/// use feedrace::prelude::*;
///
/// let long = Dataset::from_tensors(Dense::from_iter(0..10_i64));
/// let rows = |overlong| long.clone().pack(Packing::of("tokens", 4).overlong(overlong));
/// assert!(rows(Overlong::Refuse).get_single_element().is_err());
/// assert_eq!(rows(Overlong::Split).iter().count(), 3);
/// assert_eq!(rows(Overlong::Truncate).iter().count(), 1);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overlong {
    /// It becomes an error.
    #[default]
    Refuse,
    /// Each key is cut at every multiple of its length, and the pieces are packed as sequences.
    Split,
    /// Each key loses the tokens beyond its length.
    Truncate,
}

/// The keys that `pack` fills rows with, and the length of each.
///
/// ```
/// use feedrace::prelude::*;
///
/// let pair = |n| {
///     Features::new().with("source", Dense::from_iter(1..=n)).with("target", Dense::from(vec![n]))
/// };
/// let packing = Packing::of("source", 4).and("target", 3);
/// let row = Dataset::range(1..3).map(pair).pack(packing).get_single_element()?;
/// assert_eq!(row.dense::<i64>("source")?.as_slice(), [1, 1, 2, 0]);
/// assert_eq!(row.dense::<i32>("source_segment_ids")?.as_slice(), [1, 2, 2, 0]);
/// assert_eq!(row.dense::<i32>("source_positions")?.as_slice(), [0, 0, 1, 0]);
/// assert_eq!(row.dense::<i32>("target_segment_ids")?.as_slice(), [1, 2, 0]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Packing {
    keys: Vec<Key>,
    open_rows: usize,
    overlong: Overlong,
    padding: Padding,
}

#[derive(Clone, Debug)]
struct Key {
    name: SmolStr,
    ids_name: SmolStr,
    positions_name: SmolStr,
    length: usize,
}

/// A sequence, or a piece of one, that fits in a row.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Segment {
    sequence: Arc<Features>,
    /// One for each key.
    spans: SmallVec<Range<usize>, 2>,
}

impl Segment {
    /// The tokens of each key.
    #[inline]
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.spans.iter().map(Range::len)
    }
}

impl Packing {
    /// Rows of `length` tokens of the feature `key`.
    pub fn of(key: &str, length: usize) -> Self {
        let (keys, overlong, padding) = Default::default();
        Self { keys, open_rows: USUAL_OPEN_ROWS, overlong, padding }.and(key, length)
    }

    /// Adds a key. A sequence goes into a row only if all its keys fit.
    pub fn and(mut self, key: &str, length: usize) -> Self {
        let (ids_name, positions_name) =
            (format!("{key}_segment_ids").into(), format!("{key}_positions").into());
        self.keys.push(Key { name: key.into(), ids_name, positions_name, length });
        self
    }

    /// Fills this many rows side by side, in place of 32. More pack tighter; one keeps the order.
    pub fn open_rows(self, open_rows: usize) -> Self {
        Self { open_rows, ..self }
    }

    /// Says what becomes of a sequence that is longer than a row. By default it is an error.
    pub fn overlong(self, overlong: Overlong) -> Self {
        Self { overlong, ..self }
    }

    /// Fills the rest of each row with `value`, in place of zero.
    pub fn value<T: Element>(self, value: T) -> Self {
        Self { padding: self.padding.value(value), ..self }
    }

    #[doc(hidden)]
    pub fn most_open_rows(&self) -> usize {
        self.open_rows
    }

    /// Each key, with its length.
    #[doc(hidden)]
    pub fn keys(&self) -> impl ExactSizeIterator<Item = (&str, usize)> {
        self.keys.iter().map(|key| (key.name.as_str(), key.length))
    }

    /// Checks the arguments, and gives the spec of the rows that these sequences make.
    #[doc(hidden)]
    pub fn row_spec(&self, sequence: &ElementSpec) -> Result<ElementSpec> {
        ensure!(self.open_rows > 0, InvalidArgument, "at least 1 row must be open");
        let mut row = ElementSpec::features();
        for Key { name, ids_name, positions_name, length } in &self.keys {
            ensure!(
                (1..=MAX_ELEMENTS).contains(length),
                InvalidArgument,
                "the length of {name:?} must be from 1 to {MAX_ELEMENTS}"
            );
            let shape = Shape::from([*length]);
            let tokens = match sequence.get(name) {
                Some(ElementSpec::Tensor(spec)) => {
                    let shape = shape.concatenate(&spec.shape.of_row());
                    TensorSpec::new(spec.dtype, Layout::Dense, shape).into()
                }
                _ => ElementSpec::Unknown,
            };
            let numbers = ElementSpec::from(TensorSpec::dense::<i32>(shape));
            for (name, spec) in
                [(name, tokens), (ids_name, numbers.clone()), (positions_name, numbers)]
            {
                ensure!(row.get(name).is_none(), InvalidArgument, "{name:?} is in a row twice");
                row = row.with(name.as_str(), spec);
            }
        }
        Ok(row)
    }

    /// The segments of a sequence, of which one with no tokens has none.
    #[doc(hidden)]
    pub fn cut(&self, sequence: Features) -> Result<Vec<Segment>> {
        let measure = |key: &Key| {
            let tensor = sequence.tensor(&key.name)?;
            let len = tensor.row_count().filter(|_| tensor.layout() == Layout::Dense);
            let (found, most) = (tensor.layout(), key.length);
            match len {
                None => Err(error!(WrongType, "expected a dense sequence, found a {found} tensor of shape {}", tensor.partial_shape())),
                Some(len) if len <= most || self.overlong == Overlong::Split => Ok(len),
                Some(_) if self.overlong == Overlong::Truncate => Ok(most),
                Some(len) => Err(error!(WrongLength, "{len} tokens do not fit in a row of {most}; `Packing::overlong` can split or truncate them")),
            }
            .map_err(within(&key.name))
        };
        let lens: SmallVec<_, 2> = self.keys.iter().map(measure).collect::<Result<_>>()?;
        if let Some(name) = sequence.names().find(|name| self.keys().all(|key| key.0 != *name)) {
            let fault = error!(InvalidArgument, "it would be lost; remove it, or make it a key");
            return Err(fault.in_feature(name));
        }
        let keys = || self.keys.iter().map(|key| key.length).zip(&lens);
        let pieces = keys().map(|(most, len)| len.div_ceil(most)).max().unwrap_or(0);
        let sequence = Arc::new(sequence);
        let segment = |piece: usize| {
            let span = |(most, &len): (usize, &usize)| {
                (piece * most).min(len)..((piece + 1) * most).min(len)
            };
            Segment { sequence: sequence.clone(), spans: keys().map(span).collect() }
        };
        Ok((0..pieces).map(segment).collect())
    }

    /// The row that holds these segments, which must fit in one.
    #[doc(hidden)]
    pub fn row(&self, segments: &[Segment]) -> Result<Features> {
        let mut row = Features::with_capacity(3 * self.keys.len());
        for (at, Key { name, ids_name, positions_name, length }) in self.keys.iter().enumerate() {
            let part = |segment| -> Result<_> {
                let Segment { sequence, spans }: &Segment = segment;
                Ok((sequence.tensor(name)?, spans[at].clone()))
            };
            let parts = segments.iter().map(part).collect::<Result<Vec<_>>>()?;
            let tokens = with_typed!(parts[0].0, like => self.tokens(like, &parts, *length));
            let [mut ids, mut positions] = [(); 2].map(|()| Buffer::with_capacity(*length));
            for (id, (_, span)) in (1_i32..).zip(&parts) {
                ids.push_repeated(&id, span.len());
                positions.extend(0..span.len() as i32);
            }
            ids.resize(*length, 0);
            positions.resize(*length, 0);
            row = row
                .with(name.clone(), tokens.map_err(within(name))?)
                .with(positions_name.clone(), Dense::<i32>::vector(positions))
                .with(ids_name.clone(), Dense::<i32>::vector(ids));
        }
        Ok(row)
    }

    fn tokens<T: Element>(
        &self,
        _: &Typed<T>,
        parts: &[(&Tensor, Range<usize>)],
        length: usize,
    ) -> Result<Tensor> {
        let like = parts[0].0.dense::<T>()?;
        let (token, shape) = (like.rows()?.1, prepend(length, like.rows()?.1));
        let count = element_count(&shape)?;
        let (width, mut values) = (count / length, like.values().empty_like(count));
        for (tensor, span) in parts {
            let dense = tensor.dense::<T>()?;
            let found = dense.rows()?.1;
            ensure!(
                found.iter().eq(token),
                WrongShape,
                "tokens have shapes {token:?} and {found:?}"
            );
            values.push_range(dense.values(), span.start * width..span.end * width);
        }
        let filler = self.padding.of_part("").filler::<T>()?;
        values.push_repeated(filler.item(), count - values.len());
        Ok(Dense::<T> { shape, values }.into())
    }
}

/// All that was set, as checkpoints record it.
impl fmt::Display for Packing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keys().try_for_each(|(name, length)| write!(f, "{name}: {length}, "))?;
        write!(f, "{} open, {:?}, {}", self.open_rows, self.overlong, self.padding)
    }
}
