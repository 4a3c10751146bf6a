//! The stages, one to a file. Each has a plan, a cursor, and its methods on `Dataset`.

mod batch;
mod batchable;
mod ensure_spec;
mod filter;
mod interleave;
mod map;
mod map_async;
mod parse;
mod parse_batches;
mod prefetch;
mod ragged_batch;
mod repeat;
mod shuffle;
mod skip;
mod take;
mod transform;
mod transform_with;

pub use batch::Batching;
pub use batchable::Batchable;
