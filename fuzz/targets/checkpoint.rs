//! Changed checkpoints, resumed on pipelines of several stages: each gives data or an error.
//!
//! Every pipeline is finite. An endless one would replay for as long as a checkpoint asks.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use feedrace_io::proto::Example;
use feedrace_io::{RecordWriter, Spec, tfds};
use feedrace_ops::{Bytes, Dense, Features, Packing, Result, Variable};
use feedrace_pipeline::{Amount, Buckets, Checkpoint, Dataset, Pool, RecordIndex, Tfds};
use feedrace_pipeline::{WhenEmpty, Windowing};
use serde_json::Value;
use tempfile::TempDir;

feedrace_fuzz::target!(seeds, check);

const SOURCES: u8 = 11;
const STAGES: u8 = 28;
const MOST_STAGES: usize = 4;
const RANKS: usize = 3;

#[derive(prost::Message)]
struct Case {
    /// The number of a source, and then those of stages.
    #[prost(bytes, tag = 1)]
    program: Vec<u8>,
    /// In JSON. Whatever field it lacks is that of a checkpoint at the pipeline's start.
    #[prost(bytes, tag = 2)]
    checkpoint: Vec<u8>,
    #[prost(bool, tag = 3)]
    has_ranks: bool,
}

fn check(Case { program, checkpoint, has_ranks }: Case) {
    let Ok(Value::Object(fields)) = serde_json::from_slice(&checkpoint) else { return };
    let dataset = build(&program, has_ranks.then_some((1, RANKS)));
    let mut json = serde_json::to_value(dataset.iter().checkpoint().unwrap()).unwrap();
    json.as_object_mut().unwrap().extend(fields);
    let Ok(checkpoint) = serde_json::from_value::<Checkpoint>(json) else { return };
    _ = Checkpoint::merge([checkpoint.clone()]);

    // The state that it leads to must be safe to save and to resume from too.
    let Ok(mut elements) = dataset.resume_iter(&checkpoint) else { return };
    elements.nth(2);
    let again = dataset.resume_iter(&elements.checkpoint().unwrap());
    elements.for_each(drop);
    again.unwrap().for_each(drop);
}

/// Real checkpoints of each source and each stage, early and late, without ranks and with.
fn seeds() -> Vec<Case> {
    let sources = (0..SOURCES).map(|source| vec![source]);
    let stages = (0..STAGES).map(|stage| vec![0, stage]);
    let mixed = (0..STAGES).map(|stage| vec![stage % SOURCES, stage, (5 * stage + 3) % STAGES]);
    let mut cases = Vec::new();
    for program in sources.chain(stages).chain(mixed) {
        let after = |count, rank| {
            let mut elements = build(&program, rank).iter();
            elements.nth(count);
            elements.checkpoint().unwrap()
        };
        let merged = Checkpoint::merge([0, 1].map(|rank| after(2, Some((rank, 2))))).unwrap();
        let ranked = [after(1, Some((1, RANKS))), merged].map(|checkpoint| (checkpoint, true));
        let plain = [1, 9].map(|count| (after(count, None), false));
        for (checkpoint, has_ranks) in plain.into_iter().chain(ranked) {
            let mut json = serde_json::to_value(checkpoint).unwrap();
            json.as_object_mut().unwrap().retain(|key, _| key != "stages");
            let checkpoint = json.to_string().into();
            cases.push(Case { program: program.clone(), checkpoint, has_ranks });
        }
    }
    cases
}

struct Data {
    folder: TempDir,
    index: RecordIndex,
    tfds: (Tfds, TempDir),
    cached: Dataset<i64>,
    pool: Pool,
}

static DATA: LazyLock<Data> = LazyLock::new(|| write_data().unwrap());

fn write_data() -> Result<Data> {
    let (folder, sample) = (TempDir::new()?, tfds::sample()?);
    for name in ["a.tfrecord", "b.tfrecord.gz", "c.tfrecord"] {
        let mut writer = RecordWriter::create(folder.path().join(name))?;
        (0..12).try_for_each(|id| writer.write(record(id)))?;
        writer.finish()?;
    }
    std::fs::write(folder.path().join("text"), "header\n".repeat(20))?;
    let index = RecordIndex::open(folder.path().join("a.tfrecord"))?;
    let cached = Dataset::range(0..20).cache_on_disk(folder.path().join("cache")).cache();
    cached.iter().for_each(drop);
    let tfds = (Tfds::open(sample.path())?.shuffle_files(1).interleave(2, 2), sample);
    Ok(Data { folder, index, tfds, cached, pool: Pool::new(1) })
}

