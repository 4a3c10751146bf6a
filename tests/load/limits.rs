//! Inputs just past the stated limits are refused, with half a gigabyte of memory to do it in.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use feedrace::prelude::*;
use feedrace::records::{Conversion, Source, Target};
use serde_json::json;

const GIGABYTE: usize = 1 << 30;

fn first<T: Send + 'static>(dataset: Dataset<T>) -> Result<()> {
    dataset.iter().next().transpose().map(drop)
}

/// A file of `len` bytes that starts with `head`. The rest takes no room on the disk.
fn sparse(path: &Path, head: &[u8], len: usize) -> Result<()> {
    let mut file = File::create(path)?;
    file.write_all(head)?;
    Ok(file.set_len(len as u64)?)
}

fn oversized_record(folder: &Path) -> Result<()> {
    let length = (2 * GIGABYTE as u64).to_le_bytes();
    let sum = crc_fast::crc32_iscsi(&length).rotate_right(15).wrapping_add(0xa282_ead8);
    sparse(&folder.join("huge"), &[&length[..], &sum.to_le_bytes()].concat(), 3 * GIGABYTE)?;
    first(Dataset::tfrecord(folder.join("huge")))
}

fn parsed(spec: Spec, record: impl Into<Bytes>) -> Result<()> {
    Parser::new(&spec)?.parse(&record.into()).map(drop)
}

fn deep_tfds_features() -> Result<()> {
    let folder = feedrace::tfds::sample()?;
    let of = |class, content| json!({"type": class, "content": content});
    let nest = |inner, _| of("FeaturesDict", json!({"inner": inner}));
    let features = (0..40).fold(of("Text", json!({})), nest);
    std::fs::write(folder.path().join("features.json"), features.to_string())?;
    Tfds::open(folder.path()).map(drop)
}

fn tfds_split(split: serde_json::Value) -> Result<()> {
    let folder = feedrace::tfds::sample()?;
    let info = json!({"name": "reach", "version": "1.0.0", "splits": [split]});
    std::fs::write(folder.path().join("dataset_info.json"), info.to_string())?;
    Tfds::open(folder.path()).map(drop)
}

fn deep_checkpoint() -> Result<()> {
    let mut nested = (0..39).fold(Dataset::range(0..3), |inner, _| inner.repeat(2)).iter();
    nested.next().transpose()?;
    nested.checkpoint().map(drop)
}

fn too_many_keys(folder: &Path) -> Result<()> {
    let mut writer = RecordWriter::create(folder.join("keys"))?;
    (0..100_001)
        .try_for_each(|key| writer.write_message(&Example::new().with(key.to_string(), 1)))?;
    writer.finish()?;
    Source::new(folder.join("keys")).stats().map(drop)
}

fn endless_row(folder: &Path) -> Result<()> {
    let (table, target) = (folder.join("row.csv"), Target::new(folder.join("row.tfrecord")));
    sparse(&table, ("name,size\n".to_owned() + &"mill,1\n".repeat(100_000)).as_bytes(), GIGABYTE)?;
    Source::new(table).convert(&Conversion::default(), target).map(drop)
}

/// A grey progressive JPEG of one pixel, whose first scan comes over and over.
#[cfg(feature = "images")]
fn too_many_scans() -> Result<()> {
    let quantizer = [&b"\xff\xdb\x00\x43\x00"[..], &[1; 64]].concat();
    let frame = b"\xff\xc2\x00\x0b\x08\x00\x01\x00\x01\x01\x01\x11\x00";
    let codes = [&b"\xff\xc4\x00\x14\x00\x01"[..], &[0; 16]].concat();
    let scans = b"\xff\xda\x00\x08\x01\x01\x00\x00\x00\x00\x7f".repeat(101);
    let jpeg = [&b"\xff\xd8"[..], &quantizer, frame, &codes, &scans, b"\xff\xd9"].concat();
    feedrace::image::Decoder::new().decode::<u8>(&jpeg).map(drop)
}

#[cfg(feature = "images")]
fn too_many_pixels() -> Result<()> {
    let frame = b"\xff\xd8\xff\xc0\x00\x0b\x08\xff\xff\xff\xff\x01\x01\x11\x00";
    feedrace::image::Decoder::new().decode::<u8>(frame).map(drop)
}

pub(crate) fn are_refused(folder: &Path, _: bool) -> Result<()> {
    let (numbers, sample) = (|| Dataset::range(0..3), feedrace::tfds::sample()?);
    let tfds = Tfds::open(sample.path())?;
    let rows = Example::new().with("values", [1]).with("rows", [(1 << 24) + 9]).to_bytes();
    let by_rows = Spec::new().ragged::<i64>("values", [ValueRowIds("rows")]);
    let scope = Scope::default();
    let grown = scope.tensor_array::<f32>(GIGABYTE).write(0, 1.0);
    let far = Steps::new().history("action", 65_538, Fill::Zeros);
    let empty_strings = b"\x08\x07\x12\x08\x12\x06\x08\xff\xff\xff\xff\x07";
    let long_default = Bytes::from(vec![0; 1 << 20]);
    let outcomes = [
        ("2147483647", oversized_record(folder)),
        ("2147483647", Dense::<u8>::zeros([2, GIGABYTE]).map(drop)),
        ("2 GiB", Tensor::from_proto(empty_strings).map(drop)),
        ("2 GiB", parsed(Spec::new().fixed_or::<Bytes>("any", [2048], long_default), "")),
        ("32", parsed(Spec::new().fixed::<i64>("deep", [1; 33]), "")),
        ("rows", parsed(by_rows, rows)),
        ("nested", parsed(Spec::new().ragged::<i64>("any", []), vec![0x1b; 200])),
        ("2048", first(numbers().with_pool(Pool::new(2049)))),
        ("bytes", grown),
        #[cfg(feature = "images")]
        ("pixels", too_many_pixels()),
        #[cfg(feature = "images")]
        ("100 scans", too_many_scans()),
        ("32", deep_tfds_features()),
        ("examples", tfds_split(json!({"name": "train", "shardLengths": [(1_u64 << 52) + 1]}))),
        ("4096", tfds_split(json!({"name": "a".repeat(4097), "shardLengths": [1]}))),
        ("in a row", deep_checkpoint()),
        ("100000", too_many_keys(folder)),
        ("does not end within", endless_row(folder)),
        ("1024", first(tfds.split(&["train"; 1025].join("+")))),
        ("65536", first(tfds.split("train").steps(far))),
        ("16777216", first(numbers().for_rank(0, (1 << 24) + 1))),
        ("65536", first(numbers().interleave(65_537, Dataset::from_tensors))),
        ("shard count", ShardedWriter::create(folder.join("part@1000001")).map(drop)),
    ];
    let unnamed = outcomes.iter().filter(|(limit, outcome)| {
        !outcome.as_ref().is_err_and(|error| error.message().contains(limit))
    });
    let unnamed: Vec<_> = unnamed.collect();
    assert!(unnamed.is_empty(), "{unnamed:#?}");
    Ok(())
}
