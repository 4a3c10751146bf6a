//! `ignore_errors`: turns errors into notices, which the consumer's end of the pass counts.

use feedrace_ops::{Error, ErrorKind, Notice, Result};

use crate::random::fingerprint;
use crate::stage::{Chunk, Cursor, InOrder, Pass, Plan, Position, Sequential};
use crate::{Batchable, Batching, Dataset};

/// An interleave or a shuffle after a `repeat` can bring one record twice in a row, so it shows a
/// new round only after this many others.
const SHORTEST_ROUND: u64 = 1000;
const FRUITLESS_ROUNDS: u64 = 2;

impl<T: Send + 'static> Dataset<T> {
    /// Skips failed elements, and with them the rest of any cut or corrupt file. The stream's
    /// [`Report`](crate::Report) counts them.
    ///
    /// With a `budget`, one error more than that ends the pass. A pattern that matches no file is
    /// never skipped, nor is an error that ends the pass. An endless `repeat` ends if a round
    /// gives nothing but errors, be it before this or after.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let numbers = Dataset::from_iter(["1", "two", "3", "four"]).try_map(str::parse::<i64>);
    /// assert_eq!(numbers.clone().ignore_errors(None).iter().sum::<Result<i64>>()?, 4);
    ///
    /// let error = numbers.ignore_errors(1).iter().sum::<Result<i64>>().unwrap_err();
    /// assert_eq!(error.record(), Some(3));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn ignore_errors(self, budget: impl Into<Option<u64>>) -> Self {
        let round_len = self.outline.whole.round_len.map(|len| len.max(SHORTEST_ROUND));
        let skipping = Skipping { budget: budget.into(), round_len };
        // The budget is not in the label, so that a run that has used it up can resume with more.
        self.stage("ignore_errors", |input| IgnoreErrors { input, skipping })
            .keeping_all()
            .thinning()
    }
}

struct IgnoreErrors<T> {
    input: Dataset<T>,
    skipping: Skipping,
}

impl<T: Send + 'static> Plan<T> for IgnoreErrors<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        InOrder::new(self.input.clone(), self.skipping).open(pass, start)
    }

    fn batched(&self, batching: Batching) -> Option<Box<dyn Plan<T::Batch>>>
    where
        T: Batchable,
    {
        self.input.plan.batched_skipping(batching, self.skipping)
    }
}

/// The arguments of `ignore_errors`.
#[derive(Clone, Copy, Debug)]
pub struct Skipping {
    budget: Option<u64>,
    /// The least errors that make a round of an earlier endless `repeat`, if there is one.
    round_len: Option<u64>,
}

/// The errors skipped, and whether an element has been good. Until one has: the place of the first
/// error, how many had been skipped when that last came round, and how often it has.
pub(super) type Skipped = [u64; 5];

impl Skipping {
    pub(super) fn note_good([_, is_fruitful, ..]: &mut Skipped) {
        *is_fruitful = 1;
    }

    pub(super) fn has_given_up(&[.., rounds]: &Skipped) -> bool {
        rounds >= FRUITLESS_ROUNDS
    }

    fn note_error(&self, state: &mut Skipped, error: &Error) {
        let [skipped, is_fruitful, first, round_start, rounds] = state;
        if let (Some(round_len), 0) = (self.round_len, *is_fruitful) {
            let name = error.file().and_then(|file| file.rsplit(['/', '\\']).next());
            let name = name.unwrap_or_default().bytes().map(u64::from);
            let place = fingerprint(name.chain(error.offset().or(error.record())));
            if *skipped == 0 {
                *first = place;
            } else if place == *first && skipped.saturating_sub(*round_start) >= round_len {
                (*round_start, *rounds) = (*skipped, *rounds + 1);
            }
        }
        *skipped = skipped.saturating_add(1);
    }
}

fn is_skippable(error: &Error) -> bool {
    error.notice().is_none() && error.kind() != ErrorKind::NoFiles
}

impl<T> Sequential<T> for Skipping {
    type Output = T;
    type State = Skipped;

    fn initial(&self) -> Skipped {
        Skipped::default()
    }

    fn demand(&self, state: &Skipped, want: usize) -> Option<usize> {
        (!Self::has_given_up(state)).then_some(want)
    }

    fn advance(&self, state: &mut Skipped, input: &mut Chunk<T>, _: &Pass) -> Result<Chunk<T>> {
        let mut len = 0;
        for element in input.iter() {
            match (element, self.budget) {
                _ if Self::has_given_up(state) => break,
                (Ok(_), _) => Self::note_good(state),
                (Err(error), _) if !is_skippable(error) => {}
                // What precedes the error that ends the pass must be given first.
                (Err(_), Some(budget)) if state[0] >= budget && len > 0 => break,
                (Err(error), Some(budget)) if state[0] >= budget => {
                    return Err(error
                        .clone()
                        .context(format_args!("over the budget of {budget} errors")));
                }
                (Err(error), _) => self.note_error(state, error),
            }
            len += 1;
        }
        let skip = |error: Error| {
            if is_skippable(&error) { error.with_notice(Notice::Skipped) } else { error }
        };
        Ok(input.take_front(len).map_results(|element| element.map_err(skip)))
    }
}
