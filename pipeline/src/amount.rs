//! Counts that a stage can choose for itself.

use feedrace_ops::{Result, ensure};

/// A number of workers, inputs or buffered elements: your own, or [`Auto`](Self::Auto).
///
/// ```
/// use feedrace::prelude::*;
///
/// assert_eq!(Dataset::range(0..9).prefetch(2).prefetch(Auto).iter().count(), 9);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    /// The stage chooses.
    Auto,
    /// This many. Any `usize` converts into it.
    Fixed(usize),
}

impl From<usize> for Amount {
    fn from(amount: usize) -> Self {
        Self::Fixed(amount)
    }
}

impl Amount {
    pub(crate) fn or(self, automatic: usize) -> usize {
        if let Self::Fixed(amount) = self { amount } else { automatic }
    }
}

pub(crate) fn positive(what: &str, amount: usize) -> Result<usize> {
    ensure!(amount > 0, InvalidArgument, "{what} must be at least 1");
    Ok(amount)
}
