//! A TensorArray that borrows its memory from a scope.

use std::mem::replace;
use std::ops::{Deref, DerefMut};

use super::Scope;
use crate::{Dense, Element, Result, Shape, TensorArray};

/// More arrays than one element has alive at once are never needed; this bounds a loop's worth.
const MOST_SPARE_ARRAYS: usize = 16;

impl Scope {
    /// An array of `size` unwritten slots, in memory that earlier elements have used.
    pub fn tensor_array<T: Element>(&self, size: usize) -> ScopedArray<'_, T> {
        let spare = self.with_spares(Vec::pop);
        let mut array = spare.unwrap_or_else(|| Box::new(TensorArray::new(size)));
        array.renew(size);
        ScopedArray { array: Some(array), scope: self }
    }

    /// As [`tensor_array`](Self::tensor_array), for an array that starts empty and grows.
    pub fn growing_array<T: Element>(&self) -> ScopedArray<'_, T> {
        self.tensor_array(0).dynamic_size(true)
    }

    fn with_spares<T: Element, R>(
        &self,
        change: impl FnOnce(&mut Vec<Box<TensorArray<T>>>) -> R,
    ) -> R {
        let mut by_dtype = self.spare_arrays.borrow_mut();
        if let Some(spares) = by_dtype.iter_mut().find_map(|spares| spares.downcast_mut()) {
            return change(spares);
        }
        let mut spares = Vec::new();
        let result = change(&mut spares);
        by_dtype.push(Box::new(spares));
        result
    }
}

/// A [`TensorArray`] that belongs to a [`Scope`], and dereferences to one.
///
/// It cannot outlive its element, so keeping it does not compile:
///
/// ```compile_fail,E0521
/// use std::sync::Mutex;
/// use feedrace::prelude::*;
///
/// let kept = Mutex::new(Vec::new());
/// Dataset::range(0..3).transform("keep", move |n, scope| {
///     kept.lock().unwrap().push(scope.tensor_array::<i64>(1));
///     Ok(n)
/// });
/// ```
///
/// Nor does returning it:
///
/// ```compile_fail
/// use feedrace::prelude::*;
///
/// Dataset::range(0..3).transform("keep", |_, scope| Ok(scope.tensor_array::<i64>(1)));
/// ```
///
/// Return what it holds, with [`into_stacked`](Self::into_stacked). To carry values from one
/// element to the next, put them in a [`Variable`](crate::Variable):
///
/// ```
/// use feedrace::prelude::*;
///
/// let so_far = Dataset::range(1..3).transform_with(Variable::growing([]), "keep", |kept, n, scope| {
///     let mut array = scope.tensor_array::<i64>(1);
///     array.write(0, n)?;
///     kept.extend(&*array.stack()?)?;
///     Ok(kept.read().clone())
/// });
/// assert_eq!(so_far.iter().last().unwrap()?.as_slice(), [1, 2]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Debug)]
pub struct ScopedArray<'scope, T: Element> {
    /// Boxed, so that it is cheap to carry as loop state. Absent only while it is dropped.
    array: Option<Box<TensorArray<T>>>,
    scope: &'scope Scope,
}

impl<T: Element> ScopedArray<'_, T> {
    /// See [`TensorArray::dynamic_size`].
    #[must_use]
    pub fn dynamic_size(self, is_growing: bool) -> Self {
        self.configured(|array| array.dynamic_size(is_growing))
    }

    /// See [`TensorArray::element_shape`].
    #[must_use]
    pub fn element_shape(self, shape: impl Into<Shape>) -> Self {
        self.configured(|array| array.element_shape(shape))
    }

    /// See [`TensorArray::infer_shape`].
    #[must_use]
    pub fn infer_shape(self, infers_shape: bool) -> Self {
        self.configured(|array| array.infer_shape(infers_shape))
    }

    /// See [`TensorArray::with_byte_limit`].
    #[must_use]
    pub fn with_byte_limit(self, bytes: usize) -> Self {
        self.configured(|array| array.with_byte_limit(bytes))
    }

    /// See [`TensorArray::into_stacked`].
    pub fn into_stacked(mut self) -> Result<Dense<T>> {
        self.take_stacked()
    }

    fn configured(mut self, configure: impl FnOnce(TensorArray<T>) -> TensorArray<T>) -> Self {
        *self = configure(replace(&mut self, TensorArray::new(0)));
        self
    }
}

const PRESENT: &str = "the array is there until it is dropped";

impl<T: Element> Deref for ScopedArray<'_, T> {
    type Target = TensorArray<T>;

    #[inline(always)]
    fn deref(&self) -> &TensorArray<T> {
        self.array.as_ref().expect(PRESENT)
    }
}

impl<T: Element> DerefMut for ScopedArray<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut TensorArray<T> {
        self.array.as_mut().expect(PRESENT)
    }
}

impl<T: Element> Drop for ScopedArray<'_, T> {
    fn drop(&mut self) {
        let array = self.array.take();
        self.scope.with_spares(|spares| {
            spares.extend(array.filter(|_| spares.len() < MOST_SPARE_ARRAYS))
        });
    }
}
