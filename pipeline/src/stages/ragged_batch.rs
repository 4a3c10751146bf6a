//! `ragged_batch`, and what it makes of each type of element.

use feedrace_ops::{
    Dense, Element, ElementSpec, Features, Ragged, Result, Sparse, Tensor, TensorSpec, error, shape,
};

use super::batchable::for_scalars;
use crate::{Batchable, Batching, Dataset};

/// An element that [`ragged_batch`](Dataset::ragged_batch) can join with others of another shape.
///
/// | Element | Batch |
/// | --- | --- |
/// | a [`Dense`] | a [`Ragged`] |
/// | a [`Tensor`] or [`Features`] | the same; scalars, and tensors whose whole shape is known, stay dense |
/// | a scalar, a [`Ragged`] or a [`Sparse`] | what `batch` gives |
/// | a tuple | a tuple of batches |
///
/// ```
/// use feedrace::prelude::*;
///
/// let pairs = Dataset::range(1..3).map(|n| (Dense::from_iter(0..n), n));
/// let (tokens, labels) = pairs.ragged_batch(2).get_single_element()?;
/// assert_eq!((tokens.row_splits(), labels.as_slice()), (&[0, 1, 3][..], &[1, 2][..]));
/// # Result::<()>::Ok(())
/// ```
pub trait RaggedBatchable: Sized + Send + 'static {
    /// What several of these become.
    type Ragged: Send + 'static;

    /// Joins one or more elements that fit `spec`.
    fn ragged_batch(elements: Vec<Self>, spec: &ElementSpec) -> Result<Self::Ragged>;

    /// The spec of a batch, of `size` elements if that is known.
    #[doc(hidden)]
    fn batch_spec(spec: &ElementSpec, size: Option<usize>) -> Result<ElementSpec> {
        Ok(spec.ragged_batched(size))
    }
}

impl<T: RaggedBatchable> Dataset<T> {
    /// As [`batch`](Self::batch), for tensors that differ in shape; see [`RaggedBatchable`].
    ///
    /// A dense tensor becomes ragged in all dimensions up to the last that
    /// [`element_spec`](Self::element_spec) leaves unknown.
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
    pub fn ragged_batch(self, size: impl Into<Batching>) -> Dataset<T::Ragged> {
        let (batching, spec) = (size.into(), self.outline.element().clone());
        let batched = T::batch_spec(&spec, batching.known_size());
        self.group_as("ragged_batch", batching)
            .finished_by(move |group| T::ragged_batch(group, &spec))
            .giving_or_failing(batched)
    }
}

impl<T: Element> RaggedBatchable for Dense<T> {
    type Ragged = Ragged<T>;

    fn ragged_batch(elements: Vec<Self>, spec: &ElementSpec) -> Result<Ragged<T>> {
        Ragged::stack_varying(elements, spec)
    }

    fn batch_spec(spec: &ElementSpec, size: Option<usize>) -> Result<ElementSpec> {
        match spec {
            ElementSpec::Tensor(spec) if spec.shape.rank() == Some(0) => {
                Err(error!(WrongShape, "scalars cannot be ragged; use `batch`"))
            }
            ElementSpec::Tensor(spec) if spec.shape.rank().is_some() => {
                let rows = shape![_].concatenate(&spec.shape.of_row());
                Ok(ElementSpec::from(TensorSpec::dense::<T>(rows)).ragged_batched(size))
            }
            _ => Ok(ElementSpec::Unknown),
        }
    }
}

impl RaggedBatchable for Tensor {
    type Ragged = Self;

    fn ragged_batch(elements: Vec<Self>, spec: &ElementSpec) -> Result<Self> {
        Self::stack_varying(elements, spec)
    }
}

impl RaggedBatchable for Features {
    type Ragged = Self;

    fn ragged_batch(mut elements: Vec<Self>, spec: &ElementSpec) -> Result<Self> {
        elements.iter_mut().try_for_each(|features| features.vary(spec))?;
        Self::batch(elements)
    }
}

macro_rules! batch_as_usual {
    ([$($generics:tt)*] $element:ty => $batch:ty) => {
        impl<$($generics)*> RaggedBatchable for $element {
            type Ragged = $batch;

            fn ragged_batch(elements: Vec<Self>, _: &ElementSpec) -> Result<$batch> {
                Self::batch(elements)
            }
        }
    };
    ($batch:ty: $($element:ty),*) => {$(batch_as_usual!([] $element => $batch);)*};
}

for_scalars!(batch_as_usual);
batch_as_usual!([T: Element] Ragged<T> => Self);
batch_as_usual!([T: Element] Sparse<T> => Self);

fn part_of(spec: &ElementSpec, index: usize) -> &ElementSpec {
    let ElementSpec::Tuple(parts) = spec else { return &ElementSpec::Unknown };
    parts.get(index).unwrap_or(&ElementSpec::Unknown)
}

macro_rules! ragged_tuples {
    ($(($($part:ident $index:tt),+))*) => {$(
        impl<$($part: RaggedBatchable),+> RaggedBatchable for ($($part,)+) {
            type Ragged = ($($part::Ragged,)+);

            fn ragged_batch(elements: Vec<Self>, spec: &ElementSpec) -> Result<Self::Ragged> {
                let parts: ($(Vec<$part>,)+) = elements.into_iter().collect();
                Ok(($($part::ragged_batch(parts.$index, part_of(spec, $index))?,)+))
            }

            fn batch_spec(spec: &ElementSpec, size: Option<usize>) -> Result<ElementSpec> {
                Ok(ElementSpec::Tuple(vec![$($part::batch_spec(part_of(spec, $index), size)?),+]))
            }
        }
    )*};
}

ragged_tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
