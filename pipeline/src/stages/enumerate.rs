//! `enumerate`.

use feedrace_ops::{ElementSpec, Result};

use crate::Dataset;
use crate::stage::{Chunk, InOrder, Pass, Sequential, is_notice};

impl<T: Send + 'static> Dataset<T> {
    /// Pairs each element with its number, counted from `start`. A failed element has one too.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let numbered: Result<Vec<_>> = Dataset::from_iter(["a", "b"]).enumerate(1).iter().collect();
    /// assert_eq!(numbered?, [(1, "a"), (2, "b")]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn enumerate(self, start: i64) -> Dataset<(i64, T)> {
        let parts = vec![ElementSpec::scalar::<i64>(), self.outline.element().clone()];
        self.stage(format!("enumerate({start})"), |input| InOrder::new(input, Numbering(start)))
            .counting(|len| len)
            .giving(ElementSpec::Tuple(parts))
    }
}

pub(super) struct Numbering(pub(super) i64);

impl<T> Sequential<T> for Numbering {
    type Output = (i64, T);
    type State = [u64; 1];

    fn initial(&self) -> [u64; 1] {
        [0]
    }

    fn advance(
        &self,
        [count]: &mut [u64; 1],
        input: &mut Chunk<T>,
        _: &Pass,
    ) -> Result<Chunk<(i64, T)>> {
        Ok(input.take_front(usize::MAX).map_results(|element| {
            let number = self.0.wrapping_add_unsigned(*count);
            *count = count.wrapping_add(u64::from(!is_notice(&element)));
            element.map(|value| (number, value))
        }))
    }
}
