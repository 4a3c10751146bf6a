//! Turns each way of storing a partition into row splits.

use feedrace_ops::{Error, MAX_ELEMENTS, Result, ensure, error};

use crate::Partition;

/// A row id costs a few bytes but can ask for any number of rows, so the empty ones are limited.
const MAX_EMPTY_ROWS: usize = 1 << 20;

/// Appends the rows into which `stored` divides `items` items, and counts them.
///
/// `splits` ends with the number of items before these.
#[inline]
pub(super) fn append_rows<K>(
    partition: &Partition<K>,
    stored: &[i64],
    items: usize,
    splits: &mut Vec<i64>,
) -> Result<usize> {
    let (first, base) = (splits.len() - 1, splits[splits.len() - 1]);
    // Wrapping sums do no harm: the check below then finds a split out of order.
    let shift = |split: &i64| base.wrapping_add(*split);
    let misfit = || misfit(partition, stored, items);
    match (partition, stored) {
        (Partition::RowSplits(_) | Partition::RowStarts(_), []) => {}
        (Partition::RowSplits(_), [0, limits @ ..]) | (Partition::RowLimits(_), limits) => {
            splits.extend(limits.iter().map(shift));
        }
        (Partition::RowStarts(_), [0, limits @ ..]) => {
            splits.extend(limits.iter().chain([&(items as i64)]).map(shift));
        }
        (Partition::RowSplits(_) | Partition::RowStarts(_), _) => return Err(misfit()),
        (Partition::RowLengths(_), lengths) => {
            splits.extend(lengths.iter().scan(base, |end, length| {
                *end = end.wrapping_add(*length);
                Some(*end)
            }))
        }
        (Partition::ValueRowIds(_), ids) => {
            if ids.len() != items || !ids.is_sorted() || ids.first().is_some_and(|&id| id < 0) {
                return Err(misfit());
            }
            let rows = ids.last().map_or(0, |&id| id as u64 + 1);
            ensure!(
                rows <= (items + MAX_EMPTY_ROWS) as u64 && first + (rows as usize) <= MAX_ELEMENTS,
                Limit,
                "value_rowids asks for {rows} rows; at most {MAX_EMPTY_ROWS} more rows than items are allowed"
            );
            let mut end = base;
            for row in ids.chunk_by(i64::eq) {
                splits.resize(first + 1 + row[0] as usize, end);
                end += row.len() as i64;
                splits.push(end);
            }
        }
        (&Partition::UniformRowLength(length), _) => {
            splits.extend((1..=items / length).map(|row| base + (row * length) as i64));
        }
    }
    let added = &splits[first..];
    if added.is_sorted() && added[added.len() - 1] == base + items as i64 {
        Ok(added.len() - 1)
    } else {
        Err(misfit())
    }
}

#[cold]
pub(super) fn misfit<K>(partition: &Partition<K>, stored: &[i64], items: usize) -> Error {
    const SHOWN: usize = 12;
    let name = match partition {
        Partition::RowSplits(_) => "row_splits",
        Partition::RowLengths(_) => "row_lengths",
        Partition::RowStarts(_) => "row_starts",
        Partition::RowLimits(_) => "row_limits",
        Partition::ValueRowIds(_) => "value_rowids",
        Partition::UniformRowLength(length) => {
            return error!(BadPartition, "{items} items do not divide into rows of {length}");
        }
    };
    let shown = match stored.split_at_checked(SHOWN) {
        Some((head, [.., last])) => format!("{head:?}, and on to {last},"),
        _ => format!("{stored:?}"),
    };
    error!(BadPartition, "the {name} {shown} do not divide {items} items")
}
