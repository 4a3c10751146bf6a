//! Tensors for [feedrace](https://docs.rs/feedrace), which re-exports all of this crate.
//!
//! Nothing here does I/O or waits.

mod buffer;
mod byte_strings;
mod display;
mod element;
mod error;
mod features;
mod fingerprint;
mod json;
#[doc(hidden)]
#[expect(unsafe_code, reason = "a prefetch and an unaligned copy")]
pub mod memory;
mod numerals;
mod numeric;
#[doc(hidden)]
pub mod partition;
mod primitive;
mod shape;
mod simd;
mod tensor;

pub use bytes::Bytes;
pub use half::{bf16, f16};
pub use ndarray;

pub use buffer::Buffer;
pub use byte_strings::ByteStrings;
pub use element::{DType, Element, Number, Values};
pub use error::{BoxError, Error, ErrorKind, Result};
pub use features::{Features, Stacking, Value};
pub use numeric::{Integer, Numeric};
pub use shape::{MAX_ELEMENTS, element_count};
pub use tensor::{ByteOrder, Dense, Ragged, Sparse, Tensor, Typed};
