//! Tensors that store every element.

mod categories;
mod concat;
mod resize;
mod select;

use std::ops::Index;

use ndarray::{Array, ArrayD, ArrayViewD, ArrayViewMutD, Dimension};

use crate::shape::{Dims, copied, prepend, product};
use crate::{Element, Number, Result, Values, element_count, ensure};

const FITS: &str = "the shape was checked against the values";

/// A tensor that stores every element, in row-major order.
///
/// Indexing is flat. For arithmetic and indexing by axis, take an `ndarray` [view](Self::view).
///
/// ```
/// use feedrace::{Bytes, Dense};
///
/// let matrix = Dense::<i64>::new([2, 3], [1, 2, 3, 4, 5, 6])?;
/// assert_eq!(matrix.shape(), [2, 3]);
/// assert_eq!(matrix[4], 5);
/// assert_eq!(matrix.view()[[1, 1]], 5);
/// assert_eq!(matrix.view().sum(), 21);
///
/// let words = Dense::<Bytes>::vector(["mill", "race"]);
/// assert_eq!(&words[1], b"race");
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Dense<T: Element> {
    pub(crate) shape: Dims,
    pub(crate) values: T::Values,
}

impl<T: Element> Dense<T> {
    /// A tensor of `shape` with these values, which must fill it exactly.
    #[inline]
    pub fn new(shape: impl AsRef<[usize]>, values: impl Into<T::Values>) -> Result<Self> {
        let (shape, values) = (shape.as_ref(), values.into());
        let count = values.len();
        ensure!(product(shape) == Some(count), WrongShape, "{count} values do not fill {shape:?}");
        Ok(Self { shape: copied(shape), values })
    }

    /// A tensor of `shape` full of `value`.
    pub fn full(shape: impl AsRef<[usize]>, value: &T::Item) -> Result<Self> {
        let count = element_count(shape.as_ref())?;
        let mut values = T::Values::with_capacity(count);
        values.push_repeated(value, count);
        Self::new(shape, values)
    }

    /// A tensor of `shape` full of zeros, `false` or empty strings.
    pub fn zeros(shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::full(shape, T::default().item())
    }

    /// A tensor of rank zero.
    pub fn scalar(value: T) -> Self {
        Self { shape: Dims::new(), values: [value].into_iter().collect() }
    }

    /// A tensor of rank one.
    #[inline]
    pub fn vector(values: impl Into<T::Values>) -> Self {
        let values = values.into();
        Self { shape: prepend(values.len(), &[]), values }
    }

    /// The dimensions, outermost first.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of dimensions.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements, over all dimensions.
    #[inline]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The elements, flat.
    #[inline]
    pub fn values(&self) -> &T::Values {
        &self.values
    }

    /// Takes the elements, with no copy.
    pub fn into_values(self) -> T::Values {
        self.values
    }

    /// The length of the first dimension, and the shape of one row.
    #[inline]
    pub(crate) fn rows(&self) -> Result<(usize, &[usize])> {
        ensure!(self.rank() > 0, WrongShape, "a scalar has no rows");
        Ok((self.shape[0], &self.shape[1..]))
    }

    /// The number of elements in one step along `axis`.
    #[inline]
    pub(super) fn stride(&self, axis: usize) -> usize {
        self.shape[axis + 1..].iter().product()
    }
}

impl<T: Number> Dense<T> {
    /// The elements, flat.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.values
    }

    /// The elements, flat and mutable.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Takes the elements as a plain vector, with no copy.
    pub fn into_vec(self) -> Vec<T> {
        self.values.into_vec()
    }

    /// Borrows this as an `ndarray` view.
    pub fn view(&self) -> ArrayViewD<'_, T> {
        ArrayViewD::from_shape(self.shape(), self.as_slice()).expect(FITS)
    }

    /// Borrows this as a mutable `ndarray` view.
    pub fn view_mut(&mut self) -> ArrayViewMutD<'_, T> {
        ArrayViewMutD::from_shape(self.shape.as_slice(), &mut self.values).expect(FITS)
    }

    /// Becomes an `ndarray` array, with no copy.
    pub fn into_array(self) -> ArrayD<T> {
        ArrayD::from_shape_vec(self.shape.as_slice(), self.values.into_vec()).expect(FITS)
    }
}

impl<T: Element> Index<usize> for Dense<T> {
    type Output = T::Item;

    #[inline]
    fn index(&self, index: usize) -> &T::Item {
        self.values.at(index)
    }
}

impl<T: Element> From<Vec<T>> for Dense<T> {
    fn from(values: Vec<T>) -> Self {
        Self::vector(values)
    }
}

impl<T: Element> FromIterator<T> for Dense<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self::vector(values.into_iter().collect::<T::Values>())
    }
}

/// Copies only if the array is not in row-major order.
impl<T: Number, D: Dimension> From<Array<T, D>> for Dense<T> {
    fn from(array: Array<T, D>) -> Self {
        let (shape, count) = (array.shape().into(), array.len());
        if !array.is_standard_layout() {
            return Self { shape, values: array.iter().copied().collect() };
        }
        let (mut values, start) = array.into_raw_vec_and_offset();
        values.drain(..start.unwrap_or(0));
        values.truncate(count);
        Self { shape, values: values.into() }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{array, s};

    use super::*;

    #[test]
    fn arrays_of_any_layout_convert_in_row_major_order() {
        let array = array![[1, 2], [3, 4], [5, 6]];
        let convert = |array: Array<i64, _>| Dense::from(array).into_vec();
        assert_eq!(convert(array.clone().reversed_axes()), [1, 3, 5, 2, 4, 6]);
        assert_eq!(convert(array.clone().slice_move(s![1..2, ..])), [3, 4]);
        assert_eq!(convert(array.clone().slice_move(s![..;-1, ..])), [5, 6, 3, 4, 1, 2]);
        assert_eq!(convert(array.slice_move(s![.., 1..])), [2, 4, 6]);
        assert_eq!(Dense::from(array![1_i64, 2, 3].slice_move(s![..;-2])).into_vec(), [3, 1]);
    }
}
