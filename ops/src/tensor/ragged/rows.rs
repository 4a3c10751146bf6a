//! Slicing, joining and merging the rows of ragged tensors.

use std::fmt::Display;
use std::ops::Range;

use ndarray::Slice;

use super::convert::no_rows;
use super::{row_ranges, splits_of};
use crate::shape::prepend;
use crate::tensor::axes::{Span, joined_shape, resolve_axis, resolve_row, size_of_shape};
use crate::tensor::stack::{check_same, first};
use crate::{Buffer, Dense, Element, Ragged, Result, Typed, Values, ensure};

impl<T: Element> Ragged<T> {
    /// A copy of one row, which is dense unless it has ragged levels of its own.
    ///
    /// A negative `row` counts from the end.
    ///
    /// ```
    /// use feedrace::{Dense, Ragged};
    ///
    /// let ragged = Ragged::from_rows([vec![1_i64, 3], vec![5]]);
    /// assert_eq!(ragged.row(-2)?.into_dense()?, Dense::vector([1, 3]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn row(&self, row: impl TryInto<isize> + Copy + Display) -> Result<Typed<T>> {
        let row = resolve_row(row, self.row_count())?;
        let mut copy = Copier::new(self, 1, self.items_of(0, row).len(), self.row_range(row).len());
        copy.push(self, self.items_of(0, row));
        let (splits, flat) = copy.finish([]);
        Ok(Typed::from_levels(splits, flat))
    }

    /// A copy of some rows. As in Python, a negative bound counts from the end, and the range is
    /// cut to fit.
    ///
    /// ```
    /// use feedrace::Ragged;
    ///
    /// let ragged = Ragged::from_rows([vec![1_i64, 2, 3], vec![], vec![4]]);
    /// assert_eq!(ragged.slice_rows(1..)?, Ragged::from_rows([vec![], vec![4]]));
    /// assert_eq!(ragged.slice_each_row(-2..)?, Ragged::from_rows([vec![2, 3], vec![], vec![4]]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn slice_rows(&self, range: impl Into<Slice>) -> Result<Self> {
        let rows = Span::new(range)?.within(self.row_count());
        let values = self.values_before(rows.end) - self.values_before(rows.start);
        let mut copy = Copier::new(self, 0, rows.len(), values);
        copy.push(self, rows);
        let (splits, flat) = copy.finish([]);
        Ok(Self { splits, flat })
    }

    /// A copy of the same range of every row, with bounds as in [`slice_rows`](Self::slice_rows).
    pub fn slice_each_row(&self, range: impl Into<Slice>) -> Result<Self> {
        let span = Span::new(range)?;
        let kept = |row: Range<usize>| {
            let kept = span.within(row.len());
            row.start + kept.start..row.start + kept.end
        };
        let rows = || row_ranges(self.row_splits()).map(kept);
        let outer = splits_of(rows().map(|row| row.len()));
        let items = outer[outer.len() - 1] as usize;
        // Under a further ragged level, the number of values is not known yet.
        let values = if self.ragged_rank() == 1 { items * self.flat.stride(0) } else { 0 };
        let mut copy = Copier::new(self, 1, items, values);
        rows().for_each(|row| _ = copy.push(self, row));
        let (splits, flat) = copy.finish([outer]);
        Ok(Self { splits, flat })
    }

    /// Joins tensors along `axis`. They must agree on the axes before it, and on dense ones after.
    ///
    /// ```
    /// use feedrace::Ragged;
    ///
    /// let words = Ragged::from_rows([vec![1_i64, 2], vec![3]]);
    /// let stops = Ragged::from_rows([[0], [0]]);
    /// let joined = Ragged::concat(&[&words, &stops], 1)?;
    /// assert_eq!(joined, Ragged::from_rows([vec![1, 2, 0], vec![3, 0]]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn concat(items: &[&Self], axis: isize) -> Result<Self> {
        let like = first(items)?;
        let (axis, levels) = (resolve_axis(axis, like.rank())?, like.ragged_rank());
        // The levels that divide the axes before `axis`.
        let shared = &like.splits[..axis.saturating_sub(1).min(levels)];
        for (number, item) in items.iter().enumerate() {
            check_same("ragged rank", &[levels], &[item.ragged_rank()], number)?;
            ensure!(
                axis == 0
                    || item.row_count() == like.row_count() && item.splits.starts_with(shared),
                WrongShape,
                "cannot join along axis {axis}: items 0 and {number} differ in the rows before it"
            );
        }
        let flats: Vec<_> = items.iter().map(|item| &item.flat).collect();
        if axis > levels {
            let flat = Dense::concat(&flats, (axis - levels) as isize)?;
            return Ok(Self { splits: shared.to_vec(), flat });
        }
        let shape = joined_shape(like.flat.shape(), flats.iter().map(|flat| flat.shape()), 0)?;
        let rows = items.iter().filter_map(|item| item.splits.get(axis)).map(Values::len).sum();
        let mut copy = Copier::new(like, axis, rows, size_of_shape(&shape)?);
        let mut outer = shared.to_vec();
        if let Some(level) = axis.checked_sub(1) {
            outer.push(splits_of((0..like.splits[level].len() - 1).map(|row| {
                items.iter().map(|item| copy.push(item, item.items_of(level, row))).sum()
            })));
        } else {
            items.iter().for_each(|item| _ = copy.push(item, 0..item.row_count()));
        }
        let (splits, flat) = copy.finish(outer);
        Ok(Self { splits, flat })
    }

    /// Makes one axis of those from `outer` to `inner`, with no copy of the values.
    ///
    /// The result is dense if no ragged level is left.
    ///
    /// ```
    /// use feedrace::Ragged;
    ///
    /// // [[[1, 2], [3]], [[4]]]
    /// let nested = Ragged::from_rows([vec![1_i64, 2], vec![3], vec![4]]).nest([0, 2, 3])?;
    /// let merged = nested.merge_dims(1, 2)?.into_ragged()?;
    /// assert_eq!(merged, Ragged::from_rows([vec![1, 2, 3], vec![4]]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn merge_dims(self, outer: isize, inner: isize) -> Result<Typed<T>> {
        let (outer, inner) = (resolve_axis(outer, self.rank())?, resolve_axis(inner, self.rank())?);
        ensure!(outer <= inner, InvalidArgument, "outer axis {outer} lies inside axis {inner}");
        let Self { mut splits, mut flat } = self;
        let levels = splits.len();
        if inner > levels {
            let first = outer.saturating_sub(levels);
            let factor: usize = flat.shape.drain(first + 1..=inner - levels).product();
            flat.shape[first] *= factor;
            if first == 0 {
                splits[levels - 1].iter_mut().for_each(|split| *split *= factor as i64);
            }
        }
        let merged: Vec<_> = splits.drain(outer.min(levels)..inner.min(levels)).collect();
        if let Some(parent) = outer.checked_sub(1).and_then(|level| splits.get_mut(level)) {
            for level in merged {
                parent.iter_mut().for_each(|split| *split = level[*split as usize]);
            }
        }
        Ok(Typed::from_levels(splits, flat))
    }

    #[inline]
    fn items_of(&self, level: usize, row: usize) -> Range<usize> {
        self.splits[level][row] as usize..self.splits[level][row + 1] as usize
    }
}

