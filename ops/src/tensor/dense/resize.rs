//! Giving a dense tensor another shape.

use smallvec::SmallVec;

use crate::element::BLOCKS_AHEAD;
use crate::shape::Dims;
use crate::tensor::axes::resolve_shape;
use crate::{Dense, Element, Result, Values, element_count, ensure};

impl<T: Element> Dense<T> {
    /// The same elements in another shape, with no copy. One size may be -1, and is worked out.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let pairs = Dense::from(vec![1_i64, 2, 3, 4, 5, 6]).reshape([-1, 2])?;
    /// assert_eq!(pairs.shape(), [3, 2]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[inline]
    pub fn reshape(self, shape: impl AsRef<[isize]>) -> Result<Self> {
        Ok(Self { shape: resolve_shape(&self.shape, shape.as_ref())?, values: self.values })
    }

    /// Surrounds the elements with `value`. `paddings` has `[before, after]` for each axis.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let padded = Dense::<i64>::new([1, 2], [5, 6])?.pad([[1, 0], [0, 1]], &0)?;
    /// assert_eq!(padded, Dense::new([2, 3], [0, 0, 0, 5, 6, 0])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn pad(&self, paddings: impl AsRef<[[usize; 2]]>, value: &T::Item) -> Result<Self> {
        let (paddings, rank) = (paddings.as_ref(), self.rank());
        ensure!(paddings.len() == rank, WrongShape, "{paddings:?} cannot pad {rank} axes");
        let grow = |(size, &[before, after]): (&usize, &[usize; 2])| {
            size.saturating_add(before).saturating_add(after)
        };
        let shape: Dims = self.shape.iter().zip(paddings).map(grow).collect();
        let mut values = self.values.empty_like(element_count(&shape)?);
        self.pad_onto(&shape, |axis| paddings[axis][0], value, &mut values);
        Ok(Self { shape, values })
    }

    /// Appends a block of `shape`, in which these elements start at `offset` on each axis.
    pub(crate) fn pad_onto(
        &self,
        shape: &[usize],
        offset: impl Fn(usize) -> usize,
        value: &T::Item,
        out: &mut T::Values,
    ) {
        if self.is_empty() {
            return out.push_repeated(value, shape.iter().product());
        }
        // The axes after the last padded one are copied whole.
        let Some(last) = shape.iter().zip(&self.shape).rposition(|(all, own)| all != own) else {
            return out.push_range(&self.values, 0..self.len());
        };
        let margins = |axis: usize| {
            let (size, before) = (self.shape[axis], offset(axis));
            let padded_stride: usize = shape[axis + 1..].iter().product();
            let [before, after] =
                [before, shape[axis] - size - before].map(|len| len * padded_stride);
            PaddedAxis { size, stride: self.stride(axis), before, after }
        };
        match last {
            0 => self.pad_block(0, &[margins(0)], value, out),
            _ => {
                self.pad_block(0, &(0..=last).map(margins).collect::<SmallVec<_, 4>>(), value, out)
            }
        }
    }

    fn pad_block(&self, start: usize, axes: &[PaddedAxis], value: &T::Item, out: &mut T::Values) {
        let (axis, inner) = (&axes[0], &axes[1..]);
        out.push_repeated(value, axis.before);
        if inner.is_empty() {
            let len = axis.size * axis.stride;
            out.push_block(&self.values, start..start + len, start + BLOCKS_AHEAD * len);
        } else {
            (0..axis.size)
                .for_each(|at| self.pad_block(start + at * axis.stride, inner, value, out));
        }
        out.push_repeated(value, axis.after);
    }
}

/// An axis of the input, and the number of elements that go on each side of it.
struct PaddedAxis {
    size: usize,
    stride: usize,
    before: usize,
    after: usize,
}
