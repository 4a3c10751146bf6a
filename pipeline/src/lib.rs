//! Datasets for [feedrace](https://docs.rs/feedrace), which re-exports what users need of it.

mod amount;
mod building;
mod cardinality;
mod checkpoint;
mod consume;
mod dataset;
mod exec;
mod outline;
mod profile;
#[doc(hidden)]
pub mod random;
mod ranks;
mod report;
mod sources;
pub mod stage;
mod stages;
mod stored;
mod tfds;

pub use amount::Amount;
pub use cardinality::Cardinality;
pub use checkpoint::Checkpoint;
pub use consume::{DatasetIter, DatasetStream};
pub use dataset::Dataset;
pub use exec::Pool;
pub use profile::{Profile, StageProfile};
pub use random::Random;
pub use report::Report;
pub use sources::RecordIndex;
pub use stages::{
    Batchable, Batching, Buckets, Paddable, RaggedBatchable, Rebatching, WhenEmpty, Windowing,
};
#[doc(hidden)]
pub use stages::{Errand, Errands};
pub use tfds::Tfds;
