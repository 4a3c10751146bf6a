//! Tensor JSON, described in `docs/formats.md`.

use base64::prelude::{BASE64_STANDARD, Engine};
use half::{bf16, f16};
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::{Element, Features, Tensor, Typed, Value, Values, with_typed};

/// An element as tensor JSON writes it.
pub trait JsonItem {
    /// Serializes the element.
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;
}

macro_rules! written_as_they_are {
    ($($type:ty),*) => {$(
        impl JsonItem for $type {
            fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.serialize(serializer)
            }
        }
    )*};
}

written_as_they_are!(bool, i8, i16, i32, i64, u8, u16, u32, u64);

impl JsonItem for f64 {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::INFINITY => serializer.serialize_str("Infinity"),
            Self::NEG_INFINITY => serializer.serialize_str("-Infinity"),
            value if value.is_nan() => serializer.serialize_str("NaN"),
            value => serializer.serialize_f64(value),
        }
    }
}

/// The one `f32` whose shortest decimal names its neighbour to a reader that goes through `f64`.
const ROUNDS_TWICE: f32 = 7.038_531e-26;

impl JsonItem for f32 {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_finite() && self.abs() != ROUNDS_TWICE {
            serializer.serialize_f32(*self)
        } else {
            f64::from(*self).write(serializer)
        }
    }
}

impl JsonItem for f16 {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_f64().write(serializer)
    }
}

impl JsonItem for bf16 {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_f64().write(serializer)
    }
}

impl JsonItem for [u8] {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(self) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.collect_map([("base64", BASE64_STANDARD.encode(self))]),
        }
    }
}

struct Item<'a, I: ?Sized>(&'a I);

impl<I: JsonItem + ?Sized> Serialize for Item<'_, I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.write(serializer)
    }
}

/// Serializes an iterator as a list.
struct List<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

fn write_tensor<T, S>(tensor: &Typed<T>, serializer: S) -> Result<S::Ok, S::Error>
where
    T: Element<Item: JsonItem>,
    S: Serializer,
{
    let mut map = serializer.serialize_map(None)?;
    map.serialize_entry("dtype", &T::DTYPE)?;
    match tensor {
        Typed::Dense(dense) => map.serialize_entry("shape", dense.shape())?,
        Typed::Sparse(sparse) => {
            map.serialize_entry("dense_shape", sparse.dense_shape())?;
            map.serialize_entry("indices", &List(sparse.index_rows()))?;
        }
        Typed::Ragged(ragged) => {
            let levels = ragged.nested_row_splits().iter().map(|splits| splits.as_slice());
            map.serialize_entry("row_splits", &List(levels))?;
            map.serialize_entry("shape", ragged.flat_values().shape())?;
        }
    }
    let values = tensor.values();
    map.serialize_entry("values", &List((0..values.len()).map(|at| Item(values.at(at)))))?;
    map.end()
}

impl Serialize for Tensor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        with_typed!(self, typed => write_tensor(typed, serializer))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Tensor(tensor) => tensor.serialize(serializer),
            Self::Group(group) => group.serialize(serializer),
        }
    }
}

impl Serialize for Features {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
