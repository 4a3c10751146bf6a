//! `TensorArray`: numbered slots of tensors, for building a result step by step.

mod join;
mod slots;

use std::borrow::Cow;

use self::slots::Slots;
use crate::shape::prepend;
use crate::tensor_like::Parts;
use crate::{Dense, Element, Error, Number, Result, Shape, TensorLike, ensure, error};

/// The bytes that an array may take, unless [`with_byte_limit`](TensorArray::with_byte_limit) says otherwise.
const DEFAULT_BYTE_LIMIT: usize = i32::MAX as usize + 1;

/// Numbered slots, each for one tensor, as in `tf.TensorArray`.
///
/// It is a plain value that works in any loop. In a [`Scope`](crate::Scope), the same type reuses
/// its memory from element to element.
///
/// - The first write fixes the shape of all slots, unless [`infer_shape`](Self::infer_shape) is off.
/// - A slot that was never written reads as zeros, once the shape is known.
/// - Slots can be read and overwritten any number of times.
/// - A call that fails changes nothing.
///
/// ```
/// use feedrace::TensorArray;
///
/// let mut squares = TensorArray::<i64>::growing();
/// for n in 1..=3 {
///     squares.push(n * n)?;
/// }
/// assert_eq!(squares.stack()?.as_slice(), [1, 4, 9]);
///
/// let mut rows = TensorArray::<f32>::new(3);
/// rows.write(1, [0.5, 1.5])?;
/// assert_eq!(rows.into_stacked()?.as_slice(), [0.0, 0.0, 0.5, 1.5, 0.0, 0.0]);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct TensorArray<T: Element> {
    slots: Slots<T>,
    is_growing: bool,
    infers_shape: bool,
    /// What was declared or inferred. It holds for good.
    shape: Shape,
    /// What the last `unstack` or `split` implies. It holds until the next.
    shape_of_contents: Shape,
}

impl<T: Element> TensorArray<T> {
    /// An array of `size` unwritten slots.
    pub fn new(size: usize) -> Self {
        Self::in_slots(Slots::new(size, DEFAULT_BYTE_LIMIT))
    }

    /// An array with no slots, which grows to reach any that is written.
    pub fn growing() -> Self {
        Self::new(0).dynamic_size(true)
    }

    fn in_slots(slots: Slots<T>) -> Self {
        let (shape, shape_of_contents) = Default::default();
        Self { slots, is_growing: false, infers_shape: true, shape, shape_of_contents }
    }

    /// As [`new`](Self::new), in the memory of this array.
    #[inline]
    pub(crate) fn renew(&mut self, size: usize) {
        self.slots.reset(size);
        self.slots.set_byte_limit(DEFAULT_BYTE_LIMIT);
        (self.is_growing, self.infers_shape) = (false, true);
        (self.shape, self.shape_of_contents) = Default::default();
    }

    /// Whether writing beyond the last slot grows the array.
    #[must_use]
    pub fn dynamic_size(self, is_growing: bool) -> Self {
        Self { is_growing, ..self }
    }

    /// Declares the shape of every slot. Any slots written before are cleared.
    #[must_use]
    pub fn element_shape(mut self, shape: impl Into<Shape>) -> Self {
        self.slots.reset(self.size());
        Self { shape: shape.into(), shape_of_contents: Shape::unknown(), ..self }
    }

    /// Whether the first write fixes the shape of all slots, as it does by default.
    #[must_use]
    pub fn infer_shape(self, infers_shape: bool) -> Self {
        Self { infers_shape, ..self }
    }

    /// Sets the bytes beyond which growing is an error. The default is 2 GiB.
    #[must_use]
    pub fn with_byte_limit(mut self, bytes: usize) -> Self {
        self.slots.set_byte_limit(bytes);
        self
    }

    /// The number of slots, written or not.
    #[inline]
    pub fn size(&self) -> usize {
        self.slots.len()
    }

