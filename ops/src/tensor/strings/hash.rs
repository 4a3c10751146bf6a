//! Hashes that match TensorFlow's.

use bytes::Bytes;
use strength_reduce::StrengthReducedU64;

use crate::fingerprint::fingerprint_each;
use crate::{Buffer, Dense, Number, Result, ensure};

impl Dense<Bytes> {
    /// FarmHash's Fingerprint64 of each string, which is the same on every machine.
    ///
    /// ```
    /// use feedrace::{Bytes, Dense};
    ///
    /// let words = Dense::<Bytes>::vector(["mill", "race"]);
    /// let buckets = words.to_hash_bucket_fast(1000)?;
    /// assert_eq!(buckets[1] as u64, words.fingerprint64()[1] % 1000);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn fingerprint64(&self) -> Dense<u64> {
        self.hash(|fingerprint| fingerprint)
    }

    /// The [fingerprint](Self::fingerprint64) of each string, modulo `buckets`.
    pub fn to_hash_bucket_fast(&self, buckets: u64) -> Result<Dense<i64>> {
        ensure!(buckets as i64 > 0, InvalidArgument, "cannot hash into {buckets} buckets");
        let buckets = StrengthReducedU64::new(buckets);
        Ok(self.hash(|fingerprint| (fingerprint % buckets) as i64))
    }

    fn hash<T: Number>(&self, finish: impl Fn(u64) -> T) -> Dense<T> {
        let mut values = Buffer::stale(self.len());
        fingerprint_each(&self.values, &mut values, finish);
        Dense { shape: self.shape.clone(), values }
    }
}
