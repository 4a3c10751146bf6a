//! Inputs just past the stated limits are refused, with half a gigabyte of memory to do it in.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use feedrace::prelude::*;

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
    let of = |class, content| serde_json::json!({"type": class, "content": content});
    let nest = |inner, _| of("FeaturesDict", serde_json::json!({"inner": inner}));
    let features = (0..40).fold(of("Text", serde_json::json!({})), nest);
    std::fs::write(folder.path().join("features.json"), features.to_string())?;
    Tfds::open(folder.path()).map(drop)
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
    let outcomes = [
        ("2147483647", oversized_record(folder)),
        ("2147483647", Dense::<u8>::zeros([2, GIGABYTE]).map(drop)),
        ("2 GiB", Tensor::from_proto(empty_strings).map(drop)),
        ("32", parsed(Spec::new().fixed::<i64>("deep", [1; 33]), "")),
        ("rows", parsed(by_rows, rows)),
        ("nested", parsed(Spec::new().ragged::<i64>("any", []), vec![0x1b; 200])),
        ("2048", first(numbers().with_pool(Pool::new(2049)))),
        ("bytes", grown),
        #[cfg(feature = "images")]
        ("pixels", too_many_pixels()),
        ("32", deep_tfds_features()),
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
