//! `map_seeded`.

use feedrace_ops::{BoxError, Error, Result};

use super::enumerate::Numbering;
use super::map::KeyedMap;
use crate::outline::kind_of;
use crate::random::mix;
use crate::stage::{InOrder, Pass};
use crate::{Dataset, Random};

impl<T: Send + 'static> Dataset<T> {
    /// As [`map`](Self::map), handing `f` a generator of the element's own, for augmentation.
    ///
    /// Its draws depend on `seed`, the epoch, the rank and the element's number. So they are new in
    /// each epoch, and the same with any number of threads and after a resume.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let noisy = Dataset::range(0..5).map_seeded(7, |n, random| n as f64 + random.uniform());
    /// let pass = |epoch| noisy.clone().epoch(epoch).iter().collect::<Result<Vec<_>>>();
    /// assert_eq!(pass(0)?, pass(0)?);
    /// assert_ne!(pass(0)?, pass(1)?);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn map_seeded<U: Send + 'static>(
        self,
        seed: u64,
        f: impl Fn(T, &mut Random) -> U + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.try_map_seeded(seed, move |element, random| Ok::<_, Error>(f(element, random)))
    }

    /// As [`map_seeded`](Self::map_seeded), for a function that can fail.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let bytes = Dataset::range(0..9).try_map_seeded(7, |_, random| u8::try_from(random.below(9)));
    /// assert!(bytes.iter().all(|byte| byte.unwrap() < 9));
    /// ```
    pub fn try_map_seeded<U: Send + 'static, E: Into<BoxError>>(
        self,
        seed: u64,
        f: impl Fn(T, &mut Random) -> Result<U, E> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.seeded(format!("map_seeded({seed})"), seed, move |element, random| {
            f(element, random).map_err(Error::user)
        })
    }

    /// Adds a stage of this `kind`, which draws as [`map_seeded`](Self::map_seeded) does.
    pub(super) fn seeded<U: Send + 'static>(
        self,
        label: String,
        seed: u64,
        f: impl Fn(T, &mut Random) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let key = self.outline.random_key(kind_of(&label), seed);
        let draw = move |key, (number, element): (i64, T)| {
            f(element, &mut Random::keyed(mix(key, number as u64)))
        };
        self.unlisted(None, |input| InOrder::new(input, Numbering(0)))
            .mapping(label, |input| KeyedMap::new(input, key, Pass::key, draw))
            .counting_epochs()
    }
}
