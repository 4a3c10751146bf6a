//! Telling the delimiter from the first rows.

use std::cmp::Reverse;

use feedrace_ops::{Result, error};

use super::header::Row;

const TAB: u8 = b'\t';

/// `table` gives the header and the next rows, as a delimiter would cut them.
pub(super) fn guess(usual: u8, table: impl Fn(u8) -> Vec<Row>) -> Result<u8> {
    let tables = [b',', b';', TAB, b'|'].map(|delimiter| (delimiter, table(delimiter)));
    // A file that is called TSV is never split at anything else unasked.
    let allowed = tables.iter().filter(|(delimiter, _)| usual != TAB || *delimiter == TAB);
    let (chosen, rows) =
        allowed.min_by_key(|(_, rows)| Reverse(agreeing(rows))).expect("the tab is allowed");
    if *chosen == TAB && agreeing(rows) > 0 {
        return Ok(TAB);
    }
    let fits_as_well = |other: &[Row]| {
        let [header, _, ..] = other else { return false };
        agreeing(other) == other.len().max(rows.len())
            && rows.first().is_none_or(|row| row.place.line == header.place.line)
            && !header.cells.iter().any(|name| name.contains('"'))
    };
    match tables.iter().find(|(delimiter, other)| delimiter != chosen && fits_as_well(other)) {
        Some((rival, other)) => {
            let [one, another] = [*chosen, *rival].map(name);
            let error = error!(
                Malformed,
                "the delimiter may be {one} or {another}; pass the right one to --delimiter"
            );
            Err(error.at_line(other[0].place.line))
        }
        None => Ok(*chosen),
    }
}

/// How many rows are as wide as the header, if that has several cells.
fn agreeing(table: &[Row]) -> usize {
    let width = table.first().map_or(0, |header| header.cells.len());
    table.iter().filter(|row| width > 1 && row.cells.len() == width).count()
}

fn name(delimiter: u8) -> String {
    if delimiter == TAB { "tab".into() } else { format!("{:?}", char::from(delimiter)) }
}
