//! Tensors whose rows differ in length.

mod convert;
mod pad;
mod reduce;
mod rows;

use std::ops::Range;

use crate::shape::Dims;
use crate::simd::vectorized;
use crate::{Buffer, Dense, Element, Number, Result, Sparse, ensure};

/// A tensor whose rows differ in length: flat values, and row splits for each ragged level.
///
/// ```
/// use feedrace::{Dense, Ragged};
///
/// let ragged = Ragged::from_row_splits(Dense::from(vec![1_i64, 3, 5]), [0, 0, 2, 3])?;
/// assert_eq!(ragged, Ragged::from_rows([vec![], vec![1, 3], vec![5]]));
/// assert_eq!(ragged.row_count(), 3);
/// assert_eq!(ragged.row_values(1), [1, 3]);
///
/// // [[[], [1, 3]], [[5]]]
/// let deeper = ragged.nest([0, 2, 3])?;
/// assert_eq!(deeper.ragged_rank(), 2);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Ragged<T: Element> {
    /// Outermost first, and never empty.
    pub(crate) splits: Vec<Buffer<i64>>,
    /// Of rank one or more.
    pub(crate) flat: Dense<T>,
}

impl<T: Element> Ragged<T> {
    /// Divides the first dimension of `values` so that row `i` is `splits[i]..splits[i + 1]`.
    pub fn from_row_splits(values: Dense<T>, splits: impl Into<Buffer<i64>>) -> Result<Self> {
        Self::from_nested_row_splits(values, vec![splits.into()])
    }

    /// As [`from_row_splits`](Self::from_row_splits), for several levels, outermost first.
    pub fn from_nested_row_splits(values: Dense<T>, splits: Vec<Buffer<i64>>) -> Result<Self> {
        ensure!(!splits.is_empty(), BadPartition, "a ragged tensor needs row splits");
        let mut items = values.rows()?.0;
        for level in splits.iter().rev() {
            check_row_splits(level, items)?;
            items = level.len() - 1;
        }
        Ok(Self { splits, flat: values })
    }

    /// A tensor of rank two with these rows.
    pub fn from_rows<R: IntoIterator<Item = T>>(rows: impl IntoIterator<Item = R>) -> Self {
        let (mut values, mut splits) = (Vec::new(), vec![0]);
        for row in rows {
            values.extend(row);
            splits.push(values.len() as i64);
        }
        Self { splits: vec![splits.into()], flat: values.into() }
    }

    /// Groups the rows into a new outermost level.
    pub fn nest(mut self, splits: impl Into<Buffer<i64>>) -> Result<Self> {
        let splits = splits.into();
        check_row_splits(&splits, self.row_count())?;
        self.splits.insert(0, splits);
        Ok(self)
    }

    /// The length of the outermost dimension.
    pub fn row_count(&self) -> usize {
        self.splits[0].len() - 1
    }

    /// The number of dimensions, ragged or not.
    pub fn rank(&self) -> usize {
        self.ragged_rank() + self.flat.rank()
    }

    /// The number of ragged levels.
    pub fn ragged_rank(&self) -> usize {
        self.splits.len()
    }

    /// The row splits of the outermost level.
    pub fn row_splits(&self) -> &[i64] {
        &self.splits[0]
    }

    /// The length of each outermost row.
    pub fn row_lengths(&self) -> Dense<i64> {
        row_lengths(self.row_splits()).map(|length| length as i64).collect()
    }

    /// The row splits of every level, outermost first.
    pub fn nested_row_splits(&self) -> &[Buffer<i64>] {
        &self.splits
    }

    /// The dense tensor whose first dimension the innermost level divides.
    pub fn flat_values(&self) -> &Dense<T> {
        &self.flat
    }

    /// The elements, flat.
    pub fn values(&self) -> &T::Values {
        self.flat.values()
    }

    /// Takes the flat values and the nested row splits, with no copy.
    pub fn into_parts(self) -> (Dense<T>, Vec<Buffer<i64>>) {
        (self.flat, self.splits)
    }

