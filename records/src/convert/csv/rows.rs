//! From text to rows of cells.

use std::ops::Range;

use feedrace_io::Csv;
use feedrace_ops::{Result, error};

use crate::convert::scan;
use crate::convert::text::{Text, line_ends};

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub(super) delimiter: u8,
    pub(super) has_quotes: bool,
}

impl Syntax {
    #[inline(always)]
    fn is_padding(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t') && byte != self.delimiter
    }

    #[inline(always)]
    fn ends_cell(self, byte: u8) -> bool {
        matches!(byte, b'\n' | b'\r') || byte == self.delimiter
    }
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
        // Quotes are ASCII, so only the cells of an unfinished row can fail to be UTF-8.
        let unquoted = str::from_utf8(&self.unquoted)
            .unwrap_or_else(|_| self.unquoted.utf8_chunks().next().map_or("", |it| it.valid()));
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
    rows: Rows,
}

impl Walk<'_> {
    /// Reads one row, and says whether it is whole.
    fn row(&mut self, is_all: bool) -> Result<bool> {
        let (line, first, start) = (self.line, self.rows.cells.len(), self.at);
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
        // This is how a table of one column keeps a row that has no value.
        let is_meant =
            cells.len() == first + 1 && self.bytes[start..self.at].trim_ascii() == b"\"\"";
        match cells[first..].iter().all(Range::is_empty) && !is_meant {
            true => cells.truncate(first),
            false => rows.push(Place { line, end: self.at, cells: first..cells.len() }),
        }
        Ok(true)
    }

    /// Reads up to the end of one cell, and says whether its quotes are sound.
    #[inline(always)]
    fn cell(&mut self) -> bool {
        let Self { bytes, syntax, .. } = *self;
        let is_padding = |byte: &&u8| syntax.is_padding(**byte);
        let start = self.at + bytes[self.at..].iter().take_while(is_padding).count();
        let rest = &bytes[start..];
        if syntax.has_quotes && rest.starts_with(b"\"") {
            return self.quoted_cell(start);
        }
        let len = scan::find(rest, |word| {
            word.equal(syntax.delimiter) | word.equal(b'\n') | word.equal(b'\r')
        });
        self.at = start + len;
        self.rows
            .cells
            .push(start..self.at - rest[..len].iter().rev().take_while(is_padding).count());
        true
    }

    fn quoted_cell(&mut self, start: usize) -> bool {
        if let Some(len) = scan::plain_quoted(&self.bytes[start..])
            && self.bytes.get(start + len).is_some_and(|&end| self.syntax.ends_cell(end))
        {
            // There is nothing to unquote.
            self.at = start + len;
            self.rows.cells.push(start + 1..self.at - 1);
            return true;
        }
        let Rows { unquoted, cells, .. } = &mut self.rows;
        let first = unquoted.len();
        let Some(after) = Csv::unquote(&self.bytes[start..], unquoted) else {
            self.at = self.bytes.len();
            return false;
        };
        cells.push(UNQUOTED + first..UNQUOTED + unquoted.len());
        self.line += line_ends(&unquoted[first..]);
        let padding = after.iter().take_while(|&&byte| self.syntax.is_padding(byte)).count();
        self.at = self.bytes.len() - after.len() + padding;
        after.get(padding).is_none_or(|&byte| self.syntax.ends_cell(byte))
    }
}
