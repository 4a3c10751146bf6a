//! `skip`.

use feedrace_ops::Result;

use crate::Dataset;
use crate::stage::{Chunk, InOrder, Pass, Sequential, at_most};

impl<T: Send + 'static> Dataset<T> {
    /// Leaves out the first `count` elements. Errors among them pass through and do not count.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// assert_eq!(Dataset::range(0..5).skip(3).iter().collect::<Result<Vec<_>>>()?, [3, 4]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn skip(self, count: u64) -> Self {
        self.selecting(format!("skip({count})"), |input| InOrder::new(input, Skip(count)))
            .counting(move |len| len.saturating_sub(count))
    }
}

struct Skip(u64);

impl<T> Sequential<T> for Skip {
    type Output = T;
    type State = [u64; 1];

    fn initial(&self) -> [u64; 1] {
        [self.0]
    }

    fn demand(&self, &[left]: &[u64; 1], want: usize) -> Option<usize> {
        Some(want.saturating_add(at_most(left)))
    }

    fn advance(&self, [left]: &mut [u64; 1], input: &mut Chunk<T>, _: &Pass) -> Result<Chunk<T>> {
        if *left == 0 {
            return Ok(input.take_front(usize::MAX));
        }
        let mut errors = Chunk::new();
        while *left > 0
            && let Some((element, origin)) = input.pop()
        {
            match element {
                Ok(_) => *left -= 1,
                Err(error) => errors.push(Err(error), origin),
            }
        }
        Ok(errors)
    }
}
