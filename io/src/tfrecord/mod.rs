//! The TFRecord container: framing, checksums and compression.

mod compression;
mod decoder;
mod diagnose;
mod frame;
mod framer;
mod inflate;
mod salvage;
mod sink;
mod writer;

pub use compression::Compression;
pub use decoder::Decoder;
pub use frame::{Address, Frames, MAX_RECORD_BYTES};
pub use salvage::{Finding, Salvager};
pub use sink::{Joiner, Segment};
pub use writer::{RecordWriter, ShardedWriter, WriteOptions, append_frame};
