//! `take`.

use feedrace_ops::Result;

use crate::stage::{Chunk, InOrder, Pass, Sequential, at_most};
use crate::{Cardinality, Dataset};

impl<T: Send + 'static> Dataset<T> {
    /// Ends after `count` elements. Errors pass through and do not count.
    ///
    /// Earlier stages are told the count, so a `map` before this does not run ahead of it.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// assert_eq!(Dataset::range(0..100).take(2).iter().collect::<Result<Vec<_>>>()?, [0, 1]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn take(self, count: u64) -> Self {
        let cardinality = self.cardinality().min(Cardinality::Finite(count));
        self.selecting(format!("take({count})"), |input| InOrder::new(input, Take(count)))
            .counting(move |len| len.min(count))
            .having(cardinality)
            .ending()
    }
}

struct Take(u64);

impl<T> Sequential<T> for Take {
    type Output = T;
    type State = [u64; 1];

    fn initial(&self) -> [u64; 1] {
        [self.0]
    }

    fn demand(&self, &[left]: &[u64; 1], want: usize) -> Option<usize> {
        (left > 0).then(|| want.min(at_most(left)))
    }

    fn advance(&self, [left]: &mut [u64; 1], input: &mut Chunk<T>, _: &Pass) -> Result<Chunk<T>> {
        let chunk = input.take_front(at_most(*left));
        *left -= chunk.count_good() as u64;
        Ok(chunk)
    }
}
