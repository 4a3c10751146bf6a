//! From records to rows.

use feedrace_io::{List, Unpacked};
use feedrace_ops::{Result, ensure};

use super::read::LONGEST_ROW;
use super::{cell, usual_delimiter};
use crate::convert::columns::{Column, Places, survey};
use crate::convert::reader::Reader;
use crate::convert::write_text;
use crate::source::Block;
use crate::target::Outputs;
use crate::{Format, json, words};

pub(crate) fn write(reader: &Reader, format: Format, outputs: &mut Outputs) -> Result<()> {
    let shows_text = |name: &str, string: &[u8]| {
        str::from_utf8(string).is_ok_and(|text| text.trim_ascii() != name && cell::is_plain(text))
    };
    let (columns, delimiter) = (survey(reader, shows_text)?, usual_delimiter(format));
    let mut header = Vec::new();
    for column in &columns {
        write_string(column.name.as_bytes(), cell::is_plain_name, &mut header);
        header.push(delimiter);
    }
    end_row(&mut header);
    outputs.write_bytes(&header)?;
    write_text(reader, outputs, move |block, out| write_rows(block, &columns, delimiter, out))
}

fn write_rows(block: &Block, columns: &[Column], delimiter: u8, out: &mut Vec<u8>) -> Result<()> {
    let (mut places, mut list) = (Places::default(), Vec::new());
    out.reserve(block.framed_size() as usize);
    block.unpack(|record| {
        let mut cells = vec![None; columns.len()];
        for entry in record.entries() {
            cells[places.of(entry, columns)?] = Some(entry);
        }
        let start = out.len();
        for (entry, column) in cells.into_iter().zip(columns) {
            entry.into_iter().for_each(|entry| write_cell(entry, column, &mut list, out));
            out.push(delimiter);
        }
        if out.len() - start == columns.len() {
            out.splice(start..start, cell::NOTHING.bytes());
        }
        end_row(out);
        let limit = LONGEST_ROW as u64;
        ensure!(
            out.len() - start <= LONGEST_ROW,
            Limit,
            "the row is over the limit of {}",
            words::size(limit)
        );
        Ok(())
    })
}

/// Replaces the last delimiter, if there is one.
fn end_row(out: &mut [u8]) {
    out.last_mut().into_iter().for_each(|last| *last = b'\n');
}

#[inline(always)]
fn write_cell(entry: Unpacked<'_>, column: &Column, list: &mut Vec<u8>, out: &mut Vec<u8>) {
    match entry.list() {
        List::None if !column.is_feature_list => {}
        List::None if column.dtype.is_none() && entry.lists().len() == 0 => {
            write_quoted(cell::NO_STEPS.as_bytes(), out);
        }
        List::Ints(&[int]) if column.is_scalar => json::write_int(int, out),
        List::Floats([float]) if column.is_scalar && float.is_finite() => {
            json::write_item(float, out)
        }
        List::Floats([float]) if column.is_scalar => {
            out.extend_from_slice(float.to_string().as_bytes())
        }
        List::Strings(strings) if column.is_scalar => {
            // One text among numbers might be taken for a unit, and a minority for mistakes.
            let shows_text = column.passed >= column.failed.max(2);
            let is_safe = |text: &str| {
                text != column.name
                    && if shows_text { !cell::needs_guard(text) } else { cell::is_plain(text) }
            };
            strings.iter().for_each(|string| write_string(string, is_safe, out));
        }
        empty if empty.is_empty() && column.has_values && !column.is_feature_list => {
            out.extend_from_slice(b"[]")
        }
        _ => {
            list.clear();
            json::write_entry(entry, list);
            write_quoted(list, out);
        }
    }
}

fn write_string(string: &[u8], is_safe: impl Fn(&str) -> bool, out: &mut Vec<u8>) {
    if str::from_utf8(string).is_ok_and(is_safe) {
        return write_quoted(string, out);
    }
    let mut guarded = vec![b'['];
    json::write_item(string, &mut guarded);
    guarded.push(b']');
    write_quoted(&guarded, out);
}

/// Quotes a cell if it has any delimiter that a reader might guess, or spaces at its ends.
fn write_quoted(cell: &[u8], out: &mut Vec<u8>) {
    let is_special = |byte: &u8| matches!(byte, b',' | b';' | b'|' | b'\t' | b'"' | b'\n' | b'\r');
    let is_bare = cell.trim_ascii().len() == cell.len() && !cell.starts_with("\u{feff}".as_bytes());
    if is_bare && !cell.iter().any(is_special) {
        return out.extend_from_slice(cell);
    }
    out.push(b'"');
    let mut start = 0;
    for quote in memchr::memchr_iter(b'"', cell) {
        // The quote ends one part and starts the next, and so is doubled.
        out.extend_from_slice(&cell[start..=quote]);
        start = quote;
    }
    out.extend_from_slice(&cell[start..]);
    out.push(b'"');
}
