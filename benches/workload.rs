//! Runs one workload through the library, as a user's program would, with the system's allocator.
//!
//! `workload time FOLDER` prints its records a second, and `workload digest FOLDER` a checksum of
//! each tensor over all batches. `time-mapped` has a `map` between `parse` and `batch`.
//! `workload write FOLDER FILE` times a copy of its records, and `bare-read` and `bare-write` what
//! the disk and the codec allow.

mod bare;
mod returns;

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use feedrace::image::{Crop, Decoder, Recipe};
use feedrace::prelude::*;
use feedrace::{BoxError, Buffer, ByteStrings, Element, Typed, Value};
use flate2::Crc;

/// As in `tf_data_peer.py`, which would take minutes over all of that workload.
const LOOP_BATCHES: u64 = 30;

fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [mode, folder, output @ ..] = &arguments[..] else {
        return Err("usage: workload MODE FOLDER [FILE]".into());
    };
    let folder = Path::new(folder);
    let facts: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("workload.json"))?)?;
    let fact = |name| facts[name].as_u64().ok_or(format!("workload.json has no {name}"));
    let took = match (mode.as_str(), output) {
        ("write", [output]) => write(folder, output.as_ref())?,
        ("bare-read", []) => bare::read(folder)?,
        ("bare-write", [output]) => bare::write(folder, output.as_ref())?,
        _ => return parse(mode, folder, fact("batch")? as usize),
    };
    let rate = fact("records")? as f64 / took.as_secs_f64();
    println!("{}", serde_json::json!({ "records_per_second": rate }));
    Ok(())
}

fn write(folder: &Path, output: &Path) -> Result<Duration> {
    let (start, mut writer) = (Instant::now(), RecordWriter::create(output)?);
    Dataset::tfrecord(folder).iter().try_for_each(|record| writer.write(record?))?;
    writer.finish()?;
    Ok(start.elapsed())
}

fn parse(mode: &str, folder: &Path, batch: usize) -> Result<(), BoxError> {
    let spec = Spec::load(folder.join("spec.json"))?;
    let start = Instant::now();
    let mut parsed = Dataset::tfrecord(folder).parse(spec);
    if mode == "time-mapped" {
        parsed = parsed.map(black_box);
    }
    let batches = if folder.ends_with("loop") {
        let returns = parsed.transform("returns", |episode, scope| {
            returns::discounted_returns(episode.dense("reward")?, scope)
        });
        returns.ragged_batch(batch).map(|returns| Features::new().with("returns", returns))
    } else if folder.ends_with("images") {
        let decoder = Decoder::new().channels(3);
        // The two libraries draw different crops, so a digest is of whole images.
        let recipe = match mode {
            "digest" => Recipe::from(decoder),
            _ => {
                Recipe::from(decoder).crop(Crop::random_resized()).resize([224, 224]).random_flip()
            }
        };
        parsed.decode_images("image", recipe, 1).batch(batch)
    } else {
        parsed.batch(batch)
    };
    if mode == "digest" {
        let batches = if folder.ends_with("loop") { batches.take(LOOP_BATCHES) } else { batches };
        let mut sums = BTreeMap::new();
        batches.iter().try_for_each(|batch| batch.map(|batch| digest("", &batch, &mut sums)))?;
        let sums: BTreeMap<_, _> = sums.iter().map(|(name, crc)| (name, crc.sum())).collect();
        println!("{}", serde_json::json!(sums));
    } else {
        let size = |batch| black_box::<Features>(batch).batch_size().unwrap_or(0);
        let records: usize = batches.iter().map(|batch| batch.map(size)).sum::<Result<_>>()?;
        let rate = records as f64 / start.elapsed().as_secs_f64();
        println!("{}", serde_json::json!({ "records": records, "records_per_second": rate }));
    }
    Ok(())
}

/// The twin of `digest` in `tf_data_peer.py`.
fn digest(prefix: &str, features: &Features, sums: &mut BTreeMap<String, Crc>) {
    for (name, value) in features.iter() {
        let name = format!("{prefix}{name}");
        match value {
            Value::Group(group) => digest(&format!("{name}/"), group, sums),
            Value::Tensor(tensor) => {
                let crc = sums.entry(name).or_default();
                match tensor {
                    Tensor::Int64(tensor) => add_tensor(crc, tensor, add_ints),
                    Tensor::Float32(tensor) => add_tensor(crc, tensor, add_floats),
                    Tensor::UInt8(tensor) => {
                        add_tensor(crc, tensor, |crc, bytes| crc.update(bytes))
                    }
                    Tensor::Bytes(tensor) => add_tensor(crc, tensor, add_strings),
                    other => unreachable!("no workload has {}", other.dtype()),
                }
            }
        }
    }
}

fn add_tensor<T: Element>(crc: &mut Crc, tensor: &Typed<T>, add_values: fn(&mut Crc, &T::Values)) {
    let shape = match tensor {
        Typed::Dense(dense) => dense.shape(),
        Typed::Sparse(sparse) => {
            add_ints(crc, &sparse.indices().into());
            sparse.dense_shape()
        }
        Typed::Ragged(ragged) => {
            ragged.nested_row_splits().iter().for_each(|splits| add_ints(crc, splits));
            ragged.flat_values().shape()
        }
    };
    add_ints(crc, &shape.iter().map(|&size| size as i64).collect());
    add_values(crc, tensor.values());
}

fn add_ints(crc: &mut Crc, values: &Buffer<i64>) {
    crc.update(values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().as_flattened());
}

fn add_floats(crc: &mut Crc, values: &Buffer<f32>) {
    crc.update(values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().as_flattened());
}

fn add_strings(crc: &mut Crc, values: &ByteStrings) {
    add_ints(crc, &values.iter().map(|string| string.len() as i64).collect());
    values.iter().for_each(|string| crc.update(string));
}
