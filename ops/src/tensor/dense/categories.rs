//! Turning numbers into categories, and categories into vectors.

use crate::numeric::position;
use crate::primitive::convert;
use crate::{Dense, Integer, Number, Numeric, Result, ensure};

impl<T: Integer> Dense<T> {
    /// Adds a last axis of size `depth`, which is one at each element's value and zero elsewhere.
    ///
    /// An element outside `0..depth` gives only zeros.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let encoded = Dense::from(vec![2_i64, -1]).one_hot::<u8>(3)?;
    /// assert_eq!(encoded, Dense::new([2, 3], [0, 0, 1, 0, 0, 0])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn one_hot<U: Number>(&self, depth: usize) -> Result<Dense<U>> {
        let mut shape = self.shape.clone();
        shape.push(depth);
        let mut encoded = Dense::<U>::zeros(shape)?;
        for (row, &index) in encoded.values.chunks_exact_mut(depth.max(1)).zip(&self.values) {
            if let Some(hot) = row.get_mut(position(index)) {
                *hot = convert(true);
            }
        }
        Ok(encoded)
    }
}

impl<T: Numeric> Dense<T> {
    /// For each element, the number of `boundaries` that are at most it. NaN is above them all.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let ages = Dense::from(vec![4_i64, 18, 70]);
    /// assert_eq!(ages.bucketize([18.0, 65.0])?.as_slice(), [0, 1, 2]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the boundaries are out of order or hold NaN.
    pub fn bucketize(&self, boundaries: impl AsRef<[f32]>) -> Result<Dense<i32>> {
        let boundaries = boundaries.as_ref();
        ensure!(
            boundaries.is_sorted() && !boundaries.iter().any(|boundary| boundary.is_nan()),
            InvalidArgument,
            "the boundaries must be numbers in rising order"
        );
        let bucket = |&value: &T| {
            let value = convert::<T, f64>(value).min(f64::INFINITY); // `min` drops NaN.
            boundaries.partition_point(|&boundary| f64::from(boundary) <= value) as i32
        };
        Ok(Dense { shape: self.shape.clone(), values: self.values.iter().map(bucket).collect() })
    }
}
