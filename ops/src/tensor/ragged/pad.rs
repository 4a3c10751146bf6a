//! Padding a ragged tensor into a dense one.

use std::ops::Range;

use super::row_ranges;
use crate::shape::Dims;
use crate::{Dense, Element, Ragged, Result, Values, element_count, ensure};

impl<T: Element> Ragged<T> {
    /// Pads every row with `padding`, up to the [bounding shape](Self::bounding_shape).
    ///
    /// ```
    /// use feedrace::{Dense, Ragged};
    ///
    /// let ragged = Ragged::from_rows([vec![1_i64, 3], vec![5]]);
    /// assert_eq!(ragged.to_dense(&-1)?, Dense::new([2, 2], [1, 3, 5, -1])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn to_dense(&self, padding: &T::Item) -> Result<Dense<T>> {
        self.padded(self.bounding_dims(), padding)
    }

    /// As [`to_dense`](Self::to_dense), with no copy if no row needs padding.
    pub fn into_dense(self, padding: &T::Item) -> Result<Dense<T>> {
        let shape = self.bounding_dims();
        if element_count(&shape)? == self.flat.len() {
            return Ok(Dense { shape, values: self.flat.values });
        }
        self.padded(shape, padding)
    }

    /// Pads or cuts every row to fit `shape`, in which `None` stands for the longest.
    ///
    /// ```
    /// use feedrace::{Dense, Ragged};
    ///
    /// let ragged = Ragged::from_rows([vec![1_i64, 3, 4], vec![5]]);
    /// assert_eq!(ragged.to_dense_with_shape([None, Some(2)], &0)?.as_slice(), [1, 3, 5, 0]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `shape` has another rank, or would resize a dense inner dimension.
    pub fn to_dense_with_shape(
        &self,
        shape: impl AsRef<[Option<usize>]>,
        padding: &T::Item,
    ) -> Result<Dense<T>> {
        let (wanted, bounds) = (shape.as_ref(), self.bounding_dims());
        let shape: Dims = wanted.iter().zip(&bounds).map(|(n, &most)| n.unwrap_or(most)).collect();
        ensure!(
            wanted.len() == bounds.len() && shape.ends_with(&self.flat.shape[1..]),
            WrongShape,
            "cannot pad {bounds:?} to {wanted:?}: the rank and the dense inner dimensions must stay"
        );
        self.padded(shape, padding)
    }

    fn padded(&self, shape: Dims, padding: &T::Item) -> Result<Dense<T>> {
        let count = element_count(&shape)?;
        let mut values = self.values().empty_like(count);
        self.pad_level(0, 0..self.row_count(), &shape, padding, &mut values);
        Ok(Dense { shape, values })
    }

    /// Appends one block of `shape`, made of some rows of a level.
    fn pad_level(
        &self,
        level: usize,
        rows: Range<usize>,
        shape: &[usize],
        padding: &T::Item,
        out: &mut T::Values,
    ) {
        let (kept, row_shape) = (rows.len().min(shape[0]), &shape[1..]);
        let row_width: usize = row_shape.iter().product();
        let rows = row_ranges(&self.splits[level][rows.start..=rows.start + kept]);
        if level + 1 < self.ragged_rank() {
            rows.for_each(|row| self.pad_level(level + 1, row, row_shape, padding, out));
        } else {
            let item_width = self.flat.stride(0);
            for row in rows {
                let (start, len) = (row.start * item_width, row_width.min(row.len() * item_width));
                out.push_range(self.values(), start..start + len);
                out.push_repeated(padding, row_width - len);
            }
        }
        out.push_repeated(padding, (shape[0] - kept) * row_width);
    }
}
