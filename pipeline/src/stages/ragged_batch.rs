//! `ragged_batch`.

use feedrace_ops::{
    Dense, Element, ElementSpec, Features, Ragged, Result, TensorSpec, error, shape,
};

use crate::{Batchable, Batching, Dataset};

impl<T: Element> Dataset<Dense<T>> {
    /// Joins tensors that differ in shape into ragged batches.
    ///
    /// The first dimension becomes ragged, and so do all up to the last that
    /// [`element_spec`](Self::element_spec) leaves unknown.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let batches = Dataset::range(0..3).map(|n| Dense::from_iter(0..n)).ragged_batch(3);
    /// assert_eq!(batches.iter().next().unwrap()?, Ragged::from_rows([vec![], vec![0], vec![0, 1]]));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn ragged_batch(self, size: impl Into<Batching>) -> Dataset<Ragged<T>> {
        let batching = size.into();
        let batched = match self.outline.element() {
            ElementSpec::Tensor(spec) if spec.shape.rank() == Some(0) => {
                let fault = error!(WrongShape, "scalars cannot be ragged; use `batch`");
                return self.join_varying(batching, Ragged::stack_varying).failing(fault);
            }
            ElementSpec::Tensor(spec) if spec.shape.rank().is_some() => {
                let rows = shape![_].concatenate(&spec.shape.of_row());
                ElementSpec::from(TensorSpec::dense::<T>(rows))
                    .ragged_batched(batching.known_size())
            }
            _ => ElementSpec::Unknown,
        };
        self.join_varying(batching, Ragged::stack_varying).giving(batched)
    }
}

impl Dataset<Features> {
    /// As [`batch`](Self::batch), for features that differ in shape.
    ///
    /// A dense feature becomes ragged in all dimensions up to the last that
    /// [`element_spec`](Self::element_spec) leaves unknown. Scalars, and features whose whole shape
    /// is known, stay dense.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let row = |n| Features::new().with("id", Dense::scalar(n)).with("x", Dense::from_iter(0..n));
    /// let batch = Dataset::range(1..3).map(row).ragged_batch(2).iter().next().unwrap()?;
    /// assert_eq!(batch.dense::<i64>("id")?.as_slice(), [1, 2]);
    /// assert_eq!(batch.ragged::<i64>("x")?.row_splits(), [0, 1, 3]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn ragged_batch(self, size: impl Into<Batching>) -> Self {
        let batching = size.into();
        let batched = self.outline.element().ragged_batched(batching.known_size());
        let join = |mut elements: Vec<Features>, spec: &ElementSpec| {
            elements.iter_mut().try_for_each(|features| features.vary(spec))?;
            Features::batch(elements)
        };
        self.join_varying(batching, join).giving(batched)
    }
}

impl<T: Send + 'static> Dataset<T> {
    fn join_varying<B: Send + 'static>(
        self,
        batching: Batching,
        join: fn(Vec<T>, &ElementSpec) -> Result<B>,
    ) -> Dataset<B> {
        let spec = self.outline.element().clone();
        self.group_as("ragged_batch", batching).finished_by(move |group| join(group, &spec))
    }
}
