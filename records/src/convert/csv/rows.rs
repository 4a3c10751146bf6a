//! From text to rows of cells.
//!
//! `csv_core` unquotes cells. Rows are walked here, because it accepts a quote that never closes,
//! and does not say which cells had quotes and so keep the spaces at their ends.

use std::ops::Range;

use csv_core::{ReadFieldResult, ReaderBuilder};
use feedrace_ops::{Result, error};

use crate::convert::text::{Text, line_ends};

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub(super) delimiter: u8,
    pub(super) has_quotes: bool,
}

/// The cells of a [`Text`]. Blank rows are left out.
#[derive(Default)]
pub(super) struct Rows {
    cells: Vec<Range<usize>>,
    unquoted: Vec<u8>,
    rows: Vec<Place>,
    /// How much of the text is whole rows.
    pub(super) len: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) line: u64,
    /// Where the row ends in the text.
    pub(super) end: usize,
    cells: Range<usize>,
}

impl Rows {
    /// Reads up to `limit` rows, or up to a fault. Unless `is_all`, the last may be unfinished.
    pub(super) fn read(
        text: &Text,
        syntax: Syntax,
        is_all: bool,
        limit: usize,
    ) -> (Self, Result<()>) {
        let mut walk = Walk {
            bytes: &text.bytes,
            syntax,
            at: 0,
            line: text.first_line,
            unquoter: None,
            rows: Self::default(),
        };
        while walk.at < walk.bytes.len() && walk.rows.rows.len() < limit {
            let line = walk.line;
            match walk.row(is_all) {
                Ok(true) => walk.rows.len = walk.at,
                Ok(false) => break,
                Err(error) => return (walk.rows, Err(text.locate(error, line))),
            }
        }
        (walk.rows, Ok(()))
    }

    pub(super) fn read_all(text: &Text, syntax: Syntax, is_all: bool) -> Result<Self> {
        let (rows, outcome) = Self::read(text, syntax, is_all, usize::MAX);
        outcome.map(|()| rows)
    }

    /// The place and the cells of each row. `text` is the whole rows of what they were read from.
    pub(super) fn iter<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (&'a Place, impl ExactSizeIterator<Item = &'a str> + Clone)> {
        // Quotes are ASCII, so what is left of UTF-8 without them is UTF-8.
        let unquoted = self.unquoted.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let cell = move |range: &Range<usize>| match range.start.checked_sub(UNQUOTED) {
            Some(start) => &unquoted[start..range.end - UNQUOTED],
            None => &text[range.clone()],
        };
        self.rows.iter().map(move |place| (place, self.cells[place.cells.clone()].iter().map(cell)))
    }
}

/// Added to the place of a cell that is among the unquoted bytes.
const UNQUOTED: usize = usize::MAX / 2;

struct Walk<'a> {
    bytes: &'a [u8],
    syntax: Syntax,
    at: usize,
    line: u64,
    unquoter: Option<Box<csv_core::Reader>>,
    rows: Rows,
}

impl Walk<'_> {
    /// Reads one row, and says whether it is whole.
    fn row(&mut self, is_all: bool) -> Result<bool> {
        let (line, first) = (self.line, self.rows.cells.len());
        loop {
            let is_sound = self.cell();
            let rest = &self.bytes[self.at..];
            if !is_all && matches!(rest, [] | [b'\r']) {
                return Ok(false);
            } else if !is_sound {
                return Err(error!(
                    Malformed,
                    "a cell starts with a quote but does not end with one; \
                     if quotes are part of the text, pass --no-quotes"
                ));
            }
            self.at += if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) };
            if rest.first() != Some(&self.syntax.delimiter) {
                break;
            }
        }
        self.line += 1;
        let Rows { cells, rows, .. } = &mut self.rows;
        match cells[first..].iter().all(Range::is_empty) {
            true => cells.truncate(first),
            false => rows.push(Place { line, end: self.at, cells: first..cells.len() }),
        }
        Ok(true)
    }

    /// Reads up to the end of one cell, and says whether its quotes are sound.
    #[inline(always)]
    fn cell(&mut self) -> bool {
        let Self { bytes, syntax: Syntax { delimiter, has_quotes }, .. } = *self;
        let is_padding = |byte: &&u8| matches!(**byte, b' ' | b'\t') && **byte != delimiter;
        let start = self.at + bytes[self.at..].iter().take_while(is_padding).count();
        let rest = &bytes[start..];
        if has_quotes && rest.starts_with(b"\"") {
            return self.quoted_cell(start);
        }
        let len = rest.iter().position(|&byte| matches!(byte, b'\n' | b'\r') || byte == delimiter);
        let len = len.unwrap_or(rest.len());
        self.at = start + len;
        self.rows
            .cells
            .push(start..self.at - rest[..len].iter().rev().take_while(is_padding).count());
        true
    }

    fn quoted_cell(&mut self, start: usize) -> bool {
        let inside = &self.bytes[start + 1..];
        if let Some(len) = memchr::memchr3(b'"', b'\n', b'\r', inside)
            && let [b'"', end, ..] = inside[len..]
            && (end == self.syntax.delimiter || matches!(end, b'\n' | b'\r'))
        {
            // There is nothing to unquote.
            self.rows.cells.push(start + 1..start + 1 + len);
            self.at = start + len + 2;
            return true;
        }
        let new = || Box::new(ReaderBuilder::new().delimiter(self.syntax.delimiter).build());
        let (unquoter, Rows { unquoted, cells, .. }) =
            (self.unquoter.get_or_insert_with(new), &mut self.rows);
        unquoter.reset();
        let (first, mut part) = (unquoted.len(), [0; 256]);
        self.at = start;
        let mut outcome = ReadFieldResult::OutputFull;
        while outcome == ReadFieldResult::OutputFull && self.at < self.bytes.len() {
            let (read, written);
            (outcome, read, written) = unquoter.read_field(&self.bytes[self.at..], &mut part);
            unquoted.extend_from_slice(&part[..written]);
            // What ends the cell is left for the row.
            self.at += read - usize::from(matches!(outcome, ReadFieldResult::Field { .. }));
        }
        let written = &self.bytes[start..self.at];
        let padding = written.len() - written.trim_ascii_end().len();
        unquoted.truncate((unquoted.len() - padding).max(first));
        cells.push(UNQUOTED + first..UNQUOTED + unquoted.len());
        self.line += line_ends(written);
        let content = &unquoted[first..];
        let quotes = memchr::memchr_iter(b'"', content).count() + 2;
        written.trim_ascii_end().ends_with(b"\"")
            && written.len() - padding == content.len() + quotes
    }
}
