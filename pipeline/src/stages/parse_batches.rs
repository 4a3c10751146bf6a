//! `parse` and `batch` as one stage, with the same results and positions as the two.
//!
//! Where a batch ends depends on which records before it are bad, which only parsing tells. So
//! the stage guesses that none are:
//!
//! 1. [`Guessing`] cuts the records where batches would end if all were good.
//! 2. The pool parses each guess as a batch, or else marks its bad records.
//! 3. [`Confirming`] lets a guess through if it holds, and otherwise groups the good records anew.
//! 4. The pool parses those groups, and frees the records of the others.
//!
//! After a bad record, the guesses under way are parsed twice, and the next one is cut to fit again.

use std::iter::repeat;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, ready};

use feedrace_io::Parser;
use feedrace_ops::{Bytes, Error, Features, Result};

use super::batch::Grouper;
use super::parse::{Parsable, Parsers};
use crate::exec::{Parallel, recycle_records};
use crate::stage::{Chunk, Cursor, Failed, Input, Origin, Pass, Plan, Polled, Position, end, give};
use crate::{Batching, Dataset};

pub(super) struct ParseBatches {
    pub(super) input: Dataset<Bytes>,
    pub(super) parsers: Parsers,
    pub(super) batching: Batching,
}

impl Plan<Features> for ParseBatches {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Features>>> {
        let input_pass = self.parsers.input_pass(pass);
        let (grouper, input_start) = Grouper::open(self.batching, start)?;
        let (size, rejected) = (self.batching.size, Arc::<AtomicUsize>::default());
        let guessing = Guessing {
            input: self.input.open(&input_pass, input_start),
            size,
            partial: Chunk::new(),
            good: 0,
            rejected: rejected.clone(),
        };
        let input =
            Input::of(Parallel::new(Input::of(guessing), self.parsers.clone(), pass, pass.depth()));
        let confirming = Confirming { input, grouper, size, rejected, pass: pass.clone() };
        // Discarding here spares the last step.
        let groups = Input::new(Ok(Box::new(confirming)), start.clone(), start.take_skip());
        Ok(Box::new(Parallel::new(groups, self.parsers.clone(), pass, pass.depth())))
    }
}

/// Consecutive elements of the input, marked with their position.
struct Guess(Chunk<Bytes>);

struct Guessing {
    input: Input<Bytes>,
    size: usize,
    partial: Chunk<Bytes>,
    /// The elements guessed so far that were no errors already.
    good: usize,
    /// Those of them that parsing has rejected.
    rejected: Arc<AtomicUsize>,
}

impl Cursor<Guess> for Guessing {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Guess> {
        let demand = want.saturating_mul(self.size).saturating_sub(self.partial.len());
        let has_input = ready!(self.input.poll_ready(cx, demand))?;
        if !has_input && self.partial.is_empty() {
            return end();
        }
        let mut guesses = Chunk::new();
        loop {
            let grouped = (self.good - self.rejected.load(Relaxed)) % self.size;
            let missing = (self.size - grouped).saturating_sub(self.partial.len());
            self.partial.start.get_or_insert_with(|| self.input.position());
            let moved = self.partial.take_from(self.input.buffer(), missing);
            let has_error = self.partial.iter().rev().take(moved).any(Result::is_err);
            // An error must not wait for a batch to fill.
            if moved == missing || has_error || !has_input {
                self.good += self.partial.count_good();
                guesses.weight = guesses.weight.max(self.partial.bytes());
                guesses.push(Ok(Guess(take(&mut self.partial))), Origin::default());
            }
            if self.input.buffer().is_empty() {
                return give(guesses);
            }
        }
    }
}

/// A guess after parsing.
struct Tried {
    start: Position,
    weight: usize,
    /// The records that were no errors already, with their origins if those are known.
    group: Group,
    origins: Vec<Origin>,
    /// The errors that were there already.
    errors: Vec<Failed>,
    /// The records that do not parse, by their index.
    faults: Vec<(usize, Error)>,
}

impl Parsable for Guess {
    type Output = Tried;

    fn parse(self, parser: &mut Parser) -> Result<Tried> {
        let Self(mut chunk) = self;
        let (start, weight) = (chunk.start.take().unwrap_or_default(), chunk.bytes());
        let (records, origins, errors) = chunk.into_parts();
        let parsed = parser.parse_batch(&records).ok();
        let faults = if parsed.is_some() { Vec::new() } else { parser.faults(&records).collect() };
        Ok(Tried { start, weight, group: Group { records, parsed }, origins, errors, faults })
    }
}

impl Tried {
    /// The elements that `parse` alone would have given, with records in place of their features.
    fn into_elements(self, pass: &Pass) -> Chunk<Bytes> {
        let Self { start, weight, group: Group { records, .. }, origins, errors, faults } = self;
        let mut elements = Chunk::new().starting_at(start).weighing(weight / records.len().max(1));
        let (mut errors, mut faults) =
            (errors.into_iter().peekable(), faults.into_iter().peekable());
        let mut records =
            records.into_iter().zip(origins.into_iter().chain(repeat(Origin::default())));
        for index in 0.. {
            while let Some((_, error, origin)) = errors.next_if(|(before, ..)| *before == index) {
                elements.push(Err(error), origin);
            }
            let Some((record, origin)) = records.next() else { break };
            let fault = faults.next_if(|(at, _)| *at == index);
            elements.push(
                fault.map_or(Ok(record), |(_, error)| Err(pass.locate(error, &origin))),
                origin,
            );
        }
        elements
    }
}

struct Confirming {
    input: Input<Tried>,
    grouper: Grouper<Bytes>,
    size: usize,
    rejected: Arc<AtomicUsize>,
    pass: Pass,
}

impl Cursor<Group> for Confirming {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Group> {
        if self.grouper.is_stopped() || !ready!(self.input.poll_ready(cx, want))? {
            return self.grouper.finish();
        }
        let mut confirmed = Chunk::new();
        let holds = |tried: &Tried| {
            let is_whole = tried.group.parsed.is_some() && tried.group.records.len() == self.size;
            is_whole && tried.errors.is_empty() && self.grouper.is_empty()
        };
        while let Some(tried) = self.input.buffer().pop_if(holds) {
            confirmed.start.get_or_insert_with(|| Grouper::<Bytes>::anchor(tried.start));
            confirmed.weight = tried.weight;
            confirmed.push(Ok(tried.group), Origin::of_batch(tried.origins));
        }
        if confirmed.is_empty()
            && let Some((tried, _)) = self.input.pop()
        {
            let tried = tried?;
            self.rejected.fetch_add(tried.faults.len(), Relaxed);
            return give(self.grouper.absorb(tried.into_elements(&self.pass)));
        }
        give(confirmed)
    }
}

/// The records of one batch, and its tensors if they are parsed already.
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
