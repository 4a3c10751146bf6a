//! `feedrace._native`: conversions between Python and the `feedrace` crate.
//!
//! The package's Python half has the names, defaults and docs, and `_native.pyi` has these types.

mod argument;
#[expect(unsafe_code, reason = "NumPy's C API, for arrays of a dtype known only at run time")]
mod array;
mod columns;
mod dtype;
mod error;
mod examples;
mod exit;
mod gil;
mod image;
mod index;
mod item;
mod ops;
mod parser;
mod plan;
mod sharing;
mod stream;
mod strings;
mod structure;
mod tensor;
mod tfds;
mod worker;
mod writer;

use pyo3::prelude::*;

/// Records are allocated on one thread and freed on another, which this allocator suits.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        examples::{serialize_example, serialize_sequence_example},
        image::decode_images,
        index::RecordIndex,
        ops::{apply_op, join_tensors},
        parser::Spec,
        plan::Plan,
        plan::batching::{
            batch, decode_csv, example_columns, map_tensor, parse, ragged_batch, rebatch, unbatch,
        },
        plan::functions::{filter, from_generator, interleave, map, map_seeded, scan, take_while},
        plan::grouping::{
            bucket_by_sequence_length, group_by_window, pack, padded_batch, sparse_batch, window,
        },
        plan::sources::{
            counter, from_tensor_slices, from_tensors, global_shuffle, list_files, random, range,
            select, text_lines, tfrecord,
        },
        plan::stages::{
            choose_from_datasets, concatenate, default_threads, ensure_spec, enumerate, epoch,
            even, for_rank, ignore_errors, prefetch, repeat, sample_from_datasets, shard, shuffle,
            shuffle_once, skip, take, unique, with_pool, zip,
        },
        plan::storing::{cache, load, save},
        sharing::may_be_shared,
        stream::{Checkpoint, Stream},
        strings::Strings,
        tfds::{Tfds, decode_tfds_images, parse_tfds, steps, tfds_records, write_tfds_sample},
        worker::{Errand, Errands, Function, close_workers, next_vacancy, open_vacancies},
        writer::Writer,
    };

    #[pyo3::pyfunction]
    fn run_command(py: pyo3::Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| feedrace_cli::run(arguments))
    }

    #[pyo3::pyfunction]
    fn configure_storage(
        bucket: &str,
        options: Vec<(String, String)>,
    ) -> Result<(), crate::error::Failure> {
        Ok(feedrace::storage::configure(bucket, options)?)
    }

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
