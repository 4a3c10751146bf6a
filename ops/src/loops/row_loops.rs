//! `map_fn`, `scan` and `fold`: loops over the rows of a tensor, or over any other iterator.

use super::{LoopState, Scope, ScopedArray};
use crate::{Dense, Element, Ragged, Result, TensorLike};

impl Scope {
    /// Applies `f` to each row, and stacks the results.
    ///
    /// No rows give a tensor of shape `[0]`; to declare another, use [`map_fn_into`](Self::map_fn_into).
    ///
    /// ```
    /// use feedrace::{Ragged, Scope};
    ///
    /// let sentences = Ragged::from_rows([vec![1_i64, 2], vec![], vec![3]]);
    /// let sum = |words: feedrace::Row<i64>| Ok(words.as_slice().iter().sum::<i64>());
    /// assert_eq!(Scope::new().map_fn(sentences.iter_rows(), sum)?.as_slice(), [3, 0, 3]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[inline]
    pub fn map_fn<R, T: Element, V: TensorLike<T>>(
        &self,
        rows: impl IntoIterator<Item = R>,
        f: impl FnMut(R) -> Result<V>,
    ) -> Result<Dense<T>> {
        let rows = rows.into_iter();
        let results = self.map_fn_into(self.array_for(&rows), rows, f)?;
        if results.size() == 0 { Dense::zeros([0]) } else { results.into_stacked() }
    }

    /// Writes what `f` makes of each row to the slot of that number, and gives the array back.
    ///
    /// ```
    /// let scope = feedrace::Scope::new();
    /// let triples = scope.growing_array::<i64>().element_shape([3]);
    /// let triples = scope.map_fn_into(triples, 0..0, |n| Ok([n; 3]))?;
    /// assert_eq!(triples.into_stacked()?.shape(), [0, 3]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[inline]
    pub fn map_fn_into<'scope, R, T: Element, V: TensorLike<T>>(
        &self,
        mut results: ScopedArray<'scope, T>,
        rows: impl IntoIterator<Item = R>,
        mut f: impl FnMut(R) -> Result<V>,
    ) -> Result<ScopedArray<'scope, T>> {
        let write = |index, row| results.write(index, f(row)?).map(|()| index + 1);
        self.over("map", rows.into_iter(), 0, write)?;
        Ok(results)
    }

    /// As [`map_fn`](Self::map_fn), for results that differ in their first dimension.
    ///
    /// ```
    /// use feedrace::{Ragged, Scope};
    ///
    /// let windows = Scope::new().map_fn_ragged([1_i64, 2, 3].chunks(2), Ok)?;
    /// assert_eq!(windows, Ragged::from_rows([vec![1_i64, 2], vec![3]]));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn map_fn_ragged<R, T: Element, V: TensorLike<T>>(
        &self,
        rows: impl IntoIterator<Item = R>,
        f: impl FnMut(R) -> Result<V>,
    ) -> Result<Ragged<T>> {
        let results = self.map_fn_into(self.growing_array().infer_shape(false), rows, f)?;
        if results.size() == 0 {
            return Ok(Ragged::from_rows::<[T; 0]>([]));
        }
        results.stack_ragged()
    }

    /// Folds the rows into a state, and stacks the state after each. Reverse the rows to scan
    /// backwards; the result is in the order visited.
    ///
    /// ```
    /// use feedrace::{Dense, Scope};
    ///
    /// let x = Dense::from(vec![1_i64, 2, 3]);
    /// let sums = Scope::new().scan(x.iter_rows()?, 0_i64, |sum, row| Ok(sum + row[0]))?;
    /// assert_eq!(sums.as_slice(), [1, 3, 6]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[inline]
    pub fn scan<R, T: Element, S: TensorLike<T> + LoopState>(
        &self,
        rows: impl IntoIterator<Item = R>,
        initial: S,
        mut f: impl FnMut(S, R) -> Result<S>,
    ) -> Result<Dense<T>> {
        let rows = rows.into_iter();
        let shape = initial.with_parts(|parts| Ok(crate::Shape::from(parts.dims)))?;
        let (mut states, mut count) =
            (self.array_for(&rows).element_shape(shape).infer_shape(false), 0);
        self.over("scan", rows, initial, |state, row| {
            let state = f(state, row)?;
            states.write_borrowed(count, &state)?;
            count += 1;
            Ok(state)
        })?;
        states.into_stacked()
    }

    /// Folds the rows into a state, whose tensors must keep their shapes, and gives the last.
    ///
    /// ```
    /// use feedrace::{Dense, Scope};
    ///
    /// let matrix = Dense::<f32>::new([2, 2], [1.0, 2.0, 3.0, 4.0])?;
    /// let total = Scope::new().fold(matrix.iter_rows()?, Dense::<f32>::zeros([2])?, |total, row| {
    ///     Ok(Dense::from(&total.view() + &row.view()?))
    /// })?;
    /// assert_eq!(total.as_slice(), [4.0_f32, 6.0]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[inline]
    pub fn fold<R, S: LoopState>(
        &self,
        rows: impl IntoIterator<Item = R>,
        initial: S,
        f: impl FnMut(S, R) -> Result<S>,
    ) -> Result<S> {
        self.over("fold", rows.into_iter(), initial, f)
    }

    #[inline(always)]
    fn over<R, S: LoopState>(
        &self,
        name: &str,
        mut rows: impl Iterator<Item = R>,
        initial: S,
        mut f: impl FnMut(S, R) -> Result<S>,
    ) -> Result<S> {
        let first = rows.next();
        let step = |(state, row): (S, Option<R>)| match row {
            Some(row) => Ok((f(state, row)?, rows.next())),
            None => Ok((state, None)),
        };
        let (state, _) =
            self.named_loop(name).run((initial, first), |(_, row)| row.is_some(), step)?;
        Ok(state)
    }

    /// An array with a slot for each row that is sure to come, which grows for any more.
    fn array_for<T: Element>(&self, rows: &impl Iterator) -> ScopedArray<'_, T> {
        self.tensor_array(rows.size_hint().0).dynamic_size(true)
    }
}
