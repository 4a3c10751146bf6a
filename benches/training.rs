//! Measures what a long training run leans on: checkpoints, memory, a global shuffle and tuning.
//!
//! Each check is a process of its own, so that its peak memory is too. `compare_training.py` runs
//! them as `training CHECK [FOLDER]`, where the folder holds the `tabular` workload.

mod memory;

use std::collections::HashSet;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use feedrace::prelude::*;
use feedrace::{Amount, BoxError};
use serde_json::{Value, json};

const BUFFER: usize = 100_000;
const BATCH: usize = 1024;
const LABELS: usize = 10;
const SORTED_BYTES: usize = 2_000_000_000;

fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let report = match arguments[..] {
        ["resume", folder] => resume(folder.as_ref(), 1, 1)?,
        ["resume-large", folder] => resume(folder.as_ref(), 10, 1)?,
        ["resume-filtered", folder] => resume(folder.as_ref(), 200, 1000)?,
        ["write-sorted", folder, file] => write_sorted(folder.as_ref(), file.as_ref())?,
        ["global-shuffle", folder, file] => global_shuffle(folder.as_ref(), file.as_ref())?,
        ["tuning"] => tuning()?,
        _ => return Err("usage: training CHECK [FOLDER [FILE]]".into()),
    };
    println!("{report}");
    Ok(())
}

/// Reads `copies` of the workload through a shuffle, and resumes at each tenth of the way.
fn resume(folder: &Path, copies: usize, one_in: u64) -> Result<Value, BoxError> {
    let files = Dataset::list_files(folder).iter().collect::<Result<Vec<_>>>()?;
    let (count, bytes) =
        Dataset::tfrecord(folder).reduce((0, 0), |(n, sum), r| (n + 1, sum + r.len()))?;
    let mut records =
        Dataset::list_files(vec![files; copies].concat()).interleave(8, Dataset::tfrecord);
    if one_in > 1 {
        let hash = |record: &Bytes| {
            record
                .iter()
                .take(64)
                .fold(0, |sum: u64, &byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
        };
        records = records.filter(move |record| (hash(record) >> 20).is_multiple_of(one_in));
    }
    let spec = Spec::load(folder.join("spec.json"))?;
    let dataset = records.shuffle(BUFFER, 1).parse(spec).batch(BATCH).prefetch(Auto);

    let (mut batches, mut saved, mut kept) = (dataset.iter(), Vec::new(), 0);
    let (mut size, mut saving) = (0, Duration::ZERO);
    while let Some(batch) = batches.next() {
        kept += batch?.batch_size().unwrap_or(0);
        let began = Instant::now();
        let checkpoint = serde_json::to_string(&batches.checkpoint()?)?;
        (size, saving) = (size.max(checkpoint.len()), saving + began.elapsed());
        saved.push(checkpoint);
    }
    let (peak, mut resuming) = (memory::megabytes("VmHWM")?, Duration::ZERO);
    drop(batches);
    let tenths = saved.iter().rev().skip(1).step_by(saved.len().div_ceil(10));
    for checkpoint in tenths.take(if one_in > 1 { 1 } else { 10 }) {
        let began = Instant::now();
        dataset.resume_iter(&serde_json::from_str(checkpoint)?)?.next().ok_or("no batch")??;
        resuming = resuming.max(began.elapsed());
    }
    Ok(json!({
        "checkpoint_bytes": size,
        "checkpoint_seconds": saving.as_secs_f64() / saved.len() as f64,
        "resume_seconds": resuming.as_secs_f64(),
        "buffered_megabytes": (kept.min(BUFFER) * (bytes / count)) as f64 / 1e6,
        "peak_megabytes": peak,
    }))
}

/// Writes the workload's records over and over, with a `class` that rises through the file.
fn write_sorted(folder: &Path, file: &Path) -> Result<Value, BoxError> {
    let (mut writer, mut written) = (RecordWriter::create(file)?, 0);
    for record in Dataset::tfrecord(folder).repeat(None) {
        // Protobuf messages merge when they are joined.
        let class = Example::new().with("class", (written * LABELS / SORTED_BYTES) as i64);
        let record = [record?, class.to_bytes()].concat();
        written += record.len();
        if written >= SORTED_BYTES {
            break;
        }
        writer.write(record)?;
    }
    writer.finish()?;
    Ok(json!({}))
}

fn global_shuffle(folder: &Path, file: &Path) -> Result<Value, BoxError> {
    let spec = Spec::load(folder.join("spec.json"))?.fixed::<i64>("class", []);
    let began = Instant::now();
    let index = RecordIndex::open(file)?;
    let (indexing, mut first) = (began.elapsed(), HashSet::new());
    for batch in index.global_shuffle(1).parse(spec).batch(BATCH) {
        let batch = black_box(batch?);
        if first.is_empty() {
            first.extend(batch.dense::<i64>("class")?.as_slice()[..1000].iter().copied());
        }
    }
    Ok(json!({
        "index_seconds": indexing.as_secs_f64(),
        "records_per_second": index.len() as f64 / began.elapsed().as_secs_f64(),
        "labels_mixed": format!("{} of {LABELS}", first.len()),
        "peak_megabytes": memory::megabytes("VmHWM")?,
    }))
}

/// The elements a second of three pipelines, with default settings and with each of many others.
fn tuning() -> Result<Value, BoxError> {
    let compute = |n: i64| Ok::<_, Error>((0..20_000).fold(n, |sum, step| black_box(sum ^ step)));
    let wait =
        async |n: i64| Ok::<_, Error>((tokio::time::sleep(Duration::from_millis(5)).await, n).1);
    let numbers = || Dataset::counter(0, 1);
    let rate = |dataset: Dataset<i64>| -> Result<f64> {
        let began = Instant::now();
        let in_time = dataset.iter().take_while(|_| began.elapsed() < Duration::from_secs(1));
        Ok(in_time.map(|n| n.map(|_| 1.0)).sum::<Result<f64>>()? / began.elapsed().as_secs_f64())
    };
    type Build<'a> = &'a dyn Fn([Amount; 3]) -> Dataset<i64>;
    let compare = |build: Build<'_>, settings: &[[usize; 3]]| -> Result<Value> {
        let by_hand =
            settings.iter().map(|&setting| Ok((rate(build(setting.map(Amount::Fixed)))?, setting)));
        let by_hand = by_hand.collect::<Result<Vec<_>>>()?;
        let (_, best) = by_hand.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        // The best of many is lucky, so it is timed anew, in turn with the default.
        let pair = |_| Ok([rate(build(best.map(Amount::Fixed)))?, rate(build([Auto; 3]))?]);
        Ok(json!({ "setting": best, "rates": (0..3).map(pair).collect::<Result<Vec<_>>>()? }))
    };
    let cores = Pool::shared().threads();
    Ok(json!({
        "computing": compare(
            &|[workers, _, depth]| numbers().try_map_limited(workers, compute).prefetch(depth),
            &[[cores, 0, 64], [2 * cores, 0, 1024], [8 * cores, 0, 16_384]],
        )?,
        "waiting": compare(
            &|[_, calls, depth]| numbers().map_async(calls, wait).prefetch(depth),
            &[[0, 256, 1024], [0, 4096, 4096], [0, 16_384, 16_384], [0, 65_536, 65_536]],
        )?,
        "both": compare(
            &|[workers, calls, depth]| {
                numbers().map_async(calls, wait).try_map_limited(workers, compute).prefetch(depth)
            },
            &[[cores, 256, 1024], [2 * cores, 2048, 1024], [2 * cores, 4096, 4096], [8 * cores, 16_384, 16_384]],
        )?,
    }))
}
