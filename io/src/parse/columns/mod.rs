//! The second pass: one builder for each output, which appends a tile of records at a time.

mod fixed;
mod padded;
mod partition;
mod ragged;
mod sparse;

use std::mem::take;

use bytes::Bytes;
use feedrace_ops::{
    Buffer, DType, Dense, Element, Error, Features, Result, Stacking, Tensor, Values, error,
};
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::scan::Tile;
use super::stored::Stored;
use super::{Storable, keys};
use crate::{FeatureKind, FeatureSpec};

/// The records that are being parsed together.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub(super) rows: usize,
    pub(super) bytes: usize,
    /// If not, there is one record and its tensors have no batch dimension.
    pub(super) batched: bool,
}

impl Batch {
    #[inline]
    fn alone(tile: &Tile<'_>) -> Self {
        Self { rows: 1, bytes: tile.bytes(), batched: false }
    }

    /// The shape of a tensor in which each record has the shape `inner`.
    #[inline]
    fn shape(self, inner: &[usize]) -> SmallVec<usize, 4> {
        match (self.batched, inner) {
            (false, []) => SmallVec::new(),
            (true, []) => SmallVec::inline([self.rows]),
            _ => {
                self.batched.then_some(self.rows).into_iter().chain(inner.iter().copied()).collect()
            }
        }
    }
}

pub(super) trait Column: Send {
    /// Starts a tensor, forgetting whatever a failed one left.
    fn begin(&mut self, batch: Batch) -> Result<()>;

    fn append(&mut self, tile: &Tile<'_>) -> Result<()>;

    /// The step counts of the tensor under way, for the kinds that report them.
    fn lengths(&self, _: Batch) -> Option<Dense<i64>> {
        None
    }

    /// The tensor, and how it stacks into what a batch of records would have given.
    fn finish(&mut self, batch: Batch) -> Result<(Tensor, Stacking)>;

    /// All three steps for a tile of one record, whose tensor comes last in `features`.
    fn alone(&mut self, tile: &Tile<'_>, name: &SmolStr, features: &mut Features) -> Result<()> {
        let batch = Batch::alone(tile);
        self.begin(batch)?;
        self.append(tile)?;
        let (tensor, stacking) = self.finish(batch)?;
        features.push_last(name.clone(), tensor, stacking);
        Ok(())
    }
}

pub(super) fn compile(
    name: &str,
    spec: &FeatureSpec,
    in_steps: bool,
    keys: &mut keys::Builder,
) -> Result<Box<dyn Column>> {
    let mut key =
        |key: &str| Key { slot: keys.slot(key), label: (key != name).then(|| key.into()) };
    match spec.dtype {
        DType::Int64 => compile_as::<i64>(name, &spec.kind, in_steps, &mut key),
        DType::Float32 => compile_as::<f32>(name, &spec.kind, in_steps, &mut key),
        _ => compile_as::<Bytes>(name, &spec.kind, in_steps, &mut key),
    }
}

fn compile_as<T: Storable>(
    name: &str,
    kind: &FeatureKind,
    in_steps: bool,
    key: &mut dyn FnMut(&str) -> Key,
) -> Result<Box<dyn Column>> {
    let dense = |tensor: &Option<Tensor>| tensor.clone().map(Tensor::into_dense::<T>).transpose();
    Ok(match kind {
        FeatureKind::Fixed { shape, default } => {
            Box::new(fixed::Fixed::new(key(name), shape, dense(default)?))
        }
        FeatureKind::FixedSequence { shape, allow_missing, pad } => {
            let pad = dense(pad)?.unwrap_or_else(|| Dense::scalar(T::default()));
            Box::new(padded::Padded::new(key(name), shape, *allow_missing, pad, in_steps))
        }
        FeatureKind::VarLen => {
            Box::new(ragged::VarLen(ragged::Rows::<T>::new(key(name), [], in_steps)))
        }
        FeatureKind::Sparse { index_keys, value_key, size, already_sorted } => {
            let axes = index_keys.iter().map(|axis| key(axis)).collect();
            Box::new(sparse::Entries::<T>::new(key(value_key), axes, size, *already_sorted))
        }
        FeatureKind::Ragged { value_key, partitions } => {
            let values = key(value_key.as_deref().unwrap_or(name));
            let partitions = partitions.iter().map(|partition| partition.map(|name| key(name)));
            Box::new(ragged::Rows::<T>::new(values, partitions, in_steps))
        }
    })
}

/// A key that a column reads.
struct Key {
    slot: usize,
    /// The key's text, where it is not the name of the output.
    label: Option<Box<str>>,
}

impl Key {
    /// Appends a Feature's values and counts them, taking one with no list as empty.
    #[inline(always)]
    fn append<T: Storable>(&self, stored: Stored<'_>, out: &mut T::Values) -> Result<usize> {
        Ok(stored.append::<T>(out).map_err(|error| self.blame(error))?.unwrap_or(0))
    }

    #[cold]
    fn blame(&self, error: Error) -> Error {
        match &self.label {
            Some(label) => error.context(format_args!("key {label:?}")),
            None => error,
        }
    }
}

#[cold]
fn missing() -> Error {
    error!(MissingFeature, "the record lacks this feature, which the spec requires")
}

/// Storage of unknown final size, which starts each batch with the room that the last one needed.
#[derive(Default)]
struct Growing<T: Element> {
    values: T::Values,
    per_row: usize,
    string_bytes_per_row: usize,
}

impl<T: Element> Growing<T> {
    #[inline]
    fn begin(&mut self, batch: Batch) {
        // One record's lists are sized as they are decoded. A value takes at least a byte.
        let expected =
            if batch.batched { (self.per_row * batch.rows).min(2 * batch.bytes) } else { 0 };
        self.begin_with(expected + expected / 4, batch);
    }

    #[inline]
    fn begin_with(&mut self, capacity: usize, batch: Batch) {
        let per_row = if batch.batched { self.string_bytes_per_row } else { 0 };
        let bytes = (per_row * batch.rows / 4 * 5).min(batch.bytes);
        self.values = T::Values::with_room(capacity, bytes);
    }

    #[inline]
    fn finish(&mut self, batch: Batch) -> T::Values {
        if batch.batched {
            self.per_row = self.values.len() / batch.rows.max(1) + 1;
            self.string_bytes_per_row = self.values.copied_bytes().div_ceil(batch.rows.max(1));
        }
        take(&mut self.values)
    }
}

/// The row splits of one ragged level, as they grow.
#[derive(Default)]
struct Splits(Growing<i64>);

impl Splits {
    fn begin(&mut self, batch: Batch) {
        self.0.begin(batch);
        self.push(0);
    }

    /// Grows into recycled memory, as a single record's splits must.
    #[inline(always)]
    fn push(&mut self, split: i64) {
        self.0.values.reserve_elements(1);
        self.0.values.push(split);
    }

    #[inline(always)]
    fn end(&self) -> i64 {
        self.0.values.last().copied().unwrap_or(0)
    }

    #[inline(always)]
    fn push_row(&mut self, length: usize) {
        self.push(self.end() + length as i64);
    }

    fn finish(&mut self, batch: Batch) -> Buffer<i64> {
        self.0.finish(batch)
    }
}
