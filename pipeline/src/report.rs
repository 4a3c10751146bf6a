//! What a pass has left out or given twice.

use std::fmt;

use feedrace_ops::{Error, Notice};
use serde::{Deserialize, Serialize};

/// A pass over ruined data must not keep, or log, an error for every record.
const ERRORS_KEPT: usize = 100;

/// What [`ignore_errors`](crate::Dataset::ignore_errors) and [`even`](crate::Dataset::even) have
/// done, up to the last element taken. Its counts carry on through a checkpoint.
///
/// ```
/// use feedrace::prelude::*;
///
/// let numbers = Dataset::from_iter(["1", "two", "3"]).try_map(str::parse::<i64>);
/// let mut numbers = numbers.ignore_errors(None).iter();
/// assert_eq!(numbers.by_ref().sum::<Result<i64>>()?, 4);
/// assert_eq!(numbers.report().skipped, 1);
/// assert_eq!(numbers.report().errors[0].record(), Some(1));
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The errors that were skipped. One may stand for the rest of a damaged file.
    pub skipped: u64,
    /// The elements, usually batches, that were left out to keep ranks even.
    pub dropped: u64,
    /// The elements, usually batches, that were given again to keep ranks even.
    pub repeated: u64,
    /// The first 100 errors skipped since this stream started. They also go to `tracing`.
    pub errors: Vec<Error>,
}

/// The part of a report that a checkpoint holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Counts {
    skipped: u64,
    dropped: u64,
    repeated: u64,
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |total, more| Self {
            skipped: total.skipped.saturating_add(more.skipped),
            dropped: total.dropped.saturating_add(more.dropped),
            repeated: total.repeated.saturating_add(more.repeated),
        })
    }
}

impl Report {
    pub(crate) fn continuing(Counts { skipped, dropped, repeated }: Counts) -> Self {
        Self { skipped, dropped, repeated, errors: Vec::new() }
    }

    pub(crate) fn counts(&self) -> Counts {
        Counts { skipped: self.skipped, dropped: self.dropped, repeated: self.repeated }
    }

    #[cold]
    pub(crate) fn note(&mut self, notice: Notice, error: Error) {
        let count = match notice {
            Notice::Skipped => &mut self.skipped,
            Notice::Dropped => &mut self.dropped,
            Notice::Repeated => &mut self.repeated,
        };
        *count = count.saturating_add(1);
        if notice != Notice::Skipped {
            tracing::debug!("{error}");
        } else if self.errors.len() < ERRORS_KEPT {
            tracing::warn!("skipped {error}");
            self.errors.push(error.with_notice(None));
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { skipped, dropped, repeated, errors } = self;
        write!(f, "{skipped} skipped, {dropped} dropped, {repeated} repeated")?;
        errors.first().map_or(Ok(()), |first| write!(f, "; the first error: {first}"))
    }
}
