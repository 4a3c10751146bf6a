//! Joining tensors along a new first dimension, as batching does.

use super::ragged::{row_lengths, splits_of};
use crate::memory::prefetch;
use crate::shape::{Dims, prepend};
use crate::{
    Buffer, Dense, Element, Ragged, Result, Sparse, Stacking, Tensor, Typed, Values, ensure, error,
    with_typed,
};

pub(crate) fn first<'a, T>(items: &[&'a T]) -> Result<&'a T> {
    items.first().copied().ok_or_else(|| error!(InvalidArgument, "there is nothing to join"))
}

#[inline]
pub(super) fn check_same(
    what: &str,
    expected: &[usize],
    found: &[usize],
    item: usize,
) -> Result<()> {
    ensure!(
        expected.iter().eq(found),
        WrongShape,
        "cannot stack: item 0 has {what} {expected:?}, but item {item} has {found:?}"
    );
    Ok(())
}

pub(super) fn join<'a, T: Element>(
    parts: impl Iterator<Item = &'a T::Values> + Clone,
) -> T::Values {
    let count = parts.clone().map(Values::len).sum();
    let mut joined = parts.clone().next().map(|like| like.empty_like(count)).unwrap_or_default();
    // The elements of a batch were made on several cores.
    let mut later = parts.clone().skip(4).filter_map(Values::as_elements);
    for part in parts {
        later
            .next()
            .into_iter()
            .for_each(|later| prefetch(later.as_ptr().cast(), size_of_val(later).min(2048)));
        joined.push_range(part, 0..part.len());
    }
    joined
}

impl<T: Element> Dense<T> {
    /// Stacks tensors of one shape along a new first dimension.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let (a, b) = (Dense::from(vec![1_i64, 2]), Dense::from(vec![3, 4]));
    /// assert_eq!(Dense::stack(&[&a, &b])?, Dense::new([2, 2], [1, 2, 3, 4])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn stack(items: &[&Self]) -> Result<Self> {
        Self::stack_along(items, 0)
    }
}

impl<T: Element> Ragged<T> {
    /// Stacks tensors that differ in their first dimension, which becomes ragged.
    ///
    /// ```
    /// use feedrace::{Dense, Ragged};
    ///
    /// let (a, b) = (Dense::from(vec![1_i64, 2]), Dense::from(vec![3]));
    /// assert_eq!(Ragged::stack_dense(&[&a, &b])?, Ragged::from_rows([vec![1, 2], vec![3]]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn stack_dense(items: &[&Dense<T>]) -> Result<Self> {
        let flat = Dense::concat(items, 0)?;
        Ok(Self { splits: vec![splits_of(items.iter().map(|item| item.shape[0]))], flat })
    }

    /// Stacks ragged tensors into one with a further ragged level.
    pub fn stack(items: &[&Self]) -> Result<Self> {
        let levels = first(items)?.ragged_rank();
        for (number, item) in items.iter().enumerate() {
            check_same("ragged rank", &[levels], &[item.ragged_rank()], number)?;
        }
        let mut splits = vec![splits_of(items.iter().map(|item| item.row_count()))];
        splits.extend((0..levels).map(|level| {
            splits_of(items.iter().flat_map(|item| row_lengths(&item.splits[level])))
        }));
        let flat = Dense::concat(&items.iter().map(|item| &item.flat).collect::<Vec<_>>(), 0)?;
        Ok(Self { splits, flat })
    }
}

impl<T: Element> Sparse<T> {
    /// Stacks sparse tensors of one rank. Each dimension becomes as large as its largest.
    pub fn stack(items: &[&Self]) -> Result<Self> {
        let mut shape: Dims = first(items)?.shape.clone();
        let count: usize = items.iter().map(|item| item.values.len()).sum();
        let mut indices = Buffer::with_capacity(count * (shape.len() + 1));
        for (number, item) in items.iter().enumerate() {
            check_same("rank", &[shape.len()], &[item.shape.len()], number)?;
            shape.iter_mut().zip(&item.shape).for_each(|(size, &own)| *size = own.max(*size));
            for index in item.index_rows() {
                indices.push(number as i64);
                indices.extend(index.iter().copied());
            }
        }
        let values = join::<T>(items.iter().map(|item| item.values()));
        Ok(Self { indices, values, shape: prepend(items.len(), &shape) })
    }
}

impl Tensor {
    /// Stacks tensors of one dtype and layout along a new first dimension.
    pub fn stack(items: &[&Self], stacking: &Stacking) -> Result<Self> {
        with_typed!(first(items)?, typed => stack_like(typed, items, stacking))
    }
}

fn stack_like<T: Element>(like: &Typed<T>, items: &[&Tensor], how: &Stacking) -> Result<Tensor> {
    fn all<'a, L>(items: &[&'a Tensor], view: fn(&'a Tensor) -> Result<L>) -> Result<Vec<L>> {
        items.iter().copied().map(view).collect()
    }
    Ok(match like {
        Typed::Sparse(_) => Sparse::stack(&all(items, Tensor::sparse::<T>)?)?.into(),
        Typed::Ragged(_) => Ragged::stack(&all(items, Tensor::ragged::<T>)?)?.into(),
        Typed::Dense(_) => {
            let items = all(items, Tensor::dense::<T>)?;
            match how {
                Stacking::Equal => Dense::stack(&items)?.into(),
                Stacking::Ragged => Ragged::stack_dense(&items)?.into(),
                Stacking::Padded(pad) => {
                    let pad = pad.dense::<T>()?;
                    ensure!(pad.rank() == 0, WrongShape, "a pad value must be a scalar");
                    Ragged::stack_dense(&items)?.into_dense(&pad[0])?.into()
                }
            }
        }
    })
}
