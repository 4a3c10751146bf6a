//! Turns each way of storing a partition into row splits.

use feedrace_ops::partition::{self, append_lengths, append_row_ids, divides};
use feedrace_ops::{Error, Result, error};

use crate::Partition;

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
        (Partition::RowLengths(_), lengths) => append_lengths(lengths, splits),
        (Partition::ValueRowIds(_), ids) => append_row_ids(ids, items, splits)?,
        (&Partition::UniformRowLength(length), _) => {
            splits.extend((1..=items / length).map(|row| base + (row * length) as i64));
        }
    }
    let added = &splits[first..];
    if divides(added, items) { Ok(added.len() - 1) } else { Err(misfit()) }
}

#[cold]
pub(super) fn misfit<K>(partition: &Partition<K>, stored: &[i64], items: usize) -> Error {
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
    partition::misfit(name, stored, items)
}
