//! Making ragged tensors from other partitions, and from dense and sparse tensors.

use super::{row_lengths, splits_of};
use crate::partition::check_rows;
use crate::partition::{append_lengths, append_row_ids, divides, misfit};
use crate::shape::prepend;
use crate::{Buffer, Dense, Element, Ragged, Result, Sparse, Values, element_count, ensure, error};

impl<T: Element> Ragged<T> {
    /// Divides the first dimension of `values` into rows of these lengths.
    ///
    /// ```
    /// use feedrace::{Dense, Ragged};
    ///
    /// let ragged = Ragged::from_row_lengths(Dense::from(vec![1_i64, 3, 5]), [2, 0, 1])?;
    /// assert_eq!(ragged, Ragged::from_rows([vec![1, 3], vec![], vec![5]]));
    /// assert_eq!(ragged.row_lengths().as_slice(), [2, 0, 1]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn from_row_lengths(values: Dense<T>, lengths: impl AsRef<[i64]>) -> Result<Self> {
        let (lengths, items) = (lengths.as_ref(), values.rows()?.0);
        let mut splits = no_rows(lengths.len());
        append_lengths(lengths, &mut splits);
        if !divides(&splits, items) {
            return Err(misfit("row_lengths", lengths, items));
        }
        Ok(Self { splits: vec![splits], flat: values })
    }

    /// Puts each item of `values` in the row that `ids` gives for it. The ids must not fall.
    ///
    /// There are `rows` rows, or else as many as the last id needs.
    ///
    /// ```
    /// use feedrace::{Dense, Ragged};
    ///
    /// let ragged = Ragged::from_value_rowids(Dense::from(vec![1_i64, 3]), [1, 1], Some(3))?;
    /// assert_eq!(ragged, Ragged::from_rows([vec![], vec![1, 3], vec![]]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn from_value_rowids(
        values: Dense<T>,
        ids: impl AsRef<[i64]>,
        rows: Option<usize>,
    ) -> Result<Self> {
        let items = values.rows()?.0;
        let mut splits = no_rows(element_count(&[rows.unwrap_or(0)])?);
        append_row_ids(ids.as_ref(), items, &mut splits)?;
        if let Some(rows) = rows {
            let needed = splits.len() - 1;
            ensure!(needed <= rows, BadPartition, "value_rowids need {needed} rows, not {rows}");
            splits.resize(rows + 1, items as i64);
        }
        Ok(Self { splits: vec![splits], flat: values })
    }

    /// Makes the second dimension of `dense` ragged, with no copy. Every row stays whole.
    ///
    /// ```
    /// use feedrace::{Dense, Ragged};
    ///
    /// let dense = Dense::<i64>::new([2, 3], [5, 0, 0, 0, 7, 0])?;
    /// let cut = Ragged::from_rows([vec![5], vec![0, 7]]);
    /// assert_eq!(Ragged::from_padded(&dense, &0)?, cut);
    /// assert_eq!(Ragged::from_dense_with_lengths(&dense, [1, 2])?, cut);
    /// assert_eq!(Ragged::from_dense(dense)?.row_splits(), [0, 3, 6]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn from_dense(dense: Dense<T>) -> Result<Self> {
        let (rows, columns) = rows_and_columns(&dense)?;
        let flat =
            Dense { shape: prepend(rows * columns, &dense.shape[2..]), values: dense.values };
        Ok(Self { splits: vec![splits_of(std::iter::repeat_n(columns, rows))], flat })
    }

    /// As [`from_dense`](Self::from_dense), with each row cut to a length, which is clamped to fit.
    pub fn from_dense_with_lengths(dense: &Dense<T>, lengths: impl AsRef<[i64]>) -> Result<Self> {
        let (lengths, (rows, columns)) = (lengths.as_ref(), rows_and_columns(dense)?);
        ensure!(lengths.len() == rows, WrongLength, "{} lengths for {rows} rows", lengths.len());
        Ok(Self::cut_rows(dense, lengths.iter().map(|&len| len.clamp(0, columns as i64) as usize)))
    }

    /// As [`from_dense`](Self::from_dense), with `padding` taken off the end of each row.
    pub fn from_padded(dense: &Dense<T>, padding: &T::Item) -> Result<Self> {
        let (rows, _) = rows_and_columns(dense)?;
        let (row_width, item_width) = (dense.stride(0), dense.stride(1).max(1));
        let length = |row| {
            let last = (0..row_width).rfind(|at| dense[row * row_width + at] != *padding);
            last.map_or(0, |last| last / item_width + 1)
        };
        Ok(Self::cut_rows(dense, (0..rows).map(length)))
    }

    fn cut_rows(dense: &Dense<T>, lengths: impl Iterator<Item = usize>) -> Self {
        let splits = splits_of(lengths);
        let (items, row_width, item_width) =
            (splits[splits.len() - 1] as usize, dense.stride(0), dense.stride(1));
        let mut values = dense.values.empty_like(items * item_width);
        for (row, length) in row_lengths(&splits).enumerate() {
            values
                .push_range(&dense.values, row * row_width..row * row_width + length * item_width);
        }
        Self {
            splits: vec![splits],
            flat: Dense { shape: prepend(items, &dense.shape[2..]), values },
        }
    }

    /// The rows of a sparse matrix, whose entries must be in order and fill each row from the left.
    ///
    /// ```
    /// use feedrace::{Ragged, Sparse};
    ///
    /// let sparse = Sparse::<i64>::new([0, 0, 0, 1, 2, 0], [1, 3, 5], [3, 4])?;
    /// assert_eq!(Ragged::from_sparse(sparse)?, Ragged::from_rows([vec![1, 3], vec![], vec![5]]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn from_sparse(sparse: Sparse<T>) -> Result<Self> {
        let &[rows, _] = sparse.dense_shape() else {
            return Err(error!(WrongShape, "expected a matrix, found {:?}", sparse.dense_shape()));
        };
        check_rows(rows as u64, sparse.values.len())?;
        let mut splits = no_rows(rows);
        let indices = sparse.indices.as_chunks().0;
        let mut next = [-1, 0];
        for (at, &index @ [row, column]) in indices.iter().enumerate() {
            if index != next {
                ensure!(
                    row > next[0] && column == 0,
                    BadIndex,
                    "index {index:?} is out of order, or leaves a gap in its row"
                );
                splits.resize(row as usize + 1, at as i64);
            }
            next = [row, column + 1];
        }
        splits.resize(rows + 1, indices.len() as i64);
        Ok(Self { splits: vec![splits], flat: Dense::vector(sparse.values) })
    }
}

/// The splits of no rows, with room for `rows`.
pub(super) fn no_rows(rows: usize) -> Buffer<i64> {
    let mut splits = Buffer::with_capacity(rows + 1);
    splits.push(0);
    splits
}

fn rows_and_columns<T: Element>(dense: &Dense<T>) -> Result<(usize, usize)> {
    match *dense.shape() {
        [rows, columns, ..] => check_rows(rows as u64, dense.len()).map(|()| (rows, columns)),
        ref shape => Err(error!(WrongShape, "expected two or more dimensions, found {shape:?}")),
    }
}
