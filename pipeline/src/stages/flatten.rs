//! `flatten`.

use feedrace_ops::Result;

use crate::Dataset;
use crate::stage::{Chunk, InOrder, Pass, Sequential, unbounded};

impl<T: Send + 'static> Dataset<Option<T>> {
    /// Leaves out every `None`, and unwraps the rest.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let digits = Dataset::from_iter("a1b2".chars()).map(|c| c.to_digit(10)).flatten();
    /// assert_eq!(digits.iter().collect::<Result<Vec<_>>>()?, [1, 2]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn flatten(self) -> Dataset<T> {
        self.sifting("flatten", |input| InOrder::new(input, Flatten)).thinning().unnamed()
    }
}

struct Flatten;

impl<T> Sequential<Option<T>> for Flatten {
    type Output = T;
    type State = [u64; 0];
    const HOLDS_RECORDS: bool = true;

    fn initial(&self) -> [u64; 0] {
        []
    }

    fn demand(&self, []: &[u64; 0], want: usize) -> Option<usize> {
        Some(unbounded(want))
    }

    fn advance(
        &self,
        []: &mut [u64; 0],
        input: &mut Chunk<Option<T>>,
        _: &Pass,
    ) -> Result<Chunk<T>> {
        let mut kept = Chunk::with_capacity(input.len());
        while let Some((element, origin)) = input.pop() {
            if let Some(element) = element.transpose() {
                kept.push(element, origin);
            }
        }
        Ok(kept)
    }
}
