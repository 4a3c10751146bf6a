//! `reduce` and `get_single_element`, which read a whole pass.

use feedrace_ops::{Result, ensure, error};

use crate::Dataset;

impl<T: Send + 'static> Dataset<T> {
    /// Reads a pass and folds its elements into one value, or gives the first error.
    ///
    /// It blocks. In async code, use `try_fold` on [`stream`](Self::stream).
    ///
    /// ```
    /// assert_eq!(feedrace::Dataset::range(1..5).reduce(1, |product, n| product * n)?, 24);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn reduce<S>(&self, initial: S, mut f: impl FnMut(S, T) -> S) -> Result<S> {
        self.iter().try_fold(initial, |state, element| Ok(f(state, element?)))
    }

    /// Reads a pass that must have exactly one element. It blocks.
    ///
    /// ```
    /// use feedrace::Dataset;
    ///
    /// assert_eq!(Dataset::range(0..3).batch(3).get_single_element()?.as_slice(), [0, 1, 2]);
    /// assert!(Dataset::range(0..3).get_single_element().is_err());
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn get_single_element(&self) -> Result<T> {
        let mut elements = self.clone().take(2).iter();
        let none = || Err(error!(InvalidArgument, "expected one element, but there is none"));
        let first = elements.next().unwrap_or_else(none)?;
        let is_single = elements.next().transpose()?.is_none();
        ensure!(is_single, InvalidArgument, "expected one element, but there are more");
        Ok(first)
    }
}