    /// What is known of the shape of every slot.
    pub fn slot_shape(&self) -> Shape {
        self.shape.merge(&self.shape_of_contents).unwrap_or_else(|_| self.shape.clone())
    }

    /// Writes or overwrites one slot.
    #[inline(always)]
    pub fn write(&mut self, index: usize, value: impl TensorLike<T>) -> Result<()> {
        self.write_borrowed(index, &value)
    }

    #[inline(always)]
    pub(crate) fn write_borrowed(
        &mut self,
        index: usize,
        value: &impl TensorLike<T>,
    ) -> Result<()> {
        match value.as_scalar() {
            Some(scalar) if self.slots.try_set_scalar(index, scalar) => Ok(()),
            Some(scalar) => self.write_scalar(index, scalar.clone()),
            None => self.write_any(index, value),
        }
    }

    /// The rare write of a scalar that lays out or grows the array.
    ///
    /// Around a call that may unwind, the compiler keeps a loop's floats on the stack throughout,
    /// which more than doubles the time of a recurrence. A C function is known not to.
    #[cold]
    #[inline(never)]
    #[expect(improper_ctypes_definitions, reason = "only Rust calls it")]
    extern "C" fn write_scalar(&mut self, index: usize, value: T) -> Result<()> {
        self.write_any(index, &value)
    }

    #[inline]
    fn write_any(&mut self, index: usize, value: &impl TensorLike<T>) -> Result<()> {
        value.with_parts(|parts| {
            self.check_writable(index)?;
            // A shape that slots have already needs no check.
            let is_new = self.slots.shared_dims().is_none_or(|dims| dims.iter().ne(parts.dims));
            if is_new {
                self.check_shape(parts.dims)?;
            }
            self.slots.set(index, &parts)?;
            if is_new {
                self.infer(parts.dims);
            }
            Ok(())
        })
    }

    /// Appends a slot to a growing array.
    #[inline]
    pub fn push(&mut self, value: impl TensorLike<T>) -> Result<()> {
        if self.is_growing
            && value.as_scalar().is_some_and(|scalar| self.slots.try_push_scalar(scalar))
        {
            return Ok(());
        }
        self.write(self.size(), value)
    }

    /// Writes row `i` of `rows` to slot `indices[i]`. Of two writes to one slot, the last wins.
    pub fn scatter(&mut self, indices: &[usize], rows: &Dense<T>) -> Result<()> {
        let (count, dims) = rows.rows()?;
        ensure!(
            count == indices.len(),
            WrongShape,
            "{count} rows do not fit {} indices",
            indices.len()
        );
        self.check_shape(dims)?;
        // The highest goes first, and makes room for all, so that no later write can fail.
        let highest = indices.iter().enumerate().max_by_key(|&(_, index)| index);
        if let Some((_, &highest)) = highest {
            self.check_writable(highest)?;
            self.slots.check_scatter(highest, &rows.part(rows.shape(), 0, count))?;
        }
        for (row, &index) in highest.into_iter().chain(indices.iter().enumerate()) {
            self.slots.set(index, &rows.part(dims, row, 1))?;
        }
        self.infer(dims);
        Ok(())
    }

    /// Replaces all slots by the rows of a tensor. A fixed array must have as many.
    pub fn unstack(&mut self, rows: &Dense<T>) -> Result<()> {
        let (count, dims) = rows.rows()?;
        self.shape.check(dims)?;
        self.replace(count, (0..count).map(|row| (dims.into(), row, 1)), rows)?;
        self.shape_of_contents = dims.into();
        self.infer(dims);
        Ok(())
    }