    /// Replaces the flat values by what an op makes of them, which must keep their first dimension.
    ///
    /// ```
    /// use feedrace::{Bytes, Dense, Ragged};
    ///
    /// let words = Dense::<Bytes>::vector(["mill race", "wheel"]).split(" ", None)?.into_ragged()?;
    /// let ids: Ragged<i64> = words.map_values(|words| words.to_hash_bucket_fast(1000))?;
    /// assert_eq!(ids.row_splits(), [0, 2, 3]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn map_values<U: Element>(
        self,
        op: impl FnOnce(&Dense<T>) -> Result<Dense<U>>,
    ) -> Result<Ragged<U>> {
        let flat = op(&self.flat)?;
        let (expected, found) = (self.flat.shape[0], flat.rows()?.0);
        ensure!(found == expected, WrongShape, "expected {expected} items, found {found}");
        Ok(Ragged { splits: self.splits, flat })
    }

    /// Which of [`values`](Self::values) lie under an outermost row. Panics if there is no such row.
    pub fn row_range(&self, row: usize) -> Range<usize> {
        self.values_before(row)..self.values_before(row + 1)
    }

    fn values_before(&self, row: usize) -> usize {
        self.splits.iter().fold(row, |at, level| level[at] as usize) * self.flat.stride(0)
    }

    /// The smallest dense shape that holds every row.
    pub fn bounding_shape(&self) -> Vec<usize> {
        self.bounding_dims().into_vec()
    }

    fn bounding_dims(&self) -> Dims {
        let inner = self.flat.shape()[1..].iter().copied();
        std::iter::once(self.row_count())
            .chain(self.splits.iter().map(|splits| longest_row(splits)))
            .chain(inner)
            .collect()
    }

    /// The same elements as a sparse tensor of the [bounding shape](Self::bounding_shape).
    pub fn into_sparse(self) -> Sparse<T> {
        let shape = self.bounding_dims();
        if self.flat.is_empty() {
            return Sparse { indices: Buffer::default(), values: self.flat.values, shape };
        }
        // Each level turns the index of every row into those of its items.
        let mut indices: Buffer<i64> = (0..shape[0] as i64).collect();
        for (level, splits) in self.splits.iter().enumerate() {
            let items = splits[splits.len() - 1] as usize;
            indices = descend(&indices, level + 1, row_lengths(splits), items);
        }
        for (axis, &size) in shape.iter().enumerate().skip(self.splits.len() + 1) {
            indices = descend(&indices, axis, std::iter::repeat(size), indices.len() / axis * size);
        }
        Sparse { indices, values: self.flat.values, shape }
    }
}

/// The indices of all `items` items, given those of their rows, which have `rank` coordinates.
fn descend(
    rows: &[i64],
    rank: usize,
    lengths: impl Iterator<Item = usize>,
    items: usize,
) -> Buffer<i64> {
    let mut indices = Buffer::with_capacity(items * (rank + 1));
    for (row, length) in rows.chunks_exact(rank).zip(lengths) {
        let places = 0..length as i64;
        match *row {
            [a] => indices.extend(places.flat_map(|place| [a, place])),
            [a, b] => indices.extend(places.flat_map(|place| [a, b, place])),
            _ => indices.extend(places.flat_map(|place| row.iter().copied().chain([place]))),
        }
    }
    indices
}

pub(crate) fn row_lengths(splits: &[i64]) -> impl ExactSizeIterator<Item = usize> {
    splits.array_windows().map(|[start, end]| (end - start) as usize)
}

fn longest_row(splits: &[i64]) -> usize {
    vectorized(
        #[inline(always)]
        || {
            let mut longest = 0;
            for (start, end) in splits.iter().zip(&splits[1..]) {
                longest = longest.max(end - start);
            }
            longest as usize
        },
    )
}

#[inline]
fn row_ranges(splits: &[i64]) -> impl ExactSizeIterator<Item = Range<usize>> {
    splits.array_windows().map(|&[start, end]| start as usize..end as usize)
}

/// The row splits of rows with these lengths.
#[inline]
pub(crate) fn splits_of(lengths: impl Iterator<Item = usize>) -> Buffer<i64> {
    let (mut splits, mut end) = (convert::no_rows(lengths.size_hint().0), 0);
    splits.extend(lengths.map(|length| {
        end += length as i64;
        end
    }));
    splits
}

impl<T: Number> Ragged<T> {
    /// The values under an outermost row, flat. Panics if there is no such row.
    pub fn row_values(&self, row: usize) -> &[T] {
        &self.values()[self.row_range(row)]
    }
}

/// Checks that `splits` divide exactly `items` items.
fn check_row_splits(splits: &[i64], items: usize) -> Result<()> {
    let (first, last) = (splits.first(), splits.last());
    ensure!(first == Some(&0), BadPartition, "row splits must start with 0");
    ensure!(splits.is_sorted(), BadPartition, "row splits must not decrease");
    let end = last.copied().unwrap_or_default();
    ensure!(end == items as i64, BadPartition, "row splits end at {end}, not at {items}");
    Ok(())
}
