//! Tensors for [feedrace](https://docs.rs/feedrace), which re-exports what users need of it.
//!
//! Nothing here does I/O or waits.

mod array;
mod batching;
mod buffer;
mod byte_strings;
#[doc(hidden)]
pub mod credentials;
mod display;
mod element;
mod error;
mod features;
mod fingerprint;
#[cfg(feature = "images")]
pub mod image;
#[doc(hidden)]
pub mod json;
mod loops;
#[doc(hidden)]
#[expect(unsafe_code, reason = "a prefetch and an unaligned copy")]
pub mod memory;
#[doc(hidden)]
pub mod numerals;
mod numeric;
mod partial_shape;
#[doc(hidden)]
pub mod partition;
mod primitive;
mod rows;
mod savable;
mod shape;
#[doc(hidden)]
pub mod simd;
mod spec;
mod tensor;
mod tensor_like;
mod variable;

pub use bytes::Bytes;
pub use half::{bf16, f16};
pub use ndarray;

pub use array::TensorArray;
pub use batching::{Episode, Fill, Overlong, Packing, Padding, Segment, Sliceable, Steps};
#[doc(hidden)]
pub use batching::{Piled, Piler};
pub use buffer::Buffer;
pub use byte_strings::ByteStrings;
#[doc(hidden)]
pub use credentials::without_credentials;
pub use element::{DType, Element, Number, Values};
pub use error::{BoxError, Error, ErrorKind, Notice, Result};
pub use features::{Features, Stacking, Value};
pub use loops::{
    LoopState, Scope, ScopedArray, ShapeInvariant, ShapeTrace, TracedShape, WhileLoop,
};
pub use numeric::{Integer, Numeric};
pub use partial_shape::{ResolvedShape, Shape};
pub use rows::{Row, Rows};
pub use savable::Savable;
pub use shape::{MAX_ELEMENTS, check_repeats, element_count};
pub use spec::{Described, ElementSpec, Layout, TensorSpec};
pub use tensor::{ByteOrder, Dense, Ragged, Sparse, Tensor, Typed};
pub use tensor_like::TensorLike;
pub use variable::Variable;
