//! Turning numbers into categories, and categories into vectors.

use crate::numeric::position;
use crate::primitive::convert;
use crate::simd::vectorized;
use crate::{Buffer, Dense, Integer, Number, Numeric, Result, ensure};

/// With more boundaries than this, a binary search beats comparing with each.
const MOST_SCANNED: usize = 64;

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
        let mut buckets = Buffer::stale(self.len());
        if boundaries.len() <= MOST_SCANNED {
            scan_boundaries(boundaries, &self.values, &mut buckets);
        } else {
            search_boundaries(boundaries, &self.values, &mut buckets);
        }
        Ok(Dense { shape: self.shape.clone(), values: buckets })
    }
}

fn search_boundaries<T: Numeric>(boundaries: &[f32], values: &[T], buckets: &mut [i32]) {
    for (bucket, &value) in buckets.iter_mut().zip(values) {
        let value = convert::<T, f64>(value).min(f64::INFINITY); // `min` drops NaN.
        *bucket = boundaries.partition_point(|&boundary| f64::from(boundary) <= value) as i32;
    }
}

/// Compares a block of values with each boundary in turn.
fn scan_boundaries<T: Numeric>(boundaries: &[f32], values: &[T], buckets: &mut [i32]) {
    const BLOCK: usize = 256;
    vectorized(
        #[inline(always)]
        || {
            for (buckets, values) in buckets.chunks_mut(BLOCK).zip(values.chunks(BLOCK)) {
                buckets.fill(boundaries.len() as i32);
                for &boundary in boundaries {
                    for (bucket, &value) in buckets.iter_mut().zip(values) {
                        *bucket -= i32::from(convert::<T, f64>(value) < boundary.into());
                    }
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scanning_and_searching_find_the_same_buckets() {
        let boundaries = [f32::NEG_INFINITY, -3.0, 0.0, 0.0, 7.25, f32::INFINITY];
        let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0];
        let values: Vec<_> = (-300..300).map(|at| at as f32 / 4.0).chain(special).collect();
        let (mut scanned, mut searched) = (vec![-1; values.len()], vec![-2; values.len()]);
        scan_boundaries(&boundaries, &values, &mut scanned);
        search_boundaries(&boundaries, &values, &mut searched);
        assert_eq!(scanned, searched);
    }
}
