//! File formats for [feedrace](https://docs.rs/feedrace), which re-exports this crate.
//!
//! Decoders are handed bytes and never wait; the pipeline crate decides how bytes are fetched.

mod csv_columns;
mod draft;
mod example;
mod files;
mod parse;
mod scratch;
mod spec;
pub mod storage;
pub mod tfds;
mod tfrecord;
mod varint;
mod waiting;
mod wire;

pub use prost;

pub use csv_columns::{Csv, CsvDecoder};
pub use draft::Draft;
pub use example::{FeatureValue, from_record, proto, to_record};
pub use example::{List, ListBuffers, MAX_KEYS, Packer, Strings, Unpacked, Unpacker};
pub use files::{Entry, Files, shard_paths};
pub use parse::{Parser, Storable};
pub use scratch::Scratch;
pub use spec::{FeatureKind, FeatureSpec, Partition, Spec};
pub use tfrecord::{
    Address, Compression, Decoder, Frames, INDEX_SUFFIX, Leaps, MAX_RECORD_BYTES, Offsets,
    RecordWriter, ShardedWriter, WriteOptions, checked_payload, frame_len, leap_towards,
    line_boundary, record_boundary,
};
pub use tfrecord::{Finding, Joiner, Salvager, Segment, append_frame};

#[doc(hidden)]
pub use waiting::{PerProcess, Spawned, background_runtime, block_on};

/// Settings for a property test that draws the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
