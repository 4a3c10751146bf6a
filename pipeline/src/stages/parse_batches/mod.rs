//! `parse` and `batch` as one stage, with the same results and positions as the two. An
//! `ignore_errors` between them is taken in too.
//!
//! Where a batch ends depends on which records before it are bad, which only parsing tells. So
//! the stage guesses that none are:
//!
//! 1. [`Guessing`] cuts the records where batches would end if all were good.
//! 2. The pool parses each guess as a batch, or else marks its bad records. It first reads those
//!    that the source has left unread.
//! 3. [`Confirming`] lets a guess through if it holds, and otherwise groups the good records anew.
//! 4. The pool parses those groups, and frees the records of the others.
//!
//! After a bad record, the guesses under way are parsed twice, and the next one is cut to fit again.

mod guess;
mod guessing;

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use feedrace_ops::{Bytes, Features, Result};

use self::guess::Guess;
use self::guessing::{Guessing, Tally};
use super::batch::Grouper;
use super::ignore_errors::{Skipped, Skipping};
use super::parse::{Parsable, Parsers};
use super::record_parser::RecordParser as Parser;
use crate::exec::{Parallel, recycle_records};
use crate::stage::{
    Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, Sequential, at_most, give,
};
use crate::{Batching, Dataset};

pub(super) struct ParseBatches {
    pub(super) input: Dataset<Bytes>,
    pub(super) parsers: Parsers,
    pub(super) batching: Batching,
    pub(super) skipping: Option<Skipping>,
}

impl Plan<Features> for ParseBatches {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Features>>> {
        let (grouper, mut input_start) = Grouper::open(self.batching, start)?;
        let (mut skipped, mut to_discard) = (Skipped::default(), 0);
        if self.skipping.is_some() {
            to_discard = input_start.take_skip();
            [input_start] = input_start.restore(&mut skipped)?;
        }
        let (size, tally) = (self.batching.size, Arc::<Tally>::default());
        let input_pass = self.parsers.input_pass(pass).leaving_unread(true);
        let records = self.input.open(&input_pass, input_start);
        let guessing = Guessing::new(records, size, tally.clone(), pass.clone());
        let input = Input::of(Parallel::new(Input::of(guessing), self.parsers.clone(), pass));
        let confirming = Confirming {
            input,
            unconfirmed: Chunk::new(),
            skipping: self.skipping.map(|skipping| (skipping, skipped)),
            to_discard,
            grouper,
            size,
            tally,
            pass: pass.clone(),
        };
        // Discarding here spares the last step.
        let groups = Input::new(Ok(Box::new(confirming)), start.clone(), start.take_skip());
        Ok(Box::new(Parallel::new(groups, self.parsers.clone(), pass)))
    }
}

struct Confirming {
    input: Input<Guess>,
    /// The elements of a guess that did not hold.
    unconfirmed: Chunk<Bytes>,
    skipping: Option<(Skipping, Skipped)>,
    /// The elements between the anchor of `ignore_errors` and the first batch, after a resume.
    to_discard: u64,
    grouper: Grouper<Bytes>,
    size: usize,
    tally: Arc<Tally>,
    pass: Pass,
}

impl Confirming {
    /// The position that `batch` would see for a parsed element at `position`.
    fn seen_at(&self, position: Position) -> Position {
        match self.skipping {
            Some((_, skipped)) => Position::anchored(skipped, [position]),
            None => position,
        }
    }

    fn confirm(&mut self) -> Chunk<Group> {
        let (mut confirmed, size) = (Chunk::new(), self.size);
        let is_aligned = self.grouper.is_empty() && self.to_discard == 0;
        let holds = |guess: &Guess| {
            is_aligned && guess.group.parsed.is_some() && guess.origins.len() == size
        };
        while let Some(mut guess) = self.input.buffer().pop_if(holds) {
            if guess.has_unread {
                guess.origins.iter_mut().for_each(Origin::mark_read);
            }
            self.tally.parsed.fetch_add(size, Relaxed);
            confirmed
                .start
                .get_or_insert_with(|| Grouper::<Bytes>::anchor(self.seen_at(guess.start)));
            confirmed.weight = guess.bytes;
            confirmed.push(Ok(guess.group), Origin::of_batch(guess.origins));
            self.skipping.iter_mut().for_each(|(_, skipped)| Skipping::note_good(skipped));
        }
        confirmed
    }

    fn regroup(&mut self) -> Result<Chunk<Group>> {
        let start = self.seen_at(self.unconfirmed.start.clone().unwrap_or_default());
        let mut elements = match &mut self.skipping {
            Some((skipping, skipped)) => {
                skipping.advance(skipped, &mut self.unconfirmed, &self.pass)?
            }
            None => take(&mut self.unconfirmed),
        }
        .starting_at(start);
        let discarded = elements.take_front(at_most(self.to_discard));
        self.to_discard -= discarded.len() as u64;
        self.tally.rejected.fetch_add(discarded.count_good(), Relaxed);
        Ok(self.grouper.absorb(elements))
    }
}

impl Cursor<Group> for Confirming {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Group> {
        let has_given_up =
            self.skipping.is_some_and(|(_, skipped)| Skipping::has_given_up(&skipped));
        if self.grouper.is_stopped() || has_given_up {
            return self.grouper.finish();
        }
        if self.unconfirmed.is_empty() {
            if !ready!(self.input.poll_ready(cx, want))? {
                return if self.to_discard > 0 {
                    Poll::Ready(Err(Position::misfit()))
                } else {
                    self.grouper.finish()
                };
            }
            let confirmed = self.confirm();
            let Some((guess, _)) = confirmed.is_empty().then(|| self.input.pop()).flatten() else {
                return give(confirmed);
            };
            let mut guess = guess?;
            guess.read_unread();
            self.tally.parsed.fetch_add(guess.origins.len(), Relaxed);
            self.tally.rejected.fetch_add(guess.faults.len(), Relaxed);
            self.unconfirmed = guess.into_elements(&self.pass);
        }
        give(self.regroup()?)
    }
}

/// The records of one batch, and its tensors if they are parsed already.
#[derive(Default)]
struct Group {
    records: Vec<Bytes>,
    parsed: Option<Features>,
}

impl From<Vec<Bytes>> for Group {
    fn from(records: Vec<Bytes>) -> Self {
        Self { records, parsed: None }
    }
}

impl Parsable for Group {
    type Output = Features;

    fn parse(self, parser: &mut Parser) -> Result<Features> {
        let Some(parsed) = self.parsed else { return self.records.parse(parser) };
        recycle_records(self.records);
        Ok(parsed)
    }
}
