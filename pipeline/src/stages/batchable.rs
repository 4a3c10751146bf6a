//! What `batch` makes of each type of element.

use feedrace_ops::{Dense, Element, Features, Piled, Ragged, Result, Sparse, Stacking, Tensor};

use crate::{Batching, Dataset};

/// Smaller batches are stacked while their elements are still in cache anyway.
const SMALLEST_PILED_BATCH: usize = 16;

/// An element that [`batch`](crate::Dataset::batch) can join with others.
///
/// | Element | Batch |
/// | --- | --- |
/// | a number or `bool` | a [`Dense`] vector |
/// | a tensor or [`Features`] | the same, with a new first dimension |
/// | a record, a `String` or a path | a `Vec` |
/// | a tuple | a tuple of batches |
///
/// ```
/// use feedrace::prelude::*;
///
/// struct Point(f32, f32);
///
/// impl Batchable for Point {
///     type Batch = Dense<f32>;
///
///     fn batch(points: Vec<Self>) -> Result<Dense<f32>> {
///         let values: Vec<_> = points.iter().flat_map(|point| [point.0, point.1]).collect();
///         Dense::new([points.len(), 2], values)
///     }
/// }
///
/// let points = Dataset::range(0..3).map(|n| Point(n as f32, 0.0)).batch(3);
/// assert_eq!(points.iter().next().unwrap()?.shape(), [3, 2]);
/// # Result::<()>::Ok(())
/// ```
pub trait Batchable: Sized + Send + 'static {
    /// What several of these become.
    type Batch: Send + 'static;

    /// Joins one or more elements.
    fn batch(elements: Vec<Self>) -> Result<Self::Batch>;

    /// The stages of `batch`, for a type that has a faster way to the same batches.
    #[doc(hidden)]
    fn batches(elements: Dataset<Self>, batching: Batching) -> Dataset<Self::Batch> {
        elements.batch_vec(batching).finished_by(Self::batch)
    }
}

macro_rules! batch_as {
    ($batch:ty: $($element:ty),*) => {$(
        impl Batchable for $element {
            type Batch = $batch;

            fn batch(elements: Vec<Self>) -> Result<Self::Batch> {
                Ok(elements.into())
            }
        }
    )*};
}

/// Calls a macro with the elements that have no dimensions, and with what they batch as.
macro_rules! for_scalars {
    ($implement:ident) => {
        $implement!(
            feedrace_ops::Dense<Self>: bool, i8, i16, i32, i64, u8, u16, u32, u64,
            feedrace_ops::f16, feedrace_ops::bf16, f32, f64
        );
        $implement!(Vec<Self>: feedrace_ops::Bytes, String, &'static str, std::path::PathBuf);
    };
}
pub(super) use for_scalars;

for_scalars!(batch_as);

macro_rules! batch_by_stacking {
    ($([$($generics:tt)*] $element:ty $(, $stacking:expr)?;)*) => {$(
        impl<$($generics)*> Batchable for $element {
            type Batch = Self;

            fn batch(elements: Vec<Self>) -> Result<Self> {
                Self::stack(&elements.iter().collect::<Vec<_>>() $(, $stacking)?)
            }
        }
    )*};
}

batch_by_stacking! {
    [T: Element] Dense<T>;
    [T: Element] Ragged<T>;
    [T: Element] Sparse<T>;
    [] Tensor, &Stacking::Equal;
}

impl Batchable for Features {
    type Batch = Self;

    fn batch(elements: Vec<Self>) -> Result<Self> {
        Self::stack(&elements.iter().collect::<Vec<_>>())
    }

    fn batches(elements: Dataset<Self>, batching: Batching) -> Dataset<Self> {
        match batching.size {
            ..SMALLEST_PILED_BATCH => elements.batch_vec(batching).finished_by(Self::batch),
            _ => elements.piled().batch_vec(batching).finished_by(Piled::stack),
        }
    }
}

macro_rules! batch_tuples {
    ($(($($part:ident $index:tt),+))*) => {$(
        impl<$($part: Batchable),+> Batchable for ($($part,)+) {
            type Batch = ($($part::Batch,)+);

            fn batch(elements: Vec<Self>) -> Result<Self::Batch> {
                let parts: ($(Vec<$part>,)+) = elements.into_iter().collect();
                Ok(($($part::batch(parts.$index)?,)+))
            }
        }
    )*};
}

batch_tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
