//! Checks the axes, indices, ranges and shapes that ops take. Negative ones count from the end.

use std::fmt::Display;
use std::ops::Range;

use ndarray::Slice;

use crate::shape::{Dims, copied, product};
use crate::{Result, ensure, error};

#[inline]
fn from_either_end(index: isize, len: usize) -> Option<usize> {
    let index = usize::try_from(index).ok().or_else(|| len.checked_add_signed(index))?;
    (index < len).then_some(index)
}

#[inline]
pub(super) fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    from_either_end(axis, rank)
        .ok_or_else(|| error!(WrongShape, "a tensor of rank {rank} has no axis {axis}"))
}

#[inline]
pub(super) fn resolve_row(row: impl TryInto<isize> + Copy + Display, rows: usize) -> Result<usize> {
    let found = row.try_into().ok().and_then(|row| from_either_end(row, rows));
    found.ok_or_else(|| error!(BadIndex, "there is no row {row} among {rows}"))
}

/// A range that is cut to fit whatever it is applied to, as in Python.
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: isize,
    end: isize,
}

impl Span {
    pub(super) fn new(range: impl Into<Slice>) -> Result<Self> {
        let Slice { start, end, step } = range.into();
        ensure!(step == 1, InvalidArgument, "a slice must have step 1, not {step}");
        Ok(Self { start, end: end.unwrap_or(isize::MAX) })
    }

    #[inline]
    pub(super) fn within(self, len: usize) -> Range<usize> {
        let clamp = |at: isize| match usize::try_from(at) {
            Ok(at) => at.min(len),
            Err(_) => len.saturating_add_signed(at),
        };
        let start = clamp(self.start);
        start..clamp(self.end).max(start)
    }
}

/// The number of elements in a shape that need not be allocated.
#[inline]
pub(crate) fn size_of_shape(shape: &[usize]) -> Result<usize> {
    product(shape).ok_or_else(|| error!(Limit, "shape {shape:?} is too large to index"))
}

/// `wanted` with its -1, if any, chosen so that it holds as many elements as `shape`.
#[inline]
pub(super) fn resolve_shape(shape: &[usize], wanted: &[isize]) -> Result<Dims> {
    let count = size_of_shape(shape)?;
    let mut dims: Dims = wanted.iter().map(|size| size.unsigned_abs()).collect();
    let given = size_of_shape(&dims)?;
    let mut negative = wanted.iter().enumerate().filter(|(_, size)| size.is_negative());
    match (negative.next(), negative.next()) {
        (None, _) if given == count => {}
        (Some((axis, -1)), None) if given > 0 && count.is_multiple_of(given) => {
            dims[axis] = count / given;
        }
        _ => return Err(error!(WrongShape, "cannot reshape {shape:?} to {wanted:?}")),
    }
    Ok(dims)
}

/// The shape that `shapes` make when joined along `axis`. They must agree on the other axes.
#[inline]
pub(super) fn joined_shape<'a>(
    first: &[usize],
    shapes: impl Iterator<Item = &'a [usize]>,
    axis: usize,
) -> Result<Dims> {
    let mut joined = copied(first);
    joined[axis] = 0;
    for (number, shape) in shapes.enumerate() {
        ensure!(
            shape.len() == first.len()
                && (0..shape.len()).all(|other| other == axis || shape[other] == first[other]),
            WrongShape,
            "cannot join along axis {axis}: item 0 has shape {first:?}, but item {number} has {shape:?}"
        );
        joined[axis] = joined[axis].saturating_add(shape[axis]);
    }
    Ok(joined)
}
