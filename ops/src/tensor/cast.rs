//! Changing the dtype of a tensor.

use crate::element::with_number;
use crate::primitive::convert;
use crate::simd::vectorized;
use crate::{Buffer, DType, Dense, Error, Number, Ragged, Result, Sparse, Tensor, Typed, error};

impl<T: Number> Dense<T> {
    /// Converts each element to `U`.
    ///
    /// Integers wrap, floats round to even, a float loses its fraction to become an integer, and
    /// anything but zero becomes `true`.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let reals = Dense::from(vec![1.9_f32, -1.9, 300.0]);
    /// assert_eq!(reals.cast::<i32>()?.as_slice(), [1, -1, 300]);
    /// assert!(reals.cast::<i8>().is_err());
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `U` is an integer type, and a float is NaN or out of its range.
    pub fn cast<U: Number>(&self) -> Result<Dense<U>> {
        Ok(Dense { shape: self.shape.clone(), values: cast_values(&self.values)? })
    }
}

impl<T: Number> Ragged<T> {
    /// Converts each element as [`Dense::cast`] does.
    pub fn cast<U: Number>(&self) -> Result<Ragged<U>> {
        Ok(Ragged { flat: self.flat.cast()?, splits: self.splits.clone() })
    }
}

impl<T: Number> Sparse<T> {
    /// Converts each stored element as [`Dense::cast`] does.
    pub fn cast<U: Number>(&self) -> Result<Sparse<U>> {
        let values = cast_values(&self.values)?;
        Ok(Sparse { values, indices: self.indices.clone(), shape: self.shape.clone() })
    }
}

impl Tensor {
    /// Converts each element as [`Dense::cast`] does, to a dtype chosen at run time.
    ///
    /// ```
    /// use feedrace::{DType, Dense, Tensor};
    ///
    /// let flags = Tensor::from(Dense::from(vec![true, false]));
    /// assert_eq!(flags.cast(DType::Float32)?.dense::<f32>()?.as_slice(), [1.0, 0.0]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[inline] // Only programs that call this compile a loop for every pair of dtypes.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        let from = self.dtype();
        if from == dtype {
            return Ok(self.clone());
        }
        let refuse = || Err(error!(WrongType, "cannot cast {from} to {dtype}"));
        with_number!(from, T => with_number!(dtype, U => cast_layout::<T, U>(self), refuse()), refuse())
    }
}

fn cast_layout<T: Number, U: Number>(tensor: &Tensor) -> Result<Tensor> {
    Ok(match T::downcast_ref(tensor).expect("`T` is the tensor's dtype") {
        Typed::Dense(dense) => dense.cast::<U>()?.into(),
        Typed::Sparse(sparse) => sparse.cast::<U>()?.into(),
        Typed::Ragged(ragged) => ragged.cast::<U>()?.into(),
    })
}

fn cast_values<T: Number, U: Number>(from: &Buffer<T>) -> Result<Buffer<U>> {
    let mut to = Buffer::stale(from.len());
    if cast_each(from, &mut to) { Ok(to) } else { Err(out_of_range::<T, U>(from)) }
}

/// False if a value does not fit.
fn cast_each<T: Number, U: Number>(from: &[T], to: &mut [U]) -> bool {
    vectorized(
        #[inline(always)]
        || {
            let mut all_fit = true;
            for (to, &from) in to.iter_mut().zip(from) {
                all_fit &= U::can_hold(from.to_wide());
                *to = convert(from);
            }
            all_fit
        },
    )
}

#[cold]
fn out_of_range<T: Number, U: Number>(values: &[T]) -> Error {
    let at = values.iter().take_while(|value| U::can_hold(value.to_wide())).count();
    error!(InvalidArgument, "element {at}, {:?}, does not fit in {}", values[at], U::DTYPE)
}
