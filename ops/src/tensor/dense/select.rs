//! Copying parts out of a dense tensor.

use std::fmt::Display;

use ndarray::Slice;

use crate::element::BLOCKS_AHEAD;
use crate::numeric::position;
use crate::shape::copied;
use crate::tensor::axes::{Span, resolve_axis, resolve_row};
use crate::{Dense, Element, Integer, Result, Values, element_count, error};

impl<T: Element> Dense<T> {
    /// A copy of one row, which has one dimension less. A negative `row` counts from the end.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let matrix = Dense::<i64>::new([2, 2], [1, 2, 3, 4])?;
    /// assert_eq!(matrix.row(-1)?, Dense::vector([3, 4]));
    /// assert!(matrix.row(2).is_err());
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[inline]
    pub fn row(&self, row: impl TryInto<isize> + Copy + Display) -> Result<Self> {
        let (rows, shape) = self.rows()?;
        let (row, width) = (resolve_row(row, rows)?, self.stride(0));
        let mut values = self.values.empty_like(width);
        values.push_range(&self.values, row * width..(row + 1) * width);
        Ok(Self { shape: copied(shape), values })
    }

    /// A copy of `range` along `axis`.
    ///
    /// As in Python, a negative bound counts from the end, and the range is cut to fit.
    ///
    /// ```
    /// use feedrace::{Bytes, Dense};
    ///
    /// let words = Dense::<Bytes>::new([2, 3], ["a", "b", "c", "d", "e", "f"])?;
    /// assert_eq!(words.slice(-2.., 1)?, Dense::new([2, 2], ["b", "c", "e", "f"])?);
    /// assert_eq!(words.slice(1..9, 0)?.shape(), [1, 3]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn slice(&self, range: impl Into<Slice>, axis: isize) -> Result<Self> {
        let axis = resolve_axis(axis, self.rank())?;
        let range = Span::new(range)?.within(self.shape[axis]);
        let mut shape = self.shape.clone();
        shape[axis] = range.len();
        let (width, mut values) =
            (self.stride(axis), self.values.empty_like(shape.iter().product()));
        let ahead = BLOCKS_AHEAD.saturating_mul(self.shape[axis] * width);
        for start in self.block_starts(axis).map(|block| block + range.start * width) {
            values.push_block(&self.values, start..start + range.len() * width, start + ahead);
        }
        Ok(Self { shape, values })
    }

    /// Picks `indices` along `axis`, whose place in the shape the shape of `indices` takes.
    ///
    /// ```
    /// use feedrace::{Bytes, Dense};
    ///
    /// let vocabulary = Dense::<Bytes>::vector(["mill", "race", "wheel"]);
    /// let ids = Dense::from(vec![2_i64, 0, 2]);
    /// assert_eq!(vocabulary.gather(&ids, 0)?, Dense::vector(["wheel", "mill", "wheel"]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`BadIndex`](crate::ErrorKind::BadIndex) if an index is negative or past the end.
    pub fn gather<I: Integer>(&self, indices: &Dense<I>, axis: isize) -> Result<Self> {
        let axis = resolve_axis(axis, self.rank())?;
        let (size, width) = (self.shape[axis], self.stride(axis));
        if let Some(index) = indices.values.iter().find(|&&index| position(index) >= size) {
            return Err(error!(BadIndex, "index {index:?} is outside axis {axis}, of size {size}"));
        }
        let mut shape = self.shape.clone();
        shape.remove(axis);
        shape.insert_from_slice_copy(axis, indices.shape());
        let mut values = self.values.empty_like(element_count(&shape)?);
        for block in self.block_starts(axis) {
            let starts = indices.values.iter().map(|&index| block + position(index) * width);
            if width == 1 {
                values.push_each(&self.values, starts);
            } else {
                for (start, upcoming) in starts.clone().zip(starts.cycle().skip(BLOCKS_AHEAD)) {
                    values.push_block(&self.values, start..start + width, upcoming);
                }
            }
        }
        Ok(Self { shape, values })
    }

    /// Where each run over the whole of `axis` starts. An empty tensor has none.
    fn block_starts(&self, axis: usize) -> impl Iterator<Item = usize> {
        (0..self.len()).step_by((self.shape[axis] * self.stride(axis)).max(1))
    }
}
