//! The tensor work of the batching stages: padding, packing, and taking batches apart.

mod packing;
mod padding;
mod piling;
mod slices;
mod step_window;
mod steps;
mod varying;

pub use packing::{Overlong, Packing, Segment};
pub use padding::Padding;
pub use piling::{Piled, Piler};
pub use slices::Sliceable;
pub use step_window::Fill;
pub use steps::{Episode, Steps};
