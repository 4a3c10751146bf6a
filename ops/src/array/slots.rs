//! How a TensorArray keeps its slots: all values in one buffer.
//!
//! While all written slots have one shape, the buffer is the stacked tensor itself. Once shapes
//! differ, or a byte string is written out of turn, a table says where each slot lies.

use std::mem::{replace, take};

use crate::shape::{Dims, prepend};
use crate::tensor_like::Parts;
use crate::{Dense, Element, Result, Values, ensure};

#[derive(Clone, Debug)]
struct Extent {
    start: usize,
    len: usize,
    dims: Dims,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    /// Nothing is written, so there is no shape to lay slots out by.
    Blank,
    /// `stacked` has a row for each of the first `written.len()` slots, with zeros if unwritten.
    Grid,
    /// `table` has an entry for each slot up to the last written one.
    Table,
}

#[derive(Clone, Debug)]
pub(super) struct Slots<T: Element> {
    len: usize,
    layout: Layout,
    stacked: Dense<T>,
    written: Vec<bool>,
    /// The elements in a row of the grid.
    row_len: usize,
    holds_scalars: bool,
    table: Vec<Option<Extent>>,
    /// The elements in `stacked` that no entry of the table points to any more.
    stale: usize,
    byte_limit: usize,
}

impl<T: Element> Slots<T> {
    pub(super) fn new(len: usize, byte_limit: usize) -> Self {
        Self {
            len,
            layout: Layout::Blank,
            stacked: Dense::vector(T::Values::default()),
            written: Vec::new(),
            row_len: 0,
            holds_scalars: false,
            table: Vec::new(),
            stale: 0,
            byte_limit,
        }
    }

    /// Starts again with `len` unwritten slots, keeping the memory.
    pub(super) fn reset(&mut self, len: usize) {
        (self.len, self.layout, self.stale) = (len, Layout::Blank, 0);
        self.stacked.values.truncate(0);
        self.written.clear();
        self.table.clear();
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn byte_limit(&self) -> usize {
        self.byte_limit
    }

    pub(super) fn set_byte_limit(&mut self, bytes: usize) {
        // Beyond this, a `Vec` would panic and not merely fail to allocate.
        self.byte_limit = bytes.min(usize::MAX / 16);
    }

    /// The value of a slot that has been written.
    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<Parts<'_, T>> {
        let (dims, start, len) = if self.layout == Layout::Grid {
            self.written
                .get(index)?
                .then(|| (&self.stacked.shape[1..], index * self.row_len, self.row_len))?
        } else {
            self.table.get(index)?.as_ref().map(|at| (at.dims.as_slice(), at.start, at.len))?
        };
        Some(Parts::stored(dims, &self.stacked.values, start..start + len))
    }

    /// The shape of every written slot, if they are known to have only one.
    #[inline]
    pub(super) fn shared_dims(&self) -> Option<&[usize]> {
        (self.layout == Layout::Grid).then(|| &self.stacked.shape[1..])
    }

    /// All slots as one tensor, if that is how they lie.
    pub(super) fn as_stacked(&self) -> Option<&Dense<T>> {
        (self.layout == Layout::Grid && self.written.len() == self.len).then_some(&self.stacked)
    }

    /// As [`as_stacked`](Self::as_stacked), leaving no slots.
    #[inline]
    pub(super) fn take_stacked(&mut self) -> Option<Dense<T>> {
        self.as_stacked()?;
        let stacked = replace(&mut self.stacked, Dense::vector(T::Values::default()));
        self.reset(0);
        Some(stacked)
    }

    /// The shortcut that makes a loop over scalars as fast as one over a `Vec`.
    #[inline(always)]
    pub(super) fn try_set_scalar(&mut self, index: usize, value: &T) -> bool {
        if let Some(written) = self.written.get_mut(index)
            && self.holds_scalars
            && let Some(slot) =
                self.stacked.values.as_mut_elements().and_then(|all| all.get_mut(index))
        {
            (*slot, *written) = (value.clone(), true);
            return true;
        }
        false
    }

    /// The same for appending. It declines whenever the limit needs a look.
    #[inline(always)]
    pub(super) fn try_push_scalar(&mut self, value: &T) -> bool {
        let applies = self.layout == Layout::Grid
            && self.stacked.values.as_elements().is_some()
            && self.len < self.byte_limit / (size_of::<T>() + 1);
        if applies && let [rows] = self.stacked.shape.as_mut_slice() {
            self.stacked.values.push_item(value.item());
            self.written.push(true);
            self.len += 1;
            *rows = self.len;
            return true;
        }
        false
    }

