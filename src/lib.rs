#![doc = include_str!("../README.md")]

pub use feedrace_io::proto::{self, Example, Feature, SequenceExample};
pub use feedrace_io::tfds;
pub use feedrace_io::{
    Compression, Csv, CsvDecoder, FeatureKind, FeatureSpec, FeatureValue, Files, MAX_RECORD_BYTES,
    Parser, Partition, RecordWriter, ShardedWriter, Spec, Storable, WriteOptions, from_record,
    prost, storage, to_record,
};
#[cfg(feature = "images")]
pub use feedrace_ops::image;
pub use feedrace_ops::{
    BoxError, Buffer, ByteOrder, ByteStrings, Bytes, DType, Dense, Described, Element, ElementSpec,
    Error, ErrorKind, Features, Fill, Integer, Layout, LoopState, Number, Numeric, Overlong,
    Packing, Padding, Ragged, ResolvedShape, Result, Row, Rows, Savable, Scope, ScopedArray, Shape,
    ShapeInvariant, ShapeTrace, Sliceable, Sparse, Stacking, Steps, Tensor, TensorArray,
    TensorLike, TensorSpec, TracedShape, Typed, Value, Values, Variable, WhileLoop, bf16, f16,
    ndarray, shape, with_typed,
};
pub use feedrace_pipeline::{
    Amount, Batchable, Batching, Buckets, Cardinality, Checkpoint, Dataset, DatasetIter,
    DatasetStream, Paddable, Pool, Profile, RaggedBatchable, Random, Rebatching, RecordIndex,
    Report, StageProfile, Tfds, WhenEmpty, Windowing, stage,
};
pub use feedrace_records as records;

/// Framing with no I/O, and files that appear only when complete, for a source or a sink of your own.
pub mod io {
    pub use feedrace_io::{Address, Decoder, Draft, Frames, append_frame};
}

/// What most programs need: `use feedrace::prelude::*`.
pub mod prelude {
    pub use futures_util::{StreamExt as _, TryStreamExt as _};

    pub use crate::Amount::Auto;
    pub use crate::Partition::{
        RowLengths, RowLimits, RowSplits, RowStarts, UniformRowLength, ValueRowIds,
    };
    pub use crate::prost::Message as _;
    pub use crate::{
        Batchable, Batching, Buckets, Bytes, Cardinality, Checkpoint, Compression, Csv, Dataset,
        Dense, ElementSpec, Error, ErrorKind, Example, Features, Fill, Overlong, Packing, Padding,
        Parser, Pool, Ragged, Rebatching, RecordIndex, RecordWriter, Result, Scope,
        SequenceExample, Shape, ShardedWriter, Sparse, Spec, Steps, Tensor, TensorArray,
        TensorSpec, Tfds, Variable, WhenEmpty, Windowing, shape,
    };
}

/// Runs the examples in the manual as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/batching.md")]
    struct Batching;
    #[doc = include_str!("../docs/caching.md")]
    struct Caching;
    #[doc = include_str!("../docs/csv.md")]
    struct Csv;
    #[cfg(feature = "images")]
    #[doc = include_str!("../docs/images.md")]
    struct Images;
    #[doc = include_str!("../docs/loops.md")]
    struct Loops;
    #[doc = include_str!("../docs/pipelines.md")]
    struct Pipelines;
    #[doc = include_str!("../docs/profiling.md")]
    struct Profiling;
    #[doc = include_str!("../docs/ranks.md")]
    struct Ranks;
    #[doc = include_str!("../docs/specs.md")]
    struct Specs;
    #[cfg(feature = "cloud")]
    #[doc = include_str!("../docs/storage.md")]
    struct Storage;
    #[doc = include_str!("../docs/tensors.md")]
    struct Tensors;
    #[cfg(feature = "images")]
    #[doc = include_str!("../docs/tfds.md")]
    struct Tfds;
}
