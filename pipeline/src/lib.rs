//! Datasets for [feedrace](https://docs.rs/feedrace), which re-exports all of this crate.

mod checkpoint;
mod consume;
mod dataset;
mod exec;
#[doc(hidden)]
pub mod random;
mod sources;
pub mod stage;
mod stages;

pub use checkpoint::Checkpoint;
pub use consume::{DatasetIter, DatasetStream};
pub use dataset::{Amount, Dataset};
pub use exec::Pool;
pub use stages::{Batchable, Batching};
