//! `random` and `permutation`.

use feedrace_ops::{ElementSpec, Result};

use crate::Dataset;
use crate::outline::Outline;
use crate::random::{mix, permute};
use crate::stage::Pass;
use crate::stages::KeyedMap;

impl Dataset<i64> {
    /// Endless random integers from `0..=i64::MAX`, which are new in each epoch.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let mut dice = Dataset::random(7).map(|bits| 1 + bits % 6).take(100).iter();
    /// assert!(dice.all(|pips| (1..=6).contains(&pips.unwrap())));
    /// ```
    pub fn random(seed: u64) -> Self {
        Self::draws(format!("random({seed})"), Outline::default().random_key("random", seed))
    }

    pub(crate) fn draws(label: String, key: u64) -> Self {
        let draw = |key, number| Ok((mix(key, number as u64) >> 1) as i64);
        Self::counter(0, 1).keyed(label, key, Pass::key, draw)
    }

    /// The integers of `0..len` in a uniformly random order, which is new in each epoch.
    ///
    /// It takes no memory, and resumes at once. Map it to the items of anything that can be read
    /// by number, for a global shuffle.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let mut order: Vec<_> = Dataset::permutation(50, 7).iter().collect::<Result<_>>()?;
    /// assert!(!order.is_sorted());
    /// order.sort();
    /// assert!(order.into_iter().eq(0..50));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn permutation(len: u64, seed: u64) -> Self {
        let (len, label) = (len.min(i64::MAX as u64), format!("permutation({len}, {seed})"));
        let key = Outline::default().random_key("permutation", seed);
        let place = move |key, number| Ok(permute(key, number as u64, len) as i64);
        Self::range(0..len as i64).keyed(label, key, Pass::common_key, place)
    }

    /// Makes a random source out of one that counts.
    fn keyed(
        self,
        label: String,
        key: u64,
        pass_key: fn(&Pass) -> u64,
        draw: impl Fn(u64, i64) -> Result<i64> + Send + Sync + 'static,
    ) -> Self {
        self.hidden()
            .mapping(label, |numbers| KeyedMap::new(numbers, key, pass_key, draw))
            .giving(ElementSpec::scalar::<i64>())
            .counting_epochs()
    }
}
