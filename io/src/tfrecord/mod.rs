//! The TFRecord container: framing, checksums and compression.

mod boundary;
mod compression;
mod decoder;
mod deflating;
mod diagnose;
mod echoes;
mod frame;
mod framer;
mod inflate;
mod leaps;
mod lines;
mod offsets;
mod salvage;
mod sink;
mod writer;

pub use boundary::record_boundary;
pub use compression::Compression;
pub use decoder::Decoder;
pub use frame::{Address, Frames, MAX_RECORD_BYTES, checked_payload, frame_len};
pub use leaps::{Leaps, leap_towards};
pub use lines::line_boundary;
pub use offsets::{INDEX_SUFFIX, Offsets};
pub use salvage::{Finding, Salvager};
pub use sink::{Joiner, Segment};
pub use writer::{RecordWriter, ShardedWriter, WriteOptions, append_frame};
