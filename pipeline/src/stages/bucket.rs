//! `bucket_by_sequence_length`: `group_by_window` by length, and then padding.

use std::sync::Arc;

use feedrace_ops::{Padding, Result, ensure};

use super::Paddable;
use crate::Dataset;

/// The ranges of length that `bucket_by_sequence_length` sorts into, and how it batches each.
///
/// ```
/// use feedrace::prelude::*;
///
/// let buckets = Buckets::new([4, 8], [3, 2, 1]).pad_to_boundary().padding(Padding::new().value(-1));
/// let short = Dataset::from_tensors(Dense::<i64>::vector([7]));
/// let batch = short.bucket_by_sequence_length(buckets, |x| Ok(x.len())).get_single_element()?;
/// assert_eq!(batch.as_slice(), [7, -1, -1]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Buckets {
    boundaries: Vec<usize>,
    sizes: Vec<usize>,
    padding: Padding,
    pads_to_boundary: bool,
    drop_remainder: bool,
}

impl Buckets {
    /// A bucket below each of the rising `boundaries`, and one for the rest, each with its batch
    /// size. A length that equals a boundary goes to the higher bucket.
    pub fn new(boundaries: impl Into<Vec<usize>>, batch_sizes: impl Into<Vec<usize>>) -> Self {
        let (boundaries, sizes, padding) = (boundaries.into(), batch_sizes.into(), Padding::new());
        Self { boundaries, sizes, padding, pads_to_boundary: false, drop_remainder: false }
    }

    /// Pads in this way, in place of to the batch's longest with zeros.
    pub fn padding(self, padding: Padding) -> Self {
        Self { padding, ..self }
    }

    /// Pads to the bucket's boundary less one, so that there are few shapes.
    ///
    /// That holds for each first dimension that neither the padding nor the element spec fixes. A
    /// batch of the last bucket is then an error.
    pub fn pad_to_boundary(self) -> Self {
        Self { pads_to_boundary: true, ..self }
    }

    /// Leaves out the batches at the end that are not full.
    pub fn drop_remainder(self) -> Self {
        Self { drop_remainder: true, ..self }
    }

    fn check(&self) -> Result<()> {
        let (boundaries, sizes) = (self.boundaries.len(), self.sizes.len());
        ensure!(
            sizes == boundaries + 1,
            InvalidArgument,
            "{boundaries} boundaries need {} batch sizes, not {sizes}",
            boundaries + 1
        );
        ensure!(!self.sizes.contains(&0), InvalidArgument, "a batch size must be at least 1");
        ensure!(
            self.boundaries.is_sorted_by(|low, high| low < high),
            InvalidArgument,
            "the boundaries {:?} must rise",
            self.boundaries
        );
        Ok(())
    }

    fn label(&self) -> String {
        let Self { boundaries, sizes, padding, .. } = self;
        let boundary = if self.pads_to_boundary { ", pad_to_boundary" } else { "" };
        let remainder = if self.drop_remainder { ", drop_remainder" } else { "" };
        format!(
            "bucket_by_sequence_length({boundaries:?}, {sizes:?}, {padding}{boundary}{remainder})"
        )
    }
}

impl<T: Paddable> Dataset<T> {
    /// Gives padded batches of elements of about the same `length`, so that little is padding.
    ///
    /// A batch is given once it is full. At the end the others follow, shortest first.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let sequences = Dataset::from_iter([1, 9, 2, 8]).map(|n| Dense::from_iter(0..n));
    /// let batches = sequences.bucket_by_sequence_length(Buckets::new([5], [2, 2]), |x| Ok(x.len()));
    /// let batches: Vec<Dense<i64>> = batches.iter().collect::<Result<_>>()?;
    /// assert_eq!([batches[0].shape(), batches[1].shape()], [[2, 2], [2, 9]]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn bucket_by_sequence_length(
        self,
        buckets: Buckets,
        length: impl Fn(&T) -> Result<usize> + Send + Sync + 'static,
    ) -> Dataset<T::Padded> {
        let (label, check, element) = (buckets.label(), buckets.check(), self.outline.element());
        let Buckets { boundaries, sizes, padding, pads_to_boundary, drop_remainder } = buckets;
        let to_boundary = |boundary: &usize| padding.to_length(boundary.saturating_sub(1), element);
        let paddings: Vec<_> = match pads_to_boundary {
            true => boundaries.iter().map(to_boundary).collect(),
            false => vec![padding.clone(); sizes.len()],
        };
        let specs = paddings.iter().zip(&sizes);
        let spec = specs
            .map(|(padding, &size)| padding.batch_spec(element, drop_remainder.then_some(size)))
            .reduce(|all, next| Ok(all?.common(&next?)))
            .unwrap_or(Ok(Default::default()));

        let (boundaries, paddable) = (Arc::<[usize]>::from(boundaries), paddings.len());
        let longest = boundaries.last().copied().unwrap_or(0);
        let sort = move |element: &T| {
            let length = length(element)?;
            let bucket = boundaries.partition_point(|&boundary| boundary <= length);
            Ok((bucket, sizes[bucket]))
        };
        let pad = move |(bucket, elements): (usize, Vec<T>)| {
            ensure!(
                bucket < paddable,
                WrongLength,
                "to be padded to a boundary, elements must be shorter than the last one, {longest}"
            );
            T::padded_batch(elements, &paddings[bucket])
        };
        // Elements that are too long must be heard of, even in a remainder.
        self.group_by(label, sort, move |&bucket| !drop_remainder || bucket >= paddable)
            .finished_by(pad)
            .provided(check)
            .giving_or_failing(spec)
    }
}
