//! The TFRecord container: framing, checksums and compression.

mod compression;
mod decoder;
mod diagnose;
mod frame;
mod framer;
mod inflate;
mod sink;
mod writer;

pub use compression::Compression;
pub use decoder::Decoder;
pub use frame::{Address, Frames, MAX_RECORD_BYTES};
pub use writer::{RecordWriter, ShardedWriter, WriteOptions};
