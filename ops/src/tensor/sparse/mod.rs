//! Tensors that list the elements they have.

mod convert;
mod order;

use std::slice::ChunksExact;

use crate::shape::Dims;
use crate::{Buffer, Dense, Element, Result, Values, ensure, error};

/// A tensor that stores only some elements, each with its index.
///
/// ```
/// use feedrace::Sparse;
///
/// // [[0, 7, 0], [0, 0, 9]]
/// let sparse = Sparse::<i64>::new([0, 1, 1, 2], [7, 9], [2, 3])?;
/// assert_eq!(sparse.dense_shape(), [2, 3]);
/// let entries: Vec<_> = sparse.entries().collect();
/// assert_eq!(entries, [(&[0, 1][..], &7), (&[1, 2][..], &9)]);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Sparse<T: Element> {
    pub(crate) indices: Buffer<i64>,
    pub(crate) values: T::Values,
    /// Of rank one or more.
    pub(crate) shape: Dims,
}

impl<T: Element> Sparse<T> {
    /// A tensor with `values` at `indices`, which hold one coordinate a dimension for each value.
    pub fn new(
        indices: impl Into<Buffer<i64>>,
        values: impl Into<T::Values>,
        dense_shape: impl AsRef<[usize]>,
    ) -> Result<Self> {
        let (indices, values, shape) = (indices.into(), values.into(), dense_shape.as_ref());
        ensure!(!shape.is_empty(), WrongShape, "a sparse tensor needs at least one dimension");
        ensure!(
            indices.len() == values.len() * shape.len(),
            WrongLength,
            "{} coordinates do not index {} values in {} dimensions",
            indices.len(),
            values.len(),
            shape.len()
        );
        let sparse = Self { indices, values, shape: shape.into() };
        let outside = |index: &&[i64]| index.iter().zip(shape).any(|(&i, &n)| i as u64 >= n as u64);
        match sparse.index_rows().find(outside) {
            Some(index) => Err(error!(BadIndex, "index {index:?} is outside the shape {shape:?}")),
            None => Ok(sparse),
        }
    }

    /// The shape that the indices lie in.
    pub fn dense_shape(&self) -> &[usize] {
        &self.shape
    }

    /// The coordinates of all values, flat: one for each dimension of each value.
    pub fn indices(&self) -> &[i64] {
        &self.indices
    }

    /// The stored elements.
    pub fn values(&self) -> &T::Values {
        &self.values
    }

    /// Each stored element with its index.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&[i64], &T::Item)> {
        self.index_rows().enumerate().map(|(at, index)| (index, self.values.at(at)))
    }

    /// Takes the indices, as a matrix with a row for each value, and the values, with no copy.
    pub fn into_parts(self) -> (Dense<i64>, Dense<T>) {
        let shape = [self.values.len(), self.shape.len()].as_slice().into();
        (Dense { shape, values: self.indices }, Dense::vector(self.values))
    }

    /// Replaces the stored elements by what an elementwise op makes of them.
    ///
    /// ```
    /// use feedrace::{Bytes, Dense, Sparse};
    ///
    /// let text = Sparse::<Bytes>::new([2], ["7"], [4])?;
    /// assert_eq!(text.map_values(Dense::to_number::<i64>)?, Sparse::new([2], [7], [4])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn map_values<U: Element>(
        self,
        op: impl FnOnce(&Dense<T>) -> Result<Dense<U>>,
    ) -> Result<Sparse<U>> {
        let count = self.values.len();
        let Dense { shape, values } = op(&Dense::vector(self.values))?;
        ensure!(
            *shape == [count],
            WrongShape,
            "expected values of shape [{count}], found {shape:?}"
        );
        Ok(Sparse { indices: self.indices, values, shape: self.shape })
    }

    /// The coordinates of one stored element.
    #[inline]
    pub(crate) fn index(&self, at: usize) -> &[i64] {
        &self.indices[at * self.shape.len()..][..self.shape.len()]
    }

    #[inline]
    pub(crate) fn index_rows(&self) -> ChunksExact<'_, i64> {
        self.indices.chunks_exact(self.shape.len())
    }
}