    /// Writes a slot, growing to reach it. On an error nothing has changed.
    #[inline]
    pub(super) fn set(&mut self, index: usize, value: &Parts<'_, T>) -> Result<()> {
        let len = self.len.max(index.saturating_add(1));
        let can_overwrite = self.stacked.values.as_elements().is_some();
        let stays_grid =
            self.is_grid_for(value.dims) && (can_overwrite || index >= self.written.len());
        if stays_grid {
            // Rows of no elements still count, so that the stacked shape stays one that can be indexed.
            let row = value.dims.iter().fold(1_usize, |row, &size| row.saturating_mul(size.max(1)));
            self.check_growth(len, 1, (len - self.written.len()).saturating_mul(row), value)?;
            self.set_in_grid(index, if can_overwrite { len } else { index + 1 }, value);
        } else {
            self.check_growth(len, size_of::<Extent>(), value.len(), value)?;
            self.set_in_table(index, value);
        }
        self.len = len;
        Ok(())
    }

    #[inline]
    fn is_grid_for(&self, dims: &[usize]) -> bool {
        self.layout != Layout::Table && self.shared_dims().is_none_or(|own| own.iter().eq(dims))
    }

    /// Checks that once the slot at `highest` is set, setting any below it to `rows` cannot fail.
    pub(super) fn check_scatter(&self, highest: usize, rows: &Parts<'_, T>) -> Result<()> {
        if self.stacked.values.as_elements().is_some() && self.is_grid_for(&rows.dims[1..]) {
            return Ok(());
        }
        // The highest row is written twice.
        let len = self.len.max(highest.saturating_add(1));
        self.check_growth(len, size_of::<Extent>(), 2 * rows.len() + rows.string_bytes() / 8, rows)
    }

    /// Checks that there may be `len` slots of `per_slot` bytes, and `added` more elements.
    #[inline]
    fn check_growth(
        &self,
        len: usize,
        per_slot: usize,
        added: usize,
        value: &Parts<'_, T>,
    ) -> Result<()> {
        let held = self.stacked.values.byte_size() + value.string_bytes();
        self.check_size(len, added, len.saturating_mul(per_slot).saturating_add(held))
    }

    /// Checks that `elements` elements and `other_bytes` more, for `len` slots, fit the limit.
    #[inline]
    pub(super) fn check_size(&self, len: usize, elements: usize, other_bytes: usize) -> Result<()> {
        // A byte string takes the eight bytes of its offset, and its own are counted apart.
        let bytes = elements.saturating_mul(size_of::<T>().min(8)).saturating_add(other_bytes);
        let limit = self.byte_limit;
        ensure!(
            bytes <= limit,
            Limit,
            "a TensorArray of {len} slots is over its limit of {limit} bytes"
        );
        Ok(())
    }

    /// Extends the grid to `rows` rows, and writes one.
    #[inline]
    fn set_in_grid(&mut self, index: usize, rows: usize, value: &Parts<'_, T>) {
        if self.layout == Layout::Blank {
            (self.layout, self.row_len) = (Layout::Grid, value.len());
            self.holds_scalars = value.dims.is_empty();
            self.stacked.shape = prepend(0, value.dims);
            self.stacked.values.reserve_elements(rows * self.row_len);
        }
        let (values, row_len, zero) = (&mut self.stacked.values, self.row_len, T::default());
        if let Some(gap) = index.checked_sub(self.written.len()) {
            values.push_repeated(zero.item(), gap * row_len);
            value.append_to(values);
            values.push_repeated(zero.item(), (rows - index - 1) * row_len);
            self.written.resize(rows, false);
            self.stacked.shape[0] = rows;
        } else if let Some((all, new)) = values.as_mut_elements().zip(value.as_slice()) {
            all[index * row_len..][..row_len].clone_from_slice(new);
        }
        self.written[index] = true;
    }

    fn set_in_table(&mut self, index: usize, value: &Parts<'_, T>) {
        if self.layout == Layout::Grid {
            let (dims, len) = (Dims::from(&self.stacked.shape[1..]), self.row_len);
            let extent = |(row, written): (usize, bool)| {
                written.then(|| Extent { start: row * len, len, dims: dims.clone() })
            };
            self.table.extend(self.written.drain(..).enumerate().map(extent));
            self.stale = len * self.table.iter().filter(|extent| extent.is_none()).count();
        }
        self.layout = Layout::Table;
        self.table.resize(self.table.len().max(index + 1), None);
        let extent =
            Extent { start: self.stacked.values.len(), len: value.len(), dims: value.dims.into() };
        value.append_to(&mut self.stacked.values);
        self.stale += self.table[index].replace(extent).map_or(0, |old| old.len);
        // Overwriting for ever must not grow the buffer for ever.
        if self.stale > self.stacked.values.len() / 2 + self.table.len() {
            self.compact();
        }
    }

    fn compact(&mut self) {
        let live = self.stacked.values.len() - take(&mut self.stale);
        let old = replace(&mut self.stacked.values, T::Values::with_capacity(live));
        for extent in self.table.iter_mut().flatten() {
            let range = extent.start..extent.start + extent.len;
            extent.start = self.stacked.values.len();
            self.stacked.values.push_range(&old, range);
        }
    }
}
