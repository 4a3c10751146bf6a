//! `sparse`: values under one key, and their indices under a key for each dimension.

use feedrace_ops::{Buffer, Result, Sparse, Stacking, Tensor, Values, error};

use super::{Batch, Column, Growing, Key, Storable, Tile};

pub(super) struct Entries<T: Storable> {
    key: Key,
    axes: Vec<Key>,
    size: Vec<usize>,
    already_sorted: bool,
    values: Growing<T>,
    indices: Growing<i64>,
    /// The number of the next record in its batch, if there is one.
    row: Option<i64>,
    /// One record's coordinates, axis after axis.
    coordinates: Buffer<i64>,
    order: Vec<usize>,
    unsorted: T::Values,
}

impl<T: Storable> Entries<T> {
    pub(super) fn new(key: Key, axes: Vec<Key>, size: &[usize], already_sorted: bool) -> Self {
        Self {
            key,
            axes,
            size: size.into(),
            already_sorted,
            values: Growing::default(),
            indices: Growing::default(),
            row: None,
            coordinates: Buffer::default(),
            order: Vec::new(),
            unsorted: T::Values::default(),
        }
    }

    fn append_record(&mut self, tile: &Tile<'_>, row: usize) -> Result<()> {
        let count = self.key.append::<T>(tile.cell(row, self.key.slot), &mut self.values.values)?;
        self.coordinates.clear();
        for axis in &self.axes {
            let found = axis.append::<i64>(tile.cell(row, axis.slot), &mut self.coordinates)?;
            if found != count {
                return Err(axis.blame(error!(WrongLength, "{found} indices for {count} values")));
            }
        }
        if count > 0 {
            if !self.already_sorted {
                self.sort(count);
            }
            let (indices, coordinates) = (&mut self.indices.values, &self.coordinates);
            indices.reserve_elements(coordinates.len() + self.row.map_or(0, |_| count));
            match (self.row, self.axes.len()) {
                (Some(row), 1) => indices.extend(coordinates.iter().flat_map(|&at| [row, at])),
                (row, _) => (0..count).for_each(|entry| {
                    indices.extend(row.iter().chain(coordinates[entry..].iter().step_by(count)));
                }),
            }
        }
        self.row = self.row.map(|row| row + 1);
        Ok(())
    }

    /// Puts the last `count` values and their coordinates in order, keeping that of repeats.
    fn sort(&mut self, count: usize) {
        let index = |entry: usize| self.coordinates[entry..].iter().step_by(count);
        if (1..count).all(|entry| index(entry - 1).le(index(entry))) {
            return;
        }
        self.order.clear();
        self.order.extend(0..count);
        self.order.sort_by(|&a, &b| index(a).cmp(index(b)));

        let values = &mut self.values.values;
        let start = values.len() - count;
        self.unsorted.truncate(0);
        self.unsorted.push_range(values, start..start + count);
        values.truncate(start);
        self.order.iter().for_each(|&entry| values.push_range(&self.unsorted, entry..entry + 1));

        let total = self.coordinates.len();
        for axis in (0..total).step_by(count) {
            for &entry in &self.order {
                let coordinate = self.coordinates[axis + entry];
                self.coordinates.push(coordinate);
            }
        }
        self.coordinates.drain(..total);
    }
}

impl<T: Storable> Column for Entries<T> {
    fn begin(&mut self, batch: Batch) -> Result<()> {
        self.values.begin(batch);
        self.indices.begin(batch);
        self.row = batch.batched.then_some(0);
        Ok(())
    }

    fn append(&mut self, tile: &Tile<'_>) -> Result<()> {
        (0..tile.rows()).try_for_each(|row| self.append_record(tile, row))
    }

    fn finish(&mut self, batch: Batch) -> Result<(Tensor, Stacking)> {
        let (indices, values) = (self.indices.finish(batch), self.values.finish(batch));
        // This is also what checks the indices against the size.
        let tensor = Sparse::<T>::new(indices, values, batch.shape(&self.size))?;
        Ok((tensor.into(), Stacking::Equal))
    }
}
