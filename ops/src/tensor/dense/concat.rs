//! Joining dense tensors along any axis.

use crate::shape::Dims;
use crate::tensor::axes::{joined_shape, resolve_axis, size_of_shape};
use crate::tensor::stack::{check_same, first, join};
use crate::{Dense, Element, Result, Values};

impl<T: Element> Dense<T> {
    /// Joins tensors along `axis`. They must agree on every other axis.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let (a, b) = (Dense::<i64>::new([2, 2], [1, 2, 3, 4])?, Dense::new([2, 1], [8, 9])?);
    /// assert_eq!(Dense::concat(&[&a, &b], -1)?, Dense::new([2, 3], [1, 2, 8, 3, 4, 9])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn concat(items: &[&Self], axis: isize) -> Result<Self> {
        let like = first(items)?.shape();
        let axis = resolve_axis(axis, like.len())?;
        Self::interleave(items, joined_shape(like, items.iter().map(|x| x.shape()), axis)?, axis)
    }

    /// Stacks tensors of one shape along a new axis, which is `axis` of the result.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let (x, y) = (Dense::from(vec![1_i64, 2]), Dense::from(vec![8, 9]));
    /// assert_eq!(Dense::stack_along(&[&x, &y], 1)?, Dense::new([2, 2], [1, 8, 2, 9])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn stack_along(items: &[&Self], axis: isize) -> Result<Self> {
        let mut shape = first(items)?.shape.clone();
        for (number, item) in items.iter().enumerate() {
            check_same("shape", &shape, item.shape(), number)?;
        }
        let axis = resolve_axis(axis, shape.len() + 1)?;
        shape.insert(axis, items.len());
        Self::interleave(items, shape, axis)
    }

    /// Fills `shape` with a block of each item in turn, once for each index before `axis`.
    fn interleave(items: &[&Self], shape: Dims, axis: usize) -> Result<Self> {
        let count = size_of_shape(&shape)?;
        let rounds: usize = shape[..axis].iter().product();
        let parts = items.iter().map(|item| item.values());
        if rounds == 1 || count == 0 {
            return Ok(Self { shape, values: join::<T>(parts) });
        }
        let blocks: Vec<_> = parts.map(|part| (part, part.len() / rounds)).collect();
        Ok(Self { shape, values: T::Values::interleaved(&blocks, rounds) })
    }
}
