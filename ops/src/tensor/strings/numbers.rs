//! Reading numbers out of byte strings, as text or as raw bytes.

use bytes::Bytes;

use super::trim;
use crate::display::Quoted;
use crate::element::with_number;
use crate::simd::vectorized;
use crate::{Buffer, DType, Dense, Number, Numeric, Result, Tensor, element_count, ensure, error};

/// The order of a number's bytes, for [`Dense::decode_raw`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// The lowest byte comes first, as NumPy's `tobytes` writes it on nearly every machine.
    #[default]
    Little,
    /// The highest byte comes first.
    Big,
}

impl Dense<Bytes> {
    /// Reads each string as a number in text, which may have a sign and surrounding spaces.
    ///
    /// Floats may also be hexadecimal, `inf` or `nan`, and overflow to infinity.
    ///
    /// ```
    /// use feedrace::{Bytes, Dense};
    ///
    /// let text = Dense::<Bytes>::vector([" 12", "-3e-1"]);
    /// assert_eq!(text.to_number::<f32>()?.as_slice(), [12.0, -0.3]);
    /// assert!(text.to_number::<i64>().is_err());
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn to_number<T: Numeric>(&self) -> Result<Dense<T>> {
        let mut values = Buffer::stale(self.len());
        for (at, (value, text)) in values.iter_mut().zip(self.values.forward()).enumerate() {
            *value = match T::from_numeral(text) {
                Some(value) => value,
                None => read_trimmed(text, at)?,
            };
        }
        Ok(Dense { shape: self.shape.clone(), values })
    }

    /// Reads each string as the bytes of some numbers, which make a new last axis.
    ///
    /// ```
    /// use feedrace::{ByteOrder, Bytes, Dense};
    ///
    /// let raw = Dense::<Bytes>::vector([[1, 0, 0, 1]]);
    /// assert_eq!(raw.decode_raw::<u16>(ByteOrder::Little)?, Dense::new([1, 2], [1, 256])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the strings differ in length, or do not divide into whole numbers.
    pub fn decode_raw<T: Number>(&self, order: ByteOrder) -> Result<Dense<T>> {
        let len = self.values.get(0).map_or(0, <[u8]>::len);
        ensure!(
            len.is_multiple_of(size_of::<T>()),
            WrongLength,
            "{len} bytes are not a whole number of {} values",
            T::DTYPE
        );
        if let Some((at, other)) = self.values.forward().enumerate().find(|(_, s)| s.len() != len) {
            let other = other.len();
            return Err(error!(
                WrongLength,
                "string 0 has {len} bytes, but string {at} has {other}"
            ));
        }
        let mut shape = self.shape.clone();
        shape.push(len / size_of::<T>());
        let mut values = Buffer::stale(element_count(&shape)?);
        match self.values.contiguous() {
            Some(bytes) => read_raw(bytes, order, &mut values),
            None => {
                let rows = values.chunks_exact_mut((len / size_of::<T>()).max(1));
                rows.zip(self.values.iter()).for_each(|(row, bytes)| read_raw(bytes, order, row));
            }
        }
        Ok(Dense { shape, values })
    }
}

impl Tensor {
    /// As [`Dense::decode_raw`], for a dtype chosen at run time.
    ///
    /// ```
    /// use feedrace::{ByteOrder, Bytes, DType, Dense, Tensor};
    ///
    /// let raw = Tensor::from(Dense::scalar(Bytes::from_static(&[1, 2])));
    /// assert_eq!(raw.decode_raw(DType::Int16, ByteOrder::Big)?.dense::<i16>()?[0], 258);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn decode_raw(&self, dtype: DType, order: ByteOrder) -> Result<Self> {
        let raw = self.dense::<Bytes>()?;
        let refuse = || Err(error!(WrongType, "raw bytes decode only to numbers"));
        with_number!(dtype, T => raw.decode_raw::<T>(order).map(Self::from), refuse())
    }
}

/// Spaces are rare, so they are looked for only in a numeral that does not read as it is.
#[cold]
fn read_trimmed<T: Numeric>(text: &[u8], at: usize) -> Result<T> {
    T::from_numeral(trim(text)).ok_or_else(|| {
        error!(InvalidArgument, "element {at}, {}, is not a valid {}", Quoted(text), T::DTYPE)
    })
}

/// Fills `values` from their bytes.
pub(in crate::tensor) fn read_raw<T: Number>(bytes: &[u8], order: ByteOrder, values: &mut [T]) {
    let pairs = values.iter_mut().zip(bytes.chunks_exact(size_of::<T>()));
    match order {
        // This compiles to a plain copy.
        ByteOrder::Little => pairs.for_each(|(value, bytes)| *value = T::read_little_endian(bytes)),
        ByteOrder::Big => vectorized(
            #[inline(always)]
            || {
                for (value, bytes) in pairs {
                    *value = T::read_big_endian(bytes);
                }
            },
        ),
    }
}
