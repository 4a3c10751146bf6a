//! Records that are likely to make a batch, and what parsing finds of them.

use std::mem::take;

use feedrace_ops::{Bytes, Error, Result};

use super::Group;
use crate::sources::read_runs;
use crate::stage::{Chunk, Origin, Pass, Position};
use crate::stages::parse::Parsable;
use crate::stages::record_parser::RecordParser as Parser;

/// Consecutive elements of the input: records, and then perhaps an error.
#[derive(Default)]
pub(super) struct Guess {
    pub(super) start: Position,
    pub(super) bytes: usize,
    pub(super) group: Group,
    pub(super) origins: Vec<Origin>,
    pub(super) has_unread: bool,
    /// If so, unread records are not kept once parsed, and are read again if it does not hold.
    pub(super) is_likely: bool,
    pub(super) error: Option<(Error, Origin)>,
    /// After parsing, the records that failed, by their index.
    pub(super) faults: Vec<(usize, Error)>,
}

impl Parsable for Guess {
    type Output = Self;

    fn parse(mut self, parser: &mut Parser) -> Result<Self> {
        if self.has_unread && self.is_likely {
            let runs = read_runs(&self.group.records, &self.origins).map(Result::from_iter);
            self.group.parsed = parser.parse_runs((self.origins.len(), self.bytes), runs);
        }
        if self.group.parsed.is_some() {
            return Ok(self);
        }
        self.read_unread();
        if self.faults.is_empty() {
            self.group.parsed = parser.parse_batch(&self.group.records).ok();
        }
        if self.group.parsed.is_none() {
            // A record that could not be read keeps that error.
            self.faults.extend(parser.faults(&self.group.records));
            self.faults.sort_by_key(|&(index, _)| index);
            self.faults.dedup_by_key(|&mut (index, _)| index);
        }
        Ok(self)
    }
}

impl Guess {
    /// Reads the unread records for good, since they are to be grouped anew.
    pub(super) fn read_unread(&mut self) {
        if !take(&mut self.has_unread) {
            return;
        }
        let given = take(&mut self.group.records);
        for (index, record) in read_runs(&given, &self.origins).flatten().enumerate() {
            let record = record.map_err(|fault| self.faults.push((index, fault)));
            self.group.records.push(record.unwrap_or_default());
        }
        self.origins.iter_mut().for_each(Origin::mark_read);
    }

    /// The elements that `parse` alone would have given, with records in place of their features.
    pub(super) fn into_elements(self, pass: &Pass) -> Chunk<Bytes> {
        let weight = self.bytes / self.origins.len().max(1);
        let mut elements = Chunk::new().starting_at(self.start).weighing(weight);
        let mut faults = self.faults.into_iter().peekable();
        for (index, (record, origin)) in
            self.group.records.into_iter().zip(self.origins).enumerate()
        {
            let fault = faults.next_if(|(at, _)| *at == index);
            elements.push(
                fault.map_or(Ok(record), |(_, error)| Err(pass.locate(error, &origin))),
                origin,
            );
        }
        self.error.into_iter().for_each(|(error, origin)| elements.push(Err(error), origin));
        elements
    }
}