/// Copies ranges along one axis, with everything under them, into a new tensor.
struct Copier<'a, T: Element> {
    axis: usize,
    /// The levels under `axis`.
    splits: Vec<Buffer<i64>>,
    values: T::Values,
    items: usize,
    item_shape: &'a [usize],
    item_width: usize,
}

impl<'a, T: Element> Copier<'a, T> {
    /// Sets room aside for `rows` rows along `axis`, and `values` values.
    fn new(like: &'a Ragged<T>, axis: usize, rows: usize, values: usize) -> Self {
        let level = |level| no_rows(if level == axis { rows } else { 0 });
        Self {
            axis,
            splits: (axis..like.ragged_rank()).map(level).collect(),
            values: like.values().empty_like(values),
            items: 0,
            item_shape: &like.flat.shape[1..],
            item_width: like.flat.stride(0),
        }
    }

    /// Returns the length of `range`.
    #[inline]
    fn push(&mut self, from: &Ragged<T>, mut range: Range<usize>) -> usize {
        let length = range.len();
        for (out, level) in self.splits.iter_mut().zip(&from.splits[self.axis..]) {
            let shift = out[out.len() - 1] - level[range.start];
            out.extend(level[range.start + 1..=range.end].iter().map(|split| split + shift));
            range = level[range.start] as usize..level[range.end] as usize;
        }
        self.items += range.len();
        let width = self.item_width;
        self.values.push_range(from.values(), range.start * width..range.end * width);
        length
    }

    /// The levels, with `outer` before those that were copied, and the flat values.
    fn finish(
        mut self,
        outer: impl IntoIterator<Item = Buffer<i64>>,
    ) -> (Vec<Buffer<i64>>, Dense<T>) {
        self.splits.splice(..0, outer);
        (self.splits, Dense { shape: prepend(self.items, self.item_shape), values: self.values })
    }
}