/// One in seven does not parse.
fn record(id: i64) -> Bytes {
    Example::new().with(if id % 7 == 3 { "other" } else { "id" }, id).to_bytes()
}

fn build(program: &[u8], rank: Option<(usize, usize)>) -> Dataset<i64> {
    let (first, stages) = program.split_first().unwrap_or((&0, &[]));
    let source = source(first % SOURCES, DATA.folder.path());
    let source = rank.into_iter().fold(source, |all, (rank, ranks)| all.for_rank(rank, ranks));
    let stages = stages.iter().take(MOST_STAGES);
    stages.fold(source, |input, number| stage(number % STAGES, input)).with_pool(DATA.pool.clone())
}

fn source(number: u8, folder: &Path) -> Dataset<i64> {
    let files = folder.join("*.tfrecord*");
    let records = match number {
        0 => return Dataset::range(0..40),
        1 => return Dataset::from_iter(0..30),
        2 => return Dataset::from_generator(|| 0..30),
        3 => return DATA.cached.clone(),
        4 => return Dataset::range(0..20).cache_on_disk(folder.join("cache")),
        5 => Dataset::tfrecord(folder.join("a.tfrecord")),
        6 => Dataset::tfrecord(files),
        7 => Dataset::list_files(files).interleave(2, Dataset::tfrecord),
        8 => Dataset::text_lines_after(folder.join("text"), 1),
        9 => DATA.index.global_shuffle(1),
        _ => DATA.tfds.0.records("train[1:]"),
    };
    records.map(|record| digest(&Vec::from_iter(record.iter().map(|&byte| byte.into()))))
}

fn digest(numbers: &[i64]) -> i64 {
    numbers.iter().fold(1, |sum, number| (3 * sum + number.rem_euclid(101)) % 101)
}

fn stage(number: u8, input: Dataset<i64>) -> Dataset<i64> {
    let (other, spec) = (Dataset::range(50..70), Spec::new().fixed::<i64>("id", []));
    let row = |n: i64| Dense::from_iter(0..n.rem_euclid(5));
    let sum = |tensor: Dense<i64>| digest(tensor.as_slice());
    let ids = move |mut features: Features| features.take("id")?.into_dense().map(sum);
    match number {
        0 => input.filter(|n| n % 3 != 0),
        1 => input.map_seeded(1, |_, random| random.below(99) as i64),
        2 => input.transform_with(Variable::growing([]), "seen", |seen, n, _| {
            seen.append(n).map(|()| digest(seen.read().as_slice()))
        }),
        3 => input.take(25),
        4 => input.take_while(|n| n % 30 != 29),
        5 => input.skip(3),
        6 => input.shard(2, 1),
        7 => input.enumerate(3).map(|pair| digest(&<[_; 2]>::from(pair))),
        8 => input.unique_by(|n| n % 13),
        9 => input.rejection_resample(|n| usize::from(n % 3 == 0), &[0.5, 0.5], None, 1),
        10 => input.map(record).parse(spec).try_map(ids).ignore_errors(9),
        11 => input.map(record).parse(spec).ignore_errors(None).batch(2).try_map(ids),
        12 => input.repeat(2),
        13 => input.shuffle(5, 3),
        14 => input.prefetch(2),
        15 => input.even(30),
        16 => input.even(Amount::Auto),
        17 => input.cache(),
        18 => input.window(Windowing::of(3).shift(2).stride(2)).map(|window| digest(&window)),
        19 => input.group_by_window(3, |n| Ok(n % 4)).map(|(_, group)| digest(&group)),
        20 => {
            let buckets = Buckets::new([2], [3, 2]);
            input.map(row).bucket_by_sequence_length(buckets, |row| Ok(row.len())).map(sum)
        }
        21 => input.map(row).pack(Packing::of("id", 5).open_rows(2)).try_map(ids),
        22 => input.batch(3).unbatch().map(sum),
        23 => input.map(row).rebatch([2, 3]).map(sum),
        24 => input.interleave_blocks(3, 2, |n| Dataset::range(0..n.rem_euclid(4))),
        25 => input.zip(other).map(|pair| digest(&<[_; 2]>::from(pair))),
        26 => input.concatenate(other),
        _ => Dataset::sample_from_datasets([(input, 2.0), (other, 1.0)], 1, WhenEmpty::Drain),
    }
}
