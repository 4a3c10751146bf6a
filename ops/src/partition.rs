//! Turns row lengths and row ids into row splits, for constructors and the parser alike.
//!
//! Each function appends to `splits`, which end with the number of items before the new ones.

use crate::{Error, Result, ensure, error};

/// A row id costs a few bytes but can ask for any number of rows, so the empty ones are limited.
const MAX_EMPTY_ROWS: usize = if cfg!(fuzzing) { 1 << 12 } else { 1 << 24 };

/// Appends rows of these lengths. A sum that wraps leaves a split that [`divides`] rejects.
#[inline]
pub fn append_lengths(lengths: &[i64], splits: &mut Vec<i64>) {
    let mut end = splits[splits.len() - 1];
    splits.extend(lengths.iter().map(|&length| {
        end = end.wrapping_add(length);
        end
    }));
}

/// Appends the rows up to the last of `ids`, which give the row of each of `items` items.
#[inline]
pub fn append_row_ids(ids: &[i64], items: usize, splits: &mut Vec<i64>) -> Result<()> {
    if ids.len() != items || !ids.is_sorted() || ids.first().is_some_and(|&id| id < 0) {
        return Err(misfit("value_rowids", ids, items));
    }
    let (first, mut end) = (splits.len() - 1, splits[splits.len() - 1]);
    let rows = ids.last().map_or(0, |&id| id as u64 + 1);
    check_rows(rows.saturating_add(first as u64), end as usize + items)?;
    for row in ids.chunk_by(i64::eq) {
        splits.resize(first + 1 + row[0] as usize, end);
        end += row.len() as i64;
        splits.push(end);
    }
    Ok(())
}

/// Checks a row count that a shape or a row id has asked for, and that no stored data vouches for.
#[inline]
pub(crate) fn check_rows(rows: u64, items: usize) -> Result<()> {
    ensure!(
        rows <= (items + MAX_EMPTY_ROWS) as u64,
        Limit,
        "{rows} rows are asked for {items} items; at most {MAX_EMPTY_ROWS} more rows than items are allowed"
    );
    Ok(())
}

/// Whether `splits` never fall, and span exactly `items` items.
#[inline]
pub fn divides(splits: &[i64], items: usize) -> bool {
    splits.is_sorted() && splits[splits.len() - 1] == splits[0] + items as i64
}

/// The error for a partition that does not divide its items.
#[cold]
pub fn misfit(name: &str, stored: &[i64], items: usize) -> Error {
    const SHOWN: usize = 12;
    let shown = match stored.split_at_checked(SHOWN) {
        Some((head, [.., last])) => format!("{head:?}, and on to {last},"),
        _ => format!("{stored:?}"),
    };
    error!(BadPartition, "the {name} {shown} do not divide {items} items")
}
