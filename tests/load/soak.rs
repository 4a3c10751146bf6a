//! Memory, threads and descriptors stay flat.

use std::path::Path;
use std::time::{Duration, Instant};

use feedrace::prelude::*;

const RECORDS: i64 = 40_000;
/// What read-ahead and the allocator may add at one moment and not at another.
const SLACK_MEGABYTES: usize = 24;
const SLACK_DESCRIPTORS: usize = 24;
const THREADS: usize = 4;

#[derive(Clone, Copy, Debug)]
struct Usage {
    megabytes: usize,
    threads: usize,
    descriptors: usize,
}

impl Usage {
    fn now() -> Result<Self> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let field = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            value.split_whitespace().next()?.parse::<usize>().ok()
        };
        Ok(Self {
            megabytes: field("VmRSS:").expect("Linux tells") * 1024 / 1_000_000,
            threads: field("Threads:").expect("Linux tells"),
            descriptors: std::fs::read_dir("/proc/self/fd")?.count(),
        })
    }

    /// The most of each, among some samples.
    fn peak(samples: &[Self]) -> Self {
        let most = |figure: fn(&Self) -> usize| samples.iter().map(figure).max().unwrap_or(0);
        Self {
            megabytes: most(|usage| usage.megabytes),
            threads: most(|usage| usage.threads),
            descriptors: most(|usage| usage.descriptors),
        }
    }
}

/// Compares the last quarter of a run with its first.
fn assert_flat(what: &str, samples: &[Usage]) {
    let quarter = samples.len().div_ceil(4);
    let (first, last) = (&samples[..quarter], &samples[samples.len() - quarter..]);
    let (first, last) = (Usage::peak(first), Usage::peak(last));
    println!("{what}: {first:?} in the first quarter, {last:?} in the last");
    assert!(last.megabytes <= first.megabytes + SLACK_MEGABYTES.max(first.megabytes / 2));
    assert!(last.descriptors <= first.descriptors + SLACK_DESCRIPTORS);
    assert!(last.threads <= first.threads);
}

fn write_shards(pattern: &Path, records: i64, longest: i64) -> Result<()> {
    let mut writer = ShardedWriter::create(pattern)?;
    for id in 0..records {
        let words = Vec::from_iter(0..id * 7919 % longest);
        writer.write_message(&Example::new().with("id", id).with("words", words))?;
    }
    writer.finish().map(drop)
}

fn batches(records: Dataset<Bytes>, buffer: usize) -> Dataset<Features> {
    let spec = Spec::new().fixed::<i64>("id", []).ragged::<i64>("words", []);
    records.shuffle(buffer, 1).parse(spec).batch(256).prefetch(Auto).with_pool(Pool::new(THREADS))
}

fn interleaved(folder: &Path) -> Dataset<Bytes> {
    Dataset::list_files(folder).shuffle(1000, 1).interleave(8, Dataset::tfrecord)
}

/// Checks by their count and their sum that the ids below `records` each come once.
fn read_epoch(batches: &Dataset<Features>, records: i64) -> Result<()> {
    let (mut count, mut sum) = (0, 0);
    for batch in batches {
        let ids = batch?.take("id")?.into_dense::<i64>()?;
        (count, sum) = (count + ids.len() as i64, sum + ids.as_slice().iter().sum::<i64>());
    }
    assert_eq!((count, sum), (records, records * (records - 1) / 2));
    Ok(())
}

pub(crate) fn epochs(folder: &Path, is_full: bool) -> Result<()> {
    write_shards(&folder.join("part@32"), RECORDS, 600)?;
    let (dataset, mut samples) = (batches(interleaved(folder), 10_000), Vec::new());
    let end = Instant::now() + Duration::from_secs(if is_full { 600 } else { 0 });
    while samples.len() < 40 || Instant::now() < end {
        read_epoch(&dataset, RECORDS)?;
        samples.push(Usage::now()?);
    }
    assert_flat(&format!("{} epochs of {RECORDS} records", samples.len()), &samples);
    Ok(())
}

pub(crate) fn dropped_streams(folder: &Path, is_full: bool) -> Result<()> {
    write_shards(&folder.join("plain@8"), 2048, 600)?;
    write_shards(&folder.join("packed@8.gz"), 2048, 600)?;
    let passed_on = async |batch| Ok::<_, Error>(batch);
    let dataset = batches(interleaved(folder), 100).map_async(2, passed_on);
    let half_read = |_| {
        assert_eq!(dataset.iter().take(8).collect::<Result<Vec<_>>>()?.len(), 8);
        Usage::now()
    };
    let samples = (0..if is_full { 10_000 } else { 400 }).map(half_read);
    let samples = samples.collect::<Result<Vec<_>>>()?;
    assert_flat(&format!("{} streams", samples.len()), &samples);
    Ok(())
}

/// Large records are read late, which must not keep open the files that others need room for.
fn interleave_widely(folder: &Path) -> Result<()> {
    let (first, record) = (folder.join("0"), Example::new().with("id", 1).with("a", [0.5; 10_000]));
    let mut writer = RecordWriter::create(&first)?;
    (0..28).try_for_each(|_| writer.write_message(&record))?;
    writer.finish()?;
    for width in [1, 60, 220] {
        let records = Dataset::list_files(vec![&first; 500]).interleave(width, Dataset::tfrecord);
        let batches = records.parse(Spec::new().fixed::<i64>("id", [])).batch(2000);
        assert_eq!(batches.with_pool(Pool::new(THREADS)).reduce(0, |count, _| count + 1)?, 7);
    }
    Ok(std::fs::remove_file(first)?)
}

pub(crate) fn many_shards(folder: &Path, is_full: bool) -> Result<()> {
    interleave_widely(folder)?;
    let shards = if is_full { 100_000 } else { 600 };
    write_shards(&folder.join(format!("part@{shards}")), 3 * shards, 10)?;
    let index = RecordIndex::open(folder)?;
    for records in [Dataset::tfrecord(folder), interleaved(folder), index.global_shuffle(1)] {
        read_epoch(&batches(records, 1000), 3 * shards)?;
    }
    let shuffles = (0..5).map(|seed| (index.global_shuffle(seed), 1.0));
    let mixed = Dataset::sample_from_datasets(shuffles, 1, WhenEmpty::Stop);
    assert_eq!(mixed.take(3000).reduce(0, |count, _| count + 1)?, 3000);
    println!("{shards} shards: {:?}", Usage::now()?);
    Ok(())
}
