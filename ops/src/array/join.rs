//! Making one tensor of a TensorArray's slots.

use std::borrow::Cow;

use super::TensorArray;
use crate::shape::{Dims, prepend};
use crate::{
    Buffer, Dense, Element, Error, Ragged, Result, Shape, Values, element_count, ensure, error,
};

impl<T: Element> TensorArray<T> {
    /// All slots as one tensor, with a new first dimension.
    ///
    /// It borrows the array's own buffer, unless slots have differed in shape or byte strings were
    /// written out of order.
    pub fn stack(&self) -> Result<Cow<'_, Dense<T>>> {
        match self.slots.as_stacked() {
            Some(stacked) => Ok(Cow::Borrowed(stacked)),
            None => self.gather_all(0..self.size()).map(Cow::Owned),
        }
    }

    /// As [`stack`](Self::stack), moving the buffer out with no copy.
    pub fn into_stacked(mut self) -> Result<Dense<T>> {
        self.take_stacked()
    }

    pub(crate) fn take_stacked(&mut self) -> Result<Dense<T>> {
        self.slots.take_stacked().map_or_else(|| self.gather_all(0..self.size()), Ok)
    }

    /// Some slots as one tensor, with a new first dimension.
    ///
    /// ```
    /// use feedrace::{Dense, TensorArray};
    ///
    /// let mut array = TensorArray::new(3);
    /// array.unstack(&Dense::from(vec![7_i64, 8, 9]))?;
    /// assert_eq!(array.gather(&[2, 0])?.as_slice(), [9, 7]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn gather(&self, indices: &[usize]) -> Result<Dense<T>> {
        indices.iter().try_for_each(|&index| self.check_readable(index))?;
        self.gather_all(indices.iter().copied())
    }

    /// All slots joined along their first dimension, in which they may differ.
    pub fn concat(&self) -> Result<Dense<T>> {
        Ok(self.stack_ragged()?.into_parts().0)
    }

    /// All slots as the rows of a ragged tensor. They may differ in their first dimension.
    ///
    /// ```
    /// use feedrace::{Ragged, TensorArray};
    ///
    /// let mut prefixes = TensorArray::<i64>::growing().infer_shape(false);
    /// for end in 0..3 {
    ///     prefixes.push(&[4, 5][..end])?;
    /// }
    /// assert_eq!(prefixes.stack_ragged()?, Ragged::from_rows([vec![], vec![4], vec![4, 5]]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn stack_ragged(&self) -> Result<Ragged<T>> {
        let (size, declared) = (self.size(), self.slot_shape());
        let has_gaps = (0..size).any(|index| self.slots.get(index).is_none());
        self.slots.check_size(size, 0, size)?;
        let unwritten = |error: Error| error.context("an unwritten slot has no shape");
        let zeros =
            if has_gaps { self.zero_dims(0..size).map_err(unwritten)? } else { Dims::new() };
        let dims_at = |index| self.slots.get(index).map_or(zeros.as_slice(), |parts| parts.dims);

        let is_scalar =
            declared.rank() == Some(0) || (0..size).any(|index| dims_at(index).is_empty());
        ensure!(
            !is_scalar,
            WrongShape,
            "scalars have no first dimension to join along; stack them"
        );
        let first = (size > 0).then(|| dims_at(0)[1..].to_vec());
        let row =
            first.or_else(|| declared.of_row().known()).ok_or_else(|| unknown_shape(&declared))?;
        let mut splits = Buffer::<i64>::with_capacity(size + 1);
        splits.push(0);
        for index in 0..size {
            let (dims, end) = (dims_at(index), splits[index]);
            ensure!(
                dims[1..].iter().eq(&row),
                WrongShape,
                "slot {index} has shape {dims:?}, and slot 0 {:?}",
                dims_at(0)
            );
            splits.push(end.saturating_add(dims[0] as i64));
        }
        let shape = prepend(splits[size] as usize, &row);
        Ragged::from_row_splits(self.join(0..size, shape, zeros.iter().product())?, splits)
    }

    fn gather_all(
        &self,
        indices: impl ExactSizeIterator<Item = usize> + Clone,
    ) -> Result<Dense<T>> {
        self.slots.check_size(indices.len(), 0, indices.len())?;
        let dims = self.zero_dims(indices.clone())?;
        self.join(indices.clone(), prepend(indices.len(), &dims), dims.iter().product())
    }

    /// Copies slots into a tensor of `shape`, with `zeros` zeros for each that is unwritten.
    fn join(
        &self,
        indices: impl Iterator<Item = usize>,
        shape: Dims,
        zeros: usize,
    ) -> Result<Dense<T>> {
        let count = element_count(&shape)?;
        self.slots.check_size(self.size(), count, 0)?;
        let mut values = T::Values::with_capacity(count);
        for index in indices {
            match self.slots.get(index) {
                Some(parts) => parts.append_to(&mut values),
                None => values.push_repeated(T::default().item(), zeros),
            }
        }
        Ok(Dense { shape, values })
    }

    /// The one shape of these slots, which those of them that are unwritten take too.
    pub(super) fn zero_dims(&self, indices: impl Iterator<Item = usize>) -> Result<Dims> {
        let declared = self.slot_shape();
        if let Some(dims) = declared.known() {
            return Ok(dims.into());
        }
        let mut written = indices.filter_map(|index| Some((index, self.slots.get(index)?.dims)));
        let (first, dims) = written.next().ok_or_else(|| unknown_shape(&declared))?;
        let is_even = self.slots.shared_dims().is_some();
        match written.take_while(|_| !is_even).find(|(_, other)| other.iter().ne(dims)) {
            None => Ok(dims.into()),
            Some((index, other)) => Err(error!(
                WrongShape,
                "slots differ in shape: {first} has {dims:?}, and {index} has {other:?}"
            )),
        }
    }
}

fn unknown_shape(declared: &Shape) -> Error {
    error!(
        WrongShape,
        "no slot has been written to tell the shape, and `element_shape` is only {declared}"
    )
}
