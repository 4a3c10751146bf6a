//! `fixed`: the same number of values in every record.

use std::mem::take;

use feedrace_ops::{
    DType, Dense, Error, Features, Result, Stacking, Tensor, Values, check_repeats, element_count,
    error,
};
use smol_str::SmolStr;

use super::{Batch, Column, Growing, Key, Storable, Stored, Tile, missing};

pub(super) struct Fixed<T: Storable> {
    key: Key,
    shape: Vec<usize>,
    count: usize,
    default: Option<Dense<T>>,
    values: Growing<T>,
}

impl<T: Storable> Fixed<T> {
    pub(super) fn new(key: Key, shape: &[usize], default: Option<Dense<T>>) -> Self {
        let count = shape.iter().product();
        Self { key, shape: shape.into(), count, default, values: Growing::default() }
    }

    /// How many values to make room for.
    #[inline]
    fn room(&self, batch: Batch) -> Result<usize> {
        // Values take a byte each, so a spec alone cannot cause a large allocation.
        match self.default {
            Some(_) => element_count(&[batch.rows, self.count]),
            None => Ok(batch.rows.saturating_mul(self.count).min(batch.bytes)),
        }
    }

    #[inline(always)]
    fn append_scalar(&self, stored: Stored<'_>, values: &mut T::Values) -> Result<()> {
        if !T::append_scalar(stored, values) {
            match &self.default {
                Some(default) if stored.is_absent() => values.push_item(&default[0]),
                _ => self.append_any(stored, values)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn append_any(&self, stored: Stored<'_>, values: &mut T::Values) -> Result<()> {
        match (stored.append::<T>(values)?, &self.default) {
            (Some(found), _) if found == self.count => {}
            (Some(found), _) => return Err(wrong_length(&self.shape, found)),
            (None, Some(fill)) if fill.rank() == 0 => {
                // The limit on elements does not bound the bytes of a repeated string.
                if T::DTYPE == DType::Bytes {
                    check_repeats::<T>(&fill[0], self.count)?;
                }
                values.push_repeated(&fill[0], self.count);
            }
            (None, Some(default)) => values.push_range(default.values(), 0..self.count),
            (None, None) => return Err(missing()),
        }
        Ok(())
    }
}

#[cold]
pub(super) fn wrong_length(shape: &[usize], found: usize) -> Error {
    let count: usize = shape.iter().product();
    let plural = if count == 1 { "" } else { "s" };
    error!(WrongLength, "expected {count} value{plural} for shape {shape:?}, found {found}")
}

impl<T: Storable> Column for Fixed<T> {
    fn begin(&mut self, batch: Batch) -> Result<()> {
        self.values.begin_with(self.room(batch)?, batch);
        Ok(())
    }

    fn append(&mut self, tile: &Tile<'_>) -> Result<()> {
        let mut values = take(&mut self.values.values);
        if self.count == 1 {
            for stored in tile.column(self.key.slot) {
                self.append_scalar(stored, &mut values)?;
            }
        } else {
            tile.column(self.key.slot)
                .try_for_each(|stored| self.append_any(stored, &mut values))?;
        }
        self.values.values = values;
        Ok(())
    }

    fn finish(&mut self, batch: Batch) -> Result<(Tensor, Stacking)> {
        let tensor = Dense::<T>::new(batch.shape(&self.shape), self.values.finish(batch))?;
        Ok((tensor.into(), Stacking::Equal))
    }

    fn alone(&mut self, tile: &Tile<'_>, name: &SmolStr, features: &mut Features) -> Result<()> {
        let (values, stored) =
            (features.push_unfilled::<T>(name, &self.shape), tile.cell(0, self.key.slot));
        if self.count == 1 {
            *values = T::Values::with_capacity(1);
            self.append_scalar(stored, values)
        } else {
            *values = T::Values::with_capacity(self.room(Batch::alone(tile))?);
            self.append_any(stored, values)
        }
    }
}
