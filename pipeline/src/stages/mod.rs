//! The stages, one to a file. Each has a plan, a cursor, and its methods on `Dataset`.

mod batch;
mod batchable;
mod concatenate;
mod ensure_spec;
mod enumerate;
mod filter;
mod ignore_errors;
mod interleave;
mod map;
mod map_async;
mod map_seeded;
mod mix;
mod parse;
mod parse_batches;
mod prefetch;
mod ragged_batch;
mod reduce;
mod rejection_resample;
mod repeat;
mod shard;
mod shuffle;
mod skip;
mod take;
mod take_while;
mod transform;
mod transform_with;
mod unique;
mod zip;

pub use batch::Batching;
pub use batchable::Batchable;
pub(crate) use ignore_errors::Skipping;
pub(crate) use map::{KeyedMap, Map};
pub use mix::WhenEmpty;
