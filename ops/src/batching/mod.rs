//! The tensor work of the batching stages: padding, packing, and taking batches apart.

mod packing;
mod padding;
mod slices;
mod varying;

pub use packing::{Overlong, Packing, Segment};
pub use padding::Padding;
pub use slices::Sliceable;
