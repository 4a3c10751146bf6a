//! `sparse_batch`.

use feedrace_ops::{
    Dense, Element, ElementSpec, Padding, Result, Shape, Sparse, Tensor, TensorSpec, Typed,
    with_typed,
};

use crate::{Batching, Dataset};

impl<T: Element> Dataset<Dense<T>> {
    /// Joins tensors that differ in shape into sparse batches that store all their elements.
    ///
    /// `shape` is that of one row, in which an unknown dimension is the batch's largest. A tensor
    /// that does not fit in it is an error.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let sequences = Dataset::range(1..3).map(|n| Dense::from_iter(0..n));
    /// let batch = sequences.sparse_batch(2, [5]).get_single_element()?;
    /// assert_eq!(batch, Sparse::new([0, 0, 1, 0, 1, 1], [0, 0, 1], [2, 5])?);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn sparse_batch(
        self,
        size: impl Into<Batching>,
        shape: impl Into<Shape>,
    ) -> Dataset<Sparse<T>> {
        self.sparsen(size.into(), shape.into(), |rows, items| rows.stack_sparse(items))
    }
}

impl Dataset<Tensor> {
    /// As `sparse_batch` of [`Dense`] elements, for dense tensors of any one dtype.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let sequences = Dataset::range(1..3).map(|n| Tensor::from(Dense::from_iter(0..n)));
    /// let batch = sequences.sparse_batch(2, shape![_]).get_single_element()?;
    /// assert_eq!(batch.sparse::<i64>()?.dense_shape(), [2, 2]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn sparse_batch(self, size: impl Into<Batching>, shape: impl Into<Shape>) -> Self {
        fn stack_like<T: Element>(
            _: &Typed<T>,
            rows: &Padding,
            items: &[&Tensor],
        ) -> Result<Tensor> {
            let items = items.iter().map(|item| item.dense::<T>()).collect::<Result<Vec<_>>>()?;
            rows.stack_sparse(&items).map(Tensor::from)
        }
        self.sparsen(
            size.into(),
            shape.into(),
            |rows, items| with_typed!(items[0], like => stack_like(like, rows, items)),
        )
    }
}

impl<T: Send + 'static> Dataset<T> {
    fn sparsen<B: Send + 'static>(
        self,
        batching: Batching,
        shape: Shape,
        stack: fn(&Padding, &[&T]) -> Result<B>,
    ) -> Dataset<B> {
        let rows = Padding::to(shape);
        let spec =
            rows.batch_spec(self.outline.element(), batching.known_size()).map(|spec| match spec {
                ElementSpec::Tensor(TensorSpec { dtype, shape, .. }) => {
                    TensorSpec::new(dtype, feedrace_ops::Layout::Sparse, shape).into()
                }
                _ => ElementSpec::Unknown,
            });
        self.group_as("sparse_batch", batching)
            .with_arguments(&rows)
            .finished_by(move |group| stack(&rows, &group.iter().collect::<Vec<_>>()))
            .giving_or_failing(spec)
    }
}
