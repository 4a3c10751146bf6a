//! Sorting and joining sparse tensors.

use crate::shape::{Dims, product};
use crate::tensor::axes::{joined_shape, resolve_axis};
use crate::tensor::stack::{first, join};
use crate::{Buffer, Element, Result, Sparse, Values, ensure};

impl<T: Element> Sparse<T> {
    /// Sorts the elements into row-major order. Those with equal indices keep their order.
    ///
    /// ```
    /// use feedrace::Sparse;
    ///
    /// let mixed = Sparse::<i64>::new([4, 1], [7, 9], [6])?;
    /// assert_eq!(mixed.reorder(), Sparse::new([1, 4], [9, 7], [6])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[must_use]
    pub fn reorder(self) -> Self {
        if self.index_rows().is_sorted() {
            return self;
        }
        let order = self.order_by_offset().unwrap_or_else(|| self.order_by_index());
        let order = order.iter().map(|&at| at as usize);
        let mut indices = Buffer::with_capacity(self.indices.len());
        order.clone().for_each(|at| indices.extend(self.index(at).iter().copied()));
        let mut values = self.values.empty_like(order.len());
        values.push_each(&self.values, order);
        Self { indices, values, shape: self.shape }
    }

    /// Sorts words that hold both an element's offset and its place, if those fit in one.
    fn order_by_offset(&self) -> Option<Buffer<u64>> {
        let places = (self.values.len() as u64).next_power_of_two();
        (product(&self.shape)? as u64).checked_mul(places)?;
        let word = |(offset, at)| offset as u64 * places + at;
        let mut words: Buffer<u64> = self.offsets().zip(0..).map(word).collect();
        // The stable sort merges runs, which is all that joined tensors need.
        words.sort();
        words.iter_mut().for_each(|word| *word &= places - 1);
        Some(words)
    }

    fn order_by_index(&self) -> Buffer<u64> {
        let mut order: Buffer<u64> = (0..self.values.len() as u64).collect();
        order.sort_by_key(|&at| self.index(at as usize));
        order
    }

    /// Joins tensors along `axis`, in row-major order. They must agree on every other axis.
    ///
    /// ```
    /// use feedrace::Sparse;
    ///
    /// let a = Sparse::<i64>::new([1, 0], [7], [2, 1])?;
    /// let b = Sparse::new([0, 1], [9], [2, 2])?;
    /// assert_eq!(Sparse::concat(&[&a, &b], 1)?, Sparse::new([0, 2, 1, 0], [9, 7], [2, 3])?);
    /// assert_eq!(Sparse::concat_expanding(&[&a, &b], 0)?.dense_shape(), [4, 2]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn concat(items: &[&Self], axis: isize) -> Result<Self> {
        let like = first(items)?.dense_shape();
        joined_shape(like, items.iter().map(|x| x.dense_shape()), resolve_axis(axis, like.len())?)?;
        Self::concat_expanding(items, axis)
    }

    /// As [`concat`](Self::concat), with every other axis as large as its largest.
    pub fn concat_expanding(items: &[&Self], axis: isize) -> Result<Self> {
        let rank = first(items)?.shape.len();
        let axis = resolve_axis(axis, rank)?;
        let mut shape: Dims = std::iter::repeat_n(0, rank).collect();
        let mut indices = Buffer::with_capacity(items.iter().map(|item| item.indices.len()).sum());
        for (number, item) in items.iter().enumerate() {
            let (own_rank, shift) = (item.shape.len(), shape[axis]);
            ensure!(own_rank == rank, WrongShape, "item {number} has rank {own_rank}, not {rank}");
            shape.iter_mut().zip(&item.shape).for_each(|(size, &own)| *size = own.max(*size));
            shape[axis] = shift.saturating_add(item.shape[axis]);
            ensure!(i64::try_from(shape[axis]).is_ok(), Limit, "axis {axis} is too long to index");
            let start = indices.len();
            indices.extend_from_slice(&item.indices);
            indices[start..].chunks_exact_mut(rank).for_each(|index| index[axis] += shift as i64);
        }
        let values = join::<T>(items.iter().map(|item| item.values()));
        Ok(Self { indices, values, shape }.reorder())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_of_sorting_agree_and_are_stable() {
        let indices: Vec<i64> = (0..300).map(|at| at * at % 7).collect();
        let sparse = |size| Sparse::<i64>::new(indices.clone(), vec![0; 100], [size; 3]).unwrap();
        assert_eq!(sparse(7).order_by_offset(), Some(sparse(7).order_by_index()));
        assert_eq!(sparse(1 << 20).order_by_offset(), None);
        assert_eq!(sparse(1 << 40).reorder().indices(), sparse(7).reorder().indices());
    }
}
