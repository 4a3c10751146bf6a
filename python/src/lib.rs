//! `feedrace._native`: conversions between Python and the `feedrace` crate.
//!
//! The package's Python half has the names, defaults and docs, and `_native.pyi` has these types.

mod argument;
#[expect(unsafe_code, reason = "NumPy's C API, for arrays of a dtype known only at run time")]
mod array;
mod columns;
mod dtype;
mod error;
mod index;
mod item;
mod ops;
mod parser;
mod plan;
mod stream;
mod strings;
mod structure;
mod tensor;
mod worker;
mod writer;

use pyo3::marker::Ungil;
use pyo3::prelude::*;

/// Records are allocated on one thread and freed on another, which this allocator suits.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Work on less ends sooner than another thread would give the GIL back.
const BYTES_WORTH_RELEASING: usize = 128 << 10;

/// Does work on about `bytes` of data, without the GIL unless that is little.
fn released<R: Ungil>(py: Python<'_>, bytes: usize, work: impl Ungil + FnOnce() -> R) -> R {
    if bytes < BYTES_WORTH_RELEASING { work() } else { py.detach(work) }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        index::RecordIndex,
        ops::{apply_op, join_tensors},
        parser::Spec,
        plan::Plan,
        plan::batching::{batch, example_columns, map_tensor, parse, ragged_batch},
        plan::functions::{filter, from_generator, interleave, map, map_seeded, scan, take_while},
        plan::sources::{
            counter, from_tensors, global_shuffle, list_files, random, range, select, text_lines,
            tfrecord,
        },
        plan::stages::{
            choose_from_datasets, concatenate, default_threads, ensure_spec, enumerate, epoch,
            even, for_rank, ignore_errors, prefetch, repeat, sample_from_datasets, shard, shuffle,
            shuffle_once, skip, take, unique, with_pool, zip,
        },
        stream::{Checkpoint, Stream},
        strings::Strings,
        worker::{Errand, Errands, Function, close_workers, next_vacancy, open_vacancies},
        writer::{Writer, serialize_example, serialize_sequence_example},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
