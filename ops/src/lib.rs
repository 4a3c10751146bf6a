//! Tensors for [feedrace](https://docs.rs/feedrace), which re-exports all of this crate.
//!
//! Nothing here does I/O or waits.

mod buffer;
mod byte_strings;
mod element;
mod error;
mod features;
mod json;
#[doc(hidden)]
#[expect(unsafe_code, reason = "a prefetch and an unaligned copy")]
pub mod memory;
mod shape;
mod tensor;

pub use bytes::Bytes;
pub use half::{bf16, f16};
pub use ndarray;

pub use buffer::Buffer;
pub use byte_strings::ByteStrings;
pub use element::{DType, Element, Number, Values};
pub use error::{BoxError, Error, ErrorKind, Result};
pub use features::{Features, Stacking, Value};
pub use shape::{MAX_ELEMENTS, element_count};
pub use tensor::{Dense, Ragged, Sparse, Tensor, Typed};