    /// Replaces all slots by consecutive runs of a tensor's rows, of these lengths.
    pub fn split(&mut self, rows: &Dense<T>, lengths: &[usize]) -> Result<()> {
        let (count, dims) = rows.rows()?;
        let total = lengths.iter().try_fold(0_usize, |sum, &length| sum.checked_add(length));
        ensure!(
            total == Some(count),
            WrongShape,
            "the lengths {lengths:?} do not add up to {count} rows"
        );
        lengths.iter().try_for_each(|&length| self.shape.check(&prepend(length, dims)))?;
        let runs = lengths.iter().scan(0, |start, &length| {
            *start += length;
            Some((prepend(length, dims), *start - length, length))
        });
        self.replace(lengths.len(), runs, rows)?;
        self.shape_of_contents = crate::shape![_].concatenate(&dims.into());
        if let [length, rest @ ..] = lengths
            && rest.iter().all(|other| other == length)
        {
            self.infer(&prepend(*length, dims));
        }
        Ok(())
    }

    /// Replaces all slots by `count` runs of `rows`, each with its dimensions, start and length.
    fn replace(
        &mut self,
        count: usize,
        runs: impl Iterator<Item = (crate::shape::Dims, usize, usize)>,
        rows: &Dense<T>,
    ) -> Result<()> {
        let size = self.size();
        ensure!(
            self.is_growing || count == size,
            WrongShape,
            "{count} tensors do not fit {size} fixed slots"
        );
        let mut slots = Slots::new(0, self.slots.byte_limit());
        for (index, (dims, start, length)) in runs.enumerate() {
            slots.set(index, &rows.part(&dims, start, length))?;
        }
        self.slots = slots;
        Ok(())
    }

    /// A copy of one slot.
    pub fn read(&self, index: usize) -> Result<Dense<T>> {
        self.check_readable(index)?;
        match self.slots.get(index) {
            Some(parts) => Ok(parts.to_dense()),
            None if let Some(dims) = self.slots.shared_dims() => Dense::zeros(dims),
            None => Dense::zeros(self.zero_dims(0..self.size())?),
        }
    }

    fn check_readable(&self, index: usize) -> Result<()> {
        if index < self.size() { Ok(()) } else { Err(self.out_of_range(index)) }
    }

    fn check_writable(&self, index: usize) -> Result<()> {
        if self.is_growing { Ok(()) } else { self.check_readable(index) }
    }

    #[cold]
    fn out_of_range(&self, index: usize) -> Error {
        let kind = if self.is_growing { "" } else { "fixed " };
        error!(BadIndex, "index {index} is outside a TensorArray of {kind}size {}", self.size())
    }

    #[inline]
    fn check_shape(&self, dims: &[usize]) -> Result<()> {
        let fits = self.shape.admits(dims) && self.shape_of_contents.admits(dims);
        let hint = if self.infers_shape {
            "; for slots of uneven shape, turn `infer_shape` off"
        } else {
            ""
        };
        ensure!(
            fits,
            WrongShape,
            "a TensorArray of shape {} cannot hold {dims:?}{hint}",
            self.slot_shape()
        );
        Ok(())
    }

    #[inline]
    fn infer(&mut self, dims: &[usize]) {
        if self.infers_shape {
            self.shape = dims.into();
        }
    }
}

impl<T: Number> TensorArray<T> {
    /// The elements of one slot, flat, with no copy if it has been written.
    #[inline]
    pub fn read_values(&self, index: usize) -> Result<Cow<'_, [T]>> {
        match self.slots.get(index).and_then(|parts| parts.as_slice()) {
            Some(values) => Ok(values.into()),
            None => Ok(self.read(index)?.into_vec().into()),
        }
    }

    /// The value of a slot that holds one element.
    #[inline]
    pub fn read_scalar(&self, index: usize) -> Result<T> {
        match *self.read_values(index)? {
            [value] => Ok(value),
            ref values => {
                Err(error!(WrongShape, "slot {index} holds {} elements, not one", values.len()))
            }
        }
    }
}

impl<T: Element> Dense<T> {
    /// `count` rows from row `start` on, taken to have these dimensions.
    fn part<'a>(&'a self, dims: &'a [usize], start: usize, count: usize) -> Parts<'a, T> {
        let width: usize = self.shape[1..].iter().product();
        Parts::stored(dims, &self.values, start * width..(start + count) * width)
    }
}
