//! `padded_batch`, and what it makes of each type of element.

use feedrace_ops::{
    Dense, Element, ElementSpec, Features, Padding, Ragged, Result, Shape, Sparse, Tensor,
    TensorSpec,
};

use super::batchable::for_scalars;
use crate::{Batchable, Batching, Dataset};

/// An element that [`padded_batch`](Dataset::padded_batch) can join with others of another shape.
///
/// A tensor of any layout gives a dense batch. [`Features`] and tuples are padded part by part,
/// and scalars are batched as usual.
///
/// ```
/// use feedrace::prelude::*;
///
/// let pairs = Dataset::range(1..3).map(|n| (Dense::from_iter(0..n), n == 2));
/// let (tokens, labels) = pairs.padded_batch(2, Padding::to([3])).get_single_element()?;
/// assert_eq!((tokens.shape(), labels.shape()), (&[2, 3][..], &[2][..]));
/// # Result::<()>::Ok(())
/// ```
pub trait Paddable: Sized + Send + 'static {
    /// What several of these become.
    type Padded: Send + 'static;

    /// Pads and joins one or more elements.
    fn padded_batch(elements: Vec<Self>, padding: &Padding) -> Result<Self::Padded>;
}

impl<T: Paddable> Dataset<T> {
    /// As [`batch`](Self::batch), filling tensors up to one shape; see [`Padding`].
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let sequences = Dataset::range(1..3).map(|n| Dense::from_iter(1..=n));
    /// let batch = sequences.padded_batch(2, Padding::new()).get_single_element()?;
    /// assert_eq!(batch, Dense::new([2, 2], [1, 0, 1, 2])?);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn padded_batch(self, size: impl Into<Batching>, padding: Padding) -> Dataset<T::Padded> {
        self.pad_groups(size.into(), padding, T::padded_batch, |spec| spec)
    }

    fn pad_groups<B: Send + 'static>(
        self,
        batching: Batching,
        padding: Padding,
        pad: fn(Vec<T>, &Padding) -> Result<B>,
        describe: fn(ElementSpec) -> ElementSpec,
    ) -> Dataset<B> {
        let spec = padding.batch_spec(self.outline.element(), batching.known_size());
        self.group_as("padded_batch", batching)
            .with_arguments(&padding)
            .finished_by(move |group| pad(group, &padding))
            .giving_or_failing(spec.map(describe))
    }
}

impl<T: Element> Dataset<Dense<T>> {
    /// As [`padded_batch`](Self::padded_batch), with each element's first dimension before padding.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let sequences = Dataset::range(1..3).map(|n| Dense::from_iter(0..n));
    /// let (_, lengths) = sequences.padded_batch_with_lengths(2, Padding::new()).get_single_element()?;
    /// assert_eq!(lengths.as_slice(), [1, 2]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn padded_batch_with_lengths(
        self,
        size: impl Into<Batching>,
        padding: Padding,
    ) -> Dataset<(Dense<T>, Dense<i64>)> {
        self.pad_groups(size.into(), padding, pad_with_lengths, |padded| {
            let lengths = TensorSpec::dense::<i64>(Shape::from_iter([padded.row_count()]));
            ElementSpec::Tuple(vec![padded, lengths.into()])
        })
    }

    /// As [`padded_batch`](Self::padded_batch), with a matrix that is false where an element's
    /// first dimension was padded.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let sequences = Dataset::range(1..3).map(|n| Dense::from_iter(0..n));
    /// let (_, mask) = sequences.padded_batch_with_mask(2, Padding::new()).get_single_element()?;
    /// assert_eq!(mask.as_slice(), [true, false, true, true]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn padded_batch_with_mask(
        self,
        size: impl Into<Batching>,
        padding: Padding,
    ) -> Dataset<(Dense<T>, Dense<bool>)> {
        let pad = |elements, padding: &Padding| {
            let (padded, lengths) = pad_with_lengths(elements, padding)?;
            Padding::mask(&lengths, padded.shape()).map(|mask| (padded, mask))
        };
        self.pad_groups(size.into(), padding, pad, |padded| {
            let shape = Shape::from_iter([padded.row_count(), padded.unbatched().row_count()]);
            ElementSpec::Tuple(vec![padded, TensorSpec::dense::<bool>(shape).into()])
        })
    }
}

fn pad_with_lengths<T: Element>(
    elements: Vec<Dense<T>>,
    padding: &Padding,
) -> Result<(Dense<T>, Dense<i64>)> {
    let lengths = Padding::lengths(elements.iter().map(|dense| dense.shape().first().copied()))?;
    Ok((Dense::padded_batch(elements, padding)?, lengths))
}

macro_rules! pad_scalars {
    ($batch:ty: $($element:ty),*) => {$(
        impl Paddable for $element {
            type Padded = $batch;

            fn padded_batch(elements: Vec<Self>, padding: &Padding) -> Result<$batch> {
                padding.check_parts(|_| false).and_then(|()| Self::batch(elements))
            }
        }
    )*};
}

for_scalars!(pad_scalars);

macro_rules! pad_by_stacking {
    ($([$($generics:tt)*] $element:ty, $stack:ident;)*) => {$(
        impl<$($generics)*> Paddable for $element {
            type Padded = Self;

            fn padded_batch(elements: Vec<Self>, padding: &Padding) -> Result<Self> {
                padding.$stack(&elements.iter().collect::<Vec<_>>())
            }
        }
    )*};
}

pad_by_stacking! {
    [T: Element] Dense<T>, stack;
    [] Tensor, stack_tensors;
    [] Features, stack_features;
}

macro_rules! pad_as_dense {
    ($($Layout:ident),*) => {$(
        impl<T: Element> Paddable for $Layout<T> {
            type Padded = Dense<T>;

            fn padded_batch(elements: Vec<Self>, padding: &Padding) -> Result<Dense<T>> {
                Tensor::padded_batch(elements.into_iter().map(Tensor::from).collect(), padding)?.into_dense()
            }
        }
    )*};
}

pad_as_dense!(Ragged, Sparse);

macro_rules! pad_tuples {
    ($(($($part:ident $index:tt),+))*) => {$(
        impl<$($part: Paddable),+> Paddable for ($($part,)+) {
            type Padded = ($($part::Padded,)+);

            fn padded_batch(elements: Vec<Self>, padding: &Padding) -> Result<Self::Padded> {
                padding.check_parts(|name| [$(stringify!($index)),+].contains(&name))?;
                let parts: ($(Vec<$part>,)+) = elements.into_iter().collect();
                Ok(($($part::padded_batch(parts.$index, &padding.of_part(stringify!($index)))?,)+))
            }
        }
    )*};
}

pad_tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
