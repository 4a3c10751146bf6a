//! `take_while`.

use feedrace_ops::Result;

use super::map::Map;
use crate::Dataset;
use crate::stage::{Chunk, InOrder, Pass, Sequential};

impl<T: Send + 'static> Dataset<T> {
    /// Ends before the first element for which `keep` does not hold. Errors until then pass through.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let small: Result<Vec<_>> = Dataset::counter(0, 3).take_while(|&n| n < 7).iter().collect();
    /// assert_eq!(small?, [0, 3, 6]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn take_while(self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        let element = self.outline.element().clone();
        let test = move |element| Ok(keep(&element).then_some(element));
        self.unlisted(None, |input| Map::new(input, test)).until_none("take_while").giving(element)
    }
}

impl<T: Send + 'static> Dataset<Option<T>> {
    /// Ends before the first `None`, and unwraps the rest. `label` names the stage.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let digits = Dataset::from_iter("12b3".chars()).map(|c| c.to_digit(10));
    /// assert_eq!(digits.until_none("digits").iter().collect::<Result<Vec<_>>>()?, [1, 2]);
    /// # Result::<()>::Ok(())
    /// ```
    #[doc(hidden)]
    pub fn until_none(self, label: &str) -> Dataset<T> {
        self.stage(label, |input| InOrder::new(input, UntilNone)).ending()
    }
}

struct UntilNone;

impl<T> Sequential<Option<T>> for UntilNone {
    type Output = T;
    type State = [u64; 1];

    fn initial(&self) -> [u64; 1] {
        [0]
    }

    fn demand(&self, &[has_ended]: &[u64; 1], want: usize) -> Option<usize> {
        (has_ended == 0).then_some(want)
    }

    fn advance(
        &self,
        [has_ended]: &mut [u64; 1],
        input: &mut Chunk<Option<T>>,
        _: &Pass,
    ) -> Result<Chunk<T>> {
        let mut kept = Chunk::with_capacity(input.len());
        while *has_ended == 0
            && let Some((element, origin)) = input.pop()
        {
            match element.transpose() {
                Some(element) => kept.push(element, origin),
                None => *has_ended = 1,
            }
        }
        Ok(kept)
    }
}
