//! `fixed_sequence`: any number of blocks or steps of one shape, padded to the longest in a batch.

use std::sync::Arc;

use feedrace_ops::{Buffer, Dense, Ragged, Result, Stacking, Tensor, Values, ensure};

use super::fixed::wrong_length;
use super::{Batch, Column, Growing, Key, Splits, Storable, Stored, Tile, missing};

pub(super) struct Padded<T: Storable> {
    key: Key,
    /// The number of blocks, which `finish` fills in, and then the shape of one.
    shape: Vec<usize>,
    count: usize,
    allow_missing: bool,
    pad: Arc<Tensor>,
    in_steps: bool,
    values: Growing<T>,
    blocks: Splits,
}

impl<T: Storable> Padded<T> {
    pub(super) fn new(
        key: Key,
        shape: &[usize],
        allow_missing: bool,
        pad: Dense<T>,
        in_steps: bool,
    ) -> Self {
        Self {
            key,
            shape: [&[0], shape].concat(),
            count: shape.iter().product(),
            allow_missing,
            pad: Arc::new(pad.into()),
            in_steps,
            values: Growing::default(),
            blocks: Splits::default(),
        }
    }

    /// Appends a FeatureList and counts its steps, unless it is absent.
    fn append_steps(&mut self, stored: Stored<'_>) -> Result<Option<usize>> {
        let (values, count) = (&mut self.values.values, self.count);
        let steps = stored.for_each_step(|step| {
            if count == 1 {
                values.reserve_elements(1);
                if T::append_scalar(step, values) {
                    return Ok(());
                }
            }
            let found = self.key.append::<T>(step, values)?;
            if found == count { Ok(()) } else { Err(wrong_length(&self.shape[1..], found)) }
        })?;
        Ok((!stored.is_absent()).then_some(steps))
    }

    /// Appends a Feature and counts its blocks, unless it has no list.
    fn append_blocks(&mut self, stored: Stored<'_>) -> Result<Option<usize>> {
        let Some(found) = stored.append::<T>(&mut self.values.values)? else { return Ok(None) };
        let (count, shape) = (self.count, &self.shape[1..]);
        ensure!(
            found.is_multiple_of(count),
            WrongLength,
            "expected a multiple of {count} values for blocks of shape {shape:?}, found {found}"
        );
        Ok(Some(found / count))
    }
}

impl<T: Storable> Column for Padded<T> {
    fn begin(&mut self, batch: Batch) -> Result<()> {
        self.values.begin(batch);
        self.blocks.begin(batch);
        Ok(())
    }

    fn append(&mut self, tile: &Tile<'_>) -> Result<()> {
        for stored in tile.column(self.key.slot) {
            let blocks =
                if self.in_steps { self.append_steps(stored) } else { self.append_blocks(stored) };
            self.blocks.push_row(blocks?.or(self.allow_missing.then_some(0)).ok_or_else(missing)?);
        }
        Ok(())
    }

    fn lengths(&self, batch: Batch) -> Option<Dense<i64>> {
        let lengths = self.blocks.0.values.array_windows().map(|[start, end]| end - start);
        Dense::new(batch.shape(&[]), lengths.collect::<Buffer<_>>()).ok()
    }

    fn finish(&mut self, batch: Batch) -> Result<(Tensor, Stacking)> {
        let values = self.values.finish(batch);
        self.shape[0] = values.len() / self.count;
        let blocks = Dense::<T>::new(&self.shape, values)?;
        if !batch.batched {
            return Ok((blocks.into(), Stacking::Padded(self.pad.clone())));
        }
        let rows = Ragged::from_row_splits(blocks, self.blocks.finish(batch))?;
        Ok((rows.into_dense(&self.pad.dense::<T>()?[0])?.into(), Stacking::Equal))
    }
}
