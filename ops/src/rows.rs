//! Borrowed rows of dense and ragged tensors.

use std::iter::repeat_n;
use std::ops::{Index, Range};

use ndarray::ArrayViewD;

use crate::shape::{Dims, prepend};
use crate::{Buffer, Dense, Element, Number, Ragged, Result, Shape, TensorLike, Values, ensure};

/// One row of a dense or ragged tensor, borrowed. Indexing is flat.
///
/// ```
/// use feedrace::Ragged;
///
/// let sentences = Ragged::from_rows([vec![1_i64, 2], vec![3]]).nest([0, 2])?;
/// let document = sentences.iter_rows().next().unwrap();
/// assert_eq!(document.shape().to_string(), "[2, ?]");
/// let sums: Vec<i64> = document.iter_rows()?.map(|words| words.as_slice().iter().sum()).collect();
/// assert_eq!(sums, [3, 3]);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Row<'a, T: Element> {
    values: &'a T::Values,
    /// The ragged levels below this row's first dimension, and then the dense ones.
    splits: &'a [Buffer<i64>],
    inner: &'a [usize],
    /// The rows of the next level down that this one spans.
    items: Range<usize>,
    is_scalar: bool,
}

impl<'a, T: Element> Row<'a, T> {
    /// The rows of this row, unless it is a scalar.
    pub fn iter_rows(&self) -> Result<Rows<'a, T>> {
        ensure!(!self.is_scalar, WrongShape, "a scalar has no rows");
        Ok(Rows(self.clone()))
    }

    /// The shape, in which ragged dimensions are unknown.
    pub fn shape(&self) -> Shape {
        let first = (!self.is_scalar).then_some(Some(self.items.len()));
        let inner = self.inner.iter().copied().map(Some);
        first.into_iter().chain(repeat_n(None, self.splits.len())).chain(inner).collect()
    }

    /// The number of elements, over all dimensions.
    #[inline]
    pub fn len(&self) -> usize {
        self.range().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.range().is_empty()
    }

    /// A copy of this row, unless it is ragged itself.
    pub fn to_dense(&self) -> Result<Dense<T>> {
        self.with_parts(|parts| Ok(parts.to_dense()))
    }

    #[inline]
    pub(crate) fn dims(&self) -> Result<Dims> {
        ensure!(self.splits.is_empty(), WrongShape, "a row of shape {} is ragged", self.shape());
        Ok(if self.is_scalar { Dims::new() } else { prepend(self.items.len(), self.inner) })
    }

    #[inline]
    pub(crate) fn flat(&self) -> (&'a T::Values, Range<usize>) {
        (self.values, self.range())
    }

    #[inline]
    fn range(&self) -> Range<usize> {
        let width: usize = self.inner.iter().product();
        let descend = |at| self.splits.iter().fold(at, |at, level| level[at] as usize) * width;
        descend(self.items.start)..descend(self.items.end)
    }

    /// The row for one of `items`.
    #[inline]
    fn child(&self, item: usize) -> Self {
        let own = self.clone();
        match (self.splits, self.inner) {
            ([level, splits @ ..], _) => {
                Self { splits, items: level[item] as usize..level[item + 1] as usize, ..own }
            }
            ([], [size, inner @ ..]) => {
                Self { inner, items: item * size..(item + 1) * size, ..own }
            }
            ([], []) => Self { items: item..item + 1, is_scalar: true, ..own },
        }
    }
}

impl<'a, T: Number> Row<'a, T> {
    /// The elements, flat.
    #[inline]
    pub fn as_slice(&self) -> &'a [T] {
        &self.values[self.range()]
    }

    /// Borrows this as an `ndarray` view, unless it is ragged itself.
    pub fn view(&self) -> Result<ArrayViewD<'a, T>> {
        let view = ArrayViewD::from_shape(self.dims()?.as_slice(), self.as_slice());
        Ok(view.expect("a row's elements fill its shape"))
    }
}

impl<T: Element> Index<usize> for Row<'_, T> {
    type Output = T::Item;

    #[inline]
    fn index(&self, index: usize) -> &T::Item {
        let range = self.range();
        assert!(index < range.len(), "index {index} is outside a row of {} elements", range.len());
        self.values.at(range.start + index)
    }
}

/// An iterator over the [`Row`]s of a tensor.
#[derive(Clone, Debug)]
pub struct Rows<'a, T: Element>(Row<'a, T>);

impl<'a, T: Element> Rows<'a, T> {
    fn new(flat: &'a Dense<T>, splits: &'a [Buffer<i64>], count: usize) -> Self {
        let (values, inner) = (flat.values(), &flat.shape()[1..]);
        Self(Row { values, splits, inner, items: 0..count, is_scalar: false })
    }
}

impl<'a, T: Element> Iterator for Rows<'a, T> {
    type Item = Row<'a, T>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.items.next().map(|item| self.0.child(item))
    }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        self.0.items.nth(skipped).map(|item| self.0.child(item))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.items.size_hint()
    }
}

impl<T: Element> DoubleEndedIterator for Rows<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.items.next_back().map(|item| self.0.child(item))
    }
}

impl<T: Element> ExactSizeIterator for Rows<'_, T> {}

impl<T: Element> Dense<T> {
    /// Borrows each slice along the first dimension in turn. A scalar has none.
    pub fn iter_rows(&self) -> Result<Rows<'_, T>> {
        Ok(Rows::new(self, &[], self.rows()?.0))
    }
}

impl<T: Element> Ragged<T> {
    /// The shape, in which ragged dimensions are unknown.
    pub fn partial_shape(&self) -> Shape {
        self.iter_rows().0.shape()
    }

    /// Borrows each outermost row in turn.
    pub fn iter_rows(&self) -> Rows<'_, T> {
        Rows::new(self.flat_values(), self.nested_row_splits(), self.row_count())
    }
}
