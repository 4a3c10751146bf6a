//! Reducing each row of the innermost ragged level to one item.

use super::row_ranges;
use crate::primitive::convert;
use crate::shape::prepend;
use crate::{Buffer, Dense, Number, Numeric, Ragged, Result, Typed, element_count};

impl<T: Numeric> Ragged<T> {
    /// The sum of each row of the innermost ragged level. Integers wrap.
    ///
    /// The result has one level less, and so is dense if there was only one.
    ///
    /// ```
    /// use feedrace::Ragged;
    ///
    /// let ragged = Ragged::from_rows([vec![1_i64, 4], vec![-7]]);
    /// assert_eq!(*ragged.reduce_sum()?.values(), [5, -7]);
    /// assert_eq!(*ragged.reduce_mean()?.values(), [2.5, -7.0]);
    /// assert_eq!(*ragged.reduce_max()?.values(), [4, -7]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn reduce_sum(&self) -> Result<Typed<T>> {
        self.reduce(T::Total::default(), add, |sum, _| convert(sum))
    }

    /// As [`reduce_sum`](Self::reduce_sum), for the mean. That of an empty row is NaN.
    pub fn reduce_mean(&self) -> Result<Typed<T::Mean>> {
        let mean = |sum, count| convert(convert::<_, f64>(sum) / count as f64);
        self.reduce(<T::Mean as Numeric>::Total::default(), add, mean)
    }

    /// As [`reduce_sum`](Self::reduce_sum), for the maximum, which is NaN if any value is, and
    /// otherwise at least [`Numeric::LOWEST`].
    ///
    /// ```
    /// let rows = feedrace::Ragged::from_rows([vec![f32::NAN, 1.0], vec![1.0, 2.0]]);
    /// assert_eq!(rows.reduce_max()?.into_dense()?.to_string(), "[NaN, 2.0]");
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn reduce_max(&self) -> Result<Typed<T>> {
        let is_nan = |value: T| value.partial_cmp(&value).is_none();
        // A NaN is kept apart, so that the maximum stays one instruction with no branch.
        let step = |(most, nan), value| {
            (if value > most { value } else { most }, if is_nan(value) { value } else { nan })
        };
        self.reduce(
            (T::LOWEST, T::LOWEST),
            step,
            |(most, nan), _| if is_nan(nan) { nan } else { most },
        )
    }

    /// Folds each row with `step`, and hands `finish` the outcome and the row's length.
    fn reduce<A: Copy, U: Number>(
        &self,
        initial: A,
        step: impl Fn(A, T) -> A,
        finish: impl Fn(A, usize) -> U,
    ) -> Result<Typed<U>> {
        let (outer, innermost) = self.splits.split_at(self.ragged_rank() - 1);
        let rows = row_ranges(&innermost[0]);
        let shape = prepend(rows.len(), &self.flat.shape[1..]);
        let mut values = Buffer::with_capacity(element_count(&shape)?);
        let (all, width) = (self.flat.as_slice(), self.flat.stride(0));
        if width == 1 {
            let fold = |row: &[T]| row.iter().copied().fold(initial, &step);
            values.extend(rows.map(|row| finish(fold(&all[row.clone()]), row.len())));
        } else if rows.len() > 0 && width > 0 {
            let mut columns = vec![initial; width];
            for row in rows {
                for item in all[row.start * width..row.end * width].chunks_exact(width) {
                    columns.iter_mut().zip(item).for_each(|(sum, &value)| *sum = step(*sum, value));
                }
                values.extend(columns.iter().map(|&column| finish(column, row.len())));
                columns.fill(initial);
            }
        }
        Ok(Typed::from_levels(outer.to_vec(), Dense { shape, values }))
    }
}

#[inline(always)]
fn add<A: Numeric, T: Number>(sum: A, value: T) -> A {
    sum.wrapping_sum(convert(value))
}
