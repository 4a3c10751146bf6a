//! `ragged` and `varlen`: lists of any length, divided by any partitions.

use feedrace_ops::{Buffer, Dense, Ragged, Result, Sparse, Stacking, Tensor, Typed, Values, error};

use super::partition::{append_rows, misfit};
use super::{Batch, Column, Growing, Key, Splits, Storable, Stored, Tile};
use crate::Partition;

/// A partition that makes a ragged level.
struct Level {
    partition: Partition<Key>,
    splits: Splits,
    /// What the current record stores for the partition, and where each of its steps starts.
    stored: Buffer<i64>,
    steps: Vec<usize>,
}

impl Level {
    /// Decodes the partition of one record, which has one step unless `in_steps`.
    #[inline]
    fn load(&mut self, tile: &Tile<'_>, row: usize, in_steps: bool) -> Result<()> {
        let Some(key) = self.partition.key() else { return Ok(()) };
        self.stored.clear();
        self.steps.truncate(1);
        let mut load = |list| {
            key.append::<i64>(list, &mut self.stored)?;
            self.steps.push(self.stored.len());
            Ok(())
        };
        let stored = tile.cell(row, key.slot);
        if in_steps { stored.for_each_step(load).map(drop) } else { load(stored) }
    }

    /// Divides one step's items, and counts the rows.
    #[inline]
    fn divide(&mut self, step: usize, items: usize) -> Result<usize> {
        let splits = &mut self.splits.0.values;
        let Some(key) = self.partition.key() else {
            return append_rows(&self.partition, &[], items, splits);
        };
        let Some(&[start, end]) = self.steps.get(step..step + 2) else {
            return Err(key.blame(error!(BadPartition, "the partition has no such step")));
        };
        splits.reserve_elements(end - start);
        append_rows(&self.partition, &self.stored[start..end], items, splits)
            .map_err(|e| key.blame(e))
    }

    fn check_steps(&self, expected: usize) -> Result<()> {
        let found = self.steps.len() - 1;
        match self.partition.key() {
            Some(key) if found != expected => {
                Err(key.blame(error!(BadPartition, "expected {expected} steps, found {found}")))
            }
            _ => Ok(()),
        }
    }
}

pub(super) struct Rows<T: Storable> {
    key: Key,
    values: Growing<T>,
    /// The shape of the flat values, whose first dimension `finish` fills in. The others come
    /// from the innermost uniform partitions.
    shape: Vec<usize>,
    /// Outermost first.
    levels: Vec<Level>,
    /// Divides the outermost rows among the steps, in a feature list.
    steps: Option<Splits>,
    /// Divides the steps, or else the outermost rows, among the records of a batch.
    records: Splits,
}

impl<T: Storable> Rows<T> {
    pub(super) fn new(
        key: Key,
        partitions: impl IntoIterator<Item = Partition<Key>>,
        in_steps: bool,
    ) -> Self {
        let mut partitions: Vec<_> = partitions.into_iter().collect();
        let (levels, inner) = Partition::split_inner_shape(&partitions);
        partitions.truncate(levels);
        let shape = [&[0], inner.as_slice()].concat();
        let level = |partition| Level {
            partition,
            splits: Splits::default(),
            stored: Buffer::default(),
            steps: vec![0],
        };
        Self {
            key,
            values: Growing::default(),
            shape,
            levels: partitions.into_iter().map(level).collect(),
            steps: in_steps.then(Splits::default),
            records: Splits::default(),
        }
    }

    /// Appends the values of one record or step, and counts its outermost rows.
    #[inline(always)]
    fn append_list(&mut self, list: Stored<'_>, step: usize) -> Result<usize> {
        let mut items = self.key.append::<T>(list, &mut self.values.values)?;
        for &length in self.shape[1..].iter().rev() {
            if !items.is_multiple_of(length) {
                return Err(misfit(&Partition::<Key>::UniformRowLength(length), &[], items));
            }
            items /= length;
        }
        self.levels.iter_mut().rev().try_fold(items, |items, level| level.divide(step, items))
    }

    /// A dense tensor if there is no ragged level, and otherwise a ragged one.
    #[inline]
    fn take(&mut self, batch: Batch) -> Result<Typed<T>> {
        let values = self.values.finish(batch);
        let flat = if let [rows, inner @ ..] = self.shape.as_mut_slice()
            && !inner.is_empty()
        {
            *rows = values.len() / inner.iter().product::<usize>();
            Dense::<T>::new(&self.shape, values)?
        } else {
            Dense::vector(values)
        };
        let splits: Vec<_> = self.splits(batch).map(|splits| splits.finish(batch)).collect();
        Ok(match splits.is_empty() {
            true => Typed::Dense(flat),
            false => Typed::Ragged(Ragged::from_nested_row_splits(flat, splits)?),
        })
    }

    /// The levels of the output, outermost first.
    fn splits(&mut self, batch: Batch) -> impl Iterator<Item = &mut Splits> {
        let records = batch.batched.then_some(&mut self.records);
        let partitions = self.levels.iter_mut().map(|level| &mut level.splits);
        records.into_iter().chain(&mut self.steps).chain(partitions)
    }
}

impl<T: Storable> Column for Rows<T> {
    fn begin(&mut self, batch: Batch) -> Result<()> {
        self.values.begin(batch);
        self.records.0.values.clear();
        self.splits(batch).for_each(|splits| splits.begin(batch));
        Ok(())
    }

    fn append(&mut self, tile: &Tile<'_>) -> Result<()> {
        let in_steps = self.steps.is_some();
        for row in 0..tile.rows() {
            self.levels.iter_mut().try_for_each(|level| level.load(tile, row, in_steps))?;
            let stored = tile.cell(row, self.key.slot);
            let mut length = 0;
            if in_steps {
                stored.for_each_step(|step| {
                    let rows = self.append_list(step, length)?;
                    self.steps.iter_mut().for_each(|steps| steps.push_row(rows));
                    length += 1;
                    Ok(())
                })?;
                self.levels.iter().try_for_each(|level| level.check_steps(length))?;
            } else {
                length = self.append_list(stored, 0)?;
            }
            self.records.push_row(length);
        }
        Ok(())
    }

    fn finish(&mut self, batch: Batch) -> Result<(Tensor, Stacking)> {
        Ok((self.take(batch)?.into(), Stacking::Ragged))
    }
}

/// Rows with no partitions, given out as a sparse tensor.
pub(super) struct VarLen<T: Storable>(pub(super) Rows<T>);

impl<T: Storable> Column for VarLen<T> {
    fn begin(&mut self, batch: Batch) -> Result<()> {
        self.0.begin(batch)
    }

    fn append(&mut self, tile: &Tile<'_>) -> Result<()> {
        self.0.append(tile)
    }

    fn finish(&mut self, batch: Batch) -> Result<(Tensor, Stacking)> {
        let sparse = match self.0.take(batch)? {
            Typed::Dense(list) => {
                let len = list.len();
                Sparse::new((0..len as i64).collect::<Buffer<_>>(), list.into_values(), [len])?
            }
            Typed::Ragged(rows) => rows.into_sparse(),
            Typed::Sparse(sparse) => sparse,
        };
        Ok((sparse.into(), Stacking::Equal))
    }
}
